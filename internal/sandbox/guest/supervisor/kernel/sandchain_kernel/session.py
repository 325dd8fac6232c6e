"""Runs one execution from start to end, and holds the notebook state that lasts between executions."""

import builtins
import sys
from collections.abc import Callable
from contextlib import nullcontext, suppress
from importlib.util import decode_source
from os import O_RDONLY, _exit, chdir, close, environ, getcwd, getpid, read, urandom
from os import open as open_descriptor
from sys import getrecursionlimit, setprofile, setrecursionlimit, settrace
from time import monotonic
from types import ModuleType

from . import errors, libraries
from .background import BackgroundWork
from .channel import Channel, Message
from .commands import Commands
from .display import brief
from .eventloop import EventLoop
from .fonts import patch_font_manager
from .hooks import AfterImport
from .interrupts import Interrupts
from .mappings import Mappings
from .modules import extend_path
from .network import Network
from .notebook import Notebook
from .pictures import Pictures
from .seeds import Seeds
from .shell import Shell
from .sources import ClassFiles
from .streams import Streams
from .variables import temporarily

# The share of the timeout after which leftover threads are no longer waited for.
_WAITING_SHARE = 0.8


def _read(request: Message) -> bytes:
    """Return the code in a request's file. A file object would make four more system calls."""
    file = open_descriptor(request["path"], O_RDONLY)
    try:
        return read(file, request.get("size", 0))
    finally:
        close(file)


