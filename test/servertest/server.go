package servertest

import (
	"slices"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
)

// Server is a running `sandchain serve`, and a user of it who has no key.
type Server struct {
	*Process
	*User
	DataDir string

	t   testing.TB
	env []string
}

// Start serves from a new data folder. Each of env is NAME=value.
func Start(t testing.TB, env ...string) *Server {
	t.Helper()
	return StartIn(t, t.TempDir(), env...)
}

// StartIn serves from the given data folder.
func StartIn(t testing.TB, dataDir string, env ...string) *Server {
	t.Helper()
	env = slices.Concat(env, []string{"SANDCHAIN_DATA_DIR=" + dataDir})
	p := Launch(t, Command(t, env, "serve", "--addr", "127.0.0.1:0"))
	return &Server{Process: p, User: NewUser(t, p.URL, ""), DataDir: dataDir, t: t, env: env}
}

// Model serves a scripted model, and returns it with the setting that points a server at it.
func Model(t testing.TB, model llmtest.Model) (*llmtest.Server, string) {
	server := llmtest.Start(t, model)
	return server, "OPENAI_API_BASE=" + server.URL
}

// StartWithModel serves from a new data folder, with a scripted model.
func StartWithModel(t testing.TB, model llmtest.Model, env ...string) (*Server, *llmtest.Server) {
	t.Helper()
	provider, setting := Model(t, model)
	return Start(t, append(env, setting)...), provider
}

// Run runs a command with the server's settings, and aims a client command at the server.
func (s *Server) Run(args ...string) Output {
	s.t.Helper()
	return Run(s.t, slices.Concat(s.env, []string{"SANDCHAIN_SERVER=" + s.URL}), args...)
}

// Tenant makes a key, and returns its user. From then on the server refuses a user who has none.
func (s *Server) Tenant(name string) *User {
	s.t.Helper()
	out := s.Run("keys", "create", "--tenant", name)
	if out.Code != 0 {
		s.t.Fatal(out.Stderr)
	}
	return NewUser(s.t, s.URL, strings.TrimSpace(out.Stdout))
}

// Verify fails the test unless the record is whole.
func (s *Server) Verify() {
	s.t.Helper()
	if out := s.Run("audit", "verify"); out.Code != 0 {
		s.t.Error(out.Stderr)
	}
}
