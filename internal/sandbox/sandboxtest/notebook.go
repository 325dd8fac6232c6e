// This file tests that code behaves as in a Jupyter notebook. Each step is one execution and its expected outcome; the
// steps of a list share a sandbox. In expected text, "…" matches anything.

package sandboxtest

import (
	"strings"

	"sandchain/pkg/event"
)

var values = []step{
	{name: "a new namespace is empty", code: "%who_ls", out: "[]\n"},
	{name: "no code", code: "# nothing\n"},
	{name: "trailing expression", code: "def cube(n):\n    return n ** 3\ncube(4)", out: "64\n"},
	{name: "the last value", code: "_ + 1", out: "65\n"},
	{name: "a string is quoted", code: "'só'", out: "'só'\n"},
	{name: "print, then a value", code: "print('a', end='')\ncube(2)", out: "a8\n"},
	{name: "None is not shown", code: "print('b')", out: "b\n"},
	{name: "only the last statement", code: "1\nfor i in range(2):\n    i"},
	{name: "evaluated once", code: "calls = []\ncalls.append(1) or len(calls)", out: "1\n"},
	{name: "semicolon", code: "'é' * 2 ;  # quiet"},
	{name: "a semicolon in a comment", code: "5 # loud;", out: "5\n"},
	{name: "assignment", code: "n = cube(3)", out: "27\n"},
	{name: "augmented assignment", code: "n += 1", out: "28\n"},
	{name: "unpacking", code: "a, b = divmod(n, 5)", out: "(5, 3)\n"},
	{name: "assignment after a print", code: "print('c')\nn = 1", out: "c\n"},
	{name: "assignment after a child's print", code: "import os\nn = os.system('echo d')", out: "d\n"},
	{name: "assignment to an item", code: "calls[0] = 9"},
	{name: "a huge assignment is brief", code: "many = list(range(10**6))", out: "[0, 1, 2, 3, 4, 5, ...]\n"},
	{name: "an assignment's repr may fail", code: "class Shy:\n    __repr__ = None\nshy = Shy()"},
	{name: "future import", code: "from __future__ import annotations\ndef f(x: Unknown): pass\nf.__annotations__", out: "{'x': 'Unknown'}\n"},
	{name: "byte order mark and CRLF", code: "\ufeffx = 2\r\nx * 2\r\n", out: "4\n"},
	{name: "an indented cell", code: "    x = 3\n    x * 2", out: "6\n"},
	{name: "bytes that are not UTF-8", code: "os.write(1, b'\\xe5\\x00\\xfe\\xe5\\xa3');", out: "\uFFFD\x00\uFFFD\uFFFD\uFFFD"},
	{name: "a character in two writes", code: "import time\nos.write(1, b'\\xe5')\ntime.sleep(.05)\nos.write(1, b'\\xa3\\xb2');", out: "売"},
	{name: "order with children", code: "import subprocess, sys\nprint(1, end=' ')\nsubprocess.run(['echo', '2'])\nsys.stdout.buffer.write(b'3 ')\nprint(4)", out: "1 2\n3 4\n"},
	{
		name: "order after a flood", code: "for _ in range(2000): print(end='.')\nprint(1)\nsubprocess.run(['echo', '2'])\nprint(3)\nos.system('echo 4')\nprint(5)",
		out: strings.Repeat(".", 2000) + "1\n2\n3\n4\n5\n",
	},
	{name: "a flood is still live", code: "for n in range(2000): print(n)\ntime.sleep(900)", cancel: "1999\n", out: "0\n…1999\n"},
	{name: "top-level await", code: "import asyncio\nqueue = asyncio.Queue()\nawait asyncio.sleep(0, 'up')", out: "'up'\n"},
	{name: "asyncio.run", code: "asyncio.run(asyncio.sleep(0, 6))", out: "6\n"},
	{name: "a loop after asyncio.run", code: "asyncio.get_event_loop().run_until_complete(asyncio.sleep(0, 7))", out: "7\n", err: "…"},
	{name: "await again", code: "await queue.put(8)\ngot = await queue.get()", out: "8\n"},
	{name: "a table", code: "import pandas as pd\npd.DataFrame({'v': [41]})", out: "    v\n0  41\n", displays: []string{"text/html …<td>41</td>…"}},
	{name: "display", code: "display(1, pd.DataFrame({'v': [2]}))", out: "1\n   v\n0  2\n", displays: []string{"text/html …<table…"}},
	{name: "a class is not asked for its instances' forms", code: "pd.DataFrame", out: "pandas.…DataFrame\n"},
	{
		name: "IPython.display", code: "from IPython.display import HTML, JSON, Markdown, display\ndisplay(Markdown('*m*'), JSON({'k': 1}))\nHTML('<b>h</b>')",
		out: "*m*\n…\nh\n", displays: []string{"text/markdown *m*", `application/json {"k": 1}`, "text/html <b>h</b>"},
	},
	{name: "not root, and no secrets", code: "os.getuid() != 0, [k for k in os.environ if 'KEY' in k or 'SANDCHAIN' in k]", out: "(True, [])\n"},
}

