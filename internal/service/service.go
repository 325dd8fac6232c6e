// Package service is all that a user can do with Sandchain, as Go methods that know nothing of HTTP. It checks input,
// holds each tenant to its quotas, and keeps tenants apart.
//
// A protocol under internal/api identifies the Caller, calls one of the Service's parts, and translates the result. An
// error that the user should read is an *Error; Errors.Explain turns any other into one.
package service

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"sandchain/internal/workspace"

	"sandchain/internal/function"
	"sandchain/internal/knowledge"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/secrets"
	"sandchain/internal/store"
)

// Stored things that protocols only read.
type (
	// Run is all the work that one accepted event set off.
	Run = store.Run
	// Event is an entry in a run's log. Its Data is nil if it is large: Runs.WriteData gives it in either case.
	Event = store.EventHead
	// Conversation is a series of questions that share a memory and a workspace.
	Conversation = store.Conversation
	// Execution is one run of one piece of code.
	Execution = store.Execution
	// Identity names an event within its tenant.
	Identity = store.Identity
)

// Limits bound what users may send.
type Limits struct {
	CodeBytes    int
	MessageBytes int
	// MaxTimeout is the most that timeout_seconds may ask for.
	MaxTimeout time.Duration
	// UsualTimeout applies to code that asks for none.
	UsualTimeout time.Duration
	// MaxMemoryBytes is the most that memory_mb may ask for.
	MaxMemoryBytes int64
	// Images lists those that image may name. It is empty if this process cannot see them: the interpreter then checks.
	Images     []string
	RunTimeout time.Duration
	// OpenRuns is how many unfinished runs one tenant may have.
	OpenRuns int
	// RunsPerMinute and StorageBytes bound one tenant too, unless they are zero.
	RunsPerMinute int
	StorageBytes  int64
	// Languages lists those that any of the images has. It is empty if this process cannot see them. Either way, a
	// sandbox refuses a language that its own image lacks.
	Languages []string
}

// EventBytes is the size of the largest event, whose text has every byte written as a JSON escape.
func (l Limits) EventBytes() int64 { return int64(6*max(l.CodeBytes, l.MessageBytes) + 64<<10) }

// Config is what a Service needs.
type Config struct {
	Store   *store.Store
	Runtime *function.Runtime
	Library *knowledge.Library
	// Workspaces is nil in a process that cannot reach the sandboxes.
	Workspaces *workspace.Manager
	Limits     Limits
	Sandbox    sandbox.Limits
	// LinkLifetime is how long a signed link works.
	LinkLifetime time.Duration
	RecordKey    record.Key
	Secrets      *secrets.Keyring
	// CanRunCode returns nil if code can run.
	CanRunCode func(context.Context) error
	// OnQuestion, if set, is called when a question is admitted. It must not block.
	OnQuestion func()
	// Draining ends when the server begins to stop: no more events are admitted.
	Draining context.Context
	// Closing ends after that: streams and waits then end, for their clients to resume.
	Closing context.Context
	Logger  *slog.Logger
}

// Service holds no state but caches and its count of each tenant's rate, so any number may serve one store.
type Service struct {
	Keys          *Keys
	Runs          *Runs
	Workspaces    *Workspaces
	Contexts      *Contexts
	Processes     *Processes
	Paths         *Paths
	Ports         *Ports
	Conversations *Conversations
	Executions    *Executions
	Documents     *Documents
	Record        *Record
	Secrets       *Secrets
	Usage         *Usage
	Errors        Errors
	Limits        Limits

	cfg Config
}

// New returns a service.
func New(cfg Config) *Service {
	quotas, keys := &quotas{store: cfg.Store, limits: cfg.Limits}, NewKeys(cfg.Store)
	keys.keylessSecret, keys.linkLifetime = cfg.RecordKey.Public, cfg.LinkLifetime
	runs := &Runs{cfg: cfg, quotas: quotas, keys: keys}
	workspaces := &Workspaces{store: cfg.Store, manager: cfg.Workspaces, runs: runs, quotas: quotas, limits: cfg.Sandbox}
	return &Service{
		Keys:          keys,
		Runs:          runs,
		Workspaces:    workspaces,
		Contexts:      &Contexts{workspaces},
		Processes:     &Processes{workspaces},
		Paths:         &Paths{workspaces},
		Ports:         &Ports{workspaces, keys},
		Conversations: &Conversations{store: cfg.Store, workspaces: workspaces},
		Executions:    &Executions{store: cfg.Store},
		Documents:     &Documents{library: cfg.Library, quotas: quotas},
		Record:        &Record{cfg: cfg},
		Secrets:       &Secrets{store: cfg.Store, keyring: cfg.Secrets},
		Usage:         &Usage{store: cfg.Store},
		Errors:        Errors{store: cfg.Store, logger: cfg.Logger, closing: cfg.Closing},
		Limits:        cfg.Limits,
		cfg:           cfg,
	}
}

// Ready returns nil if new work would be accepted, and code could run.
func (s *Service) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if s.cfg.Draining.Err() != nil {
		return errClosing
	}
	if err := errors.Join(s.cfg.Store.Ping(ctx), s.cfg.Store.CheckDiskSpace(ctx)); err != nil {
		return err
	}
	if err := s.cfg.CanRunCode(ctx); err != nil {
		return Unavailable.Errorf("code cannot run: %v", err)
	}
	return nil
}
