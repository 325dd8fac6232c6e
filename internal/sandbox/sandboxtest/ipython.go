// This file tests the habits that users bring from notebooks, and that only IPython itself can serve. Each step is one
// execution and its expected outcome; the steps of a list share a sandbox. In expected text, "…" matches anything.

package sandboxtest

import "sandchain/pkg/event"

var notebookHabits = []step{
	{name: "the first cell is number 1", code: "len(In), Out, get_ipython().execution_count", out: "(2, {}, 2)\n"},
	{name: "an import", put: map[string]string{"rates.py": "def vat(): return 5"}, code: "import importlib, rates\nrates.vat()", out: "5\n"},
	{name: "is kept until it is reloaded", put: map[string]string{"rates.py": "def vat(): return 20"}, code: "import rates\nrates.vat(), importlib.reload(rates).vat()", out: "(5, 20)\n"},
	{name: "autoreload", code: "%load_ext autoreload\n%autoreload 2\nfrom rates import vat"},
	{name: "follows an upload", put: map[string]string{"rates.py": "def vat(): return 175"}, code: "%autoreload 0\nvat()", out: "175\n"},
	{name: "chdir", put: map[string]string{"year/note": "n"}, code: "import os\nos.chdir('year')"},
	{name: "lasts, and ls needs no mark", code: "ls", out: "note\n"},
	{name: "an exported notebook", code: "get_ipython().run_line_magic('cd', '-q ..')\nget_ipython().system('ls year')", out: "note\n"},
	{name: "a script's neighbour", put: map[string]string{"bin/a.py": "import b\nprint(b.N)", "bin/b.py": "N = 3"}, code: "%run bin/a.py", out: "3\n"},
	{name: "a script that fails", put: map[string]string{"bin/a.py": "{}['k']"}, code: "%run bin/a.py", status: event.StatusError, err: "…a.py\", line 1…KeyError: 'k'\n"},
	{name: "a magic of one's own", code: "from IPython.core.magic import register_line_magic\n@register_line_magic\ndef shout(line): return line.upper()"},
	{name: "is there later", code: "%shout so", out: "'SO'\n"},
	{name: "help", code: "len?", out: "…Return the number of items…"},
	{name: "a class", code: "class Crate:\n    size = 4"},
	{name: "has its own source later", code: "import inspect\nclass Other: pass\nprint(inspect.getsource(Crate), inspect.getsource(Other))", out: "class Crate:\n    size = 4\n class Other: pass\n\n"},
	{name: "valid Python is not trimmed", code: "\n\ntext = '''a\n  \n>>> b'''\ntext, inspect.currentframe().f_lineno", out: "('a\\n  \\n>>> b', 6)\n"},
	{name: "a warning comes once", code: "1 is 1;", err: "/workspace/history/…SyntaxWarning…?\n  1 is 1;\n"},
	{name: "every expression", code: "get_ipython().ast_node_interactivity = 'all'"},
	{name: "is shown", code: "1\n2\nget_ipython().ast_node_interactivity = 'last_expr'", out: "1\n2\n"},
	{name: "reset", code: "%reset\n'Crate' in dir()", out: "False\n"},
}

var backgroundWork = []step{
	{
		name: "workers", code: "import asyncio, multiprocessing, queue, threading\npool, jobs = multiprocessing.Pool(1), queue.Queue()\n" +
			"def serve():\n    while True: print(jobs.get()); jobs.task_done()\nthreading.Thread(target=serve, daemon=True).start()",
	},
	{name: "print for a later execution", code: "pool.apply(print, ['process'])\njobs.put('thread')\njobs.join()\npool.terminate()", out: "process\nthread\n"},
	{
		name: "a task that nothing awaits", code: "done = threading.Event()\nasync def tick():\n    await asyncio.sleep(0)\n    done.set()\n" +
			"task = asyncio.create_task(tick())\nasyncio.get_running_loop() is asyncio.get_event_loop() is task.get_loop()", out: "True\n",
	},
	{name: "goes on", code: "pass"},
	{name: "between executions", code: "done.is_set()", out: "True\n"},
	{name: "a task that never yields", code: "async def hog():\n    while True: pass\nasyncio.create_task(hog());"},
	{name: "is stopped in the next one's place", code: "print('never')", timeout: brief, status: event.StatusTimeout, limit: "time", reason: timedOut, err: "…"},
	{name: "which costs no variables", code: "done.is_set()", out: "True\n"},
	{name: "a cell of bash that is stopped", code: "%%bash\necho go; sleep 900", cancel: "go\n", out: "go\n…"},
	{name: "does not stop the next", code: "%%bash\necho again", out: "again\n"},
	{name: "a child that floods between executions", code: "import subprocess\nflood = subprocess.Popen('head -c 300000 /dev/zero; touch /tmp/flooded', shell=True);", out: "…"},
	{name: "is not blocked", code: "flood.wait()", out: "…0\n"},
}

var richOutput = []step{
	{
		name: "an update replaces its display", code: "from IPython.display import HTML, Markdown\nhandle = display(Markdown('first'), display_id=True)\n" +
			"display(HTML('<style>p {}</style><p>R&amp;D</p>'))\nhandle.update(Markdown('second'))",
		out: "first\nR&D\nsecond\n", displays: []string{"text/markdown second", "text/html <style>…"},
	},
	{name: "pretty", code: "class Mass:\n    def _repr_pretty_(self, p, cycle): p.text('3 kg')\n[Mass()]", out: "[3 kg]\n"},
	{name: "a value that shows itself", code: "class Own:\n    def _ipython_display_(self): print('mine')\nOwn()", out: "mine\n"},
	{name: "a styled table", code: "import pandas as pd\npd.DataFrame({'n': [7]}).style.highlight_max()", out: "   n\n0  7\n", displays: []string{"text/html <style…"}},
	{name: "a wide table", code: "pd.DataFrame([range(100, 160)])", out: "…100…129…130…131…159…", displays: []string{"text/html …<td>130</td>…"}},
	{name: "a wide table in polars", code: "import polars\nprint(polars.DataFrame({f'column_{n}': [n] for n in range(30)}))", out: "…column_14…column_15…"},
	{
		name: "plotly", code: "import plotly.graph_objects as go\nchart = go.Figure(go.Bar(x=['oats'], y=[3]))\nchart.show()\nchart", out: "<a chart…>\n<a chart…>\n",
		displays: []string{`application/vnd.plotly.v1+json {"data": [{"x": ["oats"]…`, `application/vnd.plotly.v1+json {"data": [{"x": ["oats"]…`},
	},
	{
		name: "altair", code: "import altair\naltair.Chart(pd.DataFrame({'crop': ['rye']})).mark_bar().encode(x='crop')", out: "<a chart…>\n",
		displays: []string{`application/vnd.vegalite.v…json {…"rye"…`},
	},
	{name: "a figure saved as PDF is still shown", code: "import matplotlib.pyplot as plt\nfig = plt.figure()\nplt.plot([1])\nplt.savefig('p.pdf')", changed: []string{"figure-1.png", "p.pdf"}},
	{name: "and shown again later", code: "fig", changed: []string{"figure-2.png"}},
	{name: "CJK after a theme", code: "import seaborn\nseaborn.set_theme()\nplt.title('売上 销售 매출');", changed: []string{"figure-3.png"}},
	{name: "CJK in another family", code: "plt.rcdefaults()\nplt.title('売上', family='serif', weight='bold');", changed: []string{"figure-4.png"}},
}
