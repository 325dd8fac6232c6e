// Package doctor says whether this machine can run sandboxes, or a kind cluster, and how to get whatever it lacks.
package doctor

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc"
	"sandchain/internal/sandbox/runtimedir"
)

// Config holds the server's settings that bear on sandboxes. They mean what they do in runsc.Config.
type Config struct {
	RuntimeDir string // empty: beside the executable
	CacheDir   string // empty: a temporary folder
	Image      string
	Limits     sandbox.Limits // zero: the defaults
}

// Status is how much a finding matters.
type Status string

// A server can run despite a Warning, and not despite a Failure.
const (
	OK      Status = "ok"
	Warning Status = "warn"
	Failure Status = "FAIL"
)

// Finding is the result of one check.
type Finding struct {
	Name   string
	Status Status
	Detail string
	Remedy string
}

// Check examines the machine and, if nothing rules it out, runs code in a real sandbox. It does not disturb a
// running server.
func Check(ctx context.Context, cfg Config) []Finding {
	if runtime.GOOS != "linux" {
		return []Finding{{
			"system", Failure, "gVisor runs only on Linux, and this is " + runtime.GOOS,
			"serve from a Kubernetes cluster or a Linux machine; ask, exec and history work from here",
		}}
	}
	if cfg.Limits == (sandbox.Limits{}) {
		cfg.Limits = sandbox.DefaultLimits()
	}
	built := checkRuntime(&cfg)
	findings := append(checkTools(runtimedir.Tools(), built.Status == OK), built)
	if Failed(findings) {
		return findings
	}
	if findings = append(findings, checkUser(ctx, cfg.RuntimeDir)); Failed(findings) {
		return findings
	}
	return append(findings, trial(ctx, cfg)...)
}

// Failed reports whether the findings rule out serving.
func Failed(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Status == Failure })
}

// Print writes one line for each finding, and another for its remedy.
func Print(w io.Writer, findings []Finding) error {
	var text strings.Builder
	indent := "\n" + strings.Repeat(" ", 23)
	for _, f := range findings {
		detail := f.Detail
		if f.Remedy != "" {
			detail += "\nTo fix: " + f.Remedy
		}
		fmt.Fprintf(&text, "%-5s %-16s %s\n", f.Status, f.Name, strings.ReplaceAll(detail, "\n", indent))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func checkTools(tools []runtimedir.Tool, built bool) []Finding {
	var findings []Finding
	for _, tool := range tools {
		f := Finding{Name: tool.Name, Status: OK, Detail: tool.Purpose}
		if tool.Missing() {
			f.Status, f.Detail, f.Remedy = Failure, "not on PATH; it "+tool.Purpose, tool.Remedy
			if built {
				f.Status, f.Detail = Warning, f.Detail+", which is already done"
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// checkRuntime also fills in cfg.RuntimeDir.
func checkRuntime(cfg *Config) Finding {
	var err error
	if cfg.RuntimeDir == "" {
		cfg.RuntimeDir, err = runsc.FindRuntime()
	}
	if err == nil {
		err = runsc.CheckRuntime(cfg.RuntimeDir, cfg.Image == "")
	}
	if err != nil {
		return Finding{Name: "runtime", Status: Failure, Detail: err.Error()}
	}
	return Finding{Name: "runtime", Status: OK, Detail: cfg.RuntimeDir}
}

func checkUser(ctx context.Context, runtimeDir string) Finding {
	const name = "user namespaces"
	if os.Geteuid() == 0 {
		return Finding{Name: name, Status: OK, Detail: "running as root, which needs no permission for them"}
	}
	if err := runsc.CheckUserNamespaces(ctx, runtimeDir); err != nil {
		return Finding{Name: name, Status: Failure, Detail: err.Error()}
	}
	return Finding{Name: name, Status: OK, Detail: "this user can make them"}
}
