package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/app"
	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/test/servertest"
)

// everything stands for the one process of `sandchain serve`.
const everything = "serve"

// member is a place for one process.
type member struct {
	role string
	copy int
}

// deployment is the processes under test, and between them a broker that drops, doubles and delays events.
type deployment struct {
	t       *testing.T
	env     []string
	members []member

	mu        sync.Mutex
	processes map[member]*servertest.Process
	random    *rand.Rand
	faults    map[string]int
}

// deploy starts two copies of each role, or else `sandchain serve`, whose broker cannot be reached.
func deploy(t *testing.T, apart bool, env []string) *deployment {
	d := &deployment{t: t, env: env, members: []member{{role: everything}}, processes: map[member]*servertest.Process{}, faults: map[string]int{}}
	d.random = rand.New(rand.NewPCG(*seed, 0))
	if apart {
		sink := httptest.NewServer(function.Receive(1<<20, d.route))
		t.Cleanup(sink.Close)
		d.env, d.members = append(slices.Clip(env), "K_SINK="+sink.URL), nil
		for _, role := range app.Roles() {
			d.members = append(d.members, member{role, 0}, member{role, 1})
		}
	}
	d.start(d.members...)
	return d
}

func (d *deployment) start(members ...member) {
	for _, m := range members {
		// An interpreter's folder is named after its address, so each copy has its own.
		address, args := fmt.Sprintf("127.0.0.%d:0", m.copy+1), []string{"function", m.role}
		if m.role == everything {
			args = []string{"serve", "--addr", address}
		}
		p := servertest.Launch(d.t, servertest.Command(d.t, append(slices.Clip(d.env), "PORT="+address), args...))
		d.mu.Lock()
		d.processes[m] = p
		d.mu.Unlock()
	}
}

func (d *deployment) process(m member) *servertest.Process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.processes[m]
}

func (d *deployment) kill(members ...member) {
	for _, m := range members {
		d.process(m).Stop(os.Kill)
		d.note("kills")
	}
}

// playing returns the members that play a role.
func (d *deployment) playing(role string) []member {
	return slices.DeleteFunc(slices.Clone(d.members), func(m member) bool { return m.role != role && m.role != everything })
}

// url returns where some copy of a role listens, or last did.
func (d *deployment) url(role string) string {
	copies := d.playing(role)
	if p := d.process(copies[d.roll(len(copies))]); p != nil {
		return p.URL
	}
	return ""
}

func (d *deployment) roll(n int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(n)
}

// note counts a fault, and returns how many of its kind there have been.
func (d *deployment) note(fault string) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.faults[fault]++
	return d.faults[fault]
}

func (d *deployment) route(_ context.Context, e cloudevents.Event) error {
	role, routed := e.Extensions()[function.Next].(string)
	if !routed {
		return nil
	}
	// The first three events meet one fault each, so that even a short run has them all.
	switch n, roll := d.note("events"), d.roll(100); {
	case n == 1 || n > 3 && roll < 2:
		d.note("dropped")
	case n == 2 || n > 3 && roll < 12:
		d.note("doubled")
		go d.deliver(role, e, 0)
		go d.deliver(role, e.Clone(), time.Duration(d.roll(2)*d.roll(2000))*time.Millisecond)
	case n == 3 || roll < 32:
		d.note("delayed")
		go d.deliver(role, e, time.Duration(d.roll(300))*time.Millisecond)
	default:
		go d.deliver(role, e, 0)
	}
	return nil
}

// deliver tries three times, as a Knative Broker might.
func (d *deployment) deliver(role string, e cloudevents.Event, delay time.Duration) {
	for range 3 {
		time.Sleep(delay)
		if broker.NewRemote(d.url(role), time.Minute).Send(d.t.Context(), e) == nil {
			return
		}
		delay = 100 * time.Millisecond
	}
}
