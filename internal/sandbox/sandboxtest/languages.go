// This file tests what must hold in every language, and then what is particular to bash, JavaScript and TypeScript. Each
// step is one execution and its expected outcome; the steps of a list share a sandbox.

package sandboxtest

import (
	"strings"
	"testing"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

const (
	brief    = 300 * time.Millisecond
	timedOut = "The code was stopped at the time limit of 300ms."
)

// phrases says the same things in one language.
type phrases struct {
	language, extension string
	// title names its interpreter in a reason.
	title string

	define, recall string // sets a variable to 41; prints it plus 1, or "unset"
	streams        string // prints "out" and "err", each on its own stream
	fail           string // prints "so far", then fails with the word "nonesuch"
	copyFile       string // copies in.txt to out.txt
	command        string // runs the shell's command COMMAND, with the same streams
	printEnv       string // prints the variable COLOUR, or "none"
	spin           string // prints "go", then never ends
	exit           string // ends the interpreter with the code 7
	hog            string // takes memory without end
	flood          string // prints "head", 100 KB and "tail"
}

var languages = []phrases{
	{
		language: "python", extension: "py", title: "Python",
		define: "n = 41;", recall: "print(n + 1 if 'n' in dir() else 'unset')",
		streams:  "import sys\nprint('out')\nprint('err', file=sys.stderr)",
		fail:     "print('so far')\nnonesuch",
		copyFile: "import shutil\nshutil.copy('in.txt', 'out.txt');",
		command:  "import os\nos.system('COMMAND');",
		printEnv: "import os\nprint(os.environ.get('COLOUR', 'none'))",
		spin:     "print('go')\nwhile True: pass",
		exit:     "import os\nos._exit(7)",
		hog:      "heap = []\nwhile True: heap.append(b'h' * 8_000_000)",
		flood:    "print('head')\nfor _ in range(1000): print('x' * 99)\nprint('tail')",
	},
	{
		language: "bash", extension: "sh", title: "Bash",
		define: "declare n=41", recall: `if [[ -v n ]]; then echo $((n + 1)); else echo unset; fi`,
		streams:  "echo out\necho err >&2",
		fail:     "echo so far\nnonesuch",
		copyFile: "cp in.txt out.txt",
		command:  "COMMAND",
		printEnv: `echo "${COLOUR-none}"`,
		spin:     "spin() { while :; do :; done; }\necho go\nwhile :; do spin; done\necho carried on",
		exit:     "exit 7",
		hog:      "heap=h\nwhile :; do heap+=$heap; done",
		flood:    "echo head\nyes | head -c 100000\necho tail",
	},
	{
		language: "javascript", extension: "js", title: "The kernel for javascript",
		define: "const n = 41;", recall: `console.log(typeof n === "undefined" ? "unset" : n + 1)`,
		streams:  `console.log("out"); console.error("err")`,
		fail:     "console.log('so far');\nnonesuch",
		copyFile: `require("fs").copyFileSync("in.txt", "out.txt")`,
		command:  `void require("child_process").spawnSync("sh", ["-c", "COMMAND"], {stdio: "inherit"})`,
		printEnv: `console.log(process.env.COLOUR ?? "none")`,
		spin:     "console.log('go');\nwhile (true);",
		exit:     "process.exit(7)",
		hog:      "const heap = [];\nwhile (true) heap.push(new Uint8Array(8e6).fill(1));",
		flood:    "console.log('head');\nfor (let i = 0; i < 1000; i++) console.log('x'.repeat(99));\nconsole.log('tail')",
	},
}

func (p phrases) shell(command string) string {
	return strings.Replace(p.command, "COMMAND", command, 1)
}

// in sets the language of the steps that have none.
func in(language string, steps ...step) []step {
	for i, s := range steps {
		if s.language == "" {
			steps[i].language = language
		}
	}
	return steps
}

func (p phrases) contract() []step {
	awkward := "it's \"red\" $HOME\\\n\t売"
	return in(p.language,
		step{name: "a variable", code: p.define},
		step{name: "lasts", code: p.recall, out: "42\n"},
		step{name: "two streams", code: p.streams, out: "out\n", err: "err\n"},
		step{name: "a failure", code: p.fail, status: event.StatusError, out: "so far\n", err: "…nonesuch…"},
		step{name: "files", put: map[string]string{"in.txt": "text"}, code: p.copyFile, changed: []string{"out.txt"}},
		step{name: "a child's streams, and no input", code: p.shell("cat; echo out; echo err >&2"), out: "out\n", err: "err\n"},
		step{name: "the code's file", code: p.shell("grep -l mark-9 history/*." + p.extension + " | wc -l"), out: "1\n"},
		step{name: "env", code: p.printEnv, env: map[string]string{"COLOUR": awkward}, out: awkward + "\n"},
		step{name: "reaches children", code: p.shell("printenv COLOUR HOME"), env: map[string]string{"COLOUR": "blue", "HOME": "/tmp"}, out: "blue\n/tmp\n"},
		step{name: "and is for one execution", code: p.shell("printenv COLOUR; printenv HOME"), out: "/home/sandbox\n"},
		step{name: "another context", context: "b", code: p.recall, out: "unset\n", restarted: true},
		step{name: "shares the files", context: "b", code: p.shell("cat out.txt"), out: "text"},
		step{name: "and dies alone", context: "b", code: p.exit, status: event.StatusError, exit: 7, reason: p.title + " exited, so its variables are gone."},
		step{name: "then starts again", context: "b", code: p.recall, out: "unset\n", restarted: true},
		step{name: "a timeout", code: p.spin, timeout: brief, status: event.StatusTimeout, limit: "time", reason: timedOut, out: "…", err: "…"},
		step{name: "a cancel", code: p.spin, cancel: "go\n", out: "go\n"},
		step{name: "ends the children", code: p.shell("(setsid sleep 903 &); echo go; sleep 903"), cancel: "go\n", out: "go\n"},
		step{name: "all of them", code: p.shell("ps -eo args | grep -c ^sleep; true"), out: "0\n"},
		step{name: "none of that cost the variables", code: p.recall, out: "42\n"},
	)
}

func (p phrases) limits() []step {
	return in(p.language,
		step{name: "a neighbour", language: "bash", context: "neighbour", code: "kept=yes"},
		step{name: "output", code: p.flood, restarted: true, out: "head\n…output cut…tail\n", limit: "output", reason: "The output passed the limit…"},
		// With many more, the system might refuse a fork first, at which bash gives up.
		step{name: "processes", code: p.shell("for n in $(seq 65); do sleep 900 & done; wait"), status: event.StatusError, limit: "processes", reason: "The code was stopped at the limit of 64…", err: "…"},
		step{name: "memory", code: p.hog, status: event.StatusOutOfMemory, limit: "memory", reason: outOfMemory + " " + p.title + " had to be restarted…", err: "…"},
		step{name: "it runs again", code: p.recall, out: "unset\n", restarted: true},
		step{name: "the neighbour is unharmed", language: "bash", context: "neighbour", code: "echo $kept", out: "yes\n"},
	)
}

// inEachLanguage runs the same script, as each language says it.
func inEachLanguage(steps func(phrases) []step) func(*testing.T, sandbox.Backend) {
	return func(t *testing.T, backend sandbox.Backend) {
		for _, p := range languages {
			t.Run(p.language, func(t *testing.T) { script(steps(p))(t, backend) })
		}
	}
}

var bashHabits = in("bash",
	step{name: "a script", code: "#!/bin/bash\nset -euo pipefail\nmain() { cat <<END\nhello! $1\nEND\n}\n[[ ${BASH_SOURCE[0]} == \"$0\" ]] && main you\nmkdir sub; cd sub", out: "hello! you\n"},
	step{name: "its folder and functions last, and -e and -u do not", code: "false\nmain \"$nothing$PWD\"", out: "hello! /workspace/sub\n"},
	step{name: "the last status", code: "(exit 9)", status: event.StatusError, exit: 9},
	step{name: "an unfinished command", code: "if true; then\necho 'a", status: event.StatusError, exit: 2, err: "/workspace/history/….sh: line 2: unexpected EOF…"},
	step{name: "read does not wait", code: "read -r line || echo none", out: "none\n"},
	step{name: "a redirection", code: "exec >/dev/null 2>&1\nset -x\necho lost"},
	step{name: "is undone", code: "echo back", out: "back\n"},
	step{name: "a job does not hold the result", code: "sleep 900 &"},
	step{name: "stopped under -e", code: "set -e\necho go\nsleep 900\necho carried on", cancel: "go\n", out: "go\n"},
	step{name: "the job outlives that", code: "kill $! && echo alive", out: "alive\n", err: "…"},
	step{name: "-e ends the shell", code: "set -e\ntrap 'echo tidied' EXIT\nfalse\necho never", status: event.StatusError, exit: 1, out: "tidied\n", err: "…", reason: "Bash exited…"},
)

var denoHabits = in("typescript",
	step{name: "types, await and a trailing value", code: "interface Box { size: number }\nconst box: Box = await Promise.resolve({ size: 6 });\nbox.size * 7", out: "42\n"},
	step{name: "JavaScript has its own variables", language: "javascript", code: "console.log(typeof box)", out: "undefined\n", restarted: true},
	step{name: "a module", put: map[string]string{"lib.ts": "export const half = (n: number) => n / 2;"}, code: `import { half } from "./lib.ts";` + "\nhalf(box.size)", out: "3\n"},
	step{name: "Node's modules, by their bare names", code: `import fs from "fs";` + "\nfs.existsSync('lib.ts')", out: "true\n"},
	step{name: "the same in JavaScript", language: "javascript", code: `(await import("path")).basename("a/b") === "b"`, out: "true\n"},
	step{name: "a syntax error", code: "const = ;", status: event.StatusError, err: "…Unexpected token…"},
	step{
		name: "rich output", code: `await Deno.jupyter.display({"text/plain": "b", "text/html": "<b>b</b>", "application/json": {k: 1}}, {raw: true})`,
		out: "b\n", displays: []string{`application/json {"k":1}`, "text/html <b>b</b>"},
	},
	step{name: "a picture", put: map[string]string{"figure-1.png": "mine"}, code: "Deno.jupyter.svg`<svg/>`", changed: []string{"figure-2.svg"}},
	step{
		name: "an await is stopped only by a restart", code: "setTimeout(() => console.log('go'), 100);\nawait new Promise((resolve) => setTimeout(resolve, 9e5))",
		cancel: "go\n", out: "go\n", reason: "The code was cancelled. The kernel for typescript had to be restarted…",
	},
	step{name: "after which it runs again", code: "console.log(typeof box)", out: "undefined\n", restarted: true},
)

// installKernel returns bash that makes a language of a command.
func installKernel(language, argv string) string {
	return "d=~/.local/share/jupyter/kernels/" + language + "; mkdir -p $d\ncat >$d/kernel.json <<'END'\n" + `{"language": "` + language + `", "argv": [` + argv + "]}\nEND\n"
}

var otherKernels = []step{
	{name: "a variable", code: "kept = 5;"},
	{
		name: "an unknown language", language: "cobol", code: "1", status: event.StatusError,
		reason: `The code could not be started: there is no language "cobol" here; choose one of bash, javascript, python, typescript.`,
	},
	{
		name: "more kernels", language: "bash", restarted: true,
		code: installKernel("ecma", `"deno", "jupyter", "--kernel", "--conn", "{connection_file}"`) + installKernel("absent", `"/no/such/program"`) +
			installKernel("broken", `"sh", "-c", "echo a library is missing >&2; exit 3"`) + installKernel("silent", `"sleep", "904"`),
	},
	{name: "any kernel is a language", language: "ecma", env: map[string]string{"N": "8"}, code: "console.log(process.env.N)", out: "8\n", restarted: true},
	{name: "though its env is fixed", language: "ecma", code: "1", status: event.StatusError, reason: "The code could not be started: …takes env only when it starts…"},
	{name: "one with no program", language: "absent", code: "1", status: event.StatusError, reason: "The code could not be started: start /no/such/program: no such file…"},
	{name: "one that dies", language: "broken", code: "1", status: event.StatusError, reason: "…ended as it started, with exit code 3: a library is missing."},
	{name: "one that never answers", language: "silent", code: "1", timeout: brief, status: event.StatusError, reason: "…for silent was not ready after 15s."},
	{name: "they left nothing, and spoiled nothing", code: "!ps -eo args | grep -c ^sleep\nkept", out: "0\n5\n"},
}

func testContextLimit(t *testing.T, backend sandbox.Backend) {
	var steps []step
	for _, name := range strings.Split("abcdefghijklmnop", "") {
		steps = append(steps, step{name: "context " + name, context: name, code: ":", restarted: true})
	}
	script(in("bash", append(steps,
		step{name: "one more", context: "q", code: ":", status: event.StatusError, reason: "…16 contexts, which is the limit…"},
		step{name: "one ends", context: "a", code: "exit", reason: "Bash exited…"},
		step{name: "which makes room", context: "q", code: ":", restarted: true},
	)...))(t, backend)
}
