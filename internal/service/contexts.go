package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/internal/workspace"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// Contexts lists, starts and ends a workspace's interpreters. Running code in one is Runs.Submit.
type Contexts struct{ workspaces *Workspaces }

// List returns the contexts in which code has run, in order of language and name.
func (c *Contexts) List(ctx context.Context, caller Caller, name string) ([]client.Context, error) {
	found, err := c.workspaces.find(ctx, caller, name)
	if err != nil {
		return nil, err
	}
	stored, err := c.workspaces.store.Workspaces.Contexts(ctx, found)
	list := []client.Context{}
	for id, latest := range stored {
		list = append(list, client.Context{Language: id.Language, Name: id.Name, LastExecution: latest})
	}
	slices.SortFunc(list, func(a, b client.Context) int {
		return cmp.Or(cmp.Compare(a.Language, b.Language), cmp.Compare(a.Name, b.Name))
	})
	return list, err
}

// Get returns one of those.
func (c *Contexts) Get(ctx context.Context, caller Caller, name string, id client.Context) (client.Context, error) {
	list, err := c.List(ctx, caller, name)
	id.Language, _ = language.Canonical(id.Language)
	at := slices.IndexFunc(list, func(other client.Context) bool { return other.Language == id.Language && other.Name == id.Name })
	if at < 0 {
		return id, cmp.Or(err, notFound(store.ErrNotFound, "context", strings.TrimSpace(id.Language+" "+id.Name)))
	}
	return list[at], nil
}

// Start starts a context's interpreter, unless it is running, by having it run a comment.
func (c *Contexts) Start(ctx context.Context, caller Caller, name string, id client.Context) (client.Context, error) {
	runs, comment := c.workspaces.runs, "#"
	if canonical, _ := language.Canonical(id.Language); canonical == "javascript" || canonical == "typescript" {
		comment = "//"
	}
	run, err := runs.Start(ctx, caller, Identity{Source: "/sandchain/context", ID: rand.Text()}, event.CodeRequested,
		event.CodeRequest{Code: comment, Workspace: name, Language: id.Language, Context: id.Name})
	if err != nil {
		return id, err
	}
	result, err := runs.WaitForResult(ctx, caller, run, func([]Event) error { return nil })
	if err == nil && result.Status != event.StatusOK && result.Reason != "" { // A language may reject the comment, and yet have started.
		err = Conflict.Errorf("the context did not start: %s", result.Reason)
	}
	return client.Context{Language: result.Language, Name: id.Name, LastExecution: result.ExecutionID}, err
}

// End kills a context's interpreter, even while it runs code. Its variables are lost.
func (c *Contexts) End(ctx context.Context, caller Caller, name string, id client.Context) error {
	id, err := c.Get(ctx, caller, name, id)
	if err != nil {
		return err
	}
	return c.workspaces.use(ctx, caller, name, func(ctx context.Context, s *workspace.Session) error {
		return s.EndContext(ctx, store.Context{Language: id.Language, Name: id.Name})
	})
}
