"""The asyncio loop that cells share.

In a notebook the loop is always running, so `create_task` works anywhere and `asyncio.run` nowhere. Here both work: the
loop runs while a cell awaits, and between cells.
"""

import sys
from collections.abc import Coroutine
from functools import wraps
from os import getpid
from threading import active_count, current_thread, main_thread
from typing import Any

from .interrupts import postponed


def _report_unless_stopped(loop: Any, context: dict[str, Any]) -> None:
    """A task that was interrupted would be reported whenever it was collected, in some later execution."""
    if not isinstance(context.get("exception"), KeyboardInterrupt):
        loop.default_exception_handler(context)


def _may_have_work(loop: Any) -> bool:
    """A loop always watches one socket of its own, by which a thread or a signal can give it work at any time."""
    try:
        waiting = loop._ready or loop._scheduled or loop._signal_handlers or len(loop._selector.get_map()) > 1
        return bool(waiting or active_count() > 1)
    except AttributeError:  # It is closed, or of another kind.
        return True


class EventLoop:
    """Makes its loop only once asyncio has been imported."""

    def __init__(self) -> None:
        self._asyncio: Any = None
        self._loop: Any = None
        self._pid = getpid()

    def patch_asyncio(self, asyncio: Any) -> None:
        self._asyncio = asyncio
        create_task, get_running_loop = asyncio.create_task, asyncio.get_running_loop

        def outside_a_loop() -> bool:
            return asyncio._get_running_loop() is None and current_thread() is main_thread() and getpid() == self._pid

        @wraps(create_task)
        def create_task_anywhere(coro: Any, **options: Any) -> Any:
            return (self._usable().create_task if outside_a_loop() else create_task)(coro, **options)

        @wraps(get_running_loop)
        def get_loop_of_cell() -> Any:
            # A function that asks is usually choosing whether to call asyncio.run, so it is told the truth.
            caller = sys._getframe(1)
            in_cell = caller.f_code.co_name == "<module>" and caller.f_globals.get("__name__") == "__main__"
            return self._usable() if in_cell and outside_a_loop() else get_running_loop()

        asyncio.create_task, asyncio.get_running_loop = create_task_anywhere, get_loop_of_cell
        self.make_current()

    def _usable(self) -> Any:
        """Return the loop, or a new one if the code has closed it, or runs it in a thread of its own."""
        if self._loop is None or self._loop.is_closed() or self._loop.is_running():
            with postponed():  # Half a loop would fail again when it was collected.
                self._loop = self._asyncio.new_event_loop()
                self._loop.set_exception_handler(_report_unless_stopped)
        return self._loop

    def make_current(self) -> None:
        """Have `get_event_loop` return the loop, which it does not after `asyncio.run`."""
        if self._asyncio and current_thread() is main_thread():
            self._asyncio.set_event_loop(self._usable())

    def run_cell(self, cell: Coroutine[Any, Any, Any]) -> Any:
        with postponed():
            import asyncio

        loop = self._usable()
        earlier = asyncio.all_tasks(loop)
        try:
            return loop.run_until_complete(cell)
        except KeyboardInterrupt:
            # Left alone, the stopped cell would carry on once the loop ran again.
            for task in asyncio.all_tasks(loop) - earlier:
                task.cancel()
            loop.run_until_complete(asyncio.sleep(0))
            raise

    def run_until_readable(self, fd: int) -> None:
        if self._loop is None or not _may_have_work(self._loop):
            return
        loop = self._usable()
        loop.add_reader(fd, loop.stop)
        try:
            loop.run_forever()
        finally:
            loop.remove_reader(fd)
