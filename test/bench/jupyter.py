"""Runs each line of input, a JSON string of code, in one Jupyter kernel, and prints the seconds that it took."""

import json
import sys
import time

from jupyter_client.manager import start_new_kernel  # type: ignore[import-not-found]


def main() -> None:
    manager, kernel = start_new_kernel()
    try:
        for line in sys.stdin:
            code = json.loads(line)
            began = time.perf_counter()
            reply = kernel.execute_interactive(code, output_hook=lambda _: None)
            took = time.perf_counter() - began
            if reply["content"]["status"] != "ok":
                sys.exit(str(reply["content"]))
            print(took, flush=True)
    finally:
        manager.shutdown_kernel(now=True)


main()