var failures = []step{
	{
		name: "a traceback is the user's own", code: "kept = 5\nprint('so far')\ndef f():\n    return [][1]\nf()",
		status: event.StatusError, exit: 1, out: "so far\n",
		err: "Traceback (most recent call last):\n  File \"…/history/test-…\", line 5, in <module>\n    f()\n…line 4, in f\n…IndexError: list index out of range\n",
	},
	{name: "variables outlive an error", code: "kept", out: "5\n"},
	{name: "syntax error", code: "print('never')\nif True print(1)", status: event.StatusError, err: "  File …, line 2\n…SyntaxError: …"},
	{name: "a compile error", code: "pass\n(yield)", status: event.StatusError, err: "…line 2…SyntaxError…"},
	{name: "a NUL in the source", code: "1\x00", status: event.StatusError, err: "…null bytes\n"},
	{name: "chained", code: "try:\n    1 / 0\nexcept Exception as e:\n    raise KeyError('k') from e", status: event.StatusError, err: "…ZeroDivisionError…direct cause…KeyError: 'k'\n"},
	{name: "after await", code: "import asyncio\nawait asyncio.sleep(0)\nraise OSError('late')", status: event.StatusError, err: "Traceback (most recent call last):\n  File \"/workspace/history/…line 3…OSError: late\n"},
	{name: "a repr that fails", code: "class Bad:\n    def __repr__(self): raise ValueError('r')\nBad()", status: event.StatusError, err: "…ValueError: r\n"},
	{name: "recursion", code: "def down(): down()\ndown()", status: event.StatusError, err: "…RecursionError…"},
	{name: "exit with a code", code: "import sys\nprint('half')\nsys.exit(4)", status: event.StatusError, exit: 4, out: "half\n"},
	{name: "exit with words", code: "sys.exit('no luck')", status: event.StatusError, exit: 1, err: "no luck\n"},
	{name: "exit with success", code: "exit()\nprint('never')"},
	{name: "input", code: "input('name? ')", status: event.StatusError, out: "name? ", err: "…EOFError…"},
	{name: "KeyboardInterrupt", code: "raise KeyboardInterrupt", status: event.StatusError, err: "…KeyboardInterrupt\n"},
	{name: "all of that kept the variables", code: "kept", out: "5\n"},
}

