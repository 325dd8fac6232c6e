"""What an uncaught exception means: the text to show, the exit code, and the limit that it points to."""

import codeop
import errno
from collections.abc import Iterator
from traceback import StackSummary, TracebackException

import IPython
from IPython.core.error import UsageError

# The files whose frames say nothing about the code.
_KERNEL = (__file__.rpartition("/")[0], *IPython.__path__, codeop.__file__)


def exit_of(stop: SystemExit) -> tuple[int, str]:
    if stop.code is None:
        return 0, ""
    if isinstance(stop.code, int):
        return stop.code & 0xFF, ""
    return 1, f"{stop.code}\n"


def chain(error: BaseException | None) -> Iterator[BaseException]:
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def limit_of(error: BaseException) -> str:
    for link in chain(error):
        if isinstance(link, MemoryError):
            return "memory"
        if isinstance(link, OSError) and link.errno in (errno.ENOSPC, errno.EDQUOT):
            return "disk"
    return ""


def describe(error: BaseException) -> str:
    """Format a traceback as Python would for the file alone."""
    if isinstance(error, UsageError):
        return f"UsageError: {error}\n"
    try:
        report = TracebackException.from_exception(error)
        _drop_kernel_frames(report)
        return "".join(report.format())
    except Exception:  # The code has broken something that formatting needs.
        return f"{type(error).__name__}: {error.args}\n"


def _drop_kernel_frames(first: TracebackException) -> None:
    reports = [first]
    while reports:
        report = reports.pop()
        report.stack = StackSummary.from_list([f for f in report.stack if not f.filename.startswith(_KERNEL)])
        reports += filter(None, (report.__cause__, report.__context__, *(getattr(report, "exceptions", None) or ())))