class Session:
    """Variables and the current folder last from one execution to the next. Streams, signals and builtins do not."""

    def __init__(self, workspace: str, channel: Channel) -> None:
        self._workspace = workspace
        self._pid = getpid()
        self._reply: Message = {}
        self._streams = Streams()
        self._interrupts = Interrupts()
        self._network = Network()
        self._mappings = Mappings()
        self._pictures = Pictures(workspace)
        self._background = BackgroundWork()
        self._loop = EventLoop()
        self.seeds = Seeds()
        self._shell = self._start_shell()
        self._publisher = self._shell.display_pub
        self._publisher.pictures = self._pictures
        self._notebook = Notebook(channel, self._shell, lambda: self._streams.flush({}))
        self._publisher.notebook = self._pictures.notebook = self._notebook
        self._classes = ClassFiles(self._shell.user_ns)
        self._builtins = dict(vars(builtins))
        self._restore_builtins = vars(builtins).update
        extend_path(workspace)
        environ.update(libraries.ENVIRONMENT)
        AfterImport(
            {
                "altair": libraries.set_up_altair,
                "asyncio": self._loop.patch_asyncio,
                "matplotlib.font_manager": patch_font_manager,
                "matplotlib.pyplot": self._pictures.patch_pyplot,
                "numpy.random": self.seeds.seed_numpy,
                "pandas": libraries.set_up_pandas,
                "PIL.Image": self._pictures.patch_pillow,
            }
        )

    def _start_shell(self) -> Shell:
        shell = Shell.start()
        shell.commands = Commands(self._network)
        shell.on_error, shell.after_code, shell.loop_runner = self._fail, self._repair, self._loop.run_cell
        formatter = shell.display_formatter
        shown, text = formatter.ipython_display_formatter, formatter.formatters["text/plain"]
        shown.for_type_by_name("matplotlib.figure", "Figure", self._pictures.show_figure)
        shown.for_type_by_name("PIL.Image", "Image", self._pictures.show_image)
        text.for_type_by_name("pandas.io.formats.style", "Styler", libraries.print_styled_table)
        return shell

    def warm_up(self, repeats: int = 1) -> None:
        """Run trivial cells as a request would, so that the first real one is fast, and then forget them."""
        for source in (b"x = [1]\nlen(x)", b"x[1]", *[b"import os.path\nprint(*x[1:])"] * repeats):
            self.run({"path": "<warm-up>", "source": source, "timeout": 0, "seed": urandom(16).hex()})
        self.seeds.use_system_entropy()
        self.forget()

    def forget(self) -> None:
        self._shell.reset()

    def idle(self, until_readable: int) -> None:
        """Let asyncio's tasks go on until the next request. One that holds that up is stopped in its place."""
        self._attempt(lambda: self._loop.run_until_readable(until_readable))
        self._reply = {}

    def run(self, request: Message) -> Message:
        path = request["path"]
        deadline = monotonic() + request["timeout"] * _WAITING_SHARE
        self._reply = reply = {"exit_code": 0}
        self._prepare(path, request.get("proxy", ""))
        if "seed" in request:
            with suppress(Exception):  # An image may have any version of NumPy.
                self.seeds.set(request["seed"])
        collecting = self._notebook.collecting() if "notebook" in request else nullcontext()
        with temporarily(request.get("env", {})), collecting:
            if not self._interrupts.fired:
                self._interrupts.arm()
                self._attempt(lambda: self._execute(path, request.get("source") or _read(request)))
            if getpid() != self._pid:  # A forked child has run off the end of the file.
                self._streams.flush({})
                _exit(reply["exit_code"])
            if not self._interrupts.fired:
                self._attempt(lambda: self._finish(deadline))
            self._interrupts.reset()

        reply["displays"] = self._publisher.take()
        if self._pictures.count or reply["displays"] or reply["exit_code"]:
            reply.pop("fallback", None)
        self._streams.flush(self._shell.user_ns)
        for step in (self._pictures.close_open, self._mappings.touch, self._streams.restore):
            with suppress(Exception):
                step()
        self._reply = {}
        return reply

    def clean_up(self) -> None:
        """End what an execution that was stopped has left running."""
        self._interrupts.fired = False
        self._background.stop()

    def _prepare(self, path: str, proxy: str) -> None:
        main: ModuleType = self._shell.user_module
        sys.modules["__main__"] = main
        if "__mp_main__" in sys.modules:
            sys.modules["__mp_main__"] = main
        vars(main).update(__name__="__main__", __file__=path, __spec__=None, __package__=None, __builtins__=builtins)
        sys.argv = [path]
        self._publisher.take()  # Like its output, what background work showed between executions is dropped.
        self._pictures.begin()
        self._streams.begin()
        for step in (self._background.begin, self._check_folder, self._loop.make_current):
            with suppress(Exception):
                step()
        with suppress(Exception):
            self._network.route(proxy)

    def _check_folder(self) -> None:
        """Go back to the working folder if the current one has been deleted."""
        try:
            getcwd()
        except OSError:
            chdir(self._workspace)

    def _execute(self, path: str, content: bytes) -> None:
        source = decode_source(content)
        self._classes.begin(source, path)
        self._shell.run_source(source, path)
        if self._notebook.active or self._streams.printed or getpid() != self._pid:
            return
        if (value := self._shell.assigned_value()) is not None:
            self._reply["fallback"] = brief(value)

    def _finish(self, deadline: float) -> None:
        self._background.wait(deadline)
        self._pictures.show_open()

    def _attempt(self, step: Callable[[], None]) -> None:
        """Take a step that can be interrupted, and put how it failed in the reply."""
        try:
            try:
                self._interrupts.armed = True
                step()
            finally:
                self._interrupts.armed = False
                self._repair()
        except BaseException as error:
            self._fail(error)

    def _repair(self) -> None:
        """Undo the changes to Python that would break the kernel."""
        self._restore_builtins(self._builtins)
        settrace(None)
        setprofile(None)
        setrecursionlimit(max(getrecursionlimit(), 200))

    def _fail(self, error: BaseException) -> None:
        if isinstance(error, SystemExit):
            self._reply["exit_code"], text = errors.exit_of(error)
        else:
            self._reply.update(exit_code=130 if self._interrupts.fired else 1, limit=errors.limit_of(error))
            text = errors.describe(error) + self._network.explain(error)
        if not self._notebook.active:
            self._streams.write_error(text)
        elif self._reply["exit_code"]:
            self._notebook.error(error, text or f"SystemExit: {self._reply['exit_code']}")
