"""Patches a library when the code first imports it, so that no library has to be imported just to be patched."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class AfterImport:
    """An import finder that finds nothing itself."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks
        sys.meta_path.insert(0, self)
        for name in hooks.keys() & sys.modules.keys():
            hooks[name](sys.modules[name])

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        hook = self._hooks.get(name)
        spec = PathFinder.find_spec(name, path, target) if hook else None
        if hook is None or spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_adapt(module: ModuleType) -> None:
            execute(module)
            with suppress(Exception):  # An image may have any version of the library.
                hook(module)

        spec.loader.exec_module = execute_and_adapt  # type: ignore[method-assign]
        return spec
