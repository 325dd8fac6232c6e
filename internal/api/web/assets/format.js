// Formats numbers, sizes, times, names and the statuses of executions for display.

/**
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {number} bytes
 * @returns {string}
 */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 3);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/**
 * @param {number} ms
 * @returns {string}
 */
export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

/**
 * @param {number} ms
 * @returns {string} in whole seconds, such as "2 min 5 s"
 */
export function elapsed(ms) {
  const seconds = Math.floor(ms / 1000);
  return seconds < 60 ? `${seconds} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/**
 * @param {string} name
 * @returns {string} it in quotation marks, isolated so that right-to-left text in it cannot reorder the sentence
 */
export const quoted = (name) => `“\u2068${name}\u2069”`;

/**
 * @param {string} time in RFC 3339
 * @returns {string}
 */
export const dateTime = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });

/**
 * For each status: its label, its colour, and what to do next.
 * @type {Record<string, [label: string, tone: string, advice?: string]>}
 */
export const statuses = {
  pending: ["Running", "busy"],
  ok: ["Succeeded", "good"],
  error: ["Error", "bad"],
  timeout: ["Timed out", "bad", "Split the work into shorter pieces of code."],
  out_of_memory: ["Out of memory", "bad", "Work on less data at a time."],
  cancelled: ["Stopped", "plain"],
  unknown: ["Unknown", "bad", "Check the conversation's files before you run it again."],
  not_run: ["Not run", "bad", "It is safe to run it again."],
};
