// This file manages the on-disk cache of checkpoints (snapshots of a booted sandbox): their keys, checksums, locks and
// eviction. Several servers may share the cache.

package runsc

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/runtimedir"
)

const (
	exclusive = syscall.LOCK_EX
	shared    = syscall.LOCK_SH
	sumsFile  = "checksums"
	// keptCheckpoints is how many stay in the cache, unless more are in use.
	keptCheckpoints = 4
)

// restoreConditions digests each thing that must be the same for a checkpoint to be restored, under a name fit for a user.
func restoreConditions(cfg Config, root rootFS, runner string) (map[string]string, error) {
	runnerSum, err := runtimedir.FileDigest(runner)
	if err != nil {
		return nil, err
	}
	// A restore compares the times of open files, so a root built again is another root, even with one digest.
	rootInfo, err := os.Stat(root.dir)
	if err != nil {
		return nil, err
	}
	cpuinfo, err := os.ReadFile("/proc/cpuinfo")
	return map[string]string{
		"gVisor build":  digest(fingerprint(filepath.Join(cfg.RuntimeDir, runtimedir.GVisorHelpers)), flags),
		"image":         digest(fingerprint(root.ipython), root.digest, rootInfo.ModTime().UnixNano(), newSpec(root, "", "", sandbox.Limits{})),
		"runner":        runnerSum,
		"limits":        digest(cfg.Limits),
		"processor":     digest(cpuModel(string(cpuinfo)), runtime.NumCPU()),
		"server's user": digest(os.Geteuid()),
	}, err
}

// checkpointKey names the checkpoint of a booted sandbox. That has not been given its limits yet, but for those of its spec.
func checkpointKey(conditions map[string]string, l sandbox.Limits) string {
	conditions = maps.Clone(conditions)
	conditions["limits"] = digest(newSpec(rootFS{}, "", "", l), l.CPUs)
	return digest(conditions)
}

func digest(values ...any) string {
	encoded, _ := json.Marshal(values) // They are plain data.
	sum := sha256.Sum256(encoded)
	return fmt.Sprintf("%x", sum[:12])
}

// cpuModel keeps, of /proc/cpuinfo, what decides which instructions a program has chosen to use.
func cpuModel(cpuinfo string) []string {
	var model []string
	for line := range strings.Lines(cpuinfo) {
		name, _, _ := strings.Cut(line, ":")
		if slices.Contains([]string{"model name", "flags", "CPU part", "Features"}, strings.TrimSpace(name)) {
			model = append(model, line)
		}
	}
	slices.Sort(model)
	return slices.Compact(model)
}

// fingerprint changes when a file in dir is written, replaced or removed. It reads none of them.
func fingerprint(dir string) string {
	entries, _ := os.ReadDir(dir)
	text := "files:"
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			text += fmt.Sprintln(e.Name(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return text
}

// writeChecksums records checksums of a checkpoint's files. gVisor has none for the pages of memory.
func writeChecksums(dir string) error {
	sums, err := checksums(dir)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, sumsFile), []byte(sums), 0o600)
}

func verify(dir string) error {
	want, err := os.ReadFile(filepath.Join(dir, sumsFile))
	if err != nil {
		return err
	}
	got, err := checksums(dir)
	if err == nil && (got == "" || got != string(want)) {
		return errors.New("the checkpoint is damaged")
	}
	if heap := findHeap(dir); err == nil && heap != "" {
		return verifyHeap(heap)
	}
	return err
}

func checksums(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var sums string
	for _, e := range entries {
		switch {
		case e.Name() == sumsFile:
		case strings.HasPrefix(e.Name(), heapPrefix): // Its name has its checksum.
			sums += e.Name() + "\n"
		default:
			sum, size, err := checksum(filepath.Join(dir, e.Name()))
			if err != nil {
				return "", err
			}
			sums += fmt.Sprintf("%08x %d %s\n", sum, size, e.Name())
		}
	}
	return sums, nil
}

func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

func checksum(path string) (sum uint32, size int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, 0, err
	}
	h := newChecksum()
	size, err = io.Copy(h, f)
	return h.Sum32(), size, errors.Join(err, f.Close())
}

// holdEntry marks a folder of the cache as just used, and keeps it from eviction until the file is closed.
// Lock files are never removed, since another process may be about to lock one.
func holdEntry(ctx context.Context, dir string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	lock, err := awaitLock(ctx, dir+".lock", shared)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chtimes(dir, time.Time{}, time.Now())); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// evict removes the least recently used folders that no server holds.
func evict(cache string) {
	entries, _ := os.ReadDir(cache)
	var dirs []os.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.IsDir() {
			dirs = append(dirs, info)
		}
	}
	slices.SortFunc(dirs, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range dirs[min(len(dirs), keptCheckpoints):] {
		dir := filepath.Join(cache, info.Name())
		if lock, err := lockFile(dir+".lock", exclusive); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

// lockFile locks path until the file is closed, or fails with EWOULDBLOCK.
func lockFile(path string, how int) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func awaitLock(ctx context.Context, path string, how int) (*os.File, error) {
	for {
		if f, err := lockFile(path, how); !errors.Is(err, syscall.EWOULDBLOCK) {
			return f, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}
