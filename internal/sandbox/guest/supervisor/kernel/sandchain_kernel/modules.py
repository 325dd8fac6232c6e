"""Makes the working folder's modules, and newly installed packages, importable."""

import site
import sys
from contextlib import suppress
from os import makedirs


def extend_path(workspace: str) -> None:
    """The working folder comes last in the path, so a file named like a library can never break that library."""
    user_site = site.getusersitepackages()
    with suppress(OSError):
        makedirs(user_site, exist_ok=True)
    if user_site not in sys.path:
        packages = [i for i, path in enumerate(sys.path) if path.endswith("-packages")]
        sys.path.insert(min(packages, default=len(sys.path)), user_site)
    sys.path += ["", workspace]
