package runsc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// If restoring proves unsupported, sandboxes are booted instead. remakeDelay is how long that goes on before a new checkpoint is tried.
const remakeDelay = 10 * time.Minute

// checkpoint manages a snapshot of a booted sandbox, from which others start much faster than by booting. It verifies
// the snapshot, and makes it again if it is damaged. Other servers may share the folder. A nil checkpoint is never
// usable.
type checkpoint struct {
	dir    string
	save   func(ctx context.Context, dir string) error
	log    *slog.Logger
	inUse  *os.File // a shared lock on the checkpoint's folder, which keeps other servers from deleting it from the cache
	ctx    context.Context
	cancel context.CancelFunc
	work   sync.WaitGroup

	mu      sync.Mutex
	version string // the fingerprint of its files when they were last verified
	suspect bool   // it was made because a restore failed, and none has worked since
	err     error  // why it cannot be used now
}

// openCheckpoint verifies the checkpoint in dir, or makes it with save. Failing to make one is not an error.
func openCheckpoint(ctx context.Context, dir string, save func(context.Context, string) error, log *slog.Logger) (*checkpoint, error) {
	inUse, err := holdEntry(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("opening the cache of checkpoints: %w", err)
	}
	c := &checkpoint{dir: dir, save: save, log: log, inUse: inUse}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	evict(filepath.Dir(dir))
	version, err := c.prepare(ctx, "")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setPrepared(version, err)
	return c, nil
}

// prepare returns the version of a verified checkpoint. It makes a new one if there is none, or if the one that is there has
// the version bad, which has failed to restore.
func (c *checkpoint) prepare(ctx context.Context, bad string) (string, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return "", err
	}
	making, err := awaitLock(ctx, filepath.Join(c.dir, "making.lock"), exclusive)
	if err != nil {
		return "", err
	}
	defer func() { _ = making.Close() }()
	if version := fingerprint(c.files()); version != bad && verify(c.files()) == nil {
		return version, nil
	}
	c.log.Info("making a checkpoint of a warm sandbox")
	partial := filepath.Join(c.dir, "partial")
	defer func() { _ = os.RemoveAll(partial) }()
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o700)); err != nil {
		return "", err
	}
	if err := c.save(ctx, partial); err != nil {
		return "", err
	}
	if err := writeChecksums(partial); err != nil {
		return "", err
	}
	if err := errors.Join(os.RemoveAll(c.files()), os.Rename(partial, c.files())); err != nil {
		return "", err
	}
	return fingerprint(c.files()), nil
}

func (c *checkpoint) files() string { return filepath.Join(c.dir, "files") }

// usable returns the folder to restore from and its version, or nothing if sandboxes must boot for now.
func (c *checkpoint) usable() (dir, version string) {
	if c == nil {
		return "", ""
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil && fingerprint(c.files()) != c.version {
		c.renew(errors.New("the checkpoint's files have changed"), 0, "")
	}
	if c.err != nil {
		return "", ""
	}
	return c.files(), c.version
}

func (c *checkpoint) unusable() error {
	if c == nil {
		return errors.New("it is turned off")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

// worked records that a restore from this version succeeded.
func (c *checkpoint) worked(version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.suspect = c.suspect && version != c.version
}

// failed has the checkpoint made again: at once, unless that has just been tried.
func (c *checkpoint) failed(version string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil || version != c.version {
		return
	}
	var delay time.Duration
	if c.suspect {
		delay = remakeDelay
	}
	c.suspect = true
	c.renew(err, delay, version)
}

// renew stops the checkpoint's use until it has been prepared again. It is called with the lock held.
func (c *checkpoint) renew(why error, delay time.Duration, bad string) {
	c.err = why
	if c.ctx.Err() != nil {
		return
	}
	c.log.Warn("sandboxes will boot, which is slower, until there is a new checkpoint", "reason", why)
	c.work.Go(func() {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(delay):
		}
		version, err := c.prepare(c.ctx, bad)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.setPrepared(version, err)
	})
}

// setPrepared stores the outcome of prepare. It is called with the lock held.
func (c *checkpoint) setPrepared(version string, err error) {
	if c.version, c.err = version, err; err != nil {
		c.renew(err, remakeDelay, "")
	}
}

func (c *checkpoint) close() {
	if c != nil {
		c.cancel()
		c.work.Wait()
		_ = c.inUse.Close()
	}
}
