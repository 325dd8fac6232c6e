//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"testing"

	"sandchain/test/servertest"
)

// Each call may have to wait for the interpreter to start from zero, so each has a long timeout.
const e2bProgram = `
from e2b_code_interpreter import Sandbox

sandbox = Sandbox.create(timeout=900, request_timeout=240)
try:
    sandbox.run_code("x = 6", timeout=240)
    print(sandbox.run_code("open('a.txt', 'w').write(str(x * 7)); x", timeout=240).text)
    sandbox.files.write("b.txt", "from outside")
    print(sandbox.commands.run("cat a.txt b.txt > c.txt; cat b.txt", timeout=240).stdout)
    print(sandbox.files.read("c.txt"))
finally:
    print(sandbox.kill(), sandbox.is_running())
`

func TestE2BsSDKThroughTheGateway(t *testing.T) {
	server := cmp.Or(os.Getenv("SANDCHAIN_SERVER"), "http://127.0.0.1:30080")
	out, err := servertest.E2B(t, server, connect(t).Key, "new/bin/python", "-c", e2bProgram).CombinedOutput()
	if want := "6\nfrom outside\n42from outside\nTrue False\n"; err != nil || string(out) != want {
		t.Errorf("%v; it should print\n%s\nand printed\n%s", err, want, out)
	}
}