var scripts = []step{
	{name: "main guard and own file", code: "import os, sys\nif __name__ == '__main__':\n    print(sys.argv == [__file__], os.path.relpath(__file__).split('/')[0], open(__file__).read(9))", out: "True history import os\n"},
	{name: "dataclasses and pickle", code: "import dataclasses, pickle\n@dataclasses.dataclass\nclass P:\n    x: int\npickle.loads(pickle.dumps(P(1)))", out: "P(x=1)\n"},
	{name: "define", code: "def twice(n):\n    return 2 * n"},
	{name: "getsource", code: "import inspect\nprint(inspect.getsource(twice), end='')", out: "def twice(n):\n    return 2 * n\n"},
	{name: "argparse", code: "import argparse\np = argparse.ArgumentParser()\np.add_argument('--n', default=3)\np.parse_args().n", out: "3\n"},
	{name: "unittest", code: "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(twice(1), 2)\nunittest.main()", err: "…Ran 1 test…OK\n"},
	{name: "logging", code: "import logging\nlogging.basicConfig(format='%(message)s', level='INFO')\nlogging.info('one')", err: "one\n"},
	{name: "logging later", code: "logging.info('two')", err: "two\n"},
	{name: "warnings", code: "import warnings\nwarnings.warn('old', DeprecationWarning)", err: "…:2: DeprecationWarning: old\n…"},
	{name: "fork pool", code: "import multiprocessing as mp\nwith mp.get_context('fork').Pool(2) as pool:\n    print(pool.map(twice, [1, 2]))", out: "[2, 4]\n"},
	{
		name: "spawn pool", out: "[-1, -2]\n",
		code: "import multiprocessing as mp\ndef neg(n): return -n\nif __name__ == '__main__':\n    with mp.get_context('spawn').Pool(1) as pool:\n        print(pool.map(neg, [1, 2]))",
	},
	{name: "executors left open", code: "import concurrent.futures as cf\nthreads, procs = cf.ThreadPoolExecutor(1), cf.ProcessPoolExecutor(1)\nthreads.submit(twice, 1).result(), procs.submit(twice, 2).result()", out: "(2, 4)\n"},
	{name: "and used later", code: "threads.submit(print, 'pooled').result()\nprint(procs.submit(twice, 3).result())\nprocs.shutdown()", out: "pooled\n6\n"},
	{name: "a thread that is not joined", code: "import threading, time\nthreading.Thread(target=lambda: (time.sleep(.2), print('thread'))).start()", out: "thread\n"},
	{name: "a process that is not joined", code: "mp.Process(target=lambda: (time.sleep(.2), print('process'))).start()", out: "process\n", err: "…"},
	{name: "a module just written", code: "with open('helper.py', 'w') as f: f.write('V = 1')\nimport helper\nhelper.V", out: "1\n", changed: []string{"helper.py"}},
	{name: "a file never closed", code: "f = open('open.txt', 'w')\nf.write('kept');", changed: []string{"open.txt"}},
	{name: "was flushed", code: "open('open.txt').read()", out: "'kept'\n"},
	{name: "a spreadsheet", code: "import pandas as pd\npd.DataFrame({'n': [4, 5]}).to_excel('n.xlsx')\nprint(pd.read_excel('n.xlsx').n.sum())", out: "9\n", changed: []string{"n.xlsx"}},
}

var magics = []step{
	{name: "command", code: "print('a')\n!echo \"it's\" b; exit 3\nprint('c')", out: "a\nit's b\nc\n"},
	{name: "in a block, with values", code: "for i in range(2):\n    !echo {i + 1} $i $$HOME", out: "1 0 /home/sandbox\n2 1 /home/sandbox\n"},
	{name: "in a function", code: "def say(word):\n    !echo {word}\nsay('hi')", out: "hi\n"},
	{name: "awk keeps its braces", code: "!echo x y | awk '{print $2}'", out: "y\n"},
	{name: "captured", code: "lines = !printf 'a\\nb\\n'\nlines, lines.s", out: "(['a', 'b'], 'a b')\n"},
	{name: "continued", code: "!echo a \\\n  b\n1 / 0", out: "a b\n", status: event.StatusError, err: "…    1 / 0\n…ZeroDivisionError…"},
	{name: "strings and operators are left alone", code: "%matplotlib inline\nt = '''\n!no\n%no\n'''\nn = (7\n%i\n!= 3)\nt, n", out: "('\\n!no\\n%no\\n', True)\n"},
	{name: "time", code: "%time t = 6 * 7\n%time t", out: "…Wall time: …Wall time: …\n42\n"},
	{name: "time a cell", code: "%%time\nu = 2\n!echo in\nu + 1", out: "in\nCPU times: …\n3\n"},
	{name: "a timed cell that fails", code: "%%time\n\n[][0]", status: event.StatusError, out: "CPU times…", err: "…IndexError…"},
	{name: "timeit", code: "%timeit -n 2 -r 1 u + 1", out: "… per loop …"},
	{name: "bash", code: "%%bash\nfor n in 1 2; do\n  echo ${n}\ndone", out: "1\n2\n"},
	{name: "bash that fails", code: "%%bash\nexit 2", status: event.StatusError, err: "…exit status 2.\n"},
	{name: "capture", code: "%%capture got\nprint('p')\n!echo q"},
	{name: "what was captured", code: "got.stdout", out: "'p\\nq\\n'\n"},
	{name: "a folder", code: "mkdir sub"},
	{name: "writefile", code: "%%writefile sub/job.py\nw = '''\n!kept\n'''", out: "Writing sub/job.py\n", changed: []string{"sub/job.py"}, removed: []string{"sub"}},
	{name: "cd", code: "%cd sub", out: "/workspace/sub\n"},
	{name: "cd lasts, and run", code: "%run job.py\nw", out: "'\\n!kept\\n'\n"},
	{name: "env", code: "%env COLOUR=red\n!echo $COLOUR", out: "env: COLOUR=red\nred\n"},
	{name: "unknown", code: "%nonesuch 1", status: event.StatusError, err: "…UsageError: Line magic function `%nonesuch` not found.\n"},
}

