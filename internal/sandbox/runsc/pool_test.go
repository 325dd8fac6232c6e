package runsc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sandchain/internal/sandbox"
)

type fake struct {
	sandbox.Sandbox
	id, image string
	done      chan struct{}
	die       func()
	live      *atomic.Int32
	warmUps   atomic.Int32
}

func (f *fake) ID() string            { return f.id }
func (f *fake) RootDigest() string    { return f.image }
func (f *fake) Done() <-chan struct{} { return f.done }
func (f *fake) warmUp(context.Context) {
	time.Sleep(200 * time.Millisecond)
	f.warmUps.Add(1)
}

func (f *fake) destroy() {
	time.Sleep(time.Second)
	f.die()
	f.live.Add(-1)
}

// testPool is a pool of fakes, each of which takes a second of synctest's time to start, and another to destroy.
type testPool struct {
	*pool
	t          *testing.T
	made, live atomic.Int32
	failing    atomic.Bool
}

func withPool(t *testing.T, least, most int, test func(*testing.T, *testPool)) {
	withImages(t, poolConfig{images: []string{"standard"}, min: least, max: most}, Stats{Warm: least}, test)
}

func withImages(t *testing.T, cfg poolConfig, filled Stats, test func(*testing.T, *testPool)) {
	synctest.Test(t, func(t *testing.T) {
		r := &testPool{t: t}
		start := func(_ context.Context, image string, _ <-chan struct{}) (instance, error) {
			time.Sleep(time.Second)
			if r.failing.Load() || image == "broken" {
				return nil, errors.New("no room")
			}
			f := &fake{id: fmt.Sprint(r.made.Add(1)), image: image, done: make(chan struct{}), live: &r.live}
			f.die = sync.OnceFunc(func() { close(f.done) })
			r.live.Add(1)
			return f, nil
		}
		first, _ := start(t.Context(), cfg.images[0], nil)
		cfg.parallel, cfg.start, cfg.log = 2, start, slog.New(slog.DiscardHandler)
		r.pool = newPool(cfg, first)
		defer func() {
			if r.drain(); r.live.Load() != 0 {
				t.Errorf("%d sandboxes outlived the pool", r.live.Load())
			}
		}()
		r.after(10*time.Second, filled)
		test(t, r)
	})
}

func (r *testPool) after(d time.Duration, want Stats) {
	r.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	if got := r.Stats(); got != want {
		r.t.Fatalf("stats = %+v, want %+v", got, want)
	}
}

func (r *testPool) claim(name string) string {
	box, err := r.Claim(r.t.Context(), name)
	if err != nil {
		return err.Error()
	}
	return box.ID()
}

func (r *testPool) claimLater(name string) <-chan string {
	got := make(chan string, 1)
	go func() { got <- r.claim(name) }()
	synctest.Wait()
	return got
}

func (r *testPool) release(name string) {
	if err := r.Release(r.t.Context(), name); err != nil {
		r.t.Error(err)
	}
}

func TestASandboxServesOneNameAndIsNotReused(t *testing.T) {
	withPool(t, 2, 4, func(t *testing.T, r *testPool) {
		start := time.Now()
		a := r.claim("a")
		box, err := r.Attach(t.Context(), "a")
		if err != nil || box.ID() != a || box.Close() != nil || r.claim("a") != a {
			t.Fatalf("the claim did not last: %v", err)
		}
		r.release("a")
		r.release("never-claimed")
		if _, err := r.Attach(t.Context(), "a"); !errors.Is(err, sandbox.ErrGone) {
			t.Errorf("Attach after Release: %v", err)
		}
		if r.claim("a") == a {
			t.Error("a sandbox was used again")
		}
		if time.Since(start) != 0 {
			t.Error("a claim or a release waited for a refill or a teardown")
		}
		r.after(0, Stats{Claimed: 1})
		r.after(5*time.Second, Stats{Warm: 2, Claimed: 1})
	})
}

