"""Runs each line of input, a JSON string of code, in a new sandbox of E2B's SDK, and prints the seconds taken."""

import json
import sys
import time

from e2b_code_interpreter import Sandbox  # type: ignore[import-not-found]


def main() -> None:
    for line in sys.stdin:
        began = time.perf_counter()
        sandbox = Sandbox.create()
        execution = sandbox.run_code(json.loads(line))
        took = time.perf_counter() - began
        sandbox.kill()
        if execution.error or not execution.logs.stdout:
            sys.exit(str(execution))
        print(took, flush=True)


main()
