// Runs once in each new kernel for JavaScript or TypeScript, so that code written for Node.js works under Deno.
{
  globalThis.require ??= process.getBuiltinModule("module").createRequire(`${process.cwd()}/`);
  if (globalThis.Deno) {
    // Deno's kernel gives process.stdout, Deno.stdout and child processes two pipes that only its test runner reads.
    // They are the only pipes that it has made and writes to. Put the real streams in their place.
    const pipes = [...Deno.readDirSync("/proc/self/fd")].map(({ name }) => Number(name)).sort((a, b) => a - b).flatMap((fd) => {
      try {
        const path = `/proc/self/fd/${fd}`;
        const [target, mode] = [Deno.readLinkSync(path), Deno.readTextFileSync(`/proc/self/fdinfo/${fd}`).match(/flags:\s*\d*(\d)/)?.[1]];
        return target.startsWith("pipe:") && mode === "1" ? [{ fd, target }] : [];
      } catch {
        return []; // The listing's own descriptor.
      }
    });
    const [, , stdout, stderr] = new Set(pipes.map(({ target }) => target));
    const { dup2 } = Deno.dlopen("libc.so.6", { dup2: { parameters: ["i32", "i32"], result: "i32" } }).symbols;
    for (const { fd, target } of pipes) if (target === stdout || target === stderr) dup2(target === stdout ? 1 : 2, fd);

    // Its console is published in the background, so much of it would come after the code has ended. This one writes at once.
    const encoder = new TextEncoder();
    globalThis.console = new Deno[Deno.internal].Console((/** @type {string} */ text, /** @type {number} */ level) => {
      const stream = level > 1 ? Deno.stderr : Deno.stdout;
      for (let bytes = encoder.encode(text); bytes.length > 0;) bytes = bytes.subarray(stream.writeSync(bytes));
    });
  }
}
