// This file tests that a sandbox stays usable after code damages Python's state, crashes it, or has to be stopped.
// Each step is one execution and its expected outcome; the steps of a list share a sandbox.

package sandboxtest

import (
	"slices"
	"time"

	"sandchain/pkg/event"
)

// healthy is run after each attempt to damage the sandbox.
const healthy = `
import os, subprocess, sys
print('out', os.getcwd(), repr(sys.stdin.read()))
print('err', file=sys.stderr)
subprocess.run(['sh', '-c', 'echo child; exit 3']).returncode, len(kept)`

func thenHealthy(steps ...step) (all []step) {
	for _, s := range steps {
		all = append(all, s, step{name: "after " + s.name, code: healthy, out: "out /workspace ''\nchild\n(3, 1)\n", err: "err\n"})
	}
	return all
}

var stateDamage = slices.Concat(thenHealthy(
	step{name: "closed streams", code: "import io, os, sys, time\nkept = [1]\nsys.stdout.close(); sys.stderr.close(); sys.stdin.close()"},
	step{name: "replaced streams", code: "sys.stdout = io.StringIO()\nsys.stderr = None\ndel sys.stdin\nprint('lost')"},
	step{name: "a rewrapped stream", code: "sys.stdout = io.TextIOWrapper(sys.stdout.detach(), 'utf-8')\nprint('é')", out: "é\n"},
	step{name: "closed descriptors", code: "for fd in range(3): os.close(fd)"},
	step{name: "chdir", code: "os.mkdir('/tmp/gone')\nos.chdir('/tmp/gone')\nos.rmdir('/tmp/gone')"},
	step{name: "signals", code: "import signal\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)\nsignal.alarm(100)\nsignal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals());"},
	step{name: "builtins", code: "import builtins\nbuiltins.len = builtins.print = builtins.compile = builtins.isinstance = None"},
	step{name: "a low recursion limit and a trace", code: "sys.setrecursionlimit(30)\nsys.settrace(lambda *a: None)"},
	step{name: "a deleted history", code: "import shutil\nshutil.rmtree('history')\nos.symlink('/usr', 'history')"},
	step{name: "a locked folder", code: "os.chmod('history', 0)\nos.chmod('.', 0)"},
	step{name: "a fork that runs on", code: "if pid := os.fork():\n    os.waitpid(pid, 0)\nprint('parent' if pid else 'child')", out: "child\nparent\n"},
	step{name: "signals to the supervisor", code: "os.kill(1, signal.SIGINT)\nos.kill(1, signal.SIGHUP)"},
	step{name: "patched libraries", code: "import json\njson.dumps = json.loads = os.write = os.dup2 = os.chdir = time.monotonic = None"},
), []step{
	{name: "the alarm was stopped", code: "signal.alarm(0)", out: "0\n"},
	{name: "files named like libraries", put: map[string]string{"json.py": "1/0", "colorsys.py": "1/0", "wave.py": "1/0", "numpy.py": "1/0"}, code: "import wave\nwave.Error", out: "wave.Error\n"},
	{name: "nor do they stop a restart", code: "os._exit(1)", status: event.StatusError, reason: "Python exited…"},
	{name: "restarted", code: "import json, numpy\njson.dumps(int(numpy.ones(2).sum()))", out: "'2'\n", restarted: true},
})

var crashes = []step{
	{
		name: "exit", code: "import os\ngone = 1\nopen('left.txt', 'w').write('here')\nprint('bye', end='')\nos._exit(7)",
		status: event.StatusError, exit: 7, out: "bye", reason: "Python exited, so its variables are gone.", changed: []string{"left.txt"},
	},
	{
		name: "crash", code: "import ctypes\nprint(open('left.txt').read(), 'gone' in dir())\nctypes.string_at(0)", restarted: true,
		status: event.StatusError, exit: 139, out: "here False\n", reason: "Python was killed by SIGSEGV…",
	},
	{name: "every descriptor closed", code: "import os\nos.closerange(3, 4096)\nprint('shut')", restarted: true, out: "shut\n", reason: "Python exited…"},
	{name: "alive again", code: "2", out: "2\n", restarted: true},
}

const sleepers = "print(sorted(subprocess.run('ps -eo args', shell=True, capture_output=True, text=True).stdout.split('\\n').count(f'sleep {n}') for n in (901, 902)))"

var stopping = []step{
	{name: "a child left running", code: "import asyncio, os, signal, subprocess, threading, time\nkept = 3\nsubprocess.Popen(['sleep', '901']);"},
	{
		name: "timeout", code: "while True: pass", timeout: 300 * time.Millisecond,
		status: event.StatusTimeout, limit: "time", reason: "The code was stopped at the time limit of 300ms.", err: "…KeyboardInterrupt\n",
	},
	{
		name: "detached children", cancel: "go", out: "go\n",
		code: "subprocess.Popen(['sleep', '902'], start_new_session=True)\nos.system('(setsid sleep 902 &)')\nos.system('echo go; sleep 902')\nprint('carried on')",
	},
	{name: "are gone, and the earlier child is not", code: sleepers, out: "[0, 1]\n"},
	{name: "SIGINT ignored", code: "signal.signal(signal.SIGINT, signal.SIG_IGN)\nprint('go')\ntime.sleep(900)", cancel: "go", out: "go…"},
	{name: "the interrupt caught", code: "try:\n    print('go')\n    time.sleep(900)\nexcept KeyboardInterrupt:\n    print('tidied')", cancel: "go\n", out: "go\ntidied\n"},
	{
		name: "the interrupt swallowed", cancel: "go\n", out: "go\n",
		code: "class Slow:\n    def __del__(self): print('go'); time.sleep(900)\nSlow()\nprint('carried on')",
	},
	{name: "awaiting", code: "print('go')\nawait asyncio.sleep(900);", cancel: "go\n", out: "go\n"},
	{name: "leaves no task", code: "await asyncio.sleep(0)\nlen(asyncio.all_tasks())", out: "1\n"},
	{name: "a spinning thread", code: "def spin():\n    while True: pass\nt = threading.Thread(target=spin)\nt.start()\nprint('go')\nt.join()", cancel: "go\n", out: "go\n"},
	{name: "is ended, and variables are kept", code: "t.join(60)\nthreading.active_count(), kept", out: "(1, 3)\n"},
	{
		name: "Python will not stop", code: "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())\nprint('go')\ntime.sleep(900)",
		cancel: "go\n", out: "go\n", reason: "The code was cancelled. Python had to be restarted…",
	},
	{name: "so it was killed", code: "'kept' in dir()", out: "False\n", restarted: true},
}
