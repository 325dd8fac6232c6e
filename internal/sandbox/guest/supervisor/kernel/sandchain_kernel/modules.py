"""Makes the working folder's modules, and newly installed packages, importable as they are now."""

import site
import sys
from contextlib import suppress
from os import makedirs, stat


def _change_time(path: str) -> int:
    try:
        return stat(path).st_ctime_ns
    except OSError:
        return 0


class Modules:
    """The working folder comes last in the path, so a file named like a library can never break that library."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace
        self._known: set[str] = set()
        self._own: dict[str, tuple[str, int]] = {}
        user_site = site.getusersitepackages()
        with suppress(OSError):
            makedirs(user_site, exist_ok=True)
        if user_site not in sys.path:
            packages = [i for i, path in enumerate(sys.path) if path.endswith("-packages")]
            sys.path.insert(min(packages, default=len(sys.path)), user_site)
        sys.path += ["", workspace]

    def forget_edited(self) -> None:
        """Have the next import read the working folder's modules again, if any has been rewritten."""
        if any(_change_time(path) != stamp for path, stamp in self._own.values()):
            for name in self._own:
                sys.modules.pop(name, None)
                self._known.discard(name)
            self._own.clear()

    def note_imported(self) -> None:
        if len(sys.modules) == len(self._known):
            return
        names = set(sys.modules)
        for name in names - self._known - {"__main__", "__mp_main__"}:
            with suppress(Exception):
                path = object.__getattribute__(sys.modules[name], "__dict__").get("__file__")
                if path.startswith(self._workspace + "/"):
                    self._own[name] = (path, _change_time(path))
        self._known = names
