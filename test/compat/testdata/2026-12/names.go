package main

import (
	"archive/zip"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"time"

	"golang.org/x/mod/sumdb/note"

	"sandchain/pkg/audit"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// A value of each type that fields have, so that a field whose type changes stops the build.
var (
	s   string
	n   int
	n64 int64
	f64 float64
	b   bool
	at  time.Time
	raw json.RawMessage
)

// Every field is set by name: a later release may add fields. A struct that could be compared is compared.
var _ = []any{
	event.ChatRequest{Message: s, Conversation: s} == event.ChatRequest{},
	event.Answer{Answer: s, Conversation: s, Executions: []event.Result{}, Sources: []event.Source{}, Usage: event.Usage{}},
	event.Failure{Error: s, Conversation: s, Executions: []event.Result{}},
	event.Source{Number: n, Title: s, URL: s, Collection: s, Document: s, Text: s} == event.Source{},
	event.Tokens{Calls: n, PromptTokens: n, CompletionTokens: n, TotalTokens: n} == event.Tokens{},
	event.Usage{Tokens: event.Tokens{}, Roles: map[string]event.Tokens{}},
	event.Plan{Number: n, Tasks: []event.Task{}},
	event.Task{Plan: n, Number: n, Specialist: s, Instruction: s} == event.Task{},
	event.Finding{Task: event.Task{}, Text: s, Error: s} == event.Finding{},
	event.Delta{Text: s} == event.Delta{},
	event.Verdict{Plan: n, Accepted: b, Reason: s} == event.Verdict{},
	event.CodeRequest{Code: s, Workspace: s, TimeoutSeconds: f64} == event.CodeRequest{},
	event.Result{
		ExecutionID: s, Status: event.Status(s), Reason: s, Limit: s, ExitCode: n, Stdout: s, Stderr: s, Truncated: b,
		Files: []event.File{}, Displays: []event.Display{}, Connections: []event.Connection{},
		StateReset: b, Claim: s, SandboxID: s, CodePath: s, ResultPath: s, DurationMS: n64,
	},
	event.File{Name: s, MediaType: s, Size: n64, SHA256: s, URL: s} == event.File{},
	event.Display{MediaType: s, Text: s} == event.Display{},
	event.Connection{Host: s, Port: n, Address: s, Allowed: b, Error: s, BytesSent: n64, BytesReceived: n64} == event.Connection{},
	event.Start{ExecutionID: s, Code: s} == event.Start{},
	event.Output{ExecutionID: s, Stream: s, Text: s} == event.Output{},
	event.Document{Collection: s, Name: s, Title: s, Size: n64, SHA256: s, Passages: n, EmbeddingModel: s, IngestedAt: at, Warning: s} == event.Document{},
	event.Ingestion{Done: n, Total: n, Document: &event.Document{}, Status: n, Detail: s} == event.Ingestion{},
	event.Found{Passages: []event.Source{}, Warning: s},

	client.Client{} == client.Client{},
	client.Caller{Tenant: s, KeyID: s} == client.Caller{},
	client.Error{StatusCode: n, Detail: s, RetryAfter: time.Second} == client.Error{},
	client.Execution{
		ID: s, Status: event.Status(s), Run: s, Workspace: s, StartedAt: at, DurationMS: n64, CodeURL: s, MetaURL: s, ResultURL: s,
	} == client.Execution{},
	client.Filter{Since: at, Until: at, Status: event.Status(s), Workspace: s, Run: s} == client.Filter{},
	client.Event{Type: s, Data: raw},
	client.Run{ID: s, Status: s, Type: s, Result: raw},

	audit.Entry{Index: n64, Previous: s, Kind: audit.Kind(s), Time: at, Execution: s, Tenant: s, Status: s, Bodies: map[string]string{}},
	audit.Head{Entries: n64, Last: s} == audit.Head{},
	audit.Fault{Index: n64, Execution: s, Problem: s} == audit.Fault{},
	audit.Report{Head: audit.Head{}, Executions: n64, Pruned: n64} == audit.Report{},
}

// api has the exact signature of each of the client's methods, as a user's own interface would.
type api interface {
	Caller(context.Context) (client.Caller, error)
	HasKey() bool
	MCP() (string, *http.Client)
	Ask(context.Context, event.ChatRequest) (string, error)
	Exec(context.Context, event.CodeRequest) (string, error)
	Follow(context.Context, string, func(client.Event)) (client.Run, error)
	Cancel(context.Context, string) error
	DeleteConversation(context.Context, string) error
	Upload(context.Context, string, string, io.Reader, int64) (event.File, error)
	Download(context.Context, event.File, io.Writer) error
	DeleteWorkspace(context.Context, string) error
	Executions(context.Context, client.Filter) iter.Seq2[client.Execution, error]
	Artifact(context.Context, string) ([]byte, error)
	Ingest(context.Context, string, string, io.Reader, int64, func(int, int)) (event.Document, error)
	Documents(context.Context, string) ([]event.Document, error)
	RemoveDocument(context.Context, string, string) error
	Search(context.Context, string, string) (event.Found, error)
}

var (
	_ func(string, string) (*client.Client, error)                    = client.New
	_ func(event.Tokens, event.Tokens) event.Tokens                   = event.Tokens.Plus
	_ func([]byte) string                                             = audit.Digest
	_ func(audit.Head, note.Signer) ([]byte, error)                   = audit.Head.Sign
	_ func([]byte, string) (audit.Head, error)                        = audit.OpenHead
	_ func(io.Writer, audit.Source) error                             = audit.Export
	_ func(audit.Source, string, ...audit.Head) (audit.Report, error) = audit.Verify
	_ func(*zip.Reader, string, ...audit.Head) (audit.Report, error)  = audit.VerifyBundle

	_ = []error{&client.Error{}, &audit.Fault{}}
	_ = []any{audit.Source.Head, audit.Source.Lines, audit.Source.Open}
)

func checkConstants() {
	for got, want := range map[string]string{
		event.Prefix: "", event.ChatRequested: "chat.requested", event.ChatAnswered: "chat.answered", event.ChatFailed: "chat.failed",
		event.CodeRequested: "code.requested", event.CodeCompleted: "code.completed", event.PlanMade: "plan.made",
		event.TaskStarted: "task.started", event.TaskFinished: "task.finished", event.CodeStarted: "code.started",
		event.CodeOutput: "code.output", event.AnswerStarted: "answer.started", event.AnswerDelta: "answer.delta",
		event.CriticDecided: "critic.decided",
	} {
		equal(got, "dev.sandchain."+want)
	}
	equal([...]string{event.RunID, event.RequestID, event.RequestSource}, [...]string{"runid", "requestid", "requestsource"})
	equal([...]event.Status{
		event.StatusPending, event.StatusOK, event.StatusError, event.StatusTimeout,
		event.StatusOutOfMemory, event.StatusCancelled, event.StatusUnknown, event.StatusNotRun,
	}, [...]event.Status{"pending", "ok", "error", "timeout", "out_of_memory", "cancelled", "unknown", "not_run"})
	equal([...]audit.Kind{audit.Start, audit.Finish, audit.Prune}, [...]audit.Kind{"start", "finish", "prune"})
	equal([...]string{audit.Code, audit.PendingMeta, audit.Meta, audit.Result, audit.FilePrefix},
		[...]string{"py", "pending.json", "meta.json", "result.json", "files/"})
}
