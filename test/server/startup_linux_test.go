package server

// These tests start and stop roles as a cluster does: before their database is up, beside an earlier release, and with
// requests under way.

import (
	"bufio"
	"context"
	"database/sql"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/pressly/goose/v3"

	"sandchain/internal/function"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func succeed[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// roleEnv returns the settings of roles on a database, with a broker that drops every event.
func roleEnv(t *testing.T, database string) []string {
	broker := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	t.Cleanup(broker.Close)
	return []string{
		"PORT=127.0.0.1:0", "K_SINK=" + broker.URL, "SANDCHAIN_DATABASE_URL=" + database,
		"SANDCHAIN_SIGNING_KEY=" + servertest.Run(t, nil, "audit", "keygen").Stdout,
	}
}

// startWaiting starts a role that cannot open its database yet, and checks what it answers meanwhile.
func startWaiting(t *testing.T, env []string, role, reason string) (*servertest.Process, *servertest.User) {
	t.Helper()
	p := servertest.Launch(t, servertest.Command(t, env, "function", role))
	user := servertest.NewUser(t, p.URL, "")
	user.Get("/healthz")
	replies := []servertest.Reply{user.Do(http.MethodGet, "/readyz", "")}
	if role == function.Gateway {
		replies = append(replies, user.Post(event.CodeRequested, event.CodeRequest{Code: "1"}))
	}
	for _, reply := range replies {
		if reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" || !strings.Contains(reply.Body, reason) {
			t.Errorf("the %s answered %+v", role, reply)
		}
	}
	return p, user
}

func waitUntilReady(t *testing.T, user *servertest.User) {
	t.Helper()
	servertest.Eventually(t, "it is ready", func() bool { return user.Do(http.MethodGet, "/readyz", "").Status == http.StatusOK })
}

func TestRolesWaitForPostgres(t *testing.T) {
	postgres := storetest.StartPostgres(t)
	database := postgres.NewDatabase(t)
	env := roleEnv(t, database)
	postgres.Stop()
	_, gateway := startWaiting(t, env, function.Gateway, "cannot reach its database")
	_, planner := startWaiting(t, env, function.Planner, "cannot reach its database")
	critic, _ := startWaiting(t, env, function.Critic, "cannot reach its database")
	if code := critic.Stop(syscall.SIGTERM); code != 0 {
		t.Errorf("a role that was stopped while it waited ended with status %d", code)
	}
	postgres.Start()
	waitUntilReady(t, gateway)
	waitUntilReady(t, planner)
	gateway.Begin(event.CodeRequested, event.CodeRequest{Code: "1"})

	// Waiting would not mend a wrong name.
	wrong := append(env, "SANDCHAIN_DATABASE_URL="+strings.Replace(database, "/test_", "/absent_", 1))
	if out := servertest.Run(t, wrong, "function", function.Planner); out.Code == 0 || !strings.Contains(out.Stderr, "does not exist") {
		t.Errorf("with a database that does not exist: %+v", out)
	}
}

func TestDataIsMigratedOnlyOnceTheEarlierReleaseHasStopped(t *testing.T) {
	postgres := storetest.StartPostgres(t)
	database, ctx := postgres.NewDatabase(t), t.Context()
	db := succeed(sql.Open("pgx", database))
	defer db.Close()
	const releasedFormat = 2
	schema := succeed(goose.NewProvider(goose.DialectPostgres, db, os.DirFS("../../internal/store/migrations/postgres")))
	succeed(schema.UpTo(ctx, releasedFormat))
	// Every process of that release keeps such a connection. One to another database holds nothing up.
	earlier, unrelated := succeed(pgx.Connect(ctx, database)), succeed(pgx.Connect(ctx, postgres.NewDatabase(t)))
	defer unrelated.Close(context.Background())
	succeed(earlier.Exec(ctx, "LISTEN sandchain"))
	succeed(unrelated.Exec(ctx, "LISTEN sandchain"))

	env := roleEnv(t, database)
	_, first := startWaiting(t, env, function.Gateway, "being upgraded")
	_, second := startWaiting(t, env, function.Gateway, "being upgraded")
	if out := servertest.Run(t, env, "keys", "list"); out.Code == 0 || !strings.Contains(out.Stderr, "earlier release is still using") {
		t.Errorf("a command did not refuse: %+v", out)
	}
	if format := succeed(schema.GetDBVersion(ctx)); format != releasedFormat {
		t.Errorf("the data went to format %d under the earlier release", format)
	}

	_ = earlier.Close(ctx)
	waitUntilReady(t, first)
	waitUntilReady(t, second)
	second.Get("/v1/runs/" + first.Begin(event.CodeRequested, event.CodeRequest{Code: "1"}))
}

func TestAGatewayThatIsStoppingFinishesItsReplies(t *testing.T) {
	env := append(roleEnv(t, storetest.StartPostgres(t).NewDatabase(t)), "SANDCHAIN_DRAIN_TIMEOUT=3m")
	start := func() (*servertest.Process, *servertest.User) {
		p := servertest.Launch(t, servertest.Command(t, env, "function", function.Gateway))
		return p, servertest.NewUser(t, p.URL, "")
	}
	process, stopping := start()
	_, other := start()
	run := other.Begin(event.CodeRequested, event.CodeRequest{Code: "1"})
	stream := succeed(stopping.Open(http.MethodGet, "/v1/runs/"+run+"/events", nil, "Accept: text/event-stream"))
	defer stream.Body.Close()

	_ = process.Cmd.Process.Signal(syscall.SIGTERM)
	servertest.Eventually(t, "it is stopping", func() bool { return strings.Contains(process.Log(), `"stopping"`) })
	if reply := stopping.Post(event.CodeRequested, event.CodeRequest{Code: "2"}); reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
		t.Errorf("new work got %+v", reply)
	}
	if err := other.Client.Cancel(t.Context(), run); err != nil {
		t.Fatal(err)
	}
	if events := string(succeed(io.ReadAll(stream.Body))); !strings.Contains(events, "code.completed") {
		t.Errorf("the stream was cut short:\n%s", events)
	}
}

func TestIngestCanWaitForItsServer(t *testing.T) {
	postgres := storetest.StartPostgres(t)
	address, shared := freeAddress(t), roleEnv(t, postgres.NewDatabase(t))
	// The interpreter reads the documents, and the gateway publishes straight to it.
	interpreter := servertest.Launch(t, servertest.Command(t, shared, "function", function.Interpreter))
	env := append(shared, "PORT="+address, "SANDCHAIN_SERVER=http://"+address, "K_SINK="+interpreter.URL)
	postgres.Stop()
	if out := servertest.Run(t, env, "ingest", "--samples"); out.Code == 0 {
		t.Errorf("with no server and no --retry: %+v", out)
	}
	ingest := servertest.Command(t, env, "ingest", "--samples", "--retry", "3m")
	progress := bufio.NewScanner(succeed(ingest.StderrPipe()))
	if err := ingest.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = ingest.Process.Kill() })
	readUntil := func(text string) {
		for progress.Scan() && !strings.Contains(progress.Text(), text) {
		}
	}
	readUntil("trying again")
	startWaiting(t, env, function.Gateway, "cannot reach its database")
	readUntil("HTTP 503")
	postgres.Start()
	for progress.Scan() {
	}
	if err := ingest.Wait(); err != nil {
		t.Error(err)
	}
}
