package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

// Run implements sandbox.Sandbox. It costs one round trip, or two if files must go in first.
func (c *Client) Run(ctx context.Context, e sandbox.Execution) (sandbox.Outcome, error) {
	c.callMu.Lock()
	defer c.callMu.Unlock()
	err := errors.Join(checkExecution(e), cmp.Or(context.Cause(c.connCtx), c.sendCopies()))
	if err == nil {
		err = c.syncFiles(ctx, e)
	}
	if err != nil {
		return sandbox.Outcome{}, fmt.Errorf("%w: %w", sandbox.ErrNotStarted, err)
	}
	if ctx.Err() != nil {
		return sandbox.Outcome{Status: event.StatusCancelled, Reason: "The code was cancelled before it started.", ExitCode: 1}, nil
	}
	request := wire.Run{ID: e.ID, Code: e.Code, Meta: e.Meta, Timeout: e.Timeout, Network: e.Dial != nil}
	request.Language, request.Context, request.Env = e.Language, e.Context, e.Env
	request.MemoryBytes, request.Seed, request.Authority = e.MemoryBytes, e.Seed, e.Authority
	request.Reseed, request.Notebook = e.Reseed, e.Notebook
	defer c.serveTunnels(context.WithoutCancel(ctx), e.ID, e.Dial)()
	return c.await(ctx, e, false, func() error { return c.conn.SendJSON(wire.KindRun, request) })
}

// Save implements sandbox.Sandbox.
func (c *Client) Save(ctx context.Context, files sandbox.FileSet, blobs sandbox.Blobs) (sandbox.Outcome, error) {
	c.callMu.Lock()
	defer c.callMu.Unlock()
	e := sandbox.Execution{Files: files, Blobs: blobs}
	if err := cmp.Or(context.Cause(c.connCtx), c.syncFiles(ctx, e), ctx.Err()); err != nil {
		return sandbox.Outcome{}, err
	}
	return c.await(ctx, e, false, func() error { return c.conn.Send(wire.KindSave) })
}

// Recall implements sandbox.Sandbox. The runner (the process in the sandbox) remembers its latest execution only.
func (c *Client) Recall(ctx context.Context, e sandbox.Execution) (sandbox.Outcome, error) {
	c.callMu.Lock()
	defer c.callMu.Unlock()
	return c.await(ctx, e, true, func() error { return c.conn.Send(wire.KindRecall, []byte(e.ID)) })
}

func checkExecution(e sandbox.Execution) error {
	switch {
	case e.ID == "":
		return errors.New("the execution has no id")
	case e.Timeout <= 0:
		return errors.New("the execution has no timeout")
	case len(e.Code)+len(e.Meta) > wire.MaxRequestBytes/2:
		return fmt.Errorf("the code is larger than %s", wire.Size(wire.MaxRequestBytes/2))
	}
	return checkArtifact(e.ID + ".result.json")
}

// await sends a Run, a Recall or a Save, and sees it through to its outcome.
func (c *Client) await(ctx context.Context, e sandbox.Execution, recall bool, send func() error) (sandbox.Outcome, error) {
	limit := c.startDeadline(e.Timeout + replyTimeout)
	defer limit.stop()

	// Files are still saved after a cancel; only the end of the connection abandons them.
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()

	r := newReply(work, c.conn, c.cfg.Limits, e, limit)
	r.recall = recall
	defer r.close()

	stop := func() bool { return false }
	defer func() { stop() }()
	started := time.Now()
	err := c.roundTrip(func() error {
		sent := make(chan struct{})
		defer close(sent)
		stop = context.AfterFunc(ctx, func() {
			limit.shorten(stopTimeout)
			<-sent
			_ = c.conn.Send(wire.KindInterrupt, []byte(e.ID)) // The reader sees a broken stream too.
		})
		return send()
	}, r.read)
	switch {
	case err != nil:
		return sandbox.Outcome{}, err
	case r.gone:
		return sandbox.Outcome{}, sandbox.ErrGone
	}
	if !recall {
		r.outcome.Duration = min(r.outcome.Duration, time.Since(started))
	}
	if c.remoteFiles == nil {
		return r.outcome, nil
	}
	changed := slices.Concat(r.outcome.Changed, r.outcome.Touched)
	for _, name := range r.unsaved {
		changed = append(changed, sandbox.File{Name: name}) // This matches nothing, so the next Run removes the file or puts its stored version back.
	}
	*c.remoteFiles = c.remoteFiles.With(r.outcome.Removed, changed)
	return r.outcome, nil
}
