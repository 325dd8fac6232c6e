// Reads the server-sent events of a run (all the work for one request), and reconnects if the stream breaks.

import { APIError, pause, request } from "./api.js";

/** The server writes at least every 15 seconds, so a stream that is silent for this many milliseconds is dead. */
const idleTimeout = 40_000;

/**
 * @typedef {object} Follower
 * @property {(type: string, data: any) => boolean} receive takes each event once, in order; true ends the stream
 * @property {(connected: boolean) => void} connection
 */

/**
 * Reads a run's events, and after a break goes on from the last whole one.
 * @param {string} run
 * @param {AbortSignal} signal
 * @param {Follower} follower
 * @returns {Promise<void>}
 */
export async function follow(run, signal, follower) {
  let last = "0";
  for (let failures = 0; !signal.aborted; failures++) {
    const attempt = new AbortController();
    const abort = () => attempt.abort();
    signal.addEventListener("abort", abort);
    let timer = setTimeout(abort, idleTimeout);
    const alive = () => {
      clearTimeout(timer);
      timer = setTimeout(abort, idleTimeout);
    };
    try {
      const { body, status } = await request(`/v1/runs/${run}/events`, { headers: { "Last-Event-ID": last }, signal: attempt.signal });
      if (!body || status === 204) return;
      follower.connection(true);
      for await (const event of events(body, alive)) {
        if (signal.aborted || follower.receive(event.event, JSON.parse(event.data))) return;
        [last, failures] = [event.id, 0];
      }
    } catch (error) {
      if (!(error instanceof APIError && error.retryable)) throw error;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", abort);
    }
    follower.connection(false);
    await pause(Math.min(250 * 2 ** failures, 4000));
  }
}

/**
 * @param {NonNullable<Response["body"]>} body
 * @param {() => void} alive called whenever anything arrives
 * @returns {AsyncGenerator<Record<string, string>>} each server-sent event's fields
 */
async function* events(body, alive) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value } = await reader.read().catch(() => ({ value: undefined }));
    if (value === undefined) return;
    alive();
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split("\n").map((line) => line.split(/: (.*)/s, 2)));
      if (fields.id) yield fields;
    }
  }
}
