package main

// This file reads the settings to deploy, and selects those that every pod may see.

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"sandchain/internal/app"
	"sandchain/internal/chain"
	"sandchain/internal/chain/mcpclient"
	"sandchain/internal/encoding/textfile"
)

// excludedVariables lists the variables that mean something only on this machine, or that only some roles may see.
var excludedVariables = []string{
	"PORT", "K_SINK", "SANDCHAIN_ADDR", "SANDCHAIN_INTERNAL_ADDR", "SANDCHAIN_ROLE", "SANDCHAIN_DATA_DIR", "SANDCHAIN_RUNTIME_DIR",
	"SANDCHAIN_CACHE_DIR", "SANDCHAIN_IMAGE", "SANDCHAIN_LOCAL_MODEL", "HF_ENDPOINT", "HF_TOKEN", "SANDCHAIN_SERVER", "SANDCHAIN_API_KEY",
	"SANDCHAIN_SIGNING_KEY", "SANDCHAIN_BOOTSTRAP_KEY", "SANDCHAIN_LOCAL_EMBEDDING_MODEL",
}

// settings are the operator's, checked here so that a wrong one fails the deploy and not the pods.
type settings struct {
	app.Settings
	// env is what every role gets, and files is what it finds in /etc/sandchain.
	env, files map[string]string
}

func readSettings(dotenv string, getenv func(string) string) (s settings, err error) {
	fromFile, err := app.ReadDotenv(dotenv)
	if err != nil {
		return s, err
	}
	s.env, s.files = map[string]string{}, map[string]string{}
	maps.Copy(s.env, fromFile)
	for _, name := range app.Names() {
		s.env[name] = cmp.Or(getenv(name), s.env[name])
	}
	maps.DeleteFunc(s.env, func(_, value string) bool { return value == "" })
	inPods := map[string]string{"SANDBOX_BACKEND": "agent-sandbox"} // Some defaults depend on it.
	if s.Settings, err = app.Load(func(name string) string { return cmp.Or(inPods[name], s.env[name]) }); err != nil {
		return s, err
	}
	for _, name := range excludedVariables {
		delete(s.env, name)
	}
	if s.Specialists == "" {
		return s, nil
	}
	if _, err := chain.LoadTable(s.Specialists); err != nil {
		return s, err
	}
	raw, err := os.ReadFile(s.Specialists)
	if err != nil {
		return s, err
	}
	table, err := textfile.Decode(raw)
	if err != nil {
		return s, err
	}
	s.env["SANDCHAIN_SPECIALISTS"], s.files["specialists.yaml"] = "/etc/sandchain/specialists.yaml", table
	return s, addHeaderVariables(s.env, table, getenv)
}

// addHeaderVariables adds to env the variables that the headers of the table's MCP servers name. It fails if one is
// unset, as the pods would.
func addHeaderVariables(env map[string]string, table string, getenv func(string) string) error {
	var file struct {
		Servers []mcpclient.Server `yaml:"mcp_servers"`
	}
	if err := yaml.Unmarshal([]byte(table), &file); err != nil {
		return err
	}
	var refused error
	_, err := mcpclient.New(file.Servers, func(name string) string {
		if slices.Contains(excludedVariables, name) {
			refused = fmt.Errorf("mcp_servers: a header names %s, which is not passed to a cluster; use a variable of another name", name)
			return ""
		}
		// Sandchain's own settings are in env already, some with values that are meant for the cluster.
		if !slices.Contains(app.Names(), name) {
			env[name] = cmp.Or(getenv(name), env[name])
		}
		return env[name]
	})
	return cmp.Or(refused, err)
}
