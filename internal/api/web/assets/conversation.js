import { absent, call, post } from "./api.js";
import { complain, el } from "./dom.js";
import { recall, remember } from "./storage.js";
import { Turn } from "./turn.js";

/** @import {Conversation, Execution, StoredFile} from "./types.js" */
/** @typedef {{run: string, message?: string, running: boolean, at: number}} Entry */

const turnsAtOnce = 15;

/** One conversation, from when it is opened until another is. The server has it once anything has been sent. */
export class Thread {
  title = "";
  /** @type {StoredFile[]} */
  files = [];
  /** @type {Turn[]} */
  turns = [];
  element = el("div");
  #closing = new AbortController();
  #sending = false;

  /**
   * @param {string} id
   * @param {(change: "turns" | "sent" | "files") => void} changed
   */
  constructor(id, changed) {
    this.id = id;
    this.changed = changed;
    this.path = `/v1/conversations/${encodeURIComponent(id)}`;
    this.filesPath = `/v1/workspaces/${encodeURIComponent(id)}/files`;
  }

  /** @returns {Turn[]} */
  get running() {
    return this.turns.filter((turn) => turn.running);
  }

  /** @returns {Promise<boolean>} whether the server has it */
  async load() {
    /** @type {Conversation | undefined} */
    const stored = await call(this.path).catch(absent);
    if (!stored) return false;
    this.title = stored.title;
    const query = new URLSearchParams({ workspace: this.id, since: stored.created_at, limit: "1000" });
    /** @type {[{executions: Execution[]}, void]} */
    const [{ executions }] = await Promise.all([call(`/v1/executions?${query}`), this.loadFiles()]);
    /** @type {Map<string, Entry>} */
    const entries = new Map();
    // Code that is still waiting for a sandbox is not yet in the history.
    const waiting = recall(`run ${this.id}`);
    if (waiting) entries.set(waiting, { run: waiting, running: true, at: Infinity });
    for (const x of executions.filter((x) => !x.pruned)) entries.set(x.run, { run: x.run, running: x.status === "pending", at: Date.parse(x.started_at) });
    for (const x of stored.exchanges ?? []) entries.set(x.run, { run: x.run, message: x.message, running: x.status === "running", at: Date.parse(x.asked_at) });
    this.#showEarlier([...entries.values()].sort((a, b) => a.at - b.at));
    return true;
  }

  /** @param {Entry[]} entries oldest first */
  #showEarlier(entries) {
    this.element.prepend(...entries.splice(-turnsAtOnce).map((entry) => this.#watch(entry)));
    if (entries.length === 0) return;
    const click = () => {
      button.remove();
      this.#showEarlier(entries);
    };
    const button = el("button", { class: "earlier", click }, "Show earlier messages");
    this.element.prepend(button);
  }

  /**
   * @param {ConstructorParameters<typeof Turn>[0]} entry
   * @returns {HTMLElement}
   */
  #watch(entry) {
    const turn = new Turn(entry, { run: (code) => this.send("python", code), ask: (message) => this.send("ask", message) });
    this.turns.push(turn);
    void turn.watch(this.#closing.signal).then(() => {
      if (this.#closing.signal.aborted) return;
      if (recall(`run ${this.id}`) === turn.run) remember(`run ${this.id}`, "");
      this.changed("turns");
      if (entry.running) this.loadFiles().catch(complain);
    });
    return turn.element;
  }

  /** @returns {Promise<void>} */
  async loadFiles() {
    this.files = (await call(this.filesPath).catch(absent))?.files ?? [];
    this.changed("files");
  }

  /**
   * Has the server list the conversation, under a title made from text unless it has one.
   * @param {string} text
   * @returns {Promise<void>}
   */
  async keep(text) {
    this.title = (await call(this.path, "PUT", { title: titleOf(text) })).title;
  }

  /**
   * @param {"ask" | "python"} mode
   * @param {string} text
   * @param {string[]} [attached] the names of the files that came with it
   * @returns {Promise<boolean>} whether it was accepted; if not, the user has been told why
   */
  async send(mode, text, attached) {
    if (this.#sending) return false;
    this.#sending = true;
    complain();
    try {
      const namedAfterFile = this.turns.length === 0 && this.files.some((file) => titleOf(file.name) === this.title);
      if (namedAfterFile) this.title = (await call(this.path, "PATCH", { title: titleOf(text) })).title;
      else if (mode === "python") await this.keep(text);
      const run = await (mode === "ask" ? post("chat.requested", { message: text, conversation: this.id }) : post("code.requested", { code: text, workspace: this.id }));
      this.title ||= titleOf(text);
      if (mode === "python") remember(`run ${this.id}`, run);
      this.element.append(this.#watch({ run, message: mode === "ask" ? text : undefined, running: true, attached }));
      this.changed("sent");
      return true;
    } catch (error) {
      complain(error);
      return false;
    } finally {
      this.#sending = false;
    }
  }

  /** @returns {Promise<unknown>} */
  stop() {
    return Promise.all(this.running.map((turn) => call(`/v1/runs/${turn.run}/cancel`, "POST")));
  }

  /** Stops watching. Its runs go on. */
  close() {
    this.#closing.abort();
    this.changed = () => {};
  }
}

/**
 * @param {string} text
 * @returns {string} its start, on one line
 */
function titleOf(text) {
  const letters = [...text.slice(0, 1000).replace(/[\s\p{Cc}]+/gu, " ").trim()];
  return letters.length > 80 ? `${letters.slice(0, 79).join("")}…` : letters.join("") || "Untitled";
}
