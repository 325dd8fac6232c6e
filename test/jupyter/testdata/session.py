"""Uses kernels through jupyter-kernel-client, and prints the code of each cell that it ran, as JSON."""

import json
import os
from base64 import b64decode

from jupyter_kernel_client import JupyterKernelClient

ran = []


def connect(**options):
    return JupyterKernelClient(
        server_url=os.environ["SANDCHAIN_SERVER"], token=os.environ["SANDCHAIN_API_KEY"], **options
    )


def run(kernel, code):
    ran.append(code)
    return kernel.execute(code, timeout=170)


def value(kernel, code):
    return run(kernel, code)["outputs"][-1]["data"]["text/plain"]


def expect(got, want):
    assert got == want, f"got {got!r:.2000}, want {want!r}"


with connect() as kernel:
    expect(kernel.kernel_info["language_info"]["name"], "python")
    expect([found["id"] for found in kernel.list_kernels()], [kernel.id])
    expect(run(kernel, "x = [6]"), {"status": "ok", "execution_count": 1, "outputs": []})
    expect(
        run(kernel, "x * 2")["outputs"],
        [
            {
                "output_type": "execute_result",
                "execution_count": 2,
                "data": {"text/plain": "[6, 6]"},
                "metadata": {"application/json": {"derived": True}},
            }
        ],
    )

    drawing = "import matplotlib.pyplot as plt\nprint(end='a'); plt.plot(x); plt.show(); print(end='b')"
    before, plot, after = run(kernel, drawing)["outputs"]
    expect((before["text"], sorted(plot["data"]), after["text"]), ("a", ["image/png", "text/plain"], "b"))
    expect(b64decode(plot["data"]["image/png"])[:4], b"\x89PNG")

    failed = run(kernel, "open('kept', 'w').close(); 1 / 0")
    expect(
        (failed["status"], failed["execution_count"], [o["ename"] for o in failed["outputs"]]),
        ("error", 4, ["ZeroDivisionError"]),
    )

    ran.append("print(end='go'); import time; time.sleep(900)")
    reply = kernel.execute_interactive(
        ran[-1], timeout=170, output_hook=lambda m: m["msg_type"] == "stream" and kernel.interrupt()
    )
    expect(reply["content"]["ename"], "KeyboardInterrupt")

    with connect(kernel_id=kernel.id) as second:
        expect(value(second, "x"), "[6]")

    kernel.restart()
    fresh = run(kernel, "import os; 'x' in dir(), os.path.exists('kept')")
    expect((fresh["execution_count"], [o["data"]["text/plain"] for o in fresh["outputs"]]), (1, ["(False, True)"]))

script = connect()
script.start(name="javascript")
expect(value(script, "6 * 7"), "42")
script.stop()
expect(script.list_kernels(), [])
print(json.dumps(ran))
