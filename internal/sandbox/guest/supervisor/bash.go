//go:build linux

package supervisor

import (
	_ "embed"
	"fmt"
	"hash/crc32"
	"strings"
)

//go:embed kernel.sh
var bashKernel string

// bash drives the image's own shell, which runs kernel.sh. Jupyter's kernel for bash types into a terminal instead, so it
// merges stderr into stdout, loses the status of exit, and hangs when a command reads its input.
type bash struct{ control }

func startBash(l *launcher, program string, network map[string]string) (*kernel, error) {
	// The script is no argument, since an execution's activity lists those.
	argv := []string{program, "--norc", "-c", `eval "$SANDCHAIN_KERNEL"`, "bash"}
	c, err := spawnControlled(l, "Bash", argv, l.environment(network, map[string]string{"SANDCHAIN_KERNEL": bashKernel}))
	if err == nil {
		c.kernel.driver = bash{c}
	}
	return c.kernel, err
}

func (b bash) run(e *execution, path string) error {
	command := "BASH_ARGV0=" + shellQuote(path) + "; "
	if e.result.Reseeded {
		command += fmt.Sprintf("RANDOM=%d; ", crc32.ChecksumIEEE([]byte(e.request.Seed)))
	}
	for name, value := range e.request.Env {
		command += name + "=" + shellQuote(value) + " "
	}
	b.send([]byte(command + ". " + shellQuote(path) + "\x00"))
	return nil
}

func (b bash) cleanUp() bool { return !b.kernel.gone() }

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
