"""Turns the stop signal from the supervisor (process 1) into KeyboardInterrupt, and resets signals after code runs."""

import sys
from _signal import (  # type: ignore[import-not-found]
    ITIMER_PROF,
    ITIMER_REAL,
    ITIMER_VIRTUAL,
    SIG_BLOCK,
    SIG_DFL,
    SIG_IGN,
    SIG_SETMASK,
    SIGINT,
    SIGPIPE,
    SIGXFSZ,
    default_int_handler,
    getsignal,
    pthread_sigmask,
    setitimer,
    signal,
    valid_signals,
)
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SIGNAL = 41  # interruptSignal in the supervisor


@contextmanager
def postponed() -> Iterator[None]:
    """Hold an interrupt back until the block has ended."""
    before = pthread_sigmask(SIG_BLOCK, (SIGNAL,))
    try:
        yield
    finally:
        pthread_sigmask(SIG_SETMASK, before)


class Interrupts:
    """A signal raises only while `armed`, so it can stop the code but never the kernel."""

    def __init__(self) -> None:
        self.armed = False
        self.fired = False
        self._handlers: dict[int, object] = dict.fromkeys(valid_signals(), SIG_DFL)
        self._handlers.update({SIGPIPE: SIG_IGN, SIGXFSZ: SIG_IGN, SIGINT: default_int_handler, SIGNAL: self._fire})
        self.reset()
        sys.unraisablehook = self._report_unraisable

    def _report_unraisable(self, unraisable: Any) -> None:
        """Raise an interrupt that a finalizer or a fork hook has swallowed again, at the code's next line."""
        if unraisable.exc_type is not KeyboardInterrupt:
            sys.__unraisablehook__(unraisable)
        elif self.fired and (caller := sys._getframe().f_back):
            caller.f_trace = lambda frame, *_: self._fire(SIGNAL, frame)
            sys.settrace(lambda *_: None)

    def _fire(self, number: int, frame: Any) -> None:
        if self.armed and not (frame and frame.f_code is self._report_unraisable.__code__):
            self.fired = self.fired or number == SIGNAL
            raise KeyboardInterrupt

    def arm(self) -> None:
        signal(SIGINT, default_int_handler)  # asyncio looks for this very handler.
        self.armed = True

    def reset(self) -> None:
        """Stop timers and put every handler back."""
        self.armed = False
        for timer in (ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF):
            setitimer(timer, 0)
        for number, handler in self._handlers.items():
            if number == SIGINT:
                signal(number, self._fire)
            elif getsignal(number) not in (handler, None):
                signal(number, handler)
        pthread_sigmask(SIG_SETMASK, ())
