package chaos

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"sandchain/internal/app"
	"sandchain/internal/function"
	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

var (
	runs = flag.Int("runs", 48, "how many runs each deployment is sent")
	seed = flag.Uint64("seed", 1, "chooses the runs and the faults; the machine chooses their timing")
)

const (
	// A fault comes with each batch of runs. Most of a long test's time goes on the sandboxes that faults kill.
	leastBatch, mostFaults = 12, 30
	// backlog bounds the unfinished runs, so that faults fall among all of the work, and not only its start.
	backlog    = 120
	workspaces = 6
)

func TestChaos(t *testing.T) {
	for _, name := range []string{"sqlite-serve", "sqlite-roles", "postgres-roles"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newChaos(t, strings.HasPrefix(name, "postgres"), strings.HasSuffix(name, "roles"))
			c.run()
			c.check()
		})
	}
}

type chaos struct {
	*deployment
	dir      string
	counter  *callCounter
	postgres *storetest.Postgres
	db       *sql.DB
	jobs     []*job
	controls []*control
}

// job is one event from a user. Its name is its id, and what its code tells the counter.
type job struct {
	name, eventType string
	data            any
	delay           time.Duration
	cancel          bool
	run             string
}

var jobName = regexp.MustCompile(`job-\d+`)

func newChaos(t *testing.T, onPostgres, apart bool) *chaos {
	c := &chaos{dir: t.TempDir(), counter: newCallCounter(t)}
	_, model := servertest.Model(t, llmtest.Chain{Delay: 20 * time.Millisecond, CodeFor: func(prompt string) string {
		if names := jobName.FindAllString(prompt, -1); len(names) > 0 {
			return c.counter.code(names[len(names)-1], "6 * 7")
		}
		return ""
	}}.Model())
	env := []string{
		model, c.counter.Env, "SANDCHAIN_DATA_DIR=" + c.dir, "SANDCHAIN_MAX_SANDBOXES=8", "SANDBOX_POOL_SIZE=0", "SANDBOX_EXEC_TIMEOUT=240",
		"SANDCHAIN_SIGNING_KEY=" + servertest.Run(t, nil, "audit", "keygen").Stdout,
	}
	driver, dsn := "sqlite", filepath.Join(c.dir, "sandchain.db")+"?_pragma=busy_timeout(60000)"
	if onPostgres {
		c.postgres = storetest.StartPostgres(t)
		driver, dsn = "pgx", c.postgres.NewDatabase(t)
		env = append(env, "SANDCHAIN_DATABASE_URL="+dsn)
	}
	c.deployment = deploy(t, apart, env)
	var err error
	if c.db, err = sql.Open(driver, dsn); err != nil {
		t.Fatal(err)
	}
	c.db.SetMaxIdleConns(0) // An open connection would spare SQLite its recovery.
	t.Cleanup(func() { _ = c.db.Close() })
	return c
}

func (c *chaos) newJob(random *rand.Rand) *job {
	j := &job{name: fmt.Sprint("job-", len(c.jobs)), eventType: event.CodeRequested, delay: time.Duration(random.IntN(500)) * time.Millisecond}
	workspace := fmt.Sprint("w", random.IntN(workspaces))
	code := func(workspace, rest string) any {
		return event.CodeRequest{Workspace: workspace, Code: c.counter.code(j.name, rest)}
	}
	switch roll := random.IntN(100); {
	case roll < 5:
		j.data = code("", "6 * 7")
	case roll < 15:
		j.eventType, j.data = event.ChatRequested, event.ChatRequest{Message: "Work out " + j.name, Conversation: workspace}
	case roll < 30:
		j.eventType, j.data = event.ChatRequested, event.ChatRequest{Message: "Say hello"}
	case roll < 35:
		j.cancel, j.data = true, code(workspace, "import time; time.sleep(0.2)")
	case roll < 40:
		j.data = code(workspace, "1 / 0")
	case roll < 55:
		j.data = code(workspace, fmt.Sprintf("open('f', 'w').write('%s' * 1000)", j.name))
	default:
		j.data = code(workspace, "import time; print('before', flush=True); time.sleep(0.05); 6 * 7")
	}
	c.jobs = append(c.jobs, j)
	return j
}

