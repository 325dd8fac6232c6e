// This file runs code in a timed workspace, keeps its named contexts, and measures what it uses.

package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/internal/workspace"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// NamedContext is a context that was made for a timed workspace.
type NamedContext = store.NamedContext

const (
	// cellSource is the source of these runs. Each one's id begins with its workspace's name.
	cellSource       = "/sandchain/timed"
	maxNamedContexts = 256
)

// FitTimeout returns a number of seconds, or as many as the caller's tenant may ask for if that is fewer.
func (t *TimedWorkspaces) FitTimeout(ctx context.Context, caller Caller, seconds float64) (float64, error) {
	tenant, err := t.workspaces.quotas.of(ctx, caller.Tenant)
	if tenant.TimeoutMS > 0 {
		seconds = min(seconds, float64(tenant.TimeoutMS)/1000)
	}
	return seconds, err
}

// StartCell starts code, with the longest timeout that the caller may have.
func (t *TimedWorkspaces) StartCell(ctx context.Context, caller Caller, request event.CodeRequest) (run Run, err error) {
	runs := t.workspaces.runs
	if request.TimeoutSeconds, err = t.FitTimeout(ctx, caller, runs.cfg.Limits.MaxTimeout.Seconds()); err != nil {
		return run, err
	}
	return runs.Start(ctx, caller, Identity{Source: cellSource, ID: request.Workspace + "/" + rand.Text()}, event.CodeRequested, request)
}

func (t *TimedWorkspaces) cancelCells(ctx context.Context, caller Caller, name string) error {
	runs := t.workspaces.runs
	open, err := runs.Unfinished(ctx, caller, cellSource, name+"/")
	for _, run := range open {
		err = errors.Join(err, runs.Cancel(ctx, run))
	}
	return err
}

// changeFolder has, for each language, code that moves its interpreter to the folder that $SANDCHAIN_FOLDER names.
var changeFolder = map[string]string{
	language.Python: `__import__("os").chdir(__import__("os").environ["SANDCHAIN_FOLDER"])`,
	language.Bash:   `cd -- "$SANDCHAIN_FOLDER"`,
	"javascript":    `process.chdir(process.env.SANDCHAIN_FOLDER)`,
	"typescript":    `process.chdir(process.env.SANDCHAIN_FOLDER!)`,
	"r":             `setwd(Sys.getenv("SANDCHAIN_FOLDER"))`,
}

// AddContext makes a context. With no dir it is in the working folder, and its interpreter starts with its first cell.
func (t *TimedWorkspaces) AddContext(ctx context.Context, caller Caller, name, languageName, dir string) (NamedContext, error) {
	var request store.Request
	data := event.CodeRequest{Language: languageName}
	if err := t.workspaces.runs.cfg.Limits.canonicalizeInterpreter(&request, &data); err != nil || request.Refusal != nil {
		return NamedContext{}, cmp.Or(err, request.Refusal)
	}
	added := NamedContext{Name: newTimedName(), Language: cmp.Or(data.Language, language.Python), Dir: dir}
	err := t.enterFolder(ctx, caller, name, added)
	if err == nil {
		_, err = t.update(ctx, caller, name, func(w *store.TimedWorkspace) error {
			if len(w.NamedContexts) >= maxNamedContexts {
				return Conflict.Errorf("the sandbox has %d contexts, which is the limit: remove some", maxNamedContexts)
			}
			w.NamedContexts = append(w.NamedContexts, added)
			return nil
		})
	}
	if err != nil {
		_ = t.endInterpreter(ctx, caller, name, added) // The first error is the one to tell.
	}
	return added, err
}

func (t *TimedWorkspaces) enterFolder(ctx context.Context, caller Caller, name string, c NamedContext) error {
	if c.Dir == "" {
		return nil
	}
	if changeFolder[c.Language] == "" {
		return Invalid.Errorf(`a context in %s cannot be given a "cwd": leave that out, and have its code change folder`, c.Language)
	}
	if err := checkPath("cwd", c.Dir); err != nil {
		return err
	}
	run, err := t.StartCell(ctx, caller, event.CodeRequest{
		Code: changeFolder[c.Language], Workspace: name, Language: c.Language, Context: c.Name, Env: &map[string]string{"SANDCHAIN_FOLDER": c.Dir},
	})
	if err != nil {
		return err
	}
	result, err := t.workspaces.runs.WaitForResult(ctx, caller, run, func([]Event) error { return nil })
	if err == nil && result.Status != event.StatusOK {
		why := cmp.Or(result.Reason, "there is no such folder, or the sandbox's user may not enter it, so make it first or choose another")
		return Invalid.Errorf("the context could not start in %.200q: %s", c.Dir, strings.TrimSpace(why))
	}
	return err
}

func (t *TimedWorkspaces) endInterpreter(ctx context.Context, caller Caller, name string, c NamedContext) error {
	err := (&Contexts{t.workspaces}).End(ctx, caller, name, client.Context{Language: c.Language, Name: c.Name})
	if isKind(err, NotFound) { // No code has run in it.
		return nil
	}
	return err
}

// RestartContext clears a context's variables.
func (t *TimedWorkspaces) RestartContext(ctx context.Context, caller Caller, name string, c NamedContext) error {
	if err := t.endInterpreter(ctx, caller, name, c); err != nil {
		return err
	}
	return t.enterFolder(ctx, caller, name, c)
}

// RemoveContext clears a context's variables, and takes it off the list.
func (t *TimedWorkspaces) RemoveContext(ctx context.Context, caller Caller, name string, c NamedContext) error {
	if err := t.endInterpreter(ctx, caller, name, c); err != nil {
		return err
	}
	_, err := t.update(ctx, caller, name, func(w *store.TimedWorkspace) error {
		w.NamedContexts = slices.DeleteFunc(w.NamedContexts, func(other NamedContext) bool { return other == c })
		return nil
	})
	return err
}

// Measurement is what a workspace is using.
type Measurement struct {
	// CPUs is how many processors were busy, on average.
	CPUs                   float64
	MemoryBytes, DiskBytes int64
}

// Measure watches a workspace for a tenth of a second.
func (t *TimedWorkspaces) Measure(ctx context.Context, caller Caller, name string) (m Measurement, err error) {
	err = t.workspaces.use(ctx, caller, name, func(ctx context.Context, s *workspace.Session) error {
		before, err := s.Sandbox.Status(ctx)
		if err != nil {
			return err
		}
		began := time.Now()
		time.Sleep(100 * time.Millisecond)
		now, err := s.Sandbox.Status(ctx)
		m = Measurement{max(0, float64(now.CPU-before.CPU)/float64(time.Since(began))), max(0, now.MemoryBytes-now.DiskBytes), now.DiskBytes}
		return err
	})
	return m, err
}
