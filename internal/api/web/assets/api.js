// Requests to the server, with the user's key.

import { explain } from "./errors.js";

/** @import {StoredFile} from "./types.js" */

/** A request that failed. Its message says what to do next. */
export class APIError extends Error {
  /**
   * @param {number} status 0 if no reply came
   * @param {string} [detail] what the server said
   */
  constructor(status, detail) {
    super(explain(status, detail));
    this.status = status;
  }

  /** @returns {boolean} whether the same request may work later */
  get retryable() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const session = { key: "", maxFileBytes: Infinity, onUnauthorized: () => {} };

/**
 * @param {string} path
 * @param {Omit<RequestInit, "headers"> & {headers?: Record<string, string>}} [options]
 * @returns {Promise<Response>} a success
 */
export async function request(path, options = {}) {
  const headers = session.key ? { ...options.headers, Authorization: `Bearer ${session.key}` } : options.headers;
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new APIError(0);
  });
  if (response.ok) return response;
  throw toAPIError(response.status, await response.json().catch(() => undefined));
}

/**
 * @param {number} status
 * @param {{detail?: string} | null | undefined} problem the reply's JSON
 * @returns {APIError}
 */
function toAPIError(status, problem) {
  if (status === 401) session.onUnauthorized();
  return new APIError(status, problem?.detail);
}

/**
 * Stores a file. It uses XMLHttpRequest, because fetch does not report an upload's progress.
 * @param {string} path
 * @param {File} file
 * @param {AbortSignal} signal
 * @param {(part: number) => void} progress told how much has been sent, from 0 to 1
 * @returns {Promise<StoredFile>}
 */
export const upload = (path, file, signal, progress) => new Promise((resolve, reject) => {
  signal.throwIfAborted();
  const xhr = new XMLHttpRequest();
  xhr.open("PUT", path);
  xhr.responseType = "json";
  xhr.setRequestHeader("Content-Type", "application/octet-stream");
  if (session.key) xhr.setRequestHeader("Authorization", `Bearer ${session.key}`);
  xhr.upload.addEventListener("progress", ({ loaded, total }) => progress(loaded / (total || 1)));
  xhr.addEventListener("loadend", () => (xhr.status === 201 ? resolve(xhr.response) : reject(toAPIError(xhr.status, xhr.response))));
  signal.addEventListener("abort", () => xhr.abort());
  xhr.send(file);
});

/**
 * @param {string} path
 * @param {string} [method]
 * @param {object} [data]
 * @returns {Promise<any>} the reply's JSON
 */
export async function call(path, method = "GET", data) {
  const response = await request(path, { method, body: data && JSON.stringify(data) });
  return response.status === 204 ? undefined : response.json().catch(() => Promise.reject(new APIError(0)));
}

/**
 * Turns a 404 into undefined, for use in a promise's catch.
 * @param {unknown} error
 * @returns {undefined}
 */
export function ignoreNotFound(error) {
  if (!(error instanceof APIError && error.status === 404)) throw error;
  return undefined;
}

/** @returns {string} a random id; unlike crypto.randomUUID, it works on plain HTTP */
export const newID = () => Array.from(crypto.getRandomValues(new Uint8Array(12)), (b) => b.toString(16).padStart(2, "0")).join("");

/**
 * @param {number} ms
 * @returns {Promise<void>}
 */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** An event that may have been accepted. Sent again, it keeps its id, so that it cannot start two runs. */
let unconfirmed = { content: "", id: "" };

/**
 * Posts a CloudEvent.
 * @param {"chat.requested" | "code.requested"} type
 * @param {object} data
 * @returns {Promise<string>} the id of its run
 */
export async function post(type, data) {
  const content = JSON.stringify([type, data]);
  if (unconfirmed.content !== content) unconfirmed = { content, id: newID() };
  const event = { specversion: "1.0", id: unconfirmed.id, source: "/sandchain/page", type: `dev.sandchain.${type}`, datacontenttype: "application/json", data };
  const response = await request("/v1/events", { method: "POST", headers: { "Content-Type": "application/cloudevents+json" }, body: JSON.stringify(event) });
  const run = await response.json();
  unconfirmed = { content: "", id: "" };
  return run.id;
}

/**
 * @param {string} url of a file
 * @returns {Promise<string>} one that a picture or a link can use, with no header
 */
export async function signedURL(url) {
  return session.key ? (await call("/v1/tokens", "POST", { url })).url : url;
}
