// Rewords the server's errors for the page's users. The originals are for programmers, and name routes, fields and
// headers.

import { size } from "./format.js";

export const expiredKey = "that key has expired: ask the operator for a new one";

const attachInstead = "shorten it, or attach the long part as a file";

/** @type {[pattern: RegExp, reword: (...groups: string[]) => string][]} */
const wordings = [
  [/^the field "(message|code)" has (\d+) bytes, and the limit is (\d+)/,
    (field, _, limit) => `your ${field === "code" ? "code" : "question"} is longer than the limit of ${size(Number(limit))}: ${attachInstead}`],
  [/^the body is too large/, () => `that is too long to send: ${attachInstead}`],
  [/^the field "(message|code)" is missing/, () => "there is nothing to send: write something first"],
  [/^the field "title" .* (\d+) characters/, (limit) => `a title needs 1 to ${limit} characters, on one line`],
  [/^(\d+) runs are waiting/, () => "too many of your questions and programs are under way: wait for one to end, then try again"],
  [/may start (\d+) runs a minute/, (limit) => `you have reached the limit of ${limit} a minute: wait a moment, then try again`],
  [/^this tenant may store (.+?) \(/, (limit) => `your ${limit} of storage is full: delete files that no code has used, or ask the operator for more`],
  [/^this tenant has used today's (.+?) \(/, (quota) => `you have used today's ${quota}: wait until midnight in UTC, or ask the operator for more`],
  [/^this tenant has (\d+) forks/, (limit) => `you have reached the limit of ${limit} for branches: delete one, then try again`],
  [/no space for a snapshot/, () => "the server's disk has no space for a branch: delete some conversations, or ask the operator to free some space"],
  [/^the file is larger than the limit of (\d+)/, (limit) => `the limit for a file is ${size(Number(limit))}: compress or split it`],
  [/^the workspace would pass its limit of (\d+) .* (\d+) files/,
    (bytes, count) => `a conversation holds at most ${size(Number(bytes))} in ${count} files: delete some under Files`],
  [/^a name in the URL|give a relative name/, () => "that name is too long, or has a character that is not allowed: rename it"],
  [/^there is no (conversation|workspace|run) /, () => "the conversation was deleted"],
  [/^there is no (file|execution) /, (kind) => `that ${kind} was deleted`],
  [/^the bodies of execution/, () => "its code and result were deleted, because the server keeps them for a limited time"],
  [/^the body was cut short/, () => "the connection broke: try again"],
];

const programmersWords = /\/v1\/|\b(HTTP|JSON|URL|the (field|parameter|body))\b/;

/**
 * @param {number} status
 * @param {string} [detail] of the server's reply, if it had one
 * @returns {string} what went wrong, and what the user can do about it
 */
export function explain(status, detail = "") {
  if (status === 0) return "the server cannot be reached: check your connection and that Sandchain is running, then try again";
  if (detail.startsWith("the key expired")) return expiredKey;
  if (status === 401) return "you are no longer signed in";
  for (const [pattern, reword] of wordings) {
    const match = pattern.exec(detail);
    if (match) return reword(...match.slice(1));
  }
  if (detail && !programmersWords.test(detail)) return detail.replace(/send the (request|event) again/, "try again");
  if (status === 413) return "that is more than the server takes at once: make it smaller";
  return status >= 500 || status === 429 ? `the server is not available (error ${status}): try again shortly` : `the server refused that (error ${status}): reload the page and try again`;
}
