"""Runs each line of input, a JSON string of code, in one Jupyter kernel, and prints the seconds that it took.

With the argument "new", each line gets a new kernel, whose start is counted.
"""

import json
import sys
import time
from typing import Any

from jupyter_client.manager import start_new_kernel  # type: ignore[import-not-found]


def run(kernel: Any, line: str) -> None:
    reply = kernel.execute_interactive(json.loads(line), output_hook=lambda _: None)
    if reply["content"]["status"] != "ok":
        sys.exit(str(reply["content"]))


def in_one_kernel() -> None:
    manager, kernel = start_new_kernel()
    try:
        for line in sys.stdin:
            began = time.perf_counter()
            run(kernel, line)
            print(time.perf_counter() - began, flush=True)
    finally:
        manager.shutdown_kernel(now=True)


def in_new_kernels() -> None:
    for line in sys.stdin:
        began = time.perf_counter()
        manager, kernel = start_new_kernel()
        try:
            run(kernel, line)
            took = time.perf_counter() - began
        finally:
            kernel.stop_channels()
            manager.shutdown_kernel(now=True)
        print(took, flush=True)


if sys.argv[1:] == ["new"]:
    in_new_kernels()
else:
    in_one_kernel()
