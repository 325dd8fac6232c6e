package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sandchain/internal/function"
	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/servertest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// withRecord serves a data folder that holds n executions, each with its run, events and bodies. They are
// written through the store as the interpreter writes them, but no sandbox is spent on them.
func withRecord(b *testing.B, n int64) *servertest.Server {
	ctx, dir := b.Context(), b.TempDir()
	st, err := store.OpenSQLite(ctx, filepath.Join(dir, "sandchain.db"))
	if err != nil {
		b.Fatal(err)
	}
	key, err := record.FolderKey(ctx, dir, st)
	if err != nil || st.SignWith(ctx, key.Signer, key.Public) != nil {
		b.Fatal("cannot sign: ", err)
	}
	var made atomic.Int64
	together(64, func() {
		for i := made.Add(1); i <= n && !b.Failed(); i = made.Add(1) {
			if err := addExecution(ctx, st, i); err != nil {
				b.Error(err)
			}
		}
	})
	if err := st.Close(); err != nil {
		b.Fatal(err)
	}
	return servertest.StartIn(b, dir, "SANDBOX_POOL_SIZE=")
}

func addExecution(ctx context.Context, st *store.Store, i int64) error {
	admitted, err := st.Admit(ctx, store.Request{
		Tenant: "default", Source: "/bench", ID: rand.Text(), Timeout: time.Hour, MaxOpen: 1000,
		Event: store.Event{Type: event.CodeRequested, Role: function.Interpreter, Data: fmt.Appendf(nil, `{"code":"print(%d)"}`, i)},
	})
	if err != nil {
		return err
	}
	lease, err := st.Acquire(ctx, admitted.Ready[0])
	if err != nil {
		return err
	}
	x, err := record.Load(ctx, st, lease.Run, lease.Event)
	if err != nil {
		return err
	}
	end, endErr := x.End(time.Now(), sandbox.Outcome{Status: event.StatusOK, Stdout: fmt.Sprintln(i)}, "")
	_, err = st.Commit(ctx, lease, store.Commit{Finish: &end.Finish, Events: []store.Event{{Type: event.CodeCompleted, Terminal: true, Data: end.Data}}})
	return errors.Join(endErr, err)
}

func BenchmarkLongRecord(b *testing.B) {
	long, short := withRecord(b, 100_000), withRecord(b, 1_000)
	page := func(s *servertest.Server) way { return timed(func() { s.Get("/v1/executions") }) }
	times := interleave(50, ours(b, long, "", printWork), ours(b, short, "", printWork), page(long), page(short))
	within("100,000 on record: an execution", times[0], "1,000 on record", times[1], 1.2)
	within("100,000 on record: first page of history", times[2], "1,000 on record", times[3], 1.2)
}

func megabytes(proc, field string) float64 {
	text, _ := os.ReadFile(proc + "/smaps_rollup")
	match := regexp.MustCompile(`(?m)^` + field + `:\s+(\d+)`).FindSubmatch(text)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes * 1024 / 1e6
}

// descendants lists the folders, in /proc, of all the processes under one.
func descendants(proc string) (all []string) {
	lists, _ := filepath.Glob(proc + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			all = append(append(all, "/proc/"+child), descendants("/proc/"+child)...)
		}
	}
	return all
}

func BenchmarkMemory(b *testing.B) {
	const pool = 4
	s := serve(b)
	for range 10 {
		run(b, s.User, "", printWork)
		settle()
	}
	time.Sleep(5 * time.Second)
	server, each := fmt.Sprint("/proc/", s.Cmd.Process.Pid), 0.0
	for _, proc := range descendants(server) {
		each += megabytes(proc, "Pss") / pool
	}
	idle := megabytes(server, "Rss")
	row("Idle server (RSS)", fmt.Sprintf("%.0f MB", idle), "", "", "", "100 MB", idle > 0 && idle < 100)
	row("Each warm sandbox (PSS)", fmt.Sprintf("%.0f MB", each), "", "", "", "120 MB", each > 0 && each < 120)
}
