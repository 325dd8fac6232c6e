package main

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestTheVariablesOfMCPHeadersReachTheCluster(t *testing.T) {
	const table = `mcp_servers: [{name: crm, url: "http://localhost/mcp", tenants: ["*"], tools: ["*"], headers: {A: "${FILE}", B: "${%s}"}}]`
	shell := map[string]string{"EXPORTED": "from the shell", "HF_TOKEN": "withheld", "UNRELATED": "private"}
	getenv := func(name string) string { return shell[name] }
	env := map[string]string{"FILE": "from the file", "EXPORTED": "overridden"}
	err := addHeaderVariables(env, fmt.Sprintf(table, "EXPORTED"), getenv)
	if err != nil || !maps.Equal(env, map[string]string{"FILE": "from the file", "EXPORTED": "from the shell"}) {
		t.Errorf("%v, %v", env, err)
	}
	for name, says := range map[string]string{"UNSET": "UNSET, which is not set", "HF_TOKEN": "not passed to a cluster"} {
		if err := addHeaderVariables(env, fmt.Sprintf(table, name), getenv); !strings.Contains(fmt.Sprint(err), says) || env[name] != "" {
			t.Errorf("%s: %v", name, err)
		}
	}
}