var pictures = []step{
	{name: "show", code: "import matplotlib.pyplot as plt\nplt.plot([3, 1, 2])\nplt.show()", changed: []string{"figure-1.png"}},
	{name: "it is a PNG", code: "from PIL import Image\nImage.open('figure-1.png').format", out: "'PNG'\n"},
	{name: "shown and left open", code: "plt.plot([1])\nplt.show()\nplt.bar(['a'], [1]);", changed: []string{"figure-2.png", "figure-3.png"}},
	{name: "none stays open", code: "plt.get_fignums()", out: "[]\n"},
	{name: "saved, so not again", code: "plt.plot([1, 2])\nplt.savefig('own.png')\nplt.show()", changed: []string{"own.png"}},
	{name: "changed since it was saved", code: "plt.plot([2])\nplt.savefig('early.png')\nplt.title('t');", changed: []string{"early.png", "figure-4.png"}},
	{name: "saved out of sight", code: "plt.plot([2])\nplt.savefig('/tmp/x.png')", changed: []string{"figure-5.png"}},
	{name: "a trailing figure", code: "fig, ax = plt.subplots()\nax.plot([5])\nfig", changed: []string{"figure-6.png"}},
	{name: "closed, or empty", code: "plt.plot([1])\nplt.close()\nplt.figure();"},
	{name: "CJK, and the code's own back end", code: "import matplotlib\nmatplotlib.use('Agg')\nplt.title('気温 温度 기온')\nplt.show()", changed: []string{"figure-7.png"}},
	{name: "an upload is not overwritten", put: map[string]string{"figure-8.png": "mine"}, code: "Image.new('CMYK', (2, 2))", changed: []string{"figure-9.png"}},
	{name: "Image.show", code: "Image.new('RGB', (2, 2)).show()", changed: []string{"figure-10.png"}},
	{name: "SVG", code: "class Dot:\n    def _repr_svg_(self): return '<svg/>'\nDot()", changed: []string{"figure-11.svg"}},
	{
		name: "fonts are in memory, and still go into a PDF",
		code: "import io, os\nplt.title('b', weight='bold')\nplt.savefig(out := io.BytesIO(), format='pdf')\nplt.close()\n" +
			"held = [os.path.realpath(f.path) for f in os.scandir('/proc/self/fd')]\n" +
			"b'DejaVuSans-Bold' in out.getvalue(), [f for f in held if 'DejaVu' in f], io.open is open",
		out: "(True, [], True)\n",
	},
	{name: "before an error", code: "plt.plot([1])\n1 / 0", status: event.StatusError, err: "…ZeroDivisionError…", changed: []string{"figure-12.png"}},
	{name: "one that cannot be drawn", code: "plt.title(r'$\\nonesuch$');", status: event.StatusError, err: "…nonesuch…"},
	{name: "is not tried again", code: "1", out: "1\n"},
}
