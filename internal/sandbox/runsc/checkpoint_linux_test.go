package runsc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRestoreThatNeverWorksIsSeldomRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var saves atomic.Int32
		save := func(_ context.Context, dir string) error {
			return os.WriteFile(filepath.Join(dir, "pages"), make([]byte, saves.Add(1)), 0o600)
		}
		c, err := openCheckpoint(t.Context(), filepath.Join(t.TempDir(), "key"), save, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer c.close()
		expect := func(wantSaves int32, wantUsable bool) string {
			t.Helper()
			synctest.Wait()
			dir, version := c.usable()
			if saves.Load() != wantSaves || (dir != "") != wantUsable {
				t.Fatalf("%d saves, usable at %q", saves.Load(), dir)
			}
			return version
		}
		first := expect(1, true)
		c.failed(first, errors.New("no"))
		second := expect(2, true)
		c.failed(first, errors.New("late news of the old one"))
		expect(2, true)
		c.failed(second, errors.New("no"))
		expect(2, false)
		time.Sleep(remakeDelay)
		expect(3, true)
	})
}

func TestEvictionKeepsRecentAndLockedEntries(t *testing.T) {
	cache := t.TempDir()
	for i := range keptCheckpoints + 2 {
		dir := filepath.Join(cache, fmt.Sprint(i))
		held, err := holdEntry(t.Context(), dir)
		if err != nil || os.Chtimes(dir, time.Time{}, time.Unix(int64(i+1), 0)) != nil {
			t.Fatal("cannot make", dir, err)
		}
		if i == 0 {
			defer func() { _ = held.Close() }()
		} else {
			_ = held.Close()
		}
	}
	evict(cache)
	for i := range keptCheckpoints + 2 {
		if _, err := os.Stat(filepath.Join(cache, fmt.Sprint(i))); (err != nil) != (i == 1) {
			t.Errorf("entry %d: %v", i, err)
		}
	}
}
