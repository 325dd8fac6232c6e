package bench

import (
	"database/sql"
	"fmt"
	"math"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

const maxRoundTrips = 12

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// throughProxy serves from a PostgreSQL that is some time away.
func throughProxy(t testing.TB, delay time.Duration) (*storetest.Proxy, func(tenant string) *servertest.User) {
	proxy := storetest.StartPostgres(t).NewProxy(t, delay)
	return proxy, serveInstantly(t, must(store.OpenPostgres(t.Context(), proxy.URL)))
}

func execInstantly(t testing.TB, u *servertest.User, workspace string) {
	if result := u.Exec(workspace, printWork); result.Status != event.StatusOK {
		t.Errorf("%+v", result)
	}
}

// executionCases gives each kind of execution its workspace.
var executionCases = []struct{ name, workspace string }{{"a fresh sandbox", ""}, {"the next in a workspace", "empty"}, {"the same, with a file", "data"}}

// leastGrowth returns the least by which an execution makes a counter grow. More is counted when a connection prepares its
// statements, and when a stalled machine lets a poll come due.
func leastGrowth(t testing.TB, u *servertest.User, workspace string, counter *atomic.Int64) int64 {
	least := int64(math.MaxInt64)
	for range 8 {
		before := counter.Load()
		execInstantly(t, u, workspace)
		least = min(least, counter.Load()-before)
	}
	return least
}

func TestAnExecutionTakesFewRoundTrips(t *testing.T) {
	proxy, tenant := throughProxy(t, 0)
	u := tenant("t")
	u.Put("data", "a.csv", "1,2\n")
	for _, c := range executionCases {
		trips := leastGrowth(t, u, c.workspace, &proxy.RoundTrips)
		if t.Log(c.name, trips); trips > maxRoundTrips {
			t.Errorf("%s took %d round trips", c.name, trips)
		}
	}
}

func TestALockThatTenantsShareIsHeldForOneRoundTrip(t *testing.T) {
	proxy, tenant := throughProxy(t, 0)
	u, direct := tenant("t"), must(sql.Open("pgx", proxy.DirectURL))
	defer direct.Close()
	for _, c := range []struct {
		lock, workspace string
		taken           int64
	}{{"record", "", 2}, {"record", "w", 2}, {"seats", "", 1}, {"seats", "w", 0}} {
		var whileHeld atomic.Int64
		proxy.OnRequest.Store(new(func() {
			var free bool
			if err := direct.QueryRow(`SELECT pg_try_advisory_xact_lock(hashtextextended($1, 0))`, c.lock).Scan(&free); err != nil {
				t.Error(err)
			} else if !free {
				whileHeld.Add(1)
			}
		}))
		if got := leastGrowth(t, u, c.workspace, &whileHeld); got != c.taken {
			t.Errorf("%+v: %d requests were sent under the lock", c, got)
		}
		proxy.OnRequest.Store(nil)
	}
}

// BenchmarkRoundTrips counts all that goes to PostgreSQL from an execution's request to its reply.
func BenchmarkRoundTrips(b *testing.B) {
	const warmUp, counted = 10, 100
	proxy, tenant := throughProxy(b, time.Millisecond)
	u := tenant("t")
	u.Put("data", "a.csv", "1,2\n")
	for _, c := range executionCases {
		var before int64
		for i := range warmUp + counted {
			if i == warmUp {
				before = proxy.RoundTrips.Load()
			}
			execInstantly(b, u, c.workspace)
		}
		trips := float64(proxy.RoundTrips.Load()-before) / counted
		row("PostgreSQL 1 ms away: round trips for "+c.name, fmt.Sprintf("%.1f", trips), "", "", "", fmt.Sprint(maxRoundTrips), trips <= maxRoundTrips)
	}
}

// BenchmarkTenants keeps one client for each of 16 tenants waiting for fresh sandboxes.
func BenchmarkTenants(b *testing.B) {
	const tenants, warmUp, held = 16, 3 * time.Second, 10 * time.Second
	_, tenant := throughProxy(b, time.Millisecond)
	users := make([]*servertest.User, tenants)
	for i := range users {
		users[i] = tenant(fmt.Sprint("t", i))
	}
	var (
		done    atomic.Int64
		clients sync.WaitGroup
	)
	began := time.Now()
	for _, u := range users {
		clients.Go(func() {
			for time.Since(began) < warmUp+held {
				if execInstantly(b, u, ""); time.Since(began) > warmUp && time.Since(began) < warmUp+held {
					done.Add(1)
				}
			}
		})
	}
	clients.Wait()
	fmt.Printf("| PostgreSQL 1 ms away: executions a second from 16 tenants, with a sandbox that answers at once | %.0f | | | | | |\n", float64(done.Load())/held.Seconds())
}

// BenchmarkServerTime measures what an execution costs outside its sandbox, on SQLite. The client is in the same process.
func BenchmarkServerTime(b *testing.B) {
	const executions = 1000
	u := serveInstantly(b, must(store.OpenSQLite(b.Context(), filepath.Join(b.TempDir(), "sandchain.db"))))("t")
	for _, c := range executionCases[:2] {
		execInstantly(b, u, c.workspace)
		before, times := processorTime(), make(samples, executions)
		for i := range times {
			times[i] = timed(func() { execInstantly(b, u, c.workspace) })()
		}
		fmt.Printf("| SQLite, a sandbox that answers at once: %s | %v, and %.2f ms of processor time | | | | | |\n",
			c.name, times, (processorTime()-before).Seconds()*1000/executions)
	}
}

func processorTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // It fails only for a bad argument.
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
