package bench

// This file serves code with a sandbox that answers at once, so that all that is left to measure is the server and its store.

import (
	"context"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/functions/codeinterpreter"
	"sandchain/functions/gateway"
	"sandchain/internal/api/auth"
	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/scheduler"
	"sandchain/internal/secrets"
	"sandchain/internal/service"
	"sandchain/internal/store"
	"sandchain/internal/telemetry/metrics"
	"sandchain/internal/workspace"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

type instantBackend struct{ sandbox.Backend }

func (instantBackend) ClaimImage(_ context.Context, name, _ string) (sandbox.Sandbox, error) {
	return instantSandbox{id: name}, nil
}
func (instantBackend) Images() []string                      { return []string{sandbox.StandardImage} }
func (instantBackend) Release(context.Context, string) error { return nil }
func (instantBackend) Full(context.Context) bool             { return false }

type instantSandbox struct {
	sandbox.Sandbox
	id string
}

func (s instantSandbox) ID() string                                  { return s.id }
func (instantSandbox) RootDigest() string                            { return "none" }
func (instantSandbox) Archive(context.Context, string, []byte) error { return nil }
func (instantSandbox) Close() error                                  { return nil }

func (instantSandbox) Run(_ context.Context, e sandbox.Execution) (sandbox.Outcome, error) {
	e.Output("stdout", "42\n")
	return sandbox.Outcome{Status: event.StatusOK, Stdout: "42\n"}, nil
}

// serveInstantly wires the gateway and the interpreter to a store as `sandchain serve` does, with its 16 slots but no
// sweeper. It returns a function that makes a tenant's user.
func serveInstantly(t testing.TB, st *store.Store) (tenant func(name string) *servertest.User) {
	ctx, logger, set := t.Context(), slog.New(slog.NewTextHandler(t.Output(), nil)), metrics.New()
	t.Cleanup(func() { _ = st.Close() })
	key := must(record.ParseKey(must(record.GenerateKey())))
	if err := st.Record.SignWith(ctx, key.Signer, key.Public); err != nil {
		t.Fatal(err)
	}
	st.Slots.SetLimits(scheduler.Limits{Total: 16, PerTenant: 16, IdleTimeout: time.Hour})
	runtime, keyring := &function.Runtime{Store: st, Logger: logger, Metrics: set}, must(secrets.New(st, key.Private))
	manager := workspace.New(workspace.Config{Store: st, Backend: instantBackend{}, Runtime: runtime, Secrets: keyring, Logger: logger})
	interpreter := codeinterpreter.New(codeinterpreter.Config{Store: st, Workspaces: manager, Timeout: time.Minute, Logger: logger, Metrics: set})
	embedded := broker.NewEmbedded(func(ctx context.Context, role string, e cloudevents.Event) error {
		return runtime.Handle(ctx, role, interpreter, e.ID())
	}, logger)
	runtime.Sink = embedded
	svc := service.New(service.Config{
		Store: st, Runtime: runtime, Sandbox: sandbox.DefaultLimits(), RecordKey: key, Secrets: keyring, Draining: ctx, Closing: ctx, Logger: logger,
		Limits: service.Limits{CodeBytes: 1 << 20, MaxTimeout: time.Hour, RunTimeout: time.Hour, OpenRuns: 256},
	})
	server := httptest.NewServer(gateway.New(svc, auth.Guard{Keys: svc.Keys}, set))
	t.Cleanup(func() {
		server.Close()
		embedded.Drain(context.WithoutCancel(ctx))
	})
	return func(name string) *servertest.User {
		secret := store.NewSecret()
		must(st.Keys.Add(ctx, name, secret))
		return servertest.NewUser(t, server.URL, secret)
	}
}
