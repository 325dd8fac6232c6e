package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const (
	queued  = `sandchain_queue_steps{state="queued"}`
	forever = "import time; time.sleep(900)"
)

// flood starts code that never ends, once in each of the workspaces. It returns a function that lists the
// runs whose code is running.
func flood(t *testing.T, u *servertest.User, workspaces ...string) (running func() []client.Execution) {
	for _, workspace := range workspaces {
		u.Begin(event.CodeRequested, event.CodeRequest{Code: forever, Workspace: workspace, TimeoutSeconds: 240})
	}
	return func() []client.Execution { return executions(t, u, client.Filter{Status: event.StatusPending}) }
}

// The flood's code ends only when the test ends it, so the other's can run only in the one sandbox that came free.
func TestAFloodDelaysAnotherTenantByOneSandboxAtMost(t *testing.T) {
	for name, workspaces := range map[string][]string{
		"fresh sandboxes":        make([]string, 40),
		"backlogs in workspaces": slices.Repeat([]string{"a", "b"}, 20),
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t, "SANDCHAIN_MAX_SANDBOXES=2")
			defer s.Verify()
			flooder, other := s.Tenant("flooder"), s.Tenant("other")
			running := flood(t, flooder, workspaces...)
			freeOne := func() { flooder.Do(http.MethodPost, "/v1/runs/"+running()[0].Run+"/cancel", "") }
			for _, workspace := range []string{"", "", "w"} {
				servertest.Eventually(t, "the flood holds the pool", func() bool { return len(running()) == 2 })
				before := other.Metrics()[queued]
				run := other.Begin(event.CodeRequested, event.CodeRequest{Code: "x = 6 * 7", Workspace: workspace})
				servertest.Eventually(t, "it is queued", func() bool { return other.Metrics()[queued] > before })
				freeOne()
				if result := resultOf(t, other, run); result.Stdout != "42\n" {
					t.Errorf("%+v", result)
				}
			}
			freeOne()
			servertest.Eventually(t, "the flood goes on", func() bool { return len(executions(t, flooder, client.Filter{})) >= 5 && len(running()) == 1 })
			if result := other.Exec("w", "x"); result.Stdout != "42\n" || result.StateReset {
				t.Errorf("the flood cost another tenant its variables: %+v", result)
			}
		})
	}
}

func TestATenantsLimitsBindItAlone(t *testing.T) {
	const storage, perMinute = 1 << 20, 5
	s := servertest.Start(t, "SANDCHAIN_TENANT_SANDBOXES=1", fmt.Sprint("SANDCHAIN_TENANT_STORAGE=", storage), fmt.Sprint("SANDCHAIN_TENANT_RATE=", perMinute))
	other, one := s.Tenant("other"), event.CodeRequest{Code: "1"}

	t.Run("sandboxes", func(t *testing.T) {
		running := flood(t, s.Tenant("wide"), "", "a", "b")
		servertest.Eventually(t, "one runs and two wait", func() bool { return len(running()) == 1 && other.Metrics()[queued] == 2 })
		if other.Exec("w", "1").Status != event.StatusOK || len(running()) != 1 {
			t.Errorf("running: %+v", running())
		}
	})
	t.Run("rate", func(t *testing.T) {
		fast, accepted := s.Tenant("fast"), 0
		var reply servertest.Reply
		for ; accepted < 100; accepted++ {
			if reply = fast.Post(event.CodeRequested, event.CodeRequest{Code: "1", Workspace: "w"}, fmt.Sprint("Ce-Id: ", accepted)); reply.Status != http.StatusAccepted {
				break
			}
			// A repeat is neither counted nor refused.
			if again := fast.Post(event.CodeRequested, event.CodeRequest{Code: "1", Workspace: "w"}, fmt.Sprint("Ce-Id: ", accepted)); again.RunID() != reply.RunID() {
				t.Errorf("event %d again: %+v", accepted, again)
			}
		}
		refused(t, "one too many", reply, http.StatusTooManyRequests, "SANDCHAIN_TENANT_RATE")
		if wait, _ := strconv.Atoi(reply.Header.Get("Retry-After")); accepted < perMinute || wait < 1 || wait > 60/perMinute+1 {
			t.Errorf("%d were accepted, and Retry-After is %d", accepted, wait)
		}
		other.Exec("w", "1")
	})
	t.Run("passages", func(t *testing.T) {
		wordy := s.Tenant("wordy")
		if reply := wordy.Do(http.MethodPut, "/v1/collections/legal_docs/documents/a.md", strings.Repeat("## a\nb\n", storage/2048)); reply.Status != http.StatusCreated {
			t.Error(reply.Body)
		}
		refused(t, "after a small file of many passages", wordy.Post(event.CodeRequested, one), http.StatusInsufficientStorage, "SANDCHAIN_TENANT_STORAGE")
	})
	t.Run("storage", func(t *testing.T) {
		large := s.Tenant("large")
		refused(t, "one byte too many", put(t, large, "/v1/workspaces/w/files/f", storage+1), http.StatusInsufficientStorage, "SANDCHAIN_TENANT_STORAGE")
		large.Put("w", "f", strings.Repeat("x", storage))
		refused(t, "another file", put(t, large, "/v1/workspaces/w/files/g", 1), http.StatusInsufficientStorage, "SANDCHAIN_TENANT_STORAGE")
		refused(t, "code", large.Post(event.CodeRequested, one), http.StatusInsufficientStorage, "SANDCHAIN_TENANT_STORAGE")
		other.Put("w", "f", "room")
		refused(t, "a document", put(t, large, "/v1/collections/legal_docs/documents/a.txt", 1), http.StatusInsufficientStorage, "SANDCHAIN_TENANT_STORAGE")

		large.Do(http.MethodDelete, "/v1/workspaces/w", "")
		loud := event.CodeRequest{Code: fmt.Sprintf("print('x' * %d)", storage/2)}
		first := large.Post(event.CodeRequested, loud, servertest.Wait, "Ce-Id: loud")
		large.Do(http.MethodDelete, "/v1/workspaces/w", "") // The measure is taken anew after it.
		refused(t, "after much output", large.Post(event.CodeRequested, one), http.StatusInsufficientStorage, "SANDCHAIN_TENANT_STORAGE")
		if again := large.Post(event.CodeRequested, loud, "Ce-Id: loud"); first.Status != http.StatusOK || again.RunID() != first.RunID() {
			t.Errorf("an accepted event got HTTP %d, and then %+v", first.Status, again)
		}
	})
}
