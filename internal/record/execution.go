// Package record writes an execution's three artifacts, keeps the key that signs them, and verifies a store.
package record

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// Request is the data of a logged code.requested event. Only the chain sets Specialist and Model.
type Request struct {
	event.CodeRequest
	Specialist string `json:"specialist,omitempty"`
	Model      string `json:"model,omitempty"`
}

// Meta is the content of ID.meta.json: who ran what, where and when.
type Meta struct {
	ExecutionID    string       `json:"execution_id"`
	Status         event.Status `json:"status"`
	Tenant         string       `json:"tenant"`
	KeyID          string       `json:"key_id"`
	Run            string       `json:"run"`
	Workspace      string       `json:"workspace"`
	Language       string       `json:"language"`
	Context        string       `json:"context,omitempty"`
	Question       string       `json:"question"`
	Specialist     string       `json:"specialist"`
	Model          string       `json:"model"`
	Claim          string       `json:"claim"`
	SandboxID      string       `json:"sandbox_id"`
	TimeoutSeconds float64      `json:"timeout_seconds"`
	RequestedAt    time.Time    `json:"requested_at"`
	StartedAt      time.Time    `json:"started_at"`
	FinishedAt     time.Time    `json:"finished_at,omitzero"`
	RequestSHA256  string       `json:"request_sha256"`
	CodeSHA256     string       `json:"code_sha256"`
	RootDigest     string       `json:"root_digest"`
	InputFiles     []InputFile  `json:"input_files"`
	// EnvNames lists the environment variables that the request set. Their values are not on record.
	EnvNames []string `json:"env_names,omitempty"`
	// InputFolders lists the empty folders that were in the working folder, and InputLinks each link with its target.
	InputFolders []string          `json:"input_folders,omitempty"`
	InputLinks   map[string]string `json:"input_links,omitempty"`
	Image        string            `json:"image,omitempty"`
	MemoryMB     int               `json:"memory_mb,omitempty"`
	// Connections is what the code asked the proxy to reach.
	Connections []event.Connection `json:"connections,omitempty"`
}

