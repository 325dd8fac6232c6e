// The state of the open conversation. It is a list of turns, each of which shows one run: a question and its answer, or
// code that the user ran.

import { call, ignoreNotFound, post } from "./api.js";
import { cellsOf, inheritedCells } from "./cells.js";
import { el, restoreFocus, toSentence, showError } from "./dom.js";
import { hasUnsentEdit } from "./editor.js";
import { browserStorage, tabStorage } from "./storage.js";
import { Turn } from "./turn.js";

/** @import {Conversation, StoredFile, Workspace} from "./types.js" */
/** @typedef {{run: string, message?: string, running: boolean, at: number}} Entry */
/** @typedef {"turns" | "sent" | "files" | "workspace"} Change */

const turnsPerPage = 15;
/** The most runs at once. Each holds one of a browser's six connections to a server, and Stop needs one too. */
const maxRunning = 4;

export const busy = "A run is under way. Wait for it or press Stop, then send this.";

/** One conversation, from when it is opened until another is. */
export class Thread {
  /**
   * A new one becomes ready when the server has it, which is once anything is sent or attached. Any other is loading,
   * and then ready, failed or gone. A ready one is gone once it is found to be deleted.
   * @type {"new" | "loading" | "ready" | "failed" | "gone"}
   */
  state = "new";
  /** Why it is failed or gone. */
  problem = "";
  title = "";
  /** @type {StoredFile[]} */
  files = [];
  /** @type {Workspace | undefined} the server has none until there are files or runs */
  workspace;
  /** @type {Turn[]} */
  turns = [];
  element = el("div");
  #closing = new AbortController();
  #sending = false;
  #loaded = Promise.resolve();
  #listings = 0;
  #workspaceLoads = 0;

  /**
   * @param {string} id
   * @param {(change: Change) => void} [changed]
   */
  constructor(id, changed = () => {}) {
    this.id = id;
    this.changed = changed;
    this.path = `/v1/conversations/${encodeURIComponent(id)}`;
    this.workspacePath = `/v1/workspaces/${encodeURIComponent(id)}`;
    this.filesPath = `${this.workspacePath}/files`;
  }

  /** @returns {Turn[]} */
  get running() {
    return this.turns.filter((turn) => turn.running);
  }

