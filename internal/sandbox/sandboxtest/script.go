package sandboxtest

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// step is one execution and all that must be true of it. What it leaves out must be empty, and the status ok.
// In out, err and reason, "…" stands for any text.
type step struct {
	name string
	put  map[string]string
	code string
	// language, context and env are as in sandbox.Execution.
	language, context string
	env               map[string]string
	timeout           time.Duration
	// cancel, if set, cancels the execution once it has printed this.
	cancel string
	dial   func(ctx context.Context, host string, port int) (net.Conn, error)

	status           event.Status
	exit             int // any but 0 if left out of a step that fails
	out, err, reason string
	limit            string
	changed, removed []string
	displays         []string // each a media type, a space and a pattern
	restarted        bool
}

// script runs steps in order in one sandbox, so each also shows that those before it broke nothing.
func script(steps []step) func(*testing.T, sandbox.Backend) {
	return func(t *testing.T, backend sandbox.Backend) {
		w := claim(t, backend)
		for i, s := range steps {
			s.restarted = s.restarted || i == 0
			s.run(t, w)
		}
	}
}

func (s step) run(t *testing.T, w *workspace) {
	t.Helper()
	for name, text := range s.put {
		w.put(name, text)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	e := w.execution(s.code)
	e.Timeout, e.Dial = cmp.Or(s.timeout, e.Timeout), s.dial
	e.Language, e.Context, e.Env = s.language, s.context, s.env
	if s.cancel != "" {
		var printed string
		e.Output = func(_, text string) {
			if printed += text; strings.Contains(printed, s.cancel) {
				cancel()
			}
		}
		s.status, s.reason = event.StatusCancelled, cmp.Or(s.reason, "The code was cancelled.")
		s.err = cmp.Or(s.err, "…")
	}
	o := w.execute(ctx, t, e)
	if mismatches := s.mismatches(o); len(mismatches) > 0 {
		t.Fatalf("%s:\n%s\n-- %s\n-- stderr: %.2000s", s.name, s.code, strings.Join(mismatches, "\n-- "), o.Stderr)
	}
}

func (s step) mismatches(o sandbox.Outcome) (mismatches []string) {
	check := func(ok bool, field string, got, want any) {
		if !ok {
			mismatches = append(mismatches, fmt.Sprintf("%s is %.500q, want %q", field, fmt.Sprint(got), fmt.Sprint(want)))
		}
	}
	status := cmp.Or(s.status, event.StatusOK)
	check(o.Status == status, "status", o.Status, status)
	check(o.ExitCode == s.exit || (s.exit == 0 && status != event.StatusOK), "exit code", o.ExitCode, s.exit)
	check((o.ExitCode == 0) == (o.Status == event.StatusOK), "exit code", o.ExitCode, "0 only if ok")
	check(matches(s.out, o.Stdout), "stdout", o.Stdout, s.out)
	check(matches(s.err, o.Stderr), "stderr", o.Stderr, s.err)
	check(!strings.Contains(o.Stderr, "sandchain_kernel") && !strings.Contains(o.Stderr, "/IPython/"), "stderr", o.Stderr, "no frame of the kernel")
	check(o.Fresh == s.restarted, "fresh", o.Fresh, s.restarted)
	// On a busy machine any code may be slowed.
	if s.limit != "" || o.Limit != "cpu" {
		check(o.Limit == s.limit, "limit", o.Limit, s.limit)
		check(matches(s.reason, o.Reason) || matches(s.reason+" The code was slowed…", o.Reason), "reason", o.Reason, s.reason)
	}
	var changed, displays []string
	for _, file := range o.Changed {
		changed = append(changed, file.Name)
	}
	slices.Sort(changed)
	for _, d := range o.Displays {
		displays = append(displays, d.MediaType+" "+d.Text)
	}
	check(slices.Equal(changed, s.changed), "changed", changed, s.changed)
	check(slices.Equal(o.Removed, s.removed), "removed", o.Removed, s.removed)
	check(slices.EqualFunc(s.displays, displays, matches), "displays", displays, s.displays)
	return mismatches
}

func matches(pattern, text string) bool {
	parts := strings.Split(pattern, "…")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}
