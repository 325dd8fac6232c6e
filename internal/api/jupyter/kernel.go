package jupyter

// This file defines a kernel in terms of the service: how it is stored, interrupted and restarted.

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"sandchain/internal/service"
	"sandchain/pkg/client"
)

const (
	// A kernel's workspace is named workspacePrefix and the kernel's id. Its label languageLabel names the language.
	workspacePrefix = "jupyter-"
	languageLabel   = "jupyter.language"
	// eventSource is that of every cell's event, whose id begins with its kernel's.
	eventSource = "/sandchain/jupyter"
)

// kernel is one of a caller's kernels.
type kernel struct {
	svc       *service.Service
	caller    service.Caller
	id        string
	language  string
	workspace client.WorkspaceDetails
}

// asKernel returns false if a workspace is no kernel.
func asKernel(svc *service.Service, caller service.Caller, w client.WorkspaceDetails) (kernel, bool) {
	id, named := strings.CutPrefix(w.Name, workspacePrefix)
	return kernel{svc, caller, id, w.Labels[languageLabel], w}, named && w.Labels[languageLabel] != ""
}

func findKernel(ctx context.Context, svc *service.Service, caller service.Caller, id string) (kernel, error) {
	w, err := svc.Workspaces.Get(ctx, caller, workspacePrefix+id)
	k, ok := asKernel(svc, caller, w)
	if !ok && (err == nil || isKind(err, service.NotFound)) {
		err = service.NotFound.Errorf("Kernel does not exist: %.100s. GET /api/kernels lists those that do", id)
	}
	return k, err
}

func isKind(err error, kind service.Kind) bool {
	e, ok := errors.AsType[*service.Error](err)
	return ok && e.Kind == kind
}

// cells returns the runs of the cells that have been submitted, through any gateway, and have not ended.
func (k kernel) cells(ctx context.Context) ([]service.Run, error) {
	return k.svc.Runs.Unfinished(ctx, k.caller, eventSource, k.id+"/")
}

// lastExecution returns the id of the latest code that ran in the kernel's interpreter, or "" if none has.
func (k kernel) lastExecution(ctx context.Context) (string, error) {
	contexts, err := k.svc.Contexts.List(ctx, k.caller, k.workspace.Name)
	if at := slices.IndexFunc(contexts, func(c client.Context) bool { return c.Language == k.language && c.Name == "" }); at >= 0 {
		return contexts[at].LastExecution, err
	}
	return "", err
}

// interrupt cancels the kernel's cells, and returns their runs.
func (k kernel) interrupt(ctx context.Context) ([]service.Run, error) {
	runs, err := k.cells(ctx)
	for _, run := range runs {
		err = cmp.Or(k.svc.Runs.Cancel(ctx, run), err)
	}
	return runs, err
}

// restart ends the kernel's interpreter, and keeps its files and the packages that it has installed. The next cell starts
// a new one.
func (k kernel) restart(ctx context.Context) error {
	runs, err := k.interrupt(ctx)
	for _, run := range runs { // A cell that ended later would put the interpreter back on the workspace's list.
		if err == nil {
			_, _, err = k.svc.Runs.Wait(ctx, k.caller, run)
		}
	}
	if err == nil {
		err = k.svc.Contexts.End(ctx, k.caller, k.workspace.Name, client.Context{Language: k.language})
	}
	switch {
	case isKind(err, service.NotFound): // No code has run.
		return nil
	case isKind(err, service.NotImplemented): // This gateway cannot reach the sandbox, but it can have it stopped.
		return k.svc.Workspaces.Pause(ctx, k.caller, k.workspace.Name, false)
	}
	return err
}

func (k kernel) delete(ctx context.Context) error {
	return k.svc.Workspaces.Delete(ctx, k.caller, k.workspace.Name)
}
