// This file tests the limits on memory, processes, disk, CPU and output. Each step is one execution and its expected
// outcome; the steps of a list share a sandbox.

package sandboxtest

import (
	"strings"
	"testing"
	"unicode/utf8"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

var tightLimits = sandbox.Limits{
	MemoryBytes: 320 << 20, CPUs: 2, Processes: 64, DiskBytes: 16 << 20, Files: 20, FileBytes: 4 << 20, OutputBytes: 4 << 10,
}

const outOfMemory = "The code needed more than the memory limit of 320 MiB."

var memoryLimit = []step{
	// Python and its libraries take about 85 MiB of the 320, or 35 with a shared heap.
	{name: "just under it", code: "import time\nnear = b'n' * (200 << 20)\ntime.sleep(.1)\ndel near"},
	{name: "just past it", code: "near = b'n' * (305 << 20)\ntime.sleep(900)", status: event.StatusOutOfMemory, limit: "memory", reason: outOfMemory + "…", err: "…"},
	{name: "within it", restarted: true, code: "import os, subprocess, time\nkept = b'k' * 80_000_000\nlen(kept)", out: "80000000\n"},
	{
		// gVisor copies 2 MiB at a write, so each fork costs tens of MiB of its own. Three whole copies would not fit.
		name: "pages shared by forks count once", out: "shared\n",
		code: "pids = [os.fork() or (time.sleep(.5), os._exit(0)) for _ in range(2)]\nfor pid in pids: os.waitpid(pid, 0)\nprint('shared')",
	},
	{
		name: "the sum over children", status: event.StatusOutOfMemory, limit: "memory", reason: outOfMemory, err: "…",
		code: "for _ in range(4):\n    subprocess.Popen(['python3', '-c', 'import time; b = b\"x\" * 90_000_000; time.sleep(900)'])\ntime.sleep(900)",
	},
	{
		// The three folders hold 288 MiB, and a restarted Python about 25.
		name: "temporary files", status: event.StatusOutOfMemory, limit: "memory", reason: outOfMemory, err: "…",
		code: "kept = kept[:30_000_000]\nfor folder in ('/tmp', '/dev/shm', os.environ['HOME']):\n    subprocess.run(f'head -c 200M /dev/zero > {folder}/fill', shell=True)\ntime.sleep(900)",
	},
	{name: "neither cost the variables", code: "kept[:1]", out: "b'k'\n"},
	{
		name: "Python itself", code: "print('filling')\nheap = []\nwhile True:\n    heap.append(bytearray(b'y') * 8_000_000)", out: "filling\n", err: "…",
		status: event.StatusOutOfMemory, limit: "memory", reason: outOfMemory + " Python had to be restarted…",
	},
	{name: "the sandbox lives", code: "3", out: "3\n", restarted: true},
	{name: "an allocation refused", code: "bytearray(1 << 60)", status: event.StatusOutOfMemory, limit: "memory", reason: outOfMemory, err: "…MemoryError\n"},
}

const tooManyProcesses = "The code was stopped at the limit of 16 processes and threads."

var processLimit = []step{
	{name: "many, one after another", code: "import os, threading, time\nkept = 1\nfor _ in range(30): os.system('true')"},
	{
		name: "all that it allows",
		code: "from subprocess import Popen\nroom = 16 - len(os.listdir('/proc/self/task'))\n" +
			"for p in [Popen(['sleep', '900']) for _ in range(room)]:\n    time.sleep(.02), p.kill(), p.wait()",
	},
	{name: "one more", code: "for _ in range(room + 1): Popen(['sleep', '900'])\ntime.sleep(900)", status: event.StatusError, limit: "processes", reason: tooManyProcesses, err: "…"},
	{name: "a shell's fork loop", code: "!f() { f | f & }; f; sleep 900\ntime.sleep(900)", status: event.StatusError, limit: "processes", reason: tooManyProcesses, err: "…"},
	{name: "Python's fork loop", code: "while True:\n    try: os.fork()\n    except OSError: pass", status: event.StatusError, limit: "processes", reason: tooManyProcesses, err: "…"},
	{name: "there is room again", code: "os.system('true'), kept", out: "(0, 1)\n"},
	{
		name: "threads that sleep on", code: "while True: threading.Thread(target=time.sleep, args=[900], daemon=True).start()",
		status: event.StatusError, limit: "processes", reason: tooManyProcesses + " Python had to be restarted…", err: "…",
	},
	{name: "and again", code: "import os\nos.system('true')", out: "0\n", restarted: true},
}

var diskLimit = []step{
	{name: "a file too large to save", code: "import os\nopen('big', 'wb').write(bytes(5 << 20))\nopen('small', 'w').write('s');", changed: []string{"small"}, limit: "disk", reason: `The file "big" was not saved: it is past the limit of 4 MiB for one file.`},
	{name: "is still there, and not reported twice", code: "os.path.getsize('big') >> 20", out: "5\n"},
	{
		name: "a filler", code: "with open('big', 'ab') as f:\n    while True: f.write(bytes(1 << 16))",
		status: event.StatusError, err: "…No space left…", limit: "disk", reason: "The working folder is full: its limit is 16 MiB.…deleted to make room.",
	},
	{
		name: "filled with files that are kept", code: "!for n in 1 2 3 4; do head -c 4M /dev/zero > part$n; done",
		err: "…No space left…", limit: "disk", reason: "The working folder is full…", changed: []string{"part1", "part2", "part3", "part4"},
	},
	{name: "code still runs, and can make room", code: "!rm part*", removed: []string{"part1", "part2", "part3", "part4"}},
	{
		name: "sparse files", code: "for n in range(5):\n    with open(f's{n}', 'w') as f: f.truncate(4 << 20)",
		changed: []string{"s0", "s1", "s2"}, limit: "disk", reason: `The file "s3" was not saved: it is past the limit of 16 MiB for all files.…`,
	},
	{
		name: "too many files", code: "!rm s?; touch {a..z}", removed: []string{"s0", "s1", "s2"},
		changed: strings.Split("abcdefghijklmnopqrs", ""), limit: "disk", reason: `The file "t" was not saved: it is past the limit of 20 files.…Nor were 4 more.`,
	},
}

var cpuLimit = []step{
	{
		name: "slowed, not stopped", code: "import time\nend = time.process_time() + 1\nwhile time.process_time() < end: pass\nprint('done')",
		out: "done\n", limit: "cpu", reason: "The code was slowed to keep within the CPU limit of 0.1.",
	},
	{name: "and can be cancelled", code: "print('go')\nwhile True: pass", cancel: "go\n", out: "go\n"},
}

func testOutputLimit(t *testing.T, backend sandbox.Backend) {
	w := claim(t, backend)
	limit := tightLimits.OutputBytes
	if got := w.print(t, "print('x' * 4095)"); got != strings.Repeat("x", limit-1)+"\n" {
		t.Errorf("output of just the limit came back as %d bytes", len(got))
	}
	e := w.execution("import sys\nfor s in sys.stdout, sys.stderr:\n    print('head', file=s)\n    for _ in range(3000): print('語' * 99, file=s)\n    print('tail', file=s)")
	streamed := map[string]string{}
	e.Output = func(stream, text string) { streamed[stream] += text }
	o := w.execute(t.Context(), t, e)
	if o.Status != event.StatusOK || !o.Truncated || o.Limit != "output" || !strings.Contains(o.Reason, "4 KiB") {
		t.Errorf("a flood ended as %s, truncated %t, limit %q: %s", o.Status, o.Truncated, o.Limit, o.Reason)
	}
	for stream, text := range map[string]string{"stdout": o.Stdout, "stderr": o.Stderr} {
		if !matches("head\n語…output cut…語\ntail\n", text) || len(text) > limit || strings.ContainsRune(text, utf8.RuneError) {
			t.Errorf("%s kept %d bytes: %q", stream, len(text), text)
		}
		if live := streamed[stream]; len(live) > limit || len(live) < limit-utf8.UTFMax || !utf8.ValidString(live) {
			t.Errorf("%s streamed %d bytes: %q", stream, len(live), live)
		}
	}
}