  /** Reads it from the server. */
  load() {
    this.state = "loading";
    this.#loaded = this.#read().catch((error) => {
      [this.state, this.problem] = ["failed", `This conversation could not be loaded. ${toSentence(error)}`];
    }).then(() => this.changed("turns"));
  }

  /** @returns {Promise<void>} */
  async #read() {
    const unfinished = this.#unfinished;
    /** @type {Conversation | undefined} */
    const stored = await call(this.path).catch(ignoreNotFound);
    if (!stored) return this.#markGone();
    this.title = stored.title;
    const [own, inherited] = await Promise.all([cellsOf(stored), this.#loadWorkspace().then((found) => inheritedCells(stored, found?.parent)), this.loadFiles()]);
    /** @type {Map<string, Entry>} */
    const entries = new Map(unfinished.map((run) => [run, { run, running: true, at: Number.MAX_VALUE }]));
    // There is one entry for each run. Cells give those that only ran code.
    // Exchanges, the server's pairs of question and answer, give the rest.
    for (const x of [...inherited, ...own]) entries.set(x.run, { run: x.run, running: x.status === "pending", at: Date.parse(x.started_at) });
    for (const x of stored.exchanges ?? []) entries.set(x.run, { run: x.run, message: x.message, running: x.status === "running", at: Date.parse(x.asked_at) });
    const sorted = [...entries.values()].sort((a, b) => a.at - b.at);
    const firstActive = sorted.findIndex((entry) => entry.running || hasUnsentEdit(entry.run));
    this.state = "ready";
    this.#showEarlier(sorted, Math.max(turnsPerPage, firstActive < 0 ? 0 : sorted.length - firstActive));
  }

  /** @returns {string[]} the runs of code that this browser started: the server lists none that is still queued */
  get #unfinished() {
    return browserStorage.get(`run ${this.id}`).split(" ").filter(Boolean);
  }

  set #unfinished(runs) {
    browserStorage.set(`run ${this.id}`, runs.join(" "));
  }

  #markGone() {
    [this.state, this.problem] = ["gone", "This conversation was deleted, or belongs to another tenant."];
    [this.title, this.turns, this.files, this.#unfinished, this.workspace] = ["", [], [], [], undefined];
    this.#closing.abort();
    this.element.replaceChildren();
    this.changed("files");
  }

  /**
   * Finds out whether it was renamed or deleted elsewhere.
   * @returns {Promise<void>}
   */
  async #check() {
    await this.#loaded;
    if (this.state !== "ready") return;
    const stored = await call(`${this.path}?limit=1`).catch(ignoreNotFound);
    if (!stored) return this.#markGone();
    this.title = stored.title;
    this.changed("turns");
  }

  /**
   * The server makes a conversation that it does not have, so this comes before every write.
   * @returns {Promise<void>}
   */
  async #checkWritable() {
    await this.#check();
    if (this.problem) throw new Error(this.problem);
  }

  /**
   * Catches up with its title, files and state, which other tabs and clients can change.
   * @returns {Promise<void>}
   */
  async refresh() {
    try {
      await this.#check();
      if (this.state === "ready") await Promise.all([this.loadFiles(), this.#loadWorkspace()]);
    } catch {
      // This refresh is in the background. The user's next action will report the same failure.
    }
  }

  /** Catches up with its state alone, in the background. Reading the state neither resumes it nor keeps it from pausing. */
  refreshState() {
    if (this.state === "ready") this.#loadWorkspace().catch(() => {});
  }

  /** @returns {Promise<Workspace | undefined>} */
  async #loadWorkspace() {
    const load = ++this.#workspaceLoads;
    const workspace = await call(this.workspacePath).catch(ignoreNotFound);
    if (load === this.#workspaceLoads && this.state !== "gone") {
      this.workspace = workspace;
      this.changed("workspace");
    }
    return workspace;
  }

  /**
   * @param {Entry[]} entries oldest first
   * @param {number} count how many of the last to show
   * @returns {HTMLElement | undefined} the last that it showed
   */
  #showEarlier(entries, count) {
    const shown = entries.splice(-count).map((entry) => this.#watch(entry));
    this.element.prepend(...shown);
    const click = () => {
      button.remove();
      this.#showEarlier(entries, turnsPerPage)?.focus();
    };
    const button = el("button", { class: "earlier", click }, "Show earlier messages");
    if (entries.length > 0) this.element.prepend(button);
    return shown.at(-1);
  }

  /**
   * @param {{run: string, message?: string, running: boolean}} entry
   * @returns {HTMLElement}
   */
  #watch(entry) {
    const turn = new Turn({ ...entry, attached: tabStorage.getJSON(`attached ${entry.run}`) }, {
      run: (language, code) => this.send(language, code),
      ask: (message) => this.send("ask", message),
      codeStarted: () => this.refreshState(),
      filesChanged: () => void this.loadFiles().catch(() => {}),
    });
    this.turns.push(turn);
    void turn.watch(this.#closing.signal).then(() => {
      if (this.#closing.signal.aborted) return;
      this.#unfinished = this.#unfinished.filter((run) => run !== turn.run);
      this.changed("turns");
      if (entry.running) void this.refresh();
    });
    return turn.element;
  }

  /** @returns {Promise<StoredFile[]>} */
  async loadFiles() {
    const listing = ++this.#listings;
    const files = (await call(this.filesPath).catch(ignoreNotFound))?.files ?? [];
    if (listing === this.#listings) {
      this.files = files;
      this.changed("files");
    }
    return files;
  }

  /**
   * @param {"PUT" | "PATCH"} method PUT makes the conversation or marks it as just used; PATCH renames it
   * @param {string} text to make a title from
   * @returns {Promise<void>}
   */
  async #save(method, text) {
    this.title = (await call(`${this.path}?limit=1`, method, { title: titleOf(text) })).title;
    this.state = "ready";
    this.changed("turns");
  }

  /**
   * Makes sure that the server has the conversation. A new one has the file's name until its first message.
   * @param {string} name
   * @returns {Promise<void>}
   */
  async createForFile(name) {
    await this.#checkWritable();
    const isNew = this.state === "new";
    await this.#save("PUT", name);
    if (isNew) tabStorage.set(`title ${this.id}`, this.title);
  }

  /**
   * Starts a run, and does not show it.
   * @param {string} mode "ask", or the name of a language
   * @param {string} text
   * @returns {Promise<string>} its id
   */
  async start(mode, text) {
    await this.#checkWritable();
    const fileTitles = [tabStorage.get(`title ${this.id}`), ...this.files.map((file) => titleOf(file.name))];
    if (this.title && this.turns.length === 0 && fileTitles.includes(this.title)) await this.#save("PATCH", text);
    const run = await (mode === "ask" ? post("chat.requested", { message: text, conversation: this.id }) : this.#startCode(mode, text));
    this.title ||= titleOf(text);
    this.state = "ready";
    return run;
  }

  /**
   * @param {string} language
   * @param {string} code
   * @returns {Promise<string>} the run's id
   */
  async #startCode(language, code) {
    await this.#save("PUT", code);
    const run = await post("code.requested", { code, language, workspace: this.id });
    this.#unfinished = [...this.#unfinished, run];
    return run;
  }

  /**
   * Starts a run, and shows it.
   * @param {string} mode "ask", or the name of a language
   * @param {string} text
   * @param {string[]} [attached] the names of the files that came with it
   * @returns {Promise<boolean>} whether it was accepted; if not, the user has been told why
   */
  async send(mode, text, attached = []) {
    if (this.#sending) return false;
    this.#sending = true;
    showError();
    try {
      if (this.running.length >= (mode === "ask" ? 1 : maxRunning)) throw new Error(busy);
      const run = await this.start(mode, text);
      if (attached.length > 0) tabStorage.setJSON(`attached ${run}`, attached);
      this.element.append(this.#watch({ run, message: mode === "ask" ? text : undefined, running: true }));
      this.changed("sent");
      return true;
    } catch (error) {
      showError(error);
      return false;
    } finally {
      this.#sending = false;
      restoreFocus();
    }
  }

  /** @returns {Promise<unknown>} */
  stop() {
    return Promise.all(this.running.map((turn) => call(`/v1/runs/${turn.run}/cancel`, "POST").catch(ignoreNotFound)));
  }

  /** Stops watching. Its runs go on. */
  close() {
    this.#closing.abort();
    this.changed = () => {};
  }
}

/**
 * @param {string} id of a conversation
 * @returns {string} the part of the page's address that opens it
 */
export const addressOf = (id) => `#${new URLSearchParams({ c: id })}`;

/**
 * @param {string} text
 * @returns {string} its start, on one line
 */
export function titleOf(text) {
  const letters = [...text.slice(0, 1000).replace(/[\s\p{Cc}]+/gu, " ").trim()];
  return letters.length > 80 ? `${letters.slice(0, 79).join("")}…` : letters.join("") || "Untitled";
}
