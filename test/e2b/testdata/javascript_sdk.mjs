// Uses a server through E2B's JavaScript SDK. Each cell, command and write is noted in the file that LEDGER names.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { after, test } from "node:test";

import { Sandbox } from "@e2b/code-interpreter";

const note = (box, action, text) => appendFileSync(process.env.LEDGER, JSON.stringify([box.sandboxId, action, text]) + "\n");
const cell = (box, code, options) => (note(box, "cell", code), box.runCode(code, options));
const command = (box, line, options) => (note(box, "process", line), box.commands.run(line, options));
const write = (box, name, data, options) => (note(box, "write", "/home/user/" + name), box.files.write(name, data, options));

const box = await Sandbox.create({ metadata: { "a b": "c&d é" }, envs: { SHARED: "by all" }, timeoutMs: 3_600_000 });
after(() => box.kill());

test("cells", async () => {
  const printed = [];
  await cell(box, "import matplotlib.pyplot as plt, pandas; print('é')", { onStdout: ({ line }) => printed.push(line) });
  assert.deepEqual(printed, ["é\n"]);
  const { results } = await cell(box, "plt.plot([3, 4]); plt.show(); pandas.DataFrame({'n': [1]})");
  assert.deepEqual([results[0].chart.elements[0].points, results[1].data], [[[0, 3], [1, 4]], { n: [1] }]);
  assert.ok(results[0].png);
  assert.equal((await cell(box, "absent")).error.name, "NameError");
  const context = await box.createCodeContext({ language: "typescript", cwd: "/tmp" });
  assert.equal((await cell(box, "const where: string = process.cwd(); where", { context })).text, "/tmp");
  await assert.rejects(box.runCode("1", { context: { id: "absent" } }), /not found/);
});

test("commands and terminals", async () => {
  assert.equal((await command(box, "echo $SHARED $OWN", { envs: { OWN: "é" } })).stdout, "by all é\n");
  await assert.rejects(command(box, "echo no >&2; exit 3"), { exitCode: 3, stderr: "no\n" });
  await assert.rejects(box.commands.run("id", { user: "root" }), { name: "InvalidArgumentError", message: /no root/ });
  const reader = await command(box, "head -n 1", { background: true, stdin: true });
  await box.commands.sendStdin(reader.pid, "typed\n");
  assert.equal((await reader.wait()).stdout, "typed\n");
  assert.equal(await box.commands.kill(reader.pid), false);
  let shown = "";
  const terminal = await box.pty.create({ cols: 97, rows: 31, onData: (data) => void (shown += Buffer.from(data)) });
  await box.pty.sendInput(terminal.pid, Buffer.from("stty size; exit\n"));
  await terminal.wait();
  assert.match(shown, /31 97/);
});

test("files", async () => {
  assert.deepEqual([await box.files.makeDir("d"), await box.files.makeDir("d")], [true, false]);
  const change = Promise.withResolvers();
  const watch = await box.files.watchDir("d", change.resolve);
  await write(box, "d/é.txt", "text");
  assert.equal((await change.promise).name, "é.txt");
  await watch.stop();
  await write(box, "d/zipped", "z".repeat(100_000), { gzip: true });
  await box.files.write([{ path: "d/e/1", data: "1" }, { path: "d/e/2", data: "2" }]);
  const listed = await box.files.list("d", { depth: 2 });
  assert.deepEqual(listed.filter((e) => e.type === "file").map((e) => [e.name, e.size]), [["1", 1], ["2", 1], ["zipped", 100_000], ["é.txt", 4]]);
  assert.equal(await (await fetch(await box.downloadUrl("d/é.txt"))).text(), "text");
  await box.files.remove("d");
  assert.equal(await box.files.exists("d"), false);
  await assert.rejects(box.files.read("d/é.txt"), { name: /NotFoundError/ });
});

test("lifetime", async () => {
  const listed = await Sandbox.list({ query: { metadata: { "a b": "c&d é" }, state: ["running", "paused"] } }).nextItems();
  assert.deepEqual(listed.map((s) => s.sandboxId), [box.sandboxId]);
  await cell(box, "x = 42");
  await box.pause();
  assert.equal(await box.isRunning(), false);
  const again = await Sandbox.connect(box.sandboxId);
  await assert.rejects(cell(again, "import time; print(x); time.sleep(600)", { onStdout: ({ line }) => (assert.equal(line, "42\n"), box.kill()) }), /killed/);
  await assert.rejects(Sandbox.connect(box.sandboxId), { name: /NotFoundError/ });
});
