package chain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func load(t *testing.T, content string) (Table, error) {
	path := filepath.Join(t.TempDir(), "table.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := LoadTable(path)
	return file.Specialists, err
}

func TestATableAsPeopleSaveIt(t *testing.T) {
	const text = "---\r\nspecialists:\r\n  - name: Übersetzer\r\n    description: café menus\r\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, content := range []string{text, "\uFEFF" + text, wide, strings.NewReplacer("Ü", "\xdc", "é", "\xe9").Replace(text)} {
		table, err := load(t, content)
		cfg := Config{Table: table}
		if err != nil || cfg.Specialist("übersetzer").Description != "café menus" || !cfg.Specialist("nobody").RunsCode() || len((&State{Config: cfg}).Available()) != 2 {
			t.Errorf("table = %+v, %v", table, err)
		}
	}
}

func TestBadTables(t *testing.T) {
	for content, want := range map[string]string{
		"":                                  "lists no specialist",
		"- name: a":                         `must hold "specialists:"`,
		"specialists:\n\t- name: a":         "line 2",
		"specialists: [{name: a, tool: b}]": "field tool not found",
		"specialists: [{description: d}]":   "needs a name",
		"specialists: [{name: a}]":          "needs a description",
		"specialists: [{name: a, description: d, tools: [shell]}]":            `no tool "shell": the tools are code_interpreter`,
		"specialists: [{name: a, description: d}, {name: A, description: d}]": "used twice",
		"specialists: [{name: a, description: d}]\n---\nspecialists: []":      "second YAML document",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "table.yaml") {
			t.Errorf("%q gave %v, want %q", content, err, want)
		}
	}
	if _, err := LoadTable(filepath.Join(t.TempDir(), "none")); err == nil || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("a missing file gave %v", err)
	}
}
