"""Runs one execution from start to end, and holds the notebook state that lasts between executions."""

import builtins
import linecache
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import decode_source
from io import FileIO
from os import _exit, chdir, getpid
from sys import getrecursionlimit, setprofile, setrecursionlimit, settrace
from time import monotonic
from types import ModuleType
from typing import Any

from . import errors
from .background import BackgroundWork
from .cell import Cells
from .channel import Message
from .display import Display, brief
from .fonts import patch_font_manager
from .hooks import AfterImport
from .interrupts import Interrupts
from .magics import Magics
from .mappings import Mappings
from .modules import Modules
from .network import Network
from .pictures import Pictures
from .shell import Shell
from .streams import Streams
from .syntax import MAGICS

# The share of the timeout after which leftover threads are no longer waited for.
_WAITING_SHARE = 0.8


class Session:
    """Variables last from one execution to the next. Streams, signals, builtins and the current folder do not."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._pid = getpid()
        self._main = ModuleType("__main__")
        self._streams = Streams()
        self._interrupts = Interrupts()
        self._network = Network()
        self._modules = Modules(workspace)
        self._mappings = Mappings()
        self._cells = Cells()
        self._pictures = Pictures(workspace)
        self._display = Display(self._pictures)
        self._magics = Magics(workspace, self._cells, Shell(self._network), self._display, self._forget_variables)
        self.background = BackgroundWork(self._streams.muted)
        vars(builtins).update({"display": self._display, MAGICS: self._magics})
        self._builtins = dict(vars(builtins))
        self._restore_builtins = vars(builtins).update
        AfterImport(
            {
                "matplotlib.font_manager": patch_font_manager,
                "matplotlib.pyplot": self._pictures.patch_pyplot,
                "PIL.Image": self._patch_pillow,
                "IPython.core.display_functions": self._patch_ipython,
            }
        )

    def _patch_pillow(self, module: Any) -> None:
        module.Image.show = lambda image, *_args, **_kwargs: self._display.image(image)

    def _patch_ipython(self, module: Any) -> None:
        module.display = self._display
        module.publish_display_data = self._display.publish
        module.clear_output = lambda *_args, **_kwargs: None

    def _forget_variables(self) -> None:
        names = vars(self._main)
        for name in [name for name in names if not name.startswith("__")]:
            del names[name]

    def warm_up(self) -> None:
        """Run a trivial cell, so that the first real one is fast. It defines no variables."""
        self._cells.run("x = [1]\nlen(x)", "<warm-up>", {})
        self._modules.note_imported()

    def run(self, request: Message, fds: list[int]) -> Message:
        path = request["path"]
        deadline = monotonic() + request["timeout"] * _WAITING_SHARE
        reply: Message = {"exit_code": 0}
        with suppress(Exception):  # Earlier threads are muted, and their last writes done, before the pipes open.
            self.background.begin()
            self._streams.flush({})
        self._streams.attach(fds)
        self._prepare(path, request.get("proxy", ""))

        self._interrupts.arm()
        self._attempt(lambda: self._execute(path, reply), path, reply)
        if getpid() != self._pid:  # A forked child has run off the end of the file.
            self._streams.flush({})
            _exit(reply["exit_code"])
        if not self._interrupts.fired:
            self._attempt(lambda: self._finish(deadline), path, reply)
        self._interrupts.reset()

        if self._pictures.count or self._display.shown or reply["exit_code"]:
            reply.pop("fallback", None)
        reply["displays"] = self._display.shown
        self._streams.flush(vars(self._main))
        for step in (self._pictures.close_open, self._mappings.touch, self._modules.note_imported, self._cells.reset):
            with suppress(Exception):
                step()
        self._streams.detach()
        return reply

    def _prepare(self, path: str, proxy: str) -> None:
        sys.modules["__main__"] = self._main
        if "__mp_main__" in sys.modules:
            sys.modules["__mp_main__"] = self._main
        vars(self._main).update(__name__="__main__", __file__=path, __builtins__=builtins)
        sys.argv = [path]
        self._display.shown = []
        self._pictures.count = 0
        for folder in (self._magics.folder, self._workspace):
            with suppress(OSError):
                chdir(folder)
                break
        for step in (self._modules.forget_edited, lambda: self._network.route(proxy)):
            with suppress(Exception):
                step()

    def _execute(self, path: str, reply: Message) -> None:
        with FileIO(path) as file:
            source = decode_source(file.readall())
        # With no time in the entry, tracebacks and inspect keep the source even if the file is deleted.
        linecache.cache[path] = (len(source), None, [line + "\n" for line in source.split("\n")], path)
        value, assigned = self._cells.run(source, path, vars(self._main))
        if value is None or getpid() != self._pid:
            return
        if not assigned:
            self._builtins["_"] = value
            self._display(value)
        elif not self._streams.printed:
            reply["fallback"] = brief(value)

    def _finish(self, deadline: float) -> None:
        self.background.wait(deadline)
        self._pictures.show_open()

    def _attempt(self, step: Callable[[], None], path: str, reply: Message) -> None:
        """Take a step that can be interrupted, and put how it failed in the reply."""
        try:
            try:
                self._interrupts.armed = True
                step()
            finally:
                self._interrupts.armed = False
                self._restore_builtins(self._builtins)
                settrace(None)
                setprofile(None)
                setrecursionlimit(max(getrecursionlimit(), 200))
        except SystemExit as stop:
            reply["exit_code"], text = errors.exit_of(stop)
            self._streams.write_error(text)
        except BaseException as error:
            reply.update(exit_code=130 if self._interrupts.fired else 1, limit=errors.limit_of(error))
            self._streams.write_error(errors.describe(error, path) + self._network.explain(error))
