"""Lets `inspect` find a class in the cell that defined it. It would look in `__main__`'s file, which is the latest."""

import inspect
import re
from contextlib import suppress
from functools import wraps
from typing import Any
from weakref import WeakKeyDictionary

_CLASS = re.compile(r"^[ \t]*class[ \t]+(\w+)", re.MULTILINE)


class ClassFiles:
    """Remembers the file of each class that a cell has defined at its top level."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        self._files: WeakKeyDictionary[type, str] = WeakKeyDictionary()
        self._names: list[str] = []
        self._path = ""
        getfile = inspect.getfile

        @wraps(getfile)
        def get_file_of_cell(thing: Any) -> str:
            if not isinstance(thing, type) or thing.__module__ != "__main__":
                return getfile(thing)
            self._note()
            if thing not in self._files:
                raise OSError("source code not available")
            return self._files[thing]

        inspect.getfile = get_file_of_cell  # type: ignore[assignment]

    def begin(self, source: str, path: str) -> None:
        self._note()
        self._names, self._path = _CLASS.findall(source), path

    def _note(self) -> None:
        for name in self._names:
            with suppress(Exception):
                if (found := self._namespace[name]).__qualname__ == name:
                    self._files.setdefault(found, self._path)
