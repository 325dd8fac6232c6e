package clients

import (
	"bufio"
	"os"
	"os/exec"
	"strings"
	"testing"

	"sandchain/internal/chain/mcpclient"
)

// StartPythonMCPServer runs testdata/crm_server.py until the test ends, and returns its URL. The server wants
// "Authorization: Bearer " + token. Its one tool, quote, takes {"order": {"customer", "lines": [{"product",
// "quantity"}]}}, charges 7 an item, and answers as in "Acme pays 42 euros".
func StartPythonMCPServer(t *testing.T, token string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "../../bin/clients/bin/python", "testdata/crm_server.py")
	cmd.Env, cmd.Stderr = []string{"CRM_TOKEN=" + token}, os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatalf("run `make bin/clients/installed` first: %v", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	url, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("the Python server did not start: %v", err)
	}
	return strings.TrimSpace(url)
}

func TestCallingAServerMadeWithThePythonSDK(t *testing.T) {
	servers, crm := []mcpclient.Server{{
		Name: "crm", URL: StartPythonMCPServer(t, "right-token"), Tenants: []string{"*"}, Tools: []string{"quote"},
		Headers: map[string]string{"Authorization": "Bearer ${CRM_TOKEN}"},
	}}, []string{"crm"}
	const order = `{"order": {"customer": "Acme", "lines": [{"product": "bolt", "quantity": 6}]}}`
	for _, test := range []struct {
		token, arguments, schemaHas, says string
		fails                             bool
	}{
		{"right-token", order, `"quantity"`, "Acme pays 42 euros", false},
		{"right-token", `{"order": {"customer": "Acme"}}`, `"$defs"`, "order.lines", true},
		{"wrong-token", order, `"additionalProperties"`, "HTTP 401", true},
	} {
		c, err := mcpclient.New(servers, func(string) string { return test.token })
		if err != nil {
			t.Fatal(err)
		}
		tools, warnings := c.Tools(t.Context(), "sales", crm)
		if len(tools) != 1 || !strings.Contains(string(tools[0].Parameters), test.schemaHas) {
			t.Fatalf("%+v: %s, %q", test, tools, warnings)
		}
		text, err := c.Call(t.Context(), "sales", crm, "crm__quote", test.arguments, 1000)
		if err != nil {
			text = err.Error()
		}
		if (err != nil) != test.fails || !strings.Contains(text, test.says) {
			t.Errorf("%+v: %s", test, text)
		}
	}
}
