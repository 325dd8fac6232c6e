//go:build e2e

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

func TestAJupyterKernelWorksThroughTheGateway(t *testing.T) {
	c := connect(t)
	k := c.Connect(c.StartKernel(""))
	defer c.Do(http.MethodDelete, k.Path, "")
	k.Run("x = 21")
	got := k.Run("import matplotlib.pyplot as plt\nprint(2 * x)\nplt.plot([x]);")
	if got.Get("stream", "text") != "42\n" || !strings.HasPrefix(got.Get("display_data", "data.image/png"), "iVBOR") {
		t.Errorf("got %.2000v", got)
	}
	if reply := c.Do(http.MethodPost, k.Path+"/restart", ""); reply.Status != http.StatusOK {
		t.Fatal(reply)
	}
	if got := k.Run("x"); got.Get("error", "ename") != "NameError" {
		t.Errorf("after a restart: %v", got)
	}
}
