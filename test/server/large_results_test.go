package server

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// Each of these bytes takes six in JSON.
const controlBytes = "import sys; sys.stdout.write('\\1' * 2**20); n = sys.stderr.write('\\2' * 2**20)"

func TestStalledReadersOfALargeResultHoldLittleMemory(t *testing.T) {
	s := servertest.Start(t)
	id := "Ce-Id: large"
	post := func() (*http.Response, error) {
		body, _ := json.Marshal(event.CodeRequest{Code: controlBytes})
		return s.Open(http.MethodPost, "/v1/events", strings.NewReader(string(body)), append(servertest.EventHeaders(event.CodeRequested), id, servertest.Wait)...)
	}
	first := s.Post(event.CodeRequested, event.CodeRequest{Code: controlBytes}, id, servertest.Wait)
	run := "/v1/runs/" + first.RunID()
	get := func(path string) func() (*http.Response, error) {
		return func() (*http.Response, error) { return s.Open(http.MethodGet, path, nil) }
	}
	s.ResetPeakMemory()
	before := s.PeakMemory()
	var stalled []*http.Response
	for _, open := range []func() (*http.Response, error){get(run + "/events"), get(run), get(run + "/events/" + first.Header.Get("Ce-Id")), post} {
		for range 30 {
			reply, err := open()
			if err != nil {
				t.Fatal(err)
			}
			defer reply.Body.Close()
			if _, err := io.CopyN(io.Discard, reply.Body, 1); err != nil {
				t.Fatal(err)
			}
			stalled = append(stalled, reply)
		}
	}
	// One copy of the result for each reader would be 360 MiB on any one of these routes.
	if risen := (s.PeakMemory() - before) >> 20; risen > 300 {
		t.Errorf("the server's memory rose by %d MiB", risen)
	}
	for i := 0; i < len(stalled); i += 30 {
		if rest, err := io.ReadAll(stalled[i].Body); err != nil || !strings.Contains(string(rest), first.Body[1:]) {
			t.Errorf("%s gave %d bytes, without the result: %v", stalled[i].Request.URL.Path, len(rest), err)
		}
	}
	printed := 0
	s.Follow(first.RunID(), func(e client.Event) {
		if e.Type == event.CodeOutput {
			printed += len(servertest.As[event.Output](t, []byte(e.Data)).Text)
		}
	})
	if printed != 2<<20 {
		t.Errorf("the stream gave %d bytes of output", printed)
	}
}

func TestAConversationIsReadWholeOrInPages(t *testing.T) {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{Code: "print('x' * 100_000)"}.Model())
	var asked []string
	for i := range 5 {
		asked = append(asked, fmt.Sprint("Question ", i))
		s.Ask("c", asked[i])
	}
	type page struct {
		Exchanges []struct {
			Message string
			Result  event.Answer
		}
		NextCursor string `json:"next_cursor"`
	}
	for limit, want := range map[string]int{"": 1, "2": 3, "5": 1} {
		var got []string
		pages := 0
		for cursor := ""; pages == 0 || cursor != ""; pages++ {
			p := servertest.As[page](t, s.Get("/v1/conversations/c?limit="+limit+"&cursor="+cursor))
			for _, x := range slices.Backward(p.Exchanges) {
				if got = slices.Insert(got, 0, x.Message); len(x.Result.Executions[0].Stdout) != 100_001 {
					t.Errorf("%s lacks its output", x.Message)
				}
			}
			cursor = p.NextCursor
		}
		if !slices.Equal(got, asked) || pages != want {
			t.Errorf("with the limit %q, %d pages gave %q", limit, pages, got)
		}
	}
	if reply := s.Do(http.MethodGet, "/v1/conversations/c?cursor=other", ""); reply.Status != http.StatusBadRequest {
		t.Error(reply)
	}
}
