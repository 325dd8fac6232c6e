package bench

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// during takes a measurement every 50 ms while work runs.
func during(w measurement, work func()) (times samples) {
	done := make(chan struct{})
	go func() { defer close(done); work() }()
	for {
		times = append(times, w())
		select {
		case <-done:
			return times
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// spin keeps every processor busy, outside the server.
func spin(b *testing.B, d time.Duration) {
	together(runtime.NumCPU(), func() {
		cmd := exec.Command("sh", "-c", "while :; do :; done")
		if err := cmd.Start(); err != nil {
			b.Error(err)
			return
		}
		time.Sleep(d)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// neighbour measures one tenant's print in a live workspace while another does work, against the same print with the
// processors kept busy by something else.
func neighbour(b *testing.B, name string, env []string, work func(*servertest.User)) {
	b.Run(strings.NewReplacer("`", "", ",", "").Replace(name), func(b *testing.B) {
		s := serve(b, env...)
		quiet, noisy := s.Tenant("quiet"), s.Tenant("noisy")
		printOne := timed(func() {
			if run(b, quiet, "live", "print(1)").StateReset {
				b.Error("the quiet tenant lost its sandbox")
			}
		})
		printOne()
		waitUntilIdle()
		baseline := during(printOne, func() { spin(b, 5*time.Second) })
		s.ResetPeakMemory()
		began := time.Now()
		times := during(printOne, func() { work(noisy) })
		p50, p95, peak := times.at(50)/baseline.at(50), times.at(95)/baseline.at(95), s.PeakMemory()/1e6
		verdict := map[bool]string{true: "met", false: "**missed**"}[p50 <= 5 && p95 <= 5 && peak < 400]
		fmt.Printf("| %s | %.0f s | %v | %v | %.1f× / %.1f× | %.0f ms | %d MB | %s |\n",
			name, time.Since(began).Seconds(), times, baseline, p50, p95, times.at(100), peak, verdict)
	})
}

func BenchmarkNeighbour(b *testing.B) {
	neighbour(b, "starts 60 workspaces, 8 at a time, in a pool of 16", nil, func(u *servertest.User) {
		names := make(chan string, 60)
		for i := range cap(names) {
			names <- fmt.Sprint("w", i)
		}
		close(names)
		together(8, func() {
			for name := range names {
				run(b, u, name, "print(1)")
			}
		})
	})
	neighbour(b, "keeps 25 executions queued", nil, func(u *servertest.User) {
		together(40, func() { run(b, u, "", "import time; time.sleep(2)") })
	})
	const size = 32<<20 - 100
	fill := func(head, piece string) string { return head + strings.Repeat(piece, (size-len(head))/len(piece)) }
	for _, document := range []struct{ kind, name, content string }{
		{"an ordinary CSV", "a.csv", fill("city,item,price\n", "Lisbon,a box of nails,12.50\n")},
		{"a CSV of one column", "b.csv", fill("n\n", "17\n")},
		{"a CSV of one long row", "c.csv", fill("a,b\n", "1,")},
		{"Markdown that is all headings", "d.md", fill("", "# a\n")},
	} {
		neighbour(b, "ingests 32 MiB: "+document.kind, nil, func(u *servertest.User) {
			reply := u.Do(http.MethodPut, "/v1/collections/legal_docs/documents/"+document.name, document.content)
			if reply.Status >= http.StatusInternalServerError {
				b.Error(reply)
			}
			b.Logf("HTTP %d: %.200s", reply.Status, reply.Body)
		})
	}
	neighbour(b, "sends 6 MB of empty chat messages, 20 times", nil, func(u *servertest.User) {
		body := `{"model": "sandchain", "messages": [` + strings.Repeat("{},", 2_000_000) + `{}]}`
		for range 20 {
			if reply := u.Do(http.MethodPost, "/v1/chat/completions", body); reply.Status/100 != 4 {
				b.Error(reply)
			}
		}
	})
	neighbour(b, "renders 64 KB of nested Markdown, 100 times", nil, func(u *servertest.User) {
		for range 100 {
			if reply := u.Do(http.MethodPost, "/v1/render", `{"text": "`+strings.Repeat("> - ", 16_000)+`a"}`); reply.Status >= http.StatusInternalServerError {
				b.Error(reply)
			}
		}
	})
	distant := "SANDCHAIN_DATABASE_URL=" + storetest.StartPostgres(b).NewProxy(b, time.Millisecond).URL
	neighbour(b, "writes 10,000 files, on PostgreSQL 1 ms away", []string{distant}, func(u *servertest.User) {
		id := u.Begin(event.CodeRequested, event.CodeRequest{Workspace: "w", Code: "for i in range(10_000): open(str(i), 'w').write(str(i))"})
		if files := len(servertest.As[event.Result](b, []byte(u.Follow(id, nil).Result)).Files); files != 10_000 {
			b.Errorf("%d files were saved", files)
		}
	})
	neighbour(b, "stalls 30 readers on 2 MiB of control bytes", nil, func(u *servertest.User) {
		id := u.Begin(event.CodeRequested, event.CodeRequest{Code: "import sys; sys.stdout.write('\\1' * 2**20); n = sys.stderr.write('\\2' * 2**20)"})
		var readers sync.WaitGroup
		for range 30 {
			readers.Go(func() {
				reply, err := u.Open(http.MethodGet, "/v1/runs/"+id+"/events", nil)
				if err != nil {
					b.Error(err)
					return
				}
				defer reply.Body.Close()
				time.Sleep(5 * time.Second)
				if n, err := io.Copy(io.Discard, reply.Body); err != nil || n < 24<<20 {
					b.Errorf("a reader got %d bytes: %v", n, err)
				}
			})
		}
		readers.Wait()
	})
}
