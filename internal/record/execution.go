// Package record writes an execution's three artifacts and its inputs, keeps the key that signs them, verifies a store, and
// reads back what a replay needs.
package record

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// Request is the data of a logged code.requested event. Only the chain sets Specialist and Model, and only
// a replay ReplayOf.
type Request struct {
	event.CodeRequest
	Specialist string `json:"specialist,omitempty"`
	Model      string `json:"model,omitempty"`
	ReplayOf   string `json:"replay_of,omitempty"`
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
	// InputTree is the digest of the root of the inputs' tree. On record, InputFiles and the two lists below are left out if they are long.
	InputTree  string      `json:"input_tree,omitempty"`
	InputFiles []InputFile `json:"input_files,omitzero"`
	// EnvNames lists the environment variables that the request set. Their values are not on record.
	EnvNames []string `json:"env_names,omitempty"`
	// InputFolders lists the empty folders that were in the working folder, and InputLinks each link with its target.
	InputFolders []string          `json:"input_folders,omitempty"`
	InputLinks   map[string]string `json:"input_links,omitempty"`
	Image        string            `json:"image,omitempty"`
	MemoryMB     int               `json:"memory_mb,omitempty"`
	// Connections is what the code asked the proxy to reach.
	Connections []event.Connection `json:"connections,omitempty"`
	// Seed, Follows and Secrets are as in audit.Details. Format 1 has no seed.
	Seed    string   `json:"seed,omitempty"`
	Follows string   `json:"follows,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
	// NewInterpreter is set, at the end, if no code had run in the interpreter before.
	NewInterpreter bool `json:"new_interpreter,omitempty"`
	// ReplayOf names the execution that a replay runs again, and EarlierCells those that it runs first.
	ReplayOf     string   `json:"replay_of,omitempty"`
	EarlierCells []string `json:"earlier_cells,omitempty"`
	// Reseeded is set, at the end, if the interpreter was a fork's, and took the seed as a new one does.
	Reseeded bool `json:"reseeded,omitempty"`
	// Notebook is as in the request.
	Notebook bool `json:"notebook,omitempty"`

	Action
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
	// Inputs is what the working folder held as the code began.
	Inputs sandbox.FileSet

	tree *store.InputNode
}

// ReadMeta returns an execution's latest metadata, as it is on record.
func ReadMeta(ctx context.Context, st *store.Store, x store.Execution) (Meta, error) {
	name := audit.Meta
	if x.Status == event.StatusPending {
		name = audit.PendingMeta
	}
	meta := Meta{Language: language.Python} // Format 1 names none.
	err := readJSON(ctx, st, x, name, &meta)
	return meta, err
}

func readJSON(ctx context.Context, st *store.Store, x store.Execution, body string, into any) error {
	blob, _, err := st.Executions.Artifact(ctx, x.Tenant, x.ID, body)
	if err != nil {
		return err
	}
	return json.NewDecoder(blob).Decode(into)
}

// Load returns a request's pending execution, or else a new one that is not yet on record.
func Load(ctx context.Context, st *store.Store, run store.Run, e store.Event) (*Execution, error) {
	x, err := New(ctx, st, run, e)
	if err != nil {
		return nil, err
	}
	stored, err := st.Executions.OfEvent(ctx, e)
	if errors.Is(err, store.ErrNotFound) {
		return x, nil
	}
	if err != nil {
		return nil, err
	}
	x.Pending = true
	if x.Meta, err = ReadMeta(ctx, st, stored); err != nil {
		return nil, err
	}
	inputs, err := x.Meta.ReadInputs(ctx, st, "")
	if err != nil {
		return nil, err
	}
	x.Inputs = sandbox.NewFileSet(inputs...)
	x.Meta.Connections, err = st.Executions.Connections(ctx, e)
	return x, err
}

// New is Load for a request that is known to have no execution on record.
func New(ctx context.Context, st *store.Store, run store.Run, e store.Event) (x *Execution, err error) {
	var request Request
	if err := e.Decode(&request); err != nil {
		return nil, err
	}
	x = &Execution{Meta: Meta{Language: cmp.Or(request.Language, language.Python)}}
	if x.Code = []byte(request.Code); request.ReplayOf == "" {
		x.Code = []byte(source(request.Code, x.Meta.Language))
	}
	if request.Env != nil {
		x.Env = *request.Env
	}
	x.Meta = Meta{
		Status: event.StatusPending, Tenant: run.Tenant, KeyID: run.KeyID, Run: run.ID, Workspace: run.Workspace,
		Specialist: request.Specialist, Model: request.Model, TimeoutSeconds: request.TimeoutSeconds, RequestedAt: e.Time,
		RequestSHA256: audit.Digest(e.Data), CodeSHA256: audit.Digest(x.Code), InputFiles: []InputFile{},
		Language: x.Meta.Language, Context: request.Context, Notebook: request.Notebook, EnvNames: slices.Sorted(maps.Keys(x.Env)),
	}
	x.Meta.Image, x.Meta.MemoryMB, x.Meta.ReplayOf, x.Meta.Seed = request.Image, request.MemoryMB, request.ReplayOf, randomHex(16)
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
	m := &x.Meta
	m.StartedAt = now.UTC().Truncate(time.Millisecond)
	m.ExecutionID = m.StartedAt.Format("20060102T150405_") + randomHex(4)
	meta, err := jsontext.Indent(m)
	return store.Start{
		ID: m.ExecutionID, Time: m.StartedAt, Code: x.Code, Meta: meta, Inputs: x.tree,
		Details: audit.Details{Action: m.action(), Language: m.Language, Image: m.RootDigest, Env: m.EnvNames, Seed: m.Seed, Follows: m.Follows},
	}, err
}

func (m Meta) action() string {
	if m.ReplayOf != "" {
		return "replay"
	}
	return cmp.Or(m.Kind, "execution")
}

func randomHex(bytes int) string {
	random := make([]byte, bytes)
	_, _ = rand.Read(random) // It never fails.
	return hex.EncodeToString(random)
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
	if x.Pending && out.Status != event.StatusNotRun && x.Meta.Kind == "" {
		end.SandboxID, end.Context = x.Meta.SandboxID, new(x.Context())
	}
	result := event.Result{
		ExecutionID: id, Language: x.Meta.Language, Status: out.Status, Reason: out.Reason, Limit: out.Limit, ExitCode: out.ExitCode,
		Stdout: out.Stdout, Stderr: out.Stderr, Stdin: out.Stdin, Truncated: out.Truncated, Files: []event.File{}, Displays: out.Displays,
		Activity: out.Activity, ReplayOf: x.Meta.ReplayOf,
		Connections: x.Meta.Connections, StateReset: stateReset, Claim: x.Meta.Claim, SandboxID: x.Meta.SandboxID,
		CodePath: historyPath(id, language.Extension(x.Meta.Language)), ResultPath: historyPath(id, audit.Result), DurationMS: out.Duration.Milliseconds(),
	}
	if x.Meta.Notebook {
		result.Outputs, result.ExecutionCount = notebookOutputs(out), out.ExecutionCount
	}
	if x.Meta.Kind != "" { // The sandbox gets no copy of an action's artifacts.
		result.CodePath, result.ResultPath = "", ""
	}
	for _, f := range out.Changed {
		result.Files = append(result.Files, Link("/v1/executions/"+id+"/files", f))
	}
	for _, name := range out.Removed {
		if f, found := x.Inputs.Get(name); found {
			end.Removed = append(end.Removed, f)
		}
	}
	end.ID, end.Status, end.DurationMS, end.Changed = id, out.Status, result.DurationMS, out.Changed
	end.Touched = out.Touched
	end.Connected = len(x.Meta.Connections) > 0
	final := x.Meta
	final.Status, final.FinishedAt = out.Status, now.UTC().Truncate(time.Millisecond)
	for _, c := range final.Connections {
		final.Secrets = append(final.Secrets, strings.Fields(c.Secrets)...)
	}
	final.Secrets, final.NewInterpreter = slices.Compact(slices.Sorted(slices.Values(final.Secrets))), out.Fresh
	final.Reseeded = out.Reseeded
	end.Details = audit.Details{Action: final.action(), Secrets: final.Secrets}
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
