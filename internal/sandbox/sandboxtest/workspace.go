package sandboxtest

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// workspace is a claimed sandbox, with the list of files that an interpreter would keep for it.
type workspace struct {
	sandbox.Sandbox
	name  string
	blobs *Blobs
	files map[string]sandbox.File
}

func newName() string { return "test-" + strings.ToLower(rand.Text()) }

func claim(t testing.TB, backend sandbox.Backend) *workspace {
	t.Helper()
	w := &workspace{name: newName(), blobs: &Blobs{}, files: map[string]sandbox.File{}}
	var err error
	if w.Sandbox, err = backend.Claim(t.Context(), w.name); err != nil {
		t.Fatalf("Claim: %v", err)
	}
	t.Cleanup(func() {
		_ = w.Close()
		if err := backend.Release(context.Background(), w.name); err != nil {
			t.Errorf("Release: %v", err)
		}
	})
	return w
}

func (w *workspace) put(name, text string) { w.files[name] = w.blobs.File(name, []byte(text)) }

func (w *workspace) fileSet() sandbox.FileSet {
	return sandbox.NewFileSet(slices.Collect(maps.Values(w.files))...)
}

func (w *workspace) execution(code string) sandbox.Execution {
	return sandbox.Execution{
		ID: newName(), Code: []byte(code), Meta: []byte(`{"status":"pending"}`), Timeout: 2 * time.Minute,
		Files: w.fileSet(), Blobs: w.blobs,
	}
}

func (w *workspace) execute(ctx context.Context, t testing.TB, e sandbox.Execution) sandbox.Outcome {
	t.Helper()
	outcome, err := w.Run(ctx, e)
	if err != nil {
		t.Fatalf("Run(%q): %v", e.Code, err)
	}
	return w.apply(outcome)
}

// save stores what has changed outside any execution.
func (w *workspace) save(t testing.TB) sandbox.Outcome {
	t.Helper()
	return w.apply(must(w.Save(t.Context(), w.fileSet(), w.blobs))(t))
}

// must returns a function that gives the value, or ends the test.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func wantCause(t testing.TB, err error, cause sandbox.Cause, words string) {
	if t.Helper(); sandbox.CauseOf(err) != cause || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal as %q about %q", err, cause, words)
	}
}

// reconnect drops the connection, and makes another.
func (w *workspace) reconnect(t testing.TB, backend sandbox.Backend) {
	_ = w.Close()
	w.Sandbox = must(backend.Attach(t.Context(), w.name))(t)
}

func (w *workspace) apply(outcome sandbox.Outcome) sandbox.Outcome {
	for _, name := range outcome.Removed {
		delete(w.files, name)
	}
	for _, file := range slices.Concat(outcome.Changed, outcome.Touched) {
		w.files[file.Name] = file
	}
	return outcome
}

// print runs code that must succeed, and returns what it printed.
func (w *workspace) print(t testing.TB, code string) string {
	t.Helper()
	outcome := w.execute(t.Context(), t, w.execution(code))
	if outcome.Status != event.StatusOK {
		t.Fatalf("%s\nended as %+v", code, outcome)
	}
	return outcome.Stdout
}
