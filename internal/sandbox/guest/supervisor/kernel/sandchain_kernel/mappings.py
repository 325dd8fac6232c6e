"""Makes writes through `mmap` change a file's times, which is how the sandbox finds the files to save."""

import mmap
from contextlib import suppress
from os import chmod, readlink, stat
from typing import Any
from weakref import ref


class Mappings:
    """Remembers each file that is mapped, for as long as it may be written."""

    def __init__(self) -> None:
        self._maps: list[tuple[str, ref[mmap.mmap]]] = []
        maps = self._maps

        class Tracked(mmap.mmap):
            def __new__(cls, fileno: int, *args: Any, **kwargs: Any) -> Any:
                mapped = super().__new__(cls, fileno, *args, **kwargs)
                if fileno >= 0 and kwargs.get("access") not in (mmap.ACCESS_READ, mmap.ACCESS_COPY):
                    with suppress(OSError):
                        maps.append((readlink(f"/proc/self/fd/{fileno}"), ref(mapped)))
                return mapped

        Tracked.__name__ = Tracked.__qualname__ = Tracked.__module__ = "mmap"
        mmap.mmap = Tracked  # type: ignore[misc]

    def touch(self) -> None:
        for path, _ in self._maps:
            with suppress(OSError):
                chmod(path, stat(path).st_mode)
        self._maps[:] = [(path, weak) for path, weak in self._maps if (live := weak()) is not None and not live.closed]