// insist repeats a request, at any gateway, until it is not refused for an outage.
func (c *chaos) insist(route, body string, headers ...string) (location string) {
	for c.t.Context().Err() == nil {
		reply, err := servertest.NewUser(c.t, c.url(function.Gateway), "").Open(http.MethodPost, route, strings.NewReader(body), headers...)
		if err == nil {
			_ = reply.Body.Close()
			if reply.StatusCode != http.StatusServiceUnavailable {
				if reply.StatusCode/100 != 2 {
					c.t.Errorf("%s answered %s", route, reply.Status)
				}
				return reply.Header.Get("Location")
			}
		}
		time.Sleep(200 * time.Millisecond)
	}
	return ""
}

func (c *chaos) submit(j *job) {
	time.Sleep(j.delay)
	body, _ := json.Marshal(j.data)
	j.run = path.Base(c.insist("/v1/events", string(body), append(servertest.EventHeaders(j.eventType), "Ce-Id: "+j.name)...))
	if j.cancel {
		time.Sleep(j.delay / 2)
		c.insist("/v1/runs/"+j.run+"/cancel", "")
	}
}

func (c *chaos) run() {
	random := rand.New(rand.NewPCG(*seed, 1))
	for i := range workspaces {
		servertest.NewUser(c.t, c.url(function.Gateway), "").Put(fmt.Sprint("w", i), "kept", fmt.Sprint("w", i))
	}
	var deck []string
	var controlling sync.WaitGroup // A control waits behind its workspace's runs.
	for len(c.jobs) < *runs {
		var sending sync.WaitGroup
		batch := min(max(leastBatch, *runs/mostFaults+1), *runs-len(c.jobs))
		for range batch {
			j := c.newJob(random)
			sending.Go(func() { c.submit(j) })
		}
		for _, k := range c.addControls(random, batch) {
			controlling.Go(func() { c.send(k) })
		}
		if len(deck) == 0 {
			deck = app.Roles()
			random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
			deck = append([]string{"in mid-code", "database", function.Gateway}, deck...)
		}
		c.strike(deck[0], random)
		deck = deck[1:]
		sending.Wait()
		c.await(backlog, `SELECT count(*) FROM runs WHERE ended_at IS NULL`)
	}
	controlling.Wait()
	c.await(0, `SELECT count(*) FROM steps`)
}

// strike causes one fault, and then mends it.
func (c *chaos) strike(target string, random *rand.Rand) {
	pause, which := time.Duration(random.IntN(600))*time.Millisecond, random.IntN(2)
	var victims []member
	switch copies := c.playing(target); {
	case target == "in mid-code":
		release := c.counter.hold()
		c.submit(c.bait())
		servertest.Eventually(c.t, "code is running", func() bool { return c.counter.holding() > 0 })
		c.kill(c.playing(function.Interpreter)...)
		release()
		c.start(c.playing(function.Interpreter)...)
		return
	case target == "database" && c.postgres != nil:
		time.Sleep(pause)
		c.postgres.Stop()
		c.note("database restarts")
		time.Sleep(pause)
		c.postgres.Start()
		return
	case target == "database":
		c.note("database restarts") // SQLite has no process but those that use it.
		victims = c.members
	case copies[0].role == everything && which == 0:
		return // Every role is this one process, which needs some time to work.
	default:
		victims = []member{copies[which%len(copies)]}
	}
	time.Sleep(pause)
	c.kill(victims...)
	c.start(victims...)
}

// bait is code that waits for no workspace, so that some is sure to run.
func (c *chaos) bait() *job {
	j := &job{name: fmt.Sprint("job-", len(c.jobs)), eventType: event.CodeRequested}
	j.data, c.jobs = event.CodeRequest{Code: c.counter.code(j.name, "6 * 7")}, append(c.jobs, j)
	return j
}

func (c *chaos) count(query string) (n int) {
	c.t.Helper()
	if err := c.db.QueryRow(query).Scan(&n); err != nil {
		c.t.Fatal(err)
	}
	return n
}

// await waits until a count has fallen to most, for as long as events keep being logged.
func (c *chaos) await(most int, query string) {
	c.t.Helper()
	for c.count(query) > most {
		logged := c.count(`SELECT count(*) FROM events`)
		servertest.Eventually(c.t, "there is progress on "+query, func() bool {
			time.Sleep(300 * time.Millisecond)
			return c.count(query) <= most || c.count(`SELECT count(*) FROM events`) > logged
		})
	}
}
