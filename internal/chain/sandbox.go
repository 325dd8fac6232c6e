package chain

// This file tells a model about the sandbox in which its code runs.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// Sandbox describes where code runs.
type Sandbox struct {
	// Packages lists the Python packages. It is empty if the operator's own image is used.
	Packages []string
	Limits   sandbox.Limits
	// Timeout applies to code that asks for none, and MaxTimeout is the most that it may ask for.
	Timeout, MaxTimeout time.Duration
	// Network is set if code may reach some hosts.
	Network bool
	// Claims, if this process can see the sandboxes, lists the names under which they are held.
	Claims func(context.Context) ([]string, error)
}

// DescribeSandbox returns the packages, and the tenant's limits and secrets, for a prompt.
func (s *State) DescribeSandbox(ctx context.Context) (string, error) {
	tenant, secrets, err := s.Step.Tenant(ctx)
	own := s.Sandbox
	if tenant.AllowedDomains != nil {
		own.Network = *tenant.AllowedDomains != ""
	}
	own.Timeout = min(own.Timeout, cmp.Or(time.Duration(tenant.TimeoutMS)*time.Millisecond, own.Timeout))
	own.Limits.MemoryBytes = min(own.Limits.MemoryBytes, cmp.Or(tenant.MemoryBytes, own.Limits.MemoryBytes))
	text := own.describe()
	for _, secret := range secrets {
		text += fmt.Sprintf(" The environment variable %s holds a credential, for the headers of HTTPS requests to %s.", secret.Name, strings.Join(secret.Hosts, ", "))
	}
	return text, err
}

func (s Sandbox) describe() string {
	text := "Check that a package is installed before you rely on it."
	if len(s.Packages) > 0 {
		text = "Installed: " + strings.Join(s.Packages, ", ") + "."
	}
	if s.Timeout > 0 {
		text += fmt.Sprintf(" Code has %s of memory, %s of disk and %.0f seconds.",
			humanize.IBytes(uint64(s.Limits.MemoryBytes)), humanize.IBytes(uint64(s.Limits.DiskBytes)), s.Timeout.Seconds())
	}
	if s.Network {
		return text + " It can reach only the hosts that the operator allows."
	}
	return text + " It has no network, so nothing can be downloaded or installed."
}

// VariablesLost reports whether the variables that code made for earlier questions are gone. That happens when the
// server is killed, when the workspace is stopped and not paused, and when code takes Python down.
func (s *State) VariablesLost(ctx context.Context) (bool, error) {
	earlier := s.Memory.Executions()
	if len(earlier) == 0 {
		return false, nil
	}
	if len(s.Log.Executions) > 0 {
		return slices.ContainsFunc(s.Log.Executions, func(x Execution) bool { return x.StateReset }), nil
	}
	last := earlier[len(earlier)-1]
	workspace, err := s.Step.Workspace(ctx)
	if err != nil {
		return false, err
	}
	if workspace.StateLost != "" || last.Status == event.StatusUnknown || last.Status == event.StatusOutOfMemory ||
		last.Claim != "" && last.SandboxID != workspace.SandboxID && workspace.Parent == "" {
		return true, nil
	}
	if workspace.Snapshot.ID != "" || workspace.Saving {
		return false, nil
	}
	if last.Claim != "" && last.Claim != workspace.Claim && !workspace.HasSlot {
		return true, nil
	}
	if s.Sandbox.Claims == nil {
		return false, nil
	}
	claims, err := s.Sandbox.Claims(ctx)
	return !slices.Contains(claims, workspace.Claim), err
}
