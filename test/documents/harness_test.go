package documents

import (
	"bytes"
	"io"
	"log/slog"
	"testing"
	"time"

	"sandchain/internal/workspace"

	"sandchain/functions/codeinterpreter"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/knowledge/ingest"
	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runsc/runsctest"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
)

const (
	limit  = 1 << 20
	tenant = functiontest.Tenant
)

// system is a store, a broker and an interpreter with real sandboxes.
type system struct {
	*functiontest.Harness
	t *testing.T
}

func start(t *testing.T) system { return startWith(t, sandbox.DefaultLimits()) }

func startWith(t *testing.T, limits sandbox.Limits) system {
	t.Parallel()
	st := storetest.SQLite(t)
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	workspaces := workspace.New(workspace.Config{Store: st.Store, Backend: runsctest.Open(t, limits), Logger: logger})
	return system{functiontest.On(t, st, map[string]function.Handler{function.Interpreter: codeinterpreter.New(codeinterpreter.Config{
		Store: st.Store, Workspaces: workspaces, Timeout: 5 * time.Minute, Logger: logger,
	})}), t}
}

func (s system) save(name string, data []byte) ingest.File {
	s.t.Helper()
	digest, size, err := s.Store.Blobs.NewWriter(tenant).Save(s.t.Context(), bytes.NewReader(data))
	if err != nil {
		s.t.Fatal(err)
	}
	return ingest.File{Tenant: tenant, Name: name, SHA256: digest, Size: size}
}

// document is all that comes of reading a file.
type document struct {
	Title    string
	Passages []passage
	Warning  string
}

type passage struct{ Place, Text string }

func (s system) readAll(name string, data []byte, limit int64) (all document, err error) {
	if err := ingest.CheckName(name); err != nil {
		return all, err
	}
	d, err := ingest.Open(s.t.Context(), s.Runtime.Read, s.save(name, data), limit)
	if err != nil {
		return all, err
	}
	all = document{Title: d.Title, Warning: d.Warning}
	err = d.EachBatch(7, func(batch []ingest.Passage) error {
		for _, p := range batch {
			all.Passages = append(all.Passages, passage(p))
		}
		return nil
	})
	if len(all.Passages) != d.Count {
		s.t.Errorf("%s: %d passages were counted, and %d given", name, d.Count, len(all.Passages))
	}
	return all, err
}

// made returns the one file that some Python writes, for inputs that are best made by the format's own library.
func (s system) made(code string) []byte {
	s.t.Helper()
	result := functiontest.Data[event.Result](s.t, s.Wait(s.Exec(event.CodeRequest{Code: code})))
	if result.Status != event.StatusOK || len(result.Files) != 1 {
		s.t.Fatalf("%+v", result)
	}
	blob, err := s.Store.Blobs.Open(s.t.Context(), tenant, result.Files[0].SHA256)
	if err != nil {
		s.t.Fatal(err)
	}
	data, err := io.ReadAll(blob)
	if err != nil {
		s.t.Fatal(err)
	}
	return data
}
