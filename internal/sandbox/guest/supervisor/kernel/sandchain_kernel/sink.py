"""The raw byte stream under sys.stdout and sys.stderr."""

from _thread import RLock, start_new_thread
from contextlib import suppress
from io import FileIO
from os import register_at_fork, write
from select import select
from sys import addaudithook
from time import sleep
from typing import Any

_DIRECT_WRITES = 1000
_BATCH_WRITES = 512
_BATCH_SECONDS = 0.02
_LARGE_WRITE = 4096
_STARTS_A_PROGRAM = frozenset(("subprocess.Popen", "os.system", "os.posix_spawn", "os.exec", "os.kill"))


class Sink(FileIO):
    """Writes at once, so that output is live, in order with a child's, and not lost in a crash.

    A system call is slow in a sandbox, so an execution that floods is batched from then on. A batch is written
    within moments, and before any child starts.
    """

    def __init__(self, fd: int, name: str) -> None:
        super().__init__(fd, "w", closefd=False)
        self.name = name
        self.writes = 0
        self._fd = fd
        self._batch: list[bytes] = []
        self._batching: object = None
        self._audited = False
        self._lock = RLock()
        register_at_fork(before=self._flush_quietly, after_in_child=self._forked)

    def write(self, data: Any, /) -> int:
        piece = data if type(data) is bytes else bytes(memoryview(data))
        self._batch.append(piece)
        self.writes += 1
        if not self._batching or len(self._batch) >= _BATCH_WRITES or len(piece) >= _LARGE_WRITE:
            self.flush()
            if self.writes == _DIRECT_WRITES:
                self._start_batching()
        return len(piece)

    def flush(self) -> None:
        with self._lock:
            pieces = self._batch[:]
            del self._batch[: len(pieces)]
            rest = b"".join(pieces)
            while rest:
                try:
                    rest = rest[write(self._fd, rest) :]
                except BlockingIOError:  # A child has made the pipe non-blocking.
                    select((), (self._fd,), ())

    def reset(self) -> None:
        """Stop batching, as at the start and the end of an execution."""
        self._batching = None
        self._flush_quietly()
        self.writes = 0

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        """Stay open: a log handler of an earlier execution may hold this stream."""

    def _flush_quietly(self) -> None:
        with suppress(OSError):
            self.flush()

    def _start_batching(self) -> None:
        if not self._audited:  # A hook slows Python a little and cannot be removed, so it waits until now.
            self._audited = True
            addaudithook(lambda event, _: self._flush_quietly() if event in _STARTS_A_PROGRAM else None)
        self._batching = token = object()
        try:
            start_new_thread(self._keep_flushing, (token,))
        except RuntimeError:
            self._batching = None

    def _keep_flushing(self, token: object) -> None:
        while self._batching is token:
            sleep(_BATCH_SECONDS)
            self._flush_quietly()

    def _forked(self) -> None:
        self._lock, self._batch, self._batching = RLock(), [], None
        self.writes = _DIRECT_WRITES + 1  # A child may leave by os._exit, so it never batches.
