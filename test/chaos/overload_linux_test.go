package chaos

import (
	"flag"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

var overload = flag.Duration("overload", 3*time.Second, "how long to offer twice the capacity; from a minute up, growth is checked")

const (
	goroutines  = "go_goroutines"
	descriptors = "process_open_fds"
	resident    = "process_resident_memory_bytes"
)

func TestTwiceTheCapacity(t *testing.T) {
	t.Parallel()
	// Code that sleeps makes a capacity that is small, known, and cheap to reach.
	const sandboxes, sleep = 3, 300 * time.Millisecond
	const interval = sleep / sandboxes / 2
	s := servertest.Start(t, fmt.Sprint("SANDCHAIN_MAX_SANDBOXES=", sandboxes), "SANDCHAIN_MAX_OPEN_RUNS=12")
	defer s.Verify()
	var (
		mu       sync.Mutex
		statuses = map[int]int{}
		sending  sync.WaitGroup
		offered  = int(*overload / interval)
		// peaks holds each gauge's highest value in each quarter of the test.
		peaks = map[string]*[4]float64{goroutines: {}, descriptors: {}, resident: {}}
	)
	begun := time.Now()
	for n := range offered {
		time.Sleep(time.Until(begun.Add(time.Duration(n) * interval)))
		request := event.CodeRequest{Code: fmt.Sprintf("import time; time.sleep(%g); %d", sleep.Seconds(), n), Workspace: fmt.Sprint("w", n%sandboxes)}
		if n%200 == 0 {
			request.Workspace = "" // Sandboxes come and go too.
		}
		sending.Go(func() {
			reply := s.Post(event.CodeRequested, request, servertest.Wait)
			served := reply.Status == http.StatusOK && servertest.As[event.Result](t, reply.Body).Stdout == fmt.Sprintln(n)
			refused := reply.Status == http.StatusTooManyRequests && reply.Header.Get("Retry-After") != ""
			if !served && !refused {
				t.Errorf("%+v", reply)
			}
			mu.Lock()
			defer mu.Unlock()
			statuses[reply.Status]++
		})
		if n%20 == 0 && *overload >= time.Minute {
			sample := s.Metrics()
			for name, peak := range peaks {
				peak[4*n/offered] = max(peak[4*n/offered], sample[name])
			}
		}
	}
	sending.Wait()
	t.Logf("%d events in %s were answered with %v", offered, *overload, statuses)
	if statuses[http.StatusOK] == 0 || statuses[http.StatusTooManyRequests] == 0 {
		t.Error("none was served, or none refused")
	}
	if *overload < time.Minute {
		return
	}
	for name, peak := range peaks {
		t.Logf("%s peaked at %.0f", name, *peak)
		// The first quarter fills the caches.
		if peak[1] == 0 || peak[3] > 1.2*peak[1] {
			t.Errorf("%s grew", name)
		}
	}
}
