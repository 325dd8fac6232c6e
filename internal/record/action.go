package record

// This file records the actions on a sandbox that are not cells. Each has the artifacts of an execution. Its code is a
// line that says what was done: for a process, the command.

import (
	"context"
	"regexp"
	"strings"
	"time"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// The kinds of action. The values are on record.
const (
	Process    = store.ProcessAction
	Write      = "write"
	Download   = "download"
	MakeFolder = "make_folder"
	Move       = "move"
	Remove     = "remove"
	Save       = "save"
	Pause      = "pause"
	Resume     = "resume"
	Fork       = "fork"
	OpenPort   = "open_port"
	EndContext = "end_context"
)

// Kinds lists them all.
var Kinds = []string{Process, Write, Download, MakeFolder, Move, Remove, Save, Pause, Resume, Fork, OpenPort, EndContext}

// Action is the part of Meta that only an action has.
type Action struct {
	Kind string `json:"action,omitempty"`
	// Arguments are a process's argv, or what else was acted on: paths, a port, a context, or a fork's parent.
	Arguments []string `json:"arguments,omitempty"`
	// Dir and Terminal say how a process was started.
	Dir      string `json:"cwd,omitempty"`
	Terminal bool   `json:"terminal,omitempty"`
}

// NewAction returns an action that is not yet on record.
func NewAction(o store.Owner, kind string, arguments ...string) *Execution {
	words, lang := arguments, language.Bash
	if kind != Process {
		words, lang = append([]string{kind}, arguments...), "text"
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	code := []byte(strings.Join(quoted, " ") + "\n")
	return &Execution{Code: code, Meta: Meta{
		Status: event.StatusPending, Tenant: o.Tenant, KeyID: o.KeyID, Workspace: o.Workspace, Language: lang, Action: Action{Kind: kind, Arguments: arguments},
		RequestedAt: time.Now().UTC().Truncate(time.Millisecond), CodeSHA256: audit.Digest(code), InputFiles: []InputFile{},
	}}
}

// plainWord matches what a shell takes as it is.
var plainWord = regexp.MustCompile(`^[\w./:@%+,-]+$`)

// LoadAction returns a pending action, with the connections that it has made so far.
func LoadAction(ctx context.Context, st *store.Store, stored store.Execution) (x *Execution, err error) {
	x = &Execution{Pending: true}
	if x.Meta, err = ReadMeta(ctx, st, stored); err == nil {
		x.Meta.Connections, err = st.Executions.Connections(ctx, store.Event{ID: stored.ID})
	}
	return x, err
}

// ReadResult returns what a finished execution or action did.
func ReadResult(ctx context.Context, st *store.Store, x store.Execution) (result event.Result, err error) {
	err = readJSON(ctx, st, x, audit.Result, &result)
	return result, err
}
