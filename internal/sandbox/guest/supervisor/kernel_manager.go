//go:build linux

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/sandbox/wire"
)

const (
	// taskMargin is added to the process limit to give RLIMIT_NPROC. With that margin, the supervisor detects a fork loop
	// and reports it before the operating system starts refusing forks.
	taskMargin  = 24
	maxContexts = 16
	// A kernel may take as long to start as its first code may to run, within these bounds. That time is not the code's.
	// The host waits a minute longer than the code's timeout.
	minStartTimeout, maxStartTimeout = 15 * time.Second, 50 * time.Second
)

// contextID names a context: one interpreter, with its own variables.
type contextID struct{ language, name string }

// kernelManager holds the kernel (the process that runs the code) of each context. A kernel starts at its context's
// first execution, and again at the first after it has died. Once the sandbox is bound, the limitEnforcer's lock guards it.
type kernelManager struct {
	launcher *launcher
	limits   sandbox.Limits
	// warm is the Python that started with the sandbox, until the first context for Python takes it.
	warm     *python
	contexts map[contextID]*kernel
	// started holds the same kernels, for end, which cannot wait for that lock.
	started sync.Map
}

// startKernelManager returns once a Python has imported and warmed its libraries.
func startKernelManager(cfg Config) (*kernelManager, error) {
	l, err := newLauncher(cfg)
	if err != nil {
		return nil, err
	}
	warm, err := startPython(l, true)
	if err == nil {
		err = warm.kernel.awaitReady(bootTimeout, nil)
	}
	return &kernelManager{launcher: l, warm: &warm, contexts: map[contextID]*kernel{}}, err
}

// bind gives the warm Python its limits and seeds.
func (m *kernelManager) bind(hello wire.Hello) error {
	m.limits, m.launcher.threads = hello.Limits, int(math.Ceil(hello.Limits.CPUs))
	m.limit(m.warm.kernel.pid)
	if !m.warm.call(pythonRequest{Op: "bind", Entropy: hello.Entropy, Threads: m.launcher.threads, WarmUp: !hello.SkipWarmUp}, bootTimeout) {
		return errors.New("the Python process died as it was given its limits")
	}
	return nil
}

// rewarm takes the warm Python back from the one context that has run code, and has it forget that code.
func (m *kernelManager) rewarm(warm *python) bool {
	clear(m.contexts)
	m.started.Clear()
	m.warm, warm.kernel.used = warm, false
	warm.kernel.rest()
	return warm.call(pythonRequest{Op: "forget"}, bootTimeout)
}

// reseed gives the interpreters of a copied sandbox new random seeds.
func (m *kernelManager) reseed(entropy []byte) {
	for i, k := range m.living() {
		k.forked = true
		if p, ok := k.driver.(python); ok {
			p.call(pythonRequest{Op: "reseed", Entropy: append([]byte{byte(i)}, entropy...)}, maxStartTimeout)
		}
	}
}

// end kills a context's kernel, and the processes in its group.
func (m *kernelManager) end(id contextID) {
	if found, ok := m.started.LoadAndDelete(id); ok && !found.(*kernel).gone() {
		_ = unix.Kill(-found.(*kernel).pid, unix.SIGKILL)
		found.(*kernel).kill()
	}
}

// limit fails only where the sandbox has a lower limit already.
func (m *kernelManager) limit(pid int) {
	tasks := uint64(m.limits.Processes + taskMargin)
	_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: tasks, Max: tasks}, nil)
	_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil)
}

// living returns every kernel that is alive, those that hold the most memory first.
func (m *kernelManager) living() []*kernel {
	kernels := slices.Collect(maps.Values(m.contexts))
	if m.warm != nil {
		kernels = append(kernels, m.warm.kernel)
	}
	pages := map[*kernel]int64{}
	for _, k := range kernels {
		p, _ := readProcess(k.pid)
		pages[k] = p.residentPages
	}
	slices.SortFunc(kernels, func(a, b *kernel) int { return cmp.Compare(pages[b], pages[a]) })
	return slices.DeleteFunc(kernels, (*kernel).gone)
}

// pythons returns the pid of each living Python kernel.
func (m *kernelManager) pythons() (pids []int) {
	if m.warm != nil && !m.warm.kernel.gone() {
		pids = append(pids, m.warm.kernel.pid)
	}
	for _, k := range m.contexts {
		if _, ok := k.driver.(python); ok && !k.gone() {
			pids = append(pids, k.pid)
		}
	}
	return pids
}

// kernelFor returns a living kernel for an execution's context.
func (m *kernelManager) kernelFor(e *execution) (k *kernel, err error) {
	maps.DeleteFunc(m.contexts, func(_ contextID, k *kernel) bool { return k.gone() })
	id := contextID{cmp.Or(e.request.Language, language.Python), e.request.Context}
	if k = m.contexts[id]; k != nil {
		return k, nil
	}
	if len(m.contexts) >= maxContexts {
		return nil, fmt.Errorf("the workspace has %d contexts, which is the limit; use one of them, or end one by having its interpreter exit", maxContexts)
	}
	if id.language == language.Python && m.warm != nil && !m.warm.kernel.gone() {
		k, m.warm = m.warm.kernel, nil
	} else if k, err = m.spawn(id.language, e); err == nil {
		m.limit(k.pid)
		err = k.awaitReady(min(max(e.request.Timeout, minStartTimeout), maxStartTimeout), e.cancelled)
	}
	if err == nil {
		m.contexts[id] = k
		m.started.Store(id, k)
	}
	return k, err
}

func (m *kernelManager) spawn(name string, e *execution) (*kernel, error) {
	l := m.launcher
	if name == language.Python {
		p, err := startPython(l, false)
		return p.kernel, err
	}
	if program := l.find(name); name == language.Bash && program != "" {
		return startBash(l, program, networkVariables(e.proxyURL))
	}
	// The user's own kernels come after the image's.
	root, searchPath := os.DirFS("/"), l.path+":"+l.userPrograms()
	if spec, found := language.KernelSpecs(root, searchPath)[name]; found {
		return startJupyter(l, name, spec, e)
	}
	return nil, language.Unknown(name, language.Installed(root, searchPath))
}