func TestWaitersAreServedInOrder(t *testing.T) {
	withPool(t, 1, 1, func(t *testing.T, r *testPool) {
		if r.claim("a"); r.Full(t.Context()) {
			t.Error("full with no waiter")
		}
		b, c, twin := r.claimLater("b"), r.claimLater("c"), r.claimLater("b")
		r.after(time.Minute, Stats{Claimed: 1, Waiting: 3})
		if !r.Full(t.Context()) {
			t.Error("not full")
		}
		r.release("a")
		if first, second := <-b, <-twin; first != "2" || second != "2" {
			t.Errorf("b got %s and %s", first, second)
		}
		r.release("b")
		if got := <-c; got != "3" {
			t.Errorf("c got %s", got)
		}
		if names, _ := r.Claims(t.Context()); !slices.Equal(names, []string{"c"}) {
			t.Errorf("claims = %v", names)
		}
	})
}

func TestAWaiterThatGivesUpClaimsNothing(t *testing.T) {
	withPool(t, 1, 1, func(t *testing.T, r *testPool) {
		r.claim("a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := r.Claim(ctx, "b"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Claim: %v", err)
		}
		r.release("a")
		r.after(5*time.Second, Stats{Warm: 1})
	})
}

func TestThePoolGrowsWithDemandAndShrinksWhenIdle(t *testing.T) {
	withPool(t, 1, 6, func(t *testing.T, r *testPool) {
		for i := range 5 {
			r.claimLater(fmt.Sprint(i))
		}
		if r.Full(t.Context()) {
			t.Error("full while there is room to start more")
		}
		r.after(5*time.Second, Stats{Warm: 1, Claimed: 5})
		for i := range 5 {
			r.release(fmt.Sprint(i))
		}
		r.after(10*time.Second, Stats{Warm: 5})
		r.after(5*idlePeriod, Stats{Warm: 1})
		if r.live.Load() != 1 {
			t.Errorf("%d are alive", r.live.Load())
		}
	})
}

func TestAPoolOfNoneStartsOnlyForClaims(t *testing.T) {
	withPool(t, 0, 2, func(_ *testing.T, r *testPool) {
		r.claim("a")
		r.after(5*time.Second, Stats{Claimed: 1})
	})
}

func TestDeadSandboxesAreReplaced(t *testing.T) {
	withPool(t, 1, 2, func(t *testing.T, r *testPool) {
		a := r.claim("a")
		r.after(5*time.Second, Stats{Warm: 1, Claimed: 1})
		r.mu.Lock()
		r.byImage[0].warm[0].(*fake).die()
		r.claimed["a"].instance.(*fake).die()
		r.mu.Unlock()
		if _, err := r.Attach(t.Context(), "a"); !errors.Is(err, sandbox.ErrGone) {
			t.Errorf("Attach to the dead: %v", err)
		}
		r.after(5*time.Second, Stats{Warm: 1})
		if got := r.claim("a"); got != "3" {
			t.Errorf("after %s came %s", a, got)
		}
	})
}

func TestFailedStartsAreReportedAndRecoveredFrom(t *testing.T) {
	withPool(t, 0, 2, func(t *testing.T, r *testPool) {
		r.failing.Store(true)
		const want = "sandboxes do not start: no room"
		if got, err := r.claim("a"), r.Ready(t.Context()); got != want || fmt.Sprint(err) != want {
			t.Errorf("Claim: %s; Ready: %v", got, err)
		}
		r.failing.Store(false)
		r.after(time.Minute, Stats{})
		if err := r.Ready(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestDrainEndsWaitersAndStarts(t *testing.T) {
	withPool(t, 1, 2, func(t *testing.T, r *testPool) {
		r.claim("a")
		b := r.claimLater("b")
		r.drain()
		if <-b != errClosed.Error() || r.claim("c") != errClosed.Error() || r.Ready(t.Context()) == nil {
			t.Error("a drained pool still serves")
		}
	})
}

func TestSandboxesAreWarmedUpOnceAndOnlyWhileNoClaimsCome(t *testing.T) {
	withPool(t, 4, 40, func(t *testing.T, r *testPool) {
		var warmUps []int32
		claim := func() {
			box, err := r.Claim(t.Context(), fmt.Sprint(len(warmUps)))
			if err != nil {
				t.Fatal(err)
			}
			warmUps = append(warmUps, box.(handle).Sandbox.(*fake).warmUps.Load())
		}
		for range 6 {
			claim()
			time.Sleep(warmUpDelay - time.Millisecond)
		}
		time.Sleep(10 * time.Second)
		claim()
		if fmt.Sprint(warmUps) != "[1 1 1 1 0 0 1]" {
			t.Error(warmUps)
		}
	})
}
