package documents

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/knowledge/reader"
	"sandchain/internal/scheduler"
	"sandchain/internal/store"
	"sandchain/internal/store/storetest"
	"sandchain/test/servertest"
)

// gated is a system with one sandbox slot, and a fake interpreter that reports each read and waits to be let through.
type gated struct {
	system
	begun   chan string // the tenant
	proceed chan error
	reads   atomic.Int32
}

func onEachDatabase(t *testing.T, test func(*testing.T, *gated)) {
	t.Parallel()
	storetest.Each(t, map[string]func(*testing.T, storetest.Store){"reads": func(t *testing.T, st storetest.Store) {
		g := &gated{begun: make(chan string, 100), proceed: make(chan error)}
		st.Slots.SetLimits(scheduler.Limits{Total: 1, PerTenant: 1})
		g.system = system{functiontest.On(t, st, map[string]function.Handler{function.Interpreter: func(ctx context.Context, s *function.Step) (err error) {
			g.reads.Add(1)
			g.begun <- s.Run.Tenant
			select {
			case err = <-g.proceed:
			case <-ctx.Done():
				err = ctx.Err()
			}
			if err != nil {
				return function.Fail(err)
			}
			request := functiontest.Data[reader.Request](t, s.Event)
			reply, _, err := st.Blobs.NewWriter(s.Run.Tenant).Save(ctx, strings.NewReader("reply to "+request.Extension))
			s.Emit(function.ReadCompleted, "", function.ReadResult{})
			return errors.Join(err, st.Readings.Put(ctx, store.Reading{Tenant: s.Run.Tenant, FileSHA256: request.SHA256, Variant: request.Variant()}, reply))
		}}), t}
		test(t, g)
	}})
}

func (g *gated) read(tenant, digest, extension string) {
	reply, err := g.Runtime.Read(g.t.Context(), tenant, reader.Request{Kind: reader.Preview, SHA256: digest, Extension: extension})
	if err != nil {
		g.t.Error(err)
	} else if got, err := io.ReadAll(reply); string(got) != "reply to "+extension {
		g.t.Errorf("got %q, %v", got, err)
	}
}

func (g *gated) waitFor(what string, holds func(store.StepCounts) bool) {
	servertest.Eventually(g.t, what, func() bool {
		counts, err := g.Store.Steps.Count(g.t.Context())
		return err == nil && holds(counts)
	})
}

func TestAReplyIsCachedByTenantDigestAndExtension(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, g *gated) {
		close(g.proceed)
		for i, key := range [][3]string{{"a", "1", ".csv"}, {"b", "1", ".csv"}, {"a", "2", ".csv"}, {"a", "1", ".txt"}} {
			for range 2 {
				if g.read(key[0], key[1], key[2]); int(g.reads.Load()) != i+1 {
					t.Fatalf("%d reads were made for %d kinds of request", g.reads.Load(), i+1)
				}
			}
		}
	})
}

func TestAReplyLastsAsLongAsItsFile(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, g *gated) {
		close(g.proceed)
		g.Upload("w", "kept.csv", []byte("kept"))
		kept, gone := g.save("kept.csv", []byte("kept")).SHA256, g.save("gone.txt", []byte("gone")).SHA256
		g.read(tenant, kept, ".csv")
		g.read(tenant, gone, ".txt")
		for range 2 {
			if err := g.Store.Blobs.Collect(t.Context(), time.Now().Add(time.Hour)); err != nil {
				t.Fatal(err)
			}
		}
		if usage, err := g.Store.Usage(t.Context(), tenant); err != nil || usage != (store.Usage{Referenced: 4, Unreferenced: int64(len("reply to .csv"))}) {
			t.Errorf("with one file and its reply left, and no runs: %+v, %v", usage, err)
		}
		if g.read(tenant, kept, ".csv"); g.reads.Load() != 2 {
			t.Error("a file that is still there was read again")
		}
	})
}

func TestTenantsTakeTurnsToRead(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, g *gated) {
		var readers sync.WaitGroup
		defer readers.Wait()
		for i, tenant := range []string{"busy", "busy", "busy", "other"} {
			readers.Go(func() { g.read(tenant, string(rune('0'+i)), ".csv") })
			g.waitFor("it has the slot, or is queued", func(c store.StepCounts) bool { return c.Leased == 1 && c.Queued == i })
		}
		var order string
		for range 4 {
			order += <-g.begun + " "
			g.proceed <- nil
		}
		if order != "busy other busy busy " {
			t.Error(order)
		}
	})
}

func TestAReadThatFailsOrIsCancelledIsNotCached(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, g *gated) {
		request := reader.Request{Kind: reader.Document, SHA256: "1", Extension: ".txt"}
		ctx, hangUp := context.WithCancel(t.Context())
		go func() { <-g.begun; hangUp() }()
		if _, err := g.Runtime.Read(ctx, tenant, request); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		g.waitFor("the read is cancelled", func(c store.StepCounts) bool { return c.OpenRuns == 0 })
		go func() { g.proceed <- errors.New("no sandbox starts"); g.proceed <- nil }()
		if _, err := g.Runtime.Read(t.Context(), tenant, request); !errors.Is(err, function.ErrNotRead) || !strings.Contains(err.Error(), "no sandbox starts") {
			t.Errorf("got %v", err)
		}
		if _, err := g.Runtime.Read(t.Context(), tenant, request); err != nil {
			t.Error(err)
		}
	})
}
