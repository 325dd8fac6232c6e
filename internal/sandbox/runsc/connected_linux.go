package runsc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/client"
)

// connected is a running sandbox whose runner (its process 1) has answered. It adds to the runner's own work what only the
// host can do: the cgroup's limits, and the trace of what the code did.
type connected struct {
	*client.Client
	process *process
	source  *imageSource

	mu     sync.Mutex
	used   bool           // it has been sent code
	limits sandbox.Limits // those that its cgroup allows for
	// cellEnv and processEnvs hold the variables of the latest execution and processes, whose values stay out of the trace.
	cellEnv     map[string]string
	processEnvs []map[string]string
}

// prepare makes a change under the lock. It also raises the cgroup's limit for code that asks for more memory. It never
// lowers that, which could kill the sandbox: the runner enforces a lower limit by itself.
func (c *connected) prepare(memoryBytes int64, change func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if memoryBytes > c.limits.MemoryBytes {
		c.limits.MemoryBytes = memoryBytes
		if err := c.process.cgroup.apply(c.limits); err != nil {
			return fmt.Errorf("%w: raising the limit on memory: %w", sandbox.ErrNotStarted, err)
		}
	}
	c.used = true
	change()
	c.process.tracer.Begin(append(slices.Clip(c.processEnvs), c.cellEnv)...)
	return nil
}

// Run implements sandbox.Sandbox.
func (c *connected) Run(ctx context.Context, e sandbox.Execution) (sandbox.Outcome, error) {
	if err := c.prepare(e.MemoryBytes, func() { c.cellEnv = e.Env }); err != nil {
		return sandbox.Outcome{}, err
	}
	outcome, err := c.Client.Run(ctx, e)
	outcome.Activity = c.process.tracer.Take(outcome.Changed)
	return outcome, err
}

// Recall implements sandbox.Sandbox.
func (c *connected) Recall(ctx context.Context, e sandbox.Execution) (sandbox.Outcome, error) {
	outcome, err := c.Client.Recall(ctx, e)
	if outcome.Activity = c.process.tracer.Take(outcome.Changed); outcome.Activity != nil {
		outcome.Activity.Truncated = true // The Run that was cut off may have taken a part.
	}
	return outcome, err
}

// Save implements sandbox.Sandbox.
func (c *connected) Save(ctx context.Context, files sandbox.FileSet, blobs sandbox.Blobs) (sandbox.Outcome, error) {
	outcome, err := c.Client.Save(ctx, files, blobs)
	outcome.Activity = c.process.tracer.Take(outcome.Changed)
	return outcome, err
}

// StartProcess implements sandbox.Live.
func (c *connected) StartProcess(ctx context.Context, p sandbox.Process) (int, error) {
	err := c.prepare(p.MemoryBytes, func() {
		if len(p.Env) > 0 && !slices.ContainsFunc(c.processEnvs, func(env map[string]string) bool { return maps.Equal(env, p.Env) }) {
			c.processEnvs = append(c.processEnvs[max(0, len(c.processEnvs)-sandbox.MaxProcesses):], p.Env)
		}
	})
	if err != nil {
		return 0, err
	}
	return c.Client.StartProcess(ctx, p)
}

// warmUp holds up any code that is sent meanwhile, so that none of this counts as its activity.
func (c *connected) warmUp(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process.heap != nil && !c.used {
		_ = c.WarmUp(ctx) // The pool finds out if the sandbox has died.
		c.process.tracer.Take(nil)
	}
}

func (c *connected) destroy() {
	if err := c.process.destroy(); err != nil {
		c.source.cfg.Logger.Error("a sandbox was not fully removed", "sandbox", c.ID(), "error", err)
	}
	_ = c.Close()
}
