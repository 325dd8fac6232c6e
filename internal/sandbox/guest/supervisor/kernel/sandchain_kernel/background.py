"""Waits for, or stops, the threads and processes that are still running after an execution's last line."""

import sys
from contextlib import suppress
from ctypes import c_ulong, py_object, pythonapi
from os import WNOHANG, waitpid
from threading import Thread
from threading import enumerate as all_threads
from time import monotonic, sleep
from types import FrameType
from typing import Any

from IPython.core.getipython import get_ipython

_MAX_WAIT_SECONDS = 10.0
_POOLS = ("concurrent.futures", "multiprocessing", "joblib")
_SCRIPTS = "IPython.core.magics.script"


def _children() -> list[Any]:
    process = sys.modules.get("multiprocessing.process")
    return list(process.active_children()) if process else []


def _in_pool(worker: object) -> bool:
    modules = (type(worker).__module__, getattr(getattr(worker, "_target", None), "__module__", None) or "")
    return modules[1].startswith(_POOLS) or (isinstance(worker, Thread) and modules[0].startswith(_POOLS))


def _serves(frame: FrameType | None) -> bool:
    while frame and frame.f_code.co_name not in ("serve_forever", "run_forever"):
        frame = frame.f_back
    return frame is not None


def _runs_scripts(thread: Thread) -> bool:
    """Recognise the thread in which IPython runs %%bash and the like. It starts that thread only once."""
    magics = get_ipython().magics_manager.registry.get("ScriptMagics") if _SCRIPTS in sys.modules else None
    return getattr(getattr(magics, "event_loop", None), "_thread_id", None) == thread.ident


def _will_end(thread: Thread) -> bool:
    """Tell work in progress from a pool's idle worker, or a server."""
    frame: FrameType | None = sys._current_frames().get(thread.ident or 0)
    if thread.daemon or frame is None:
        return False
    if _in_pool(thread):
        return type(thread) is Thread and frame.f_code.co_name != "_worker"
    return not _serves(frame)


class BackgroundWork:
    """Tracks the threads and child processes that the latest execution started."""

    def __init__(self) -> None:
        self._earlier: set[object] = set()

    def begin(self) -> None:
        self._earlier = {*all_threads(), *_children()}

    def started_threads(self) -> list[Thread]:
        return [thread for thread in all_threads() if thread not in self._earlier]

    def wait(self, deadline: float) -> None:
        """Wait as a script would before it exits, but not for ever: a notebook would not wait at all."""
        deadline = min(deadline, monotonic() + _MAX_WAIT_SECONDS)
        while monotonic() < deadline and self._busy():
            sleep(0.005)

    def _busy(self) -> bool:
        return any(map(_will_end, self.started_threads())) or any(
            not child.daemon and not _in_pool(child) for child in _children() if child not in self._earlier
        )

    def stop(self) -> None:
        """End the threads of an execution that was stopped, and reap the children that were killed."""
        for thread in self.started_threads():
            if thread.ident and not _in_pool(thread) and not _runs_scripts(thread):
                pythonapi.PyThreadState_SetAsyncExc(c_ulong(thread.ident), py_object(SystemExit))
        _children()
        with suppress(ChildProcessError):
            while waitpid(-1, WNOHANG)[0]:
                pass
