"""Imports the modules that an image lists, and keeps them out of sight until the code asks for one.

So code that first installs another version of one of them gets that version, as if nothing had been imported.
"""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

_LIST = Path("/usr/share/sandchain/preload")


class Preloads:
    """An import finder, and a loader, for modules that have been run already."""

    def __init__(self) -> None:
        names = [name for line in _LIST.read_text().splitlines() for name in line.partition("#")[0].split()]
        visible = set(sys.modules)
        for name in names:
            with suppress(Exception):  # The code gets the same error if it imports that module.
                import_module(name)
        packages = {name.partition(".")[0] for name in names} & sys.modules.keys() - visible
        self._specs = {name: sys.modules[name].__spec__ for name in packages}
        self._modules: dict[str, ModuleType] = {}

    def hide(self) -> None:
        for name in [name for name in sys.modules if name.partition(".")[0] in self._specs]:
            self._modules[name] = sys.modules.pop(name)
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """They import each other, so either all come back or, if any has been replaced, none does."""
        if name not in self._specs:
            return None
        sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
        for package, spec in self._specs.items():
            if package in sys.modules or spec != PathFinder.find_spec(package):
                return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return self._modules[spec.name]

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self._specs[module.__name__]
        sys.modules.update(self._modules)
