"""Shell commands, as a notebook runs them."""

import importlib
import re
import shlex
import sys
from contextlib import suppress
from shutil import which
from subprocess import PIPE, STDOUT, run
from typing import Any

from .network import Network

_FIELD = re.compile(r"\{\{|\}\}|(?<!\$)\{([^{}]+)\}|\$\$|\$([A-Za-z_]\w*)")
_PIP_FETCH = re.compile(r"\bpip3?\b.*\b(install|download)\b")


class Lines(list[str]):
    """What `x = !command` gives."""

    @property
    def s(self) -> str:
        return " ".join(self)

    @property
    def n(self) -> str:
        return "\n".join(self)


def expand(text: str, names: dict[str, Any], local: Any) -> str:
    """Fill in `{expression}` and `$name`. If any braces are not Python, as in awk's, all are left to the shell."""

    def fill(field: re.Match[str]) -> str:
        if field[1]:
            return str(eval(f"f'''{field[0]}'''", names, local))
        if not field[2]:
            return field[0][0]
        quoted = text.count("'", 0, field.start()) % 2
        scope = local if field[2] in local else names
        return str(scope[field[2]]) if field[2] in scope and not quoted else field[0]

    with suppress(Exception):
        return _FIELD.sub(fill, text)
    return text


class Shell:
    """`pip` always means this Python's pip, and what it installs can be imported at once."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.through_python = False  # Set while sys.stdout is being captured.
        self._program = which("bash") or "/bin/sh"
        python = shlex.quote(sys.executable)
        # With -P, no file of the code's can stand in for a module that pip needs.
        pip = f"{python} {'-P ' if sys.version_info >= (3, 11) else ''}-m pip"
        self._prelude = f'pip() {{ {pip} "$@"; }}; pip3() {{ pip "$@"; }}; '
        if not which("python"):
            self._prelude += f'python() {{ {python} "$@"; }}; '

    def run(self, command: str, *, capture: bool = False, check: bool = False) -> Lines:
        streams: dict[str, Any] = {"stdout": PIPE, "stderr": STDOUT} if capture or self.through_python else {}
        done = run([self._program, "-c", self._prelude + command], check=False, **streams)
        if self.through_python and not capture:
            print(done.stdout.decode(errors="replace"), end="")
        if _PIP_FETCH.search(command):
            importlib.invalidate_caches()
            if done.returncode and self._network.off:
                print(f"Note: {self._network.hint}.", file=sys.stderr)
        if check:
            done.args = self._program
            done.check_returncode()
        return Lines(done.stdout.decode(errors="replace").splitlines() if capture else ())
