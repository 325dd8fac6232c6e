"""Runs a cell's `!command` lines. IPython's own way takes a terminal, which merges the two output streams."""

import importlib
import re
import shlex
import sys
from shutil import which
from subprocess import PIPE, STDOUT, run
from typing import Any

from .network import Network

_PIP_FETCH = re.compile(r"\bpip3?\b.*\b(install|download)\b")


class Commands:
    """`pip` always means this Python's pip, and what it installs can be imported at once."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._program = which("bash") or "/bin/sh"
        python = shlex.quote(sys.executable)
        # With -P, no file of the code's can stand in for a module that pip needs.
        pip = f"{python} {'-P ' if sys.version_info >= (3, 11) else ''}-m pip"
        self._prelude = f'pip() {{ {pip} "$@"; }}; pip3() {{ pip "$@"; }}; '
        if not which("python"):
            self._prelude += f'python() {{ {python} "$@"; }}; '

    def run(self, command: str) -> int:
        captured = sys.stdout is not sys.__stdout__  # As by %%capture.
        streams: dict[str, Any] = {"stdout": PIPE, "stderr": STDOUT} if captured else {}
        done = run([self._program, "-c", self._prelude + command], check=False, **streams)
        if captured:
            print(done.stdout.decode(errors="replace"), end="")
        if _PIP_FETCH.search(command):
            importlib.invalidate_caches()
            if done.returncode and self._network.off:
                print(f"Note: {self._network.hint}.", file=sys.stderr)
        return done.returncode
