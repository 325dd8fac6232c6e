"""The `%line` and `%%cell` magics that code written for a notebook uses."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from subprocess import run
from time import perf_counter, process_time
from timeit import Timer
from types import FrameType, SimpleNamespace

from .cell import Cells
from .display import Display
from .shell import Shell, expand

# These tune a notebook's front end, or ask for what is done here anyway.
_IGNORED = {"matplotlib", "config", "load_ext", "reload_ext", "autoreload", "aimport", "precision", "xmode", "colors"}
_COMMANDS = {"pip", "ls", "cat", "cp", "mv", "rm", "mkdir", "rmdir"}
_RICH = {"html": "text/html", "markdown": "text/markdown", "latex": "text/latex", "svg": "image/svg+xml"}
_TIMEIT_OPTIONS = re.compile(r"(?:-[nr]\s*\d+\s*|-[qo]\s+)*")


class UsageError(Exception):
    """A magic is unknown, or was given the wrong arguments."""

    __module__ = "builtins"


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


@contextmanager
def _timed() -> Iterator[None]:
    wall, cpu = perf_counter(), process_time()
    yield
    print(f"CPU times: total: {_duration(process_time() - cpu)}\nWall time: {_duration(perf_counter() - wall)}")


def _timeit(line: str, body: str, frame: FrameType) -> None:
    options = _TIMEIT_OPTIONS.match(line)
    end = options.end() if options else 0
    counts = {flag: int(count) for flag, count in re.findall(r"-([nr])\s*(\d+)", line[:end])}
    statement, setup = (body, line[end:]) if body else (line[end:], "")
    timer = Timer(statement, setup or "pass", globals={**frame.f_globals, **frame.f_locals})
    loops, runs = counts.get("n") or timer.autorange()[0], counts.get("r") or 3
    print(f"{_duration(min(timer.repeat(runs, loops)) / loops)} per loop (best of {runs} runs, {loops} loops each)")


def _env(text: str) -> object:
    name, *value = re.split(r"\s*=\s*|\s+", text, maxsplit=1)
    if not value:
        return os.environ.get(name) if name else dict(os.environ)
    os.environ[name] = value[0]
    print(f"env: {name}={value[0]}")
    return None


def _write_file(arguments: list[str], body: str) -> None:
    append = arguments[:1] in (["-a"], ["--append"])
    if len(arguments) != 1 + append:
        raise UsageError("%%writefile takes one file name, after -a to append")
    name = os.path.expanduser(arguments[-1])
    print("Appending to" if append else "Overwriting" if os.path.exists(name) else "Writing", name)
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "a" if append else "w", encoding="utf-8") as file:
        file.write(body if body.endswith("\n") else body + "\n")


class Magics:
    """What rewritten lines call. Each acts in its caller's scope."""

    def __init__(self, workspace: str, cells: Cells, shell: Shell, display: Display, reset: Callable[[], None]) -> None:
        self._workspace = workspace
        self._cells = cells
        self._shell = shell
        self._display = display
        self._reset = reset
        self.folder = self._previous = workspace

    def line(self, name: str, text: str) -> object:
        frame = sys._getframe(1)
        if name == "time":
            with _timed():
                return self._python(text, frame.f_lineno - 1, frame)
        if name == "timeit":
            _timeit(text, "", frame)
            return None
        text = expand(text, frame.f_globals, frame.f_locals)
        if name == "sx":
            return self._shell.run(text, capture=True)
        if name == "pwd":
            return os.getcwd()
        if name in ("env", "set_env"):
            return _env(text)
        if name == "system":
            self._shell.run(text)
        elif name in _COMMANDS:
            self._shell.run(f"{name} {text}")
        elif name == "cd":
            self._change_folder(text)
        elif name == "run":
            self._run_file(shlex.split(text), frame)
        elif name in ("who", "whos"):
            print(*sorted(key for key in frame.f_globals if not key.startswith("_")), sep="\t")
        elif name == "reset":
            self._reset()
        elif name not in _IGNORED:
            raise UsageError(f"the magic %{name} is not available here; write it in Python, or as a !command")
        return None

    def cell(self, name: str, text: str, body: str, line: int) -> object:
        frame = sys._getframe(1)
        if name == "time":
            with _timed():
                return self._python(body, line, frame)
        if name == "timeit":
            _timeit(text, body, frame)
        elif name == "capture":
            self._capture(text, body, line, frame)
        elif name in ("bash", "sh"):
            self._shell.run(body, check=True)
        elif name in ("python", "python3", "script"):
            run(shlex.split(text) if name == "script" else [sys.executable], input=body.encode(), check=True)
        elif name in ("writefile", "file"):
            _write_file(shlex.split(expand(text, frame.f_globals, frame.f_locals)), body)
        elif name.lower() in _RICH:
            self._display.publish({_RICH[name.lower()]: body})
        else:
            raise UsageError(f"the magic %%{name} is not available here; write it in Python, or in %%bash")
        return None

    def _python(self, source: str, lines_above: int, frame: FrameType) -> object:
        result = self._cells.run("\n" * lines_above + source, frame.f_code.co_filename, frame.f_globals, frame.f_locals)
        return None if result.assigned else result.value

    def _capture(self, text: str, body: str, line: int, frame: FrameType) -> None:
        out, err = StringIO(), StringIO()
        self._shell.through_python = True
        try:
            with redirect_stdout(out), redirect_stderr(err):
                self._python(body, line, frame)
        finally:
            self._shell.through_python = False
        for name in text.split():
            if name.isidentifier():
                frame.f_globals[name] = SimpleNamespace(
                    stdout=out.getvalue(), stderr=err.getvalue(), show=lambda: print(out.getvalue(), end="")
                )

    def _change_folder(self, text: str) -> None:
        quiet = text.startswith("-q")
        target = text.removeprefix("-q").strip().strip("'\"") or self._workspace
        os.chdir(self._previous if target == "-" else os.path.expanduser(target))
        self._previous, self.folder = self.folder, os.getcwd()
        if not quiet:
            print(self.folder)

    def _run_file(self, arguments: list[str], frame: FrameType) -> None:
        from runpy import run_path

        arguments = arguments[arguments[:1] == ["-i"] :]
        if not arguments:
            raise UsageError("%run takes the name of a file")
        before, sys.argv = sys.argv, arguments
        try:
            made = run_path(arguments[0], frame.f_globals, "__main__")
        finally:
            sys.argv = before
        frame.f_globals.update({key: value for key, value in made.items() if not key.startswith("__")})
