//go:build linux

package supervisor

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/guest/jupyter"
	"sandchain/internal/sandbox/language"
)

// dialect is code in one language for what Jupyter's protocol has no message for. In set and unset, the verbs stand for
// a variable's name and value, as JSON strings. A kernel needs none of it to be a language.
type dialect struct{ start, set, unset string }

//go:embed javascript.js
var javascriptStart string

var javascript = dialect{start: javascriptStart, set: "process.env[%s] = %s;\n", unset: "delete process.env[%s];\n"}

var dialects = map[string]dialect{
	"javascript": javascript,
	"typescript": javascript,
	"r":          {set: "Sys.setenv(%s = %s)\n", unset: "Sys.unsetenv(%s)\n"},
}

// jupyterKernel drives a Jupyter kernel of the image's.
type jupyterKernel struct {
	kernel  *kernel
	spec    language.KernelSpec
	dialect dialect
	env     []string
	// fixedEnv is the env of the first execution, in a language whose dialect cannot set variables later.
	fixedEnv   map[string]string
	output     *jupyterOutput
	client     *jupyter.Client // set before the first reply
	interrupts sync.WaitGroup
}

func startJupyter(l *launcher, name string, spec language.KernelSpec, first *execution) (*kernel, error) {
	connection, err := jupyter.NewConnection()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", ".kernel-*.json")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(connection), file.Close()); err != nil {
		return nil, err
	}
	placeholders := strings.NewReplacer("{connection_file}", file.Name(), "{resource_dir}", spec.Folder)
	var argv []string
	for _, argument := range spec.Argv {
		argv = append(argv, placeholders.Replace(argument))
	}
	if found := l.find(argv[0]); found != "" {
		argv[0] = found
	}
	j := &jupyterKernel{spec: spec, dialect: dialects[name]}
	if j.dialect.set == "" {
		j.fixedEnv = first.request.Env
	}
	var trust map[string]string // Some kernels read these only as they start.
	if first.request.Env["SSL_CERT_FILE"] == trustFile {
		trust = trustVariables
	}
	j.env = l.environment(map[string]string{"NO_COLOR": "1"}, networkVariables(first.proxyURL), trust, spec.Env, j.fixedEnv)
	if j.kernel, err = spawnKernel(l, "The kernel for "+name, argv, j.env); err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()))
	}
	j.kernel.driver, j.output = j, &jupyterOutput{kernel: j.kernel, workspace: l.cfg.Workspace}

	alive, died := context.WithCancel(context.Background())
	go func() {
		<-j.kernel.dead
		died()
		_ = os.Remove(file.Name())
	}()
	go func() {
		if j.client, _ = jupyter.Dial(alive, connection, j.output.add); j.client != nil && j.silently(j.dialect.start) == nil {
			j.kernel.deliver(kernelReply{})
		}
	}()
	return j.kernel, nil
}

func (j *jupyterKernel) run(e *execution, _ string) error {
	if j.dialect.set == "" && !maps.Equal(e.request.Env, j.fixedEnv) {
		return errors.New("this language's kernel takes env only when it starts; send the env of the context's first execution, or use a new context")
	}
	set, restore := j.envCode(e.request.Env)
	j.output.begin()
	go func() {
		var reply jupyter.Message
		err := j.silently(set)
		if err == nil {
			reply, err = j.client.Execute(string(e.request.Code), false)
		}
		ending := j.output.end(reply)
		if err == nil && j.silently(restore) == nil {
			j.kernel.deliver(ending)
		} else if !j.kernel.awaitExit(interruptGrace) {
			j.kernel.kill() // It has closed its sockets, so it can run nothing more.
		}
	}()
	return nil
}

// envCode returns code that sets variables, and code that gives them the values that the kernel started with.
func (j *jupyterKernel) envCode(variables map[string]string) (set, restore string) {
	if j.dialect.set == "" {
		return "", ""
	}
	quote := func(text string) []byte {
		quoted, _ := json.Marshal(text)
		return quoted
	}
	for name, value := range variables {
		set += fmt.Sprintf(j.dialect.set, quote(name), quote(value))
		restore += fmt.Sprintf(j.dialect.unset, quote(name))
		for _, variable := range j.env {
			if first, found := strings.CutPrefix(variable, name+"="); found {
				restore += fmt.Sprintf(j.dialect.set, quote(name), quote(first))
			}
		}
	}
	return set, restore
}

func (j *jupyterKernel) silently(code string) (err error) {
	if code != "" {
		_, err = j.client.Execute(code, true)
	}
	return err
}

func (j *jupyterKernel) interrupt() {
	if j.spec.InterruptMode == "message" {
		j.interrupts.Go(func() { _ = j.client.Interrupt() }) // A kernel that does not stop is killed.
	} else {
		_ = unix.Kill(-j.kernel.pid, unix.SIGINT)
	}
}

// cleanUp waits until the kernel has taken every request to stop, since a late one would stop the next code.
func (j *jupyterKernel) cleanUp() bool {
	defer time.AfterFunc(interruptGrace, j.kernel.kill).Stop()
	j.interrupts.Wait()
	return !j.kernel.gone()
}