// InputFile is a file that was in the working folder when the code began.
type InputFile struct {
	Name       string `json:"name"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
}

// Execution is the record of one code.requested event, as it is being written.
type Execution struct {
	Meta Meta
	Code []byte
	Env  map[string]string
	// Pending is set once the start is on record. From then on the code must be taken to have run.
	Pending bool
}

// Load returns a request's pending execution, or else a new one that is not yet on record.
func Load(ctx context.Context, st *store.Store, run store.Run, e store.Event) (*Execution, error) {
	var request Request
	if err := e.Decode(&request); err != nil {
		return nil, err
	}
	x := &Execution{Meta: Meta{Language: cmp.Or(request.Language, language.Python)}}
	x.Code = []byte(source(request.Code, x.Meta.Language))
	if request.Env != nil {
		x.Env = *request.Env
	}
	stored, err := st.Executions.OfEvent(ctx, e)
	if err == nil {
		x.Pending = true
		meta, _, err := st.Executions.Artifact(ctx, run.Tenant, stored.ID, audit.PendingMeta)
		if err != nil {
			return nil, err
		}
		if err := json.NewDecoder(meta).Decode(&x.Meta); err != nil {
			return nil, err
		}
		x.Meta.Connections, err = st.Executions.Connections(ctx, e)
		return x, err
	}
	if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	x.Meta = Meta{
		Status: event.StatusPending, Tenant: run.Tenant, KeyID: run.KeyID, Run: run.ID, Workspace: run.Workspace,
		Specialist: request.Specialist, Model: request.Model, TimeoutSeconds: request.TimeoutSeconds, RequestedAt: e.Time,
		RequestSHA256: audit.Digest(e.Data), CodeSHA256: audit.Digest(x.Code), InputFiles: []InputFile{},
		Language: x.Meta.Language, Context: request.Context, EnvNames: slices.Sorted(maps.Keys(x.Env)),
	}
	x.Meta.Image, x.Meta.MemoryMB = request.Image, request.MemoryMB
	if !run.IsChat() {
		return x, nil
	}
	x.Meta.Question, err = question(ctx, st, run)
	return x, err
}

func question(ctx context.Context, st *store.Store, run store.Run) (string, error) {
	var asked event.ChatRequest
	e, err := st.Events.Request(ctx, run)
	if err == nil {
		err = e.Decode(&asked)
	}
	return asked.Message, err
}

// Start names the execution, and returns what to put on record before its code is sent.
func (x *Execution) Start(now time.Time) (store.Start, error) {
	var suffix [4]byte
	_, _ = rand.Read(suffix[:]) // It never fails.
	x.Meta.StartedAt = now.UTC().Truncate(time.Millisecond)
	x.Meta.ExecutionID = fmt.Sprintf("%s_%x", x.Meta.StartedAt.Format("20060102T150405"), suffix)
	meta, err := jsontext.Indent(x.Meta)
	return store.Start{ID: x.Meta.ExecutionID, Time: x.Meta.StartedAt, Language: x.Meta.Language, Code: x.Code, Meta: meta}, err
}

// Context returns the interpreter in which the code runs.
func (x *Execution) Context() store.Context {
	return store.Context{Language: x.Meta.Language, Name: x.Meta.Context}
}

// Ending is an execution's end: what goes on record, and the data of its code.completed event.
type Ending struct {
	store.Finish
	Data json.RawMessage
}

// End completes the record. An execution that was never pending gets its start in the same write.
// stateReset says that the variables of the context's earlier executions were gone before it began.
func (x *Execution) End(now time.Time, out sandbox.Outcome, stateReset bool) (end Ending, err error) {
	if !x.Pending {
		start, err := x.Start(now)
		if err != nil {
			return end, err
		}
		end.Start = &start
	}
	id := x.Meta.ExecutionID
	if x.Pending && out.Status != event.StatusNotRun {
		end.SandboxID = x.Meta.SandboxID
	}
	result := event.Result{
		ExecutionID: id, Language: x.Meta.Language, Status: out.Status, Reason: out.Reason, Limit: out.Limit, ExitCode: out.ExitCode,
		Stdout: out.Stdout, Stderr: out.Stderr, Truncated: out.Truncated, Files: []event.File{}, Displays: out.Displays,
		Connections: x.Meta.Connections, StateReset: stateReset, Claim: x.Meta.Claim, SandboxID: x.Meta.SandboxID,
		CodePath: historyPath(id, language.Extension(x.Meta.Language)), ResultPath: historyPath(id, audit.Result), DurationMS: out.Duration.Milliseconds(),
	}
	for _, f := range out.Changed {
		result.Files = append(result.Files, Link("/v1/executions/"+id, f))
	}
	removed := slices.Sorted(slices.Values(out.Removed))
	for _, f := range x.Inputs() {
		if _, found := slices.BinarySearch(removed, f.Name); found {
			end.Removed = append(end.Removed, f)
		}
	}
	end.ID, end.Status, end.DurationMS, end.Changed = id, out.Status, result.DurationMS, out.Changed
	end.Touched = out.Touched
	end.Connected = len(x.Meta.Connections) > 0
	final := x.Meta
	final.Status, final.FinishedAt = out.Status, now.UTC().Truncate(time.Millisecond)
	if end.Meta, err = jsontext.Indent(final); err != nil {
		return end, err
	}
	if end.Data, err = jsontext.Marshal(result); err != nil {
		return end, err
	}
	end.Result = resultArtifact(id, end.Data)
	return end, nil
}

// NoResult is the outcome of code that did not run, or whose result was lost.
func NoResult(status event.Status, reason string) sandbox.Outcome {
	return sandbox.Outcome{Status: status, Reason: reason, ExitCode: -1}
}

func historyPath(id, artifact string) string { return sandbox.HistoryDir + "/" + id + "." + artifact }

// resultArtifact is a code.completed event's data, byte for byte, with the artifact's own path added.
func resultArtifact(id string, data []byte) []byte {
	open := slices.Clip(data[:max(len(data)-1, 0)])
	return fmt.Appendf(open, `,"path":%q}`+"\n", historyPath(id, audit.Result))
}
