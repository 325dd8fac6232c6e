"""Gives each execution sound standard streams, undoing what earlier code did to them."""

import sys
from contextlib import suppress
from fcntl import F_DUPFD_CLOEXEC, fcntl
from io import BufferedRandom, BufferedWriter, TextIOWrapper
from os import dup2, register_at_fork
from typing import Any

from .channel import HIGH_FD
from .sink import Sink


class Streams:
    """The same objects and pipes serve every execution, so what earlier threads and children print reaches it too."""

    def __init__(self) -> None:
        self._originals = [fcntl(fd, F_DUPFD_CLOEXEC, HIGH_FD) for fd in range(3)]
        self._sinks = (Sink(1, "<stdout>"), Sink(2, "<stderr>"))
        self._stdout = self._wrap(0, None)
        self._stderr = self._wrap(1, None)
        self._stdin: Any = None
        register_at_fork(after_in_child=self._buffer_lines)

    def _wrap(self, index: int, stream: Any) -> Any:
        errors = ("replace", "backslashreplace")[index]
        if stream is None or stream.buffer is None:
            stream = TextIOWrapper(self._sinks[index], "utf-8", errors, write_through=True)
            stream.mode = "w"
        elif (stream.encoding, stream.errors, stream.write_through) != ("utf-8", errors, True):
            stream.reconfigure(encoding="utf-8", errors=errors, write_through=True)
        for patched in ("write", "flush"):
            stream.__dict__.pop(patched, None)
        return stream

    def _buffer_lines(self) -> None:
        """Keep the lines of forked workers from being shuffled together."""
        for stream in (self._stdout, self._stderr):
            with suppress(Exception):
                stream.reconfigure(write_through=False, line_buffering=True)

    def begin(self) -> None:
        """Put the stream objects back."""
        for sink in self._sinks:
            sink.reset()
        self._stdout, self._stderr = self._wrap(0, self._stdout), self._wrap(1, self._stderr)
        sys.stdout = sys.__stdout__ = self._stdout  # type: ignore[misc]
        sys.stderr = sys.__stderr__ = self._stderr  # type: ignore[misc]
        if self._stdin is None or self._stdin.buffer is None or self._stdin.closed:
            self._stdin = open(0, encoding="utf-8", closefd=False)
        sys.stdin = sys.__stdin__ = self._stdin  # type: ignore[misc]

    def restore(self) -> None:
        """Put descriptors 0 to 2 back, before anything else is given their numbers."""
        for sink in self._sinks:
            sink.reset()
        for target, original in enumerate(self._originals):
            dup2(original, target)

    @property
    def printed(self) -> bool:
        return self._sinks[0].writes > 0

    def flush(self, namespace: dict[str, Any]) -> None:
        """Do what leaving Python would do, for the standard streams and for files left open in variables."""
        kinds = (TextIOWrapper, BufferedWriter, BufferedRandom)
        files = [value for value in list(namespace.values()) if type(value) in kinds]
        for stream in (*files, getattr(sys, "stdout", None), getattr(sys, "stderr", None), self._stdout, self._stderr):
            with suppress(Exception):
                stream.flush()  # type: ignore[union-attr]

    def write_error(self, text: str) -> None:
        """Write to the real standard error, whatever the code has put in its place."""
        with suppress(OSError):
            self._sinks[1].write(text.encode(errors="backslashreplace"))
