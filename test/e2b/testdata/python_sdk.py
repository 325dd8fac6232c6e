"""Uses a server through E2B's Python SDK. Each cell, command and write is noted in the file that LEDGER names."""

import asyncio
import base64
import json
import os
import time
import unittest
import urllib.error
import urllib.request

import e2b
from e2b import CommandExitException, FileType, PtySize, SandboxException, SandboxQuery, SandboxState
from e2b_code_interpreter import AsyncSandbox, Sandbox


def note(sandbox, action, text):
    with open(os.environ["LEDGER"], "a") as ledger:
        print(json.dumps([sandbox.sandbox_id, action, text]), file=ledger)


def cell(sandbox, code, **options):
    note(sandbox, "cell", code)
    return sandbox.run_code(code, **options)


def command(sandbox, line, **options):
    note(sandbox, "process", line)
    return sandbox.commands.run(line, **options)


def write(sandbox, name, data, **options):
    note(sandbox, "write", "/home/user/" + name)
    return sandbox.files.write(name, data, **options)


def eventually(holds):
    for _ in range(3000):
        if holds():
            return
        time.sleep(0.05)
    raise AssertionError("gave up waiting")


class InOneSandbox(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.box = Sandbox.create(envs={"SHARED": "by all"}, timeout=3600)
        cls.addClassCleanup(cls.box.kill)

    def test_cells_share_variables_and_are_counted(self):
        context = self.box.create_code_context()
        cell(self.box, "x = 'six'", context=context)
        failed = cell(self.box, "1 / 0", context=context)
        self.assertEqual((failed.error.name, failed.error.value), ("ZeroDivisionError", "division by zero"))
        self.assertIn("1 / 0", failed.error.traceback)
        last = cell(self.box, "x", context=context)
        self.assertEqual((last.text, last.execution_count, last.logs.stdout), ("six", 3, []))
        self.assertEqual(cell(self.box, "x").error.name, "NameError")
        self.assertEqual(self.box.run_code(" ").results, [])

    def test_a_context_keeps_its_folder_through_a_restart(self):
        self.box.files.make_dir("it's here")
        context = self.box.create_code_context(cwd="/home/user/it's here")
        self.assertEqual(self.box.list_code_contexts()[-1].cwd, "/home/user/it's here")
        cell(self.box, "kept = 1", context=context)
        self.box.restart_code_context(context)
        seen = cell(self.box, "import os; ['kept' in dir(), os.path.basename(os.getcwd())]", context=context)
        self.assertEqual(seen.results[0].json, [False, "it's here"])
        self.box.remove_code_context(context)
        with self.assertRaises(e2b.NotFoundException):
            self.box.run_code("1", context=context)
        with self.assertRaisesRegex(SandboxException, "no such folder"):
            self.box.create_code_context(cwd="/absent")

    def test_languages_and_environments(self):
        for language, code in {
            "python": "import os; print(os.environ['SHARED'], os.environ['OWN'])",
            "bash": "echo $SHARED $OWN",
            "js": "console.log(process.env.SHARED, process.env.OWN)",
        }.items():
            self.assertEqual(cell(self.box, code, language=language, envs={"OWN": "é"}).logs.stdout, ["by all é\n"])
        self.assertEqual(command(self.box, "echo $SHARED ${OWN:-unset}; pwd").stdout, "by all unset\n/home/user\n")
        with self.assertRaisesRegex(SandboxException, "choose one of"):
            self.box.run_code("1", language="java")

    def test_output_comes_while_the_cell_runs(self):
        code = "import os, time\nprint('a\\x85b\\u2028c')\n"
        code += "while not os.path.exists('seen'): time.sleep(0.01)\nprint('d', end='')"
        done = cell(self.box, code, on_stdout=lambda _: write(self.box, "seen", ""))
        self.assertEqual(done.logs.stdout, ["a\x85b\u2028c\n", "d"])

    def test_long_output_keeps_its_end(self):
        printed = "".join(cell(self.box, "for n in range(3000): print(n, 'x' * 1000)").logs.stdout)
        self.assertTrue(printed.startswith("0 x") and printed.endswith("\n2999 " + "x" * 1000 + "\n"))
        self.assertEqual(len(command(self.box, "head -c 5000000 /dev/zero").stdout), 5_000_000)

    def test_result_formats(self):
        shown = cell(
            self.box,
            "import matplotlib.pyplot as plt, pandas\n"
            "plt.bar(['a', 'b'], [1, 2]); plt.ylabel('Mass (kg)'); plt.show()\n"
            "display({'text/markdown': '*a*', 'text/x-own': 'b'}, raw=True)\n"
            "pandas.DataFrame({'n': [1, 2]})",
        ).results
        self.assertEqual([r.is_main_result for r in shown], [False, False, True])
        self.assertTrue(base64.b64decode(shown[0].png).startswith(b"\x89PNG"))
        self.assertEqual((shown[0].chart.y_unit, [e.value for e in shown[0].chart.elements]), ("kg", [1, 2]))
        self.assertEqual((shown[1].markdown, shown[1].extra), ("*a*", {"text/x-own": "b"}))
        self.assertEqual(shown[2].data, {"n": [1, 2]})
        self.assertIn("<table", shown[2].html)

    def test_commands(self):
        with self.assertRaises(CommandExitException) as failed:
            command(self.box, "echo out; echo err >&2; exit 3")
        self.assertEqual(
            (failed.exception.exit_code, failed.exception.stdout, failed.exception.stderr), (3, "out\n", "err\n")
        )
        reader = command(self.box, "cat", background=True, stdin=True, timeout=0)
        reader.send_stdin("one ")
        reader.disconnect()
        again = self.box.commands.connect(reader.pid)
        if hasattr(self.box.commands, "stream_input"):
            self.box.commands.stream_input(reader.pid, ["tw", "o"])
        else:
            again.send_stdin("two")
        again.close_stdin()
        self.assertEqual(again.wait().stdout, "one two")
        sleeper = command(self.box, "sleep 600", background=True, timeout=0)
        self.assertIn(sleeper.pid, [p.pid for p in self.box.commands.list()])
        self.assertEqual([sleeper.kill(), sleeper.kill()], [True, False])
        with self.assertRaises(CommandExitException) as killed:
            sleeper.wait()
        self.assertEqual(killed.exception.exit_code, -1)
        with self.assertRaises(e2b.TimeoutException):
            self.box.commands.run("sleep 601", timeout=1)
        eventually(lambda: not self.box.commands.list())

    def test_terminal(self):
        terminal, shown = self.box.pty.create(PtySize(rows=24, cols=80)), []
        self.box.pty.resize(terminal.pid, PtySize(rows=31, cols=97))
        self.box.pty.send_stdin(terminal.pid, b"stty size; exit\n")
        self.assertEqual(terminal.wait(on_pty=shown.append).exit_code, 0)
        self.assertIn(b"31 97", b"".join(shown))

    def test_files(self):
        files, content = self.box.files, bytes(range(256)) * 4000
        write(self.box, 'd/"é" 1.bin', content, metadata={"by": "ada"})
        write(self.box, "d/e/zipped", content, gzip=True)
        files.write_files([{"path": "d/e/x 1", "data": "1"}, {"path": 'd/e/"y"', "data": "2"}])
        moved = files.rename('d/"é" 1.bin', "d/a.bin")
        self.assertEqual(
            (moved.path, moved.size, moved.owner, moved.metadata),
            ("/home/user/d/a.bin", len(content), "user", {"by": "ada"}),
        )
        self.assertEqual(
            [files.read(name, format="bytes") == content for name in ("~/d/a.bin", "d/e/zipped")], [True, True]
        )
        self.assertIsNone(write(self.box, "d/a.bin", "").metadata)
        self.assertEqual([e.name for e in files.list("d", depth=2)], ["a.bin", "e", '"y"', "x 1", "zipped"])
        command(self.box, "ln -s e d/link")
        self.assertEqual(files.get_info("d/link").symlink_target, "/home/user/d/e")
        self.assertEqual(files.get_info("/home/user").type, FileType.DIR)
        self.assertFalse(files.make_dir("d"))
        files.remove("d")
        files.remove("d")
        with self.assertRaises(e2b.NotFoundException):
            files.read("d/a.bin")

    def test_a_watcher_sees_the_users_changes_alone(self):
        watcher, seen = self.box.files.watch_dir("/home/user", recursive=True, include_entry=True), []
        cell(self.box, "open('watched', 'w').write('abc')")
        eventually(lambda: seen.extend(watcher.get_new_events()) or len(seen) >= 2)
        watcher.stop()
        self.assertEqual(
            [(e.type.value, e.name, e.entry.size) for e in seen], [("create", "watched", 3), ("write", "watched", 3)]
        )

    def test_signed_urls(self):
        note(self.box, "write", "/home/user/signed+1.txt")
        upload = urllib.request.Request(
            self.box.upload_url("signed+1.txt"), b"hello", {"Content-Type": "application/octet-stream"}
        )
        urllib.request.urlopen(upload).close()
        url = self.box.download_url("signed+1.txt", use_signature_expiration=3600)
        with urllib.request.urlopen(url) as reply:
            self.assertEqual(reply.read(), b"hello")
        for refused in (
            url.replace("signed", "other", 1),
            urllib.request.Request(url, b"a write"),
            self.box.download_url("signed+1.txt", use_signature_expiration=-5),
        ):
            with self.assertRaises(urllib.error.HTTPError) as error:
                urllib.request.urlopen(refused)
            error.exception.close()
            self.assertEqual(error.exception.code, 401)

    def test_metrics(self):
        write(self.box, "large", bytes(3 << 20))
        [now] = self.box.get_metrics()
        self.assertTrue(3 << 20 <= now.disk_used < now.disk_total and 0 < now.mem_used < now.mem_total, now)

    def test_async(self):
        async def use():
            box, changes = await AsyncSandbox.connect(self.box.sandbox_id), asyncio.Queue()
            await box.files.make_dir("async")
            watch = await box.files.watch_dir("async", changes.put_nowait)
            ran, printed = await asyncio.gather(box.run_code("6 * 7"), box.commands.run("echo a | tee async/b"))
            change = await changes.get()
            await watch.stop()
            return ran.text, printed.stdout, change.name

        self.assertEqual(asyncio.run(use()), ("42", "a\n", "b"))

    def test_what_cannot_be_honoured_says_what_to_do(self):
        for attempt, error, remedy in [
            (lambda: self.box.commands.run("id", user="root"), e2b.InvalidArgumentException, "no root"),
            (lambda: self.box.files.read("/etc/passwd", user="root"), e2b.InvalidArgumentException, "no root"),
            (lambda: self.box.files.write("/usr/a", ""), SandboxException, "another path"),
            (lambda: Sandbox.create("absent"), SandboxException, "choose one of standard"),
            (lambda: Sandbox.create(network={"allow_out": ["a.test"]}), SandboxException, "allowlist"),
            (lambda: Sandbox.create(volume_mounts={"/a": "b"}), SandboxException, "no volumes"),
            (lambda: e2b.Volume.create("a"), Exception, "no volumes"),
            (lambda: e2b.Template.build(e2b.Template().from_base_image(), "a"), e2b.BuildException, "add an image"),
        ]:
            with self.subTest(remedy), self.assertRaisesRegex(error, remedy):
                attempt()


class Lifetimes(unittest.TestCase):
    def create(self, *template, **options):
        box = Sandbox.create(*template, **{"timeout": 3600, **options})
        self.addCleanup(box.kill)
        return box

    def test_lists(self):
        metadata = {"a&b=c": "100% é+ /"}
        ids = [self.create(metadata=metadata).sandbox_id for _ in range(3)]
        self.create(metadata={"a&b=c": "other"})
        Sandbox.pause(ids[1])
        pages, listed = Sandbox.list(query=SandboxQuery(metadata=metadata), limit=2), []
        while pages.has_next:
            listed.append([(s.sandbox_id, s.metadata) for s in pages.next_items()])
        self.assertEqual(listed, [[(ids[2], metadata), (ids[1], metadata)], [(ids[0], metadata)]])
        paused = Sandbox.list(query=SandboxQuery(state=[SandboxState.PAUSED])).next_items()
        self.assertEqual([s.sandbox_id for s in paused], [ids[1]])

    def test_pause_fork_and_snapshot_keep_variables_and_processes(self):
        box = self.create()
        cell(box, "x = 42")
        reader = command(box, "cat", background=True, stdin=True, timeout=0)
        [fork] = box.fork()
        self.addCleanup(fork.kill)
        snapshot = box.create_snapshot(name="ready")
        reader.send_stdin("still here")
        reader.close_stdin()
        self.assertEqual(reader.wait().stdout, "still here")
        cell(box, "x += 1")
        self.assertEqual([box.pause(), box.pause(), box.is_running()], [True, False, False])
        with self.assertRaises(e2b.TimeoutException):
            box.run_code("x")
        self.assertEqual([cell(b, "x").text for b in (box.connect(), fork, self.create("ready"))], ["43", "42", "42"])
        self.assertEqual([p.pid for p in fork.commands.list()], [reader.pid])
        self.assertEqual([s.snapshot_id for s in box.list_snapshots().next_items()], [snapshot.snapshot_id])
        self.assertEqual([Sandbox.delete_snapshot(snapshot.snapshot_id) for _ in range(2)], [True, False])

    def test_a_kill_ends_what_is_under_way(self):
        box = self.create()
        sleeper = command(box, "sleep 600", background=True, timeout=0)
        with self.assertRaisesRegex(e2b.TimeoutException, "killed"):
            cell(box, "import time; print('begun'); time.sleep(600)", on_stdout=lambda _: box.kill())
        with self.assertRaisesRegex(e2b.TimeoutException, "killed"):
            sleeper.wait()
        self.assertFalse(box.kill())

    def test_the_network_is_the_allowlist_or_none(self):
        fetch = (
            f"import urllib.request as r; print(r.build_opener().open('{os.environ['ALLOWED_URL']}').read().decode())"
        )
        box = self.create(allow_internet_access=False)
        self.assertEqual(cell(box, fetch).error.name, "URLError")
        with self.assertRaisesRegex(CommandExitException, "URLError"):
            command(box, f'python3 -c "{fetch}"')
        box.update_network({"allow_internet_access": True})
        self.assertEqual(cell(box, fetch).logs.stdout, ["reached\n"])
        self.assertEqual(command(box, f'python3 -c "{fetch}"').stdout, "reached\n")


unittest.main()
