package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"sandchain/pkg/event"
)

func connect(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(server.URL+"/", "key")
	if err != nil {
		t.Fatal(err)
	}
	c.pause = time.Microsecond
	return c
}

func TestNewRefusesWhatIsNotAServerURL(t *testing.T) {
	for _, server := range []string{"", "localhost:30080", "ftp://a.test", "http://", "http://a.test/?x=1"} {
		if _, err := New(server, ""); err == nil {
			t.Errorf("%q was accepted", server)
		}
	}
}

func TestExecRepeatsOneEventUntilItIsAccepted(t *testing.T) {
	ids := make(chan string, startTries)
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		e, err := cehttp.NewEventFromHTTPRequest(r)
		if err != nil || e.Validate() != nil || e.Type() != event.CodeRequested || string(e.Data()) != `{"code":"1"}` || r.Header.Get("Authorization") != "Bearer key" {
			t.Errorf("got %v, %v", e, err)
		}
		switch ids <- e.ID(); len(ids) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			w.Header().Set("Location", "/v1/runs/r1")
			w.WriteHeader(http.StatusAccepted)
		}
	})
	if id, err := c.Exec(t.Context(), event.CodeRequest{Code: "1"}); id != "r1" || len(ids) != 3 {
		t.Fatal(id, err, len(ids))
	}
	if first, second, third := <-ids, <-ids, <-ids; first != second || first != third {
		t.Error("the event's id changed between tries")
	}
}

func TestRefusalsAreNotRetried(t *testing.T) {
	for _, c := range []struct {
		status               int
		location, body, want string
	}{
		{400, "", `{"title": "Bad Request", "detail": "message is empty"}`, "message is empty (HTTP 400)"},
		{404, "", "<html>", "Not Found"},
		{307, "/elsewhere", "", "redirects to /elsewhere"},
		{200, "", "<html>", "not from a Sandchain server"},
	} {
		var calls atomic.Int32
		_, err := connect(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Location", c.location)
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}).Ask(t.Context(), event.ChatRequest{})
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.StatusCode != c.status || !strings.Contains(err.Error(), c.want) || calls.Load() != 1 {
			t.Errorf("%d: got %v after %d calls", c.status, err, calls.Load())
		}
	}
}

func TestFollowGivesEachEventOnceWhereverTheStreamBreaks(t *testing.T) {
	frames := []string{
		": heartbeat\n\nid: 1\nevent: code.completed\ndata: {}\n\n",
		"id:2\r\nevent:answer.delta\r\ndata:{\"text\":\r\ndata: \"a\"}\r\n\r\n",
		"id: 3\nevent: chat.answered\ndata: {\"answer\":\"a\"}\n\n",
	}
	want := []string{event.CodeCompleted + "{}", event.AnswerDelta + "{\"text\":\n\"a\"}", event.ChatAnswered + `{"answer":"a"}`}
	whole := strings.Join(frames, "")
	for cut := range len(whole) + 1 {
		var connections atomic.Int32
		c := connect(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/v1/runs/r1" {
				fmt.Fprintf(w, `{"id": "r1", "status": "done", "type": %q, "result": {"answer":"a"}}`, event.ChatAnswered)
				return
			}
			switch connections.Add(1) {
			case 1:
				fmt.Fprint(w, whole[:cut])
				if w.(http.Flusher).Flush(); cut%2 == 0 {
					panic(http.ErrAbortHandler)
				}
			case 2:
				w.WriteHeader(http.StatusBadGateway)
			default:
				fmt.Fprint(w, strings.Join(frames[slices.Index([]string{"", "1", "2", "3"}, r.Header.Get("Last-Event-ID")):], ""))
			}
		})
		var got []string
		run, err := c.Follow(t.Context(), "r1", func(e Event) { got = append(got, e.Type+string(e.Data)) })
		if err != nil || string(run.Result) != `{"answer":"a"}` || !slices.Equal(got, want) {
			t.Fatalf("cut at %d: %v, %+v, %q", cut, err, run, got)
		}
	}
}

func TestFollowGivesUp(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusServiceUnavailable} {
		_, err := connect(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }).Follow(t.Context(), "r1", nil)
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.StatusCode != status {
			t.Errorf("%d: got %v", status, err)
		}
	}
}

func TestFollowReconnectsAfterAnIdleStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var connections atomic.Int32
	c := connect(t, func(_ http.ResponseWriter, r *http.Request) {
		if connections.Add(1) == 2 {
			cancel()
		}
		<-r.Context().Done()
	})
	c.idleTimeout = 200 * time.Millisecond
	if _, err := c.Follow(ctx, "r1", nil); !errors.Is(err, context.Canceled) || connections.Load() < 2 {
		t.Fatal(err, connections.Load())
	}
}

func TestUploadKeepsNamesWhole(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"name": %q}`, r.Method+" "+r.URL.Path+" "+string(body))
	})
	file, err := c.Upload(t.Context(), "Q1? 100%", "売上/a #1.csv", strings.NewReader("abc"), 3)
	if want := "PUT /v1/workspaces/Q1? 100%/files/売上/a #1.csv abc"; file.Name != want {
		t.Errorf("got %q, %v", file.Name, err)
	}
}

func TestDownloadChecksTheFile(t *testing.T) {
	const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
	c := connect(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.URL.Path[1:]) })
	for url, want := range map[string]string{"/abc": "<nil>", "/abd": "SHA-256", "/abcd": "SHA-256", "?abc": "not on the server"} {
		if err := c.Download(t.Context(), event.File{URL: url, Size: 3, SHA256: abc}, io.Discard); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", url, err, want)
		}
	}
}

func TestExecutionsPagesWithItsFilter(t *testing.T) {
	c := connect(t, func(w http.ResponseWriter, r *http.Request) {
		const filter = "since=2026-01-01T23%3A00%3A00Z&workspace=a%26b"
		fmt.Fprint(w, map[string]string{
			filter:               `{"executions": [{"execution_id": "3"}, {"execution_id": "2"}], "next_cursor": "c"}`,
			"cursor=c&" + filter: `{"executions": [{"execution_id": "1"}]}`,
		}[r.URL.RawQuery])
	})
	got := ""
	for e, err := range c.Executions(t.Context(), Filter{Workspace: "a&b", Since: time.Date(2026, 1, 2, 0, 0, 0, 0, time.FixedZone("", 3600))}) {
		if err != nil {
			t.Fatal(err)
		}
		got += e.ID
	}
	if got != "321" {
		t.Errorf("got %q", got)
	}
}
