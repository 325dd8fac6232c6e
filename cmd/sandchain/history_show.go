package main

// This file prints one past execution in full, for `sandchain history`.

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"sandchain/pkg/event"
)

// recordedExecution holds an execution's code, metadata and result. Result is absent until the execution ends.
type recordedExecution struct {
	Code   string          `json:"code"`
	Meta   json.RawMessage `json:"meta"`
	Result json.RawMessage `json:"result"`
}

// executionID also takes a result's code_path for an id.
func executionID(argument string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(argument, "history/"), ".")
	return id
}

func (o *historyOptions) show(ctx context.Context, id string) error {
	id = executionID(id)
	var record recordedExecution
	var err error
	if record.Meta, err = o.Artifact(ctx, id+".meta.json"); err != nil {
		return err
	}
	code, err := o.Artifact(ctx, id+".py")
	if err != nil {
		return err
	}
	record.Code = string(code)
	record.Result, err = o.Artifact(ctx, id+".result.json")
	if err != nil && !hasStatus(err, http.StatusNotFound) && !hasStatus(err, http.StatusConflict) {
		return err
	}
	if o.json {
		return printSafeJSON(o.stdout, record)
	}
	text, err := record.text()
	if err != nil {
		return fmt.Errorf("read the record of %s: %w", id, err)
	}
	_, err = fmt.Fprint(o.stdout, safeText(text))
	return err
}

func (e recordedExecution) text() (string, error) {
	var meta map[string]json.RawMessage
	if err := json.Unmarshal(e.Meta, &meta); err != nil {
		return "", err
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		value := string(meta[key])
		_ = json.Unmarshal(meta[key], &value) // anything but a string stays JSON
		fmt.Fprintf(&b, "%-15s %s\n", key+":", safeLine(value))
	}
	// Code and output are indented so that they cannot be mistaken for a heading.
	section := func(title, text string) {
		if text != "" {
			fmt.Fprintf(&b, "\n%s\n  %s\n", title, strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\n", "\n  "))
		}
	}
	if meta["action"] == nil {
		section("Code", e.Code)
	} else {
		section("Action", e.Code)
	}
	if e.Result == nil {
		section("Result", "none yet")
		return b.String(), nil
	}

	var result event.Result
	if err := json.Unmarshal(e.Result, &result); err != nil {
		return "", err
	}
	var files, connections strings.Builder
	for _, f := range result.Files {
		fmt.Fprintf(&files, "%s (%d bytes) %s\n", safeLine(f.Name), f.Size, f.URL)
	}
	for _, c := range result.Connections {
		fmt.Fprintf(&connections, "%s:%d allowed=%t sent=%d received=%d %s\n", safeLine(c.Host), c.Port, c.Allowed, c.BytesSent, c.BytesReceived, c.Error)
	}
	section("Stdin", result.Stdin)
	section("Stdout", result.Stdout)
	section("Stderr", result.Stderr)
	section("Files", files.String())
	if a := result.Activity; a != nil {
		var programs []string
		for _, argv := range a.Programs {
			programs = append(programs, safeLine(strings.Join(argv, " ")))
		}
		section("Programs started", strings.Join(programs, "\n"))
		section("Files read", strings.Join(a.Read, "\n"))
		section("Files written", strings.Join(a.Written, "\n"))
		if a.Truncated {
			section("Activity", "The lists of programs and files are incomplete.")
		}
	}
	section("Connections", connections.String())
	section("Result", fmt.Sprintf("%s (exit code %d)", describeStatus(result), result.ExitCode))
	return b.String(), nil
}
