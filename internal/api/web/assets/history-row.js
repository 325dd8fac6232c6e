// One row of the History dialog, which lists past executions of code.

import { call, ignoreNotFound, newID, request } from "./api.js";
import { addressOf, Thread } from "./conversation.js";
import { el, fill, icon, showError } from "./dom.js";
import { hasUnsentEdit } from "./editor.js";
import { evidence } from "./evidence.js";
import { badge, ExecutionCard } from "./execution.js";
import { dateTime, quoted } from "./format.js";
import { follow } from "./stream.js";

/** @import {Execution} from "./types.js" */

/** One execution in the history. It opens to show the code and its result. */
export class HistoryRow {
  #execution;
  #status = el("span");
  #downloads = el("div", { class: "chips" });
  #detail = el("div", { class: "detail", hidden: true });
  #opener;
  #watching = new AbortController();
  /** Called when the execution is found to have ended. */
  #ended = () => {};

  /**
   * @param {Execution} x
   * @param {() => Thread} thread returns the open conversation
   * @param {() => void} started called once edited code has been accepted
   */
  constructor(x, thread, started) {
    this.id = x.execution_id;
    this.thread = thread;
    this.started = started;
    this.#execution = x;
    const start = el("code", {}, "\u00a0");
    this.#opener = el("button", { class: "quiet opener", "aria-expanded": "false", click: () => this.#toggle() }, icon("chevron"),
      el("span", {}, start, el("small", {}, Boolean(x.action) && "Process · ", el("span", { class: "id" }, this.id), " ", el("time", {}, dateTime(x.started_at)))));
    if (!x.pruned) void codeSummary(x).then((text) => (start.textContent = text));
    this.element = el("li", {}, this.#opener, this.#status, this.#downloads, this.#detail);
    this.#draw();
    if (hasUnsentEdit(`history ${this.id}`)) this.#toggle();
  }

  /** @returns {boolean} */
  get expanded() {
    return !this.#detail.hidden;
  }

  /**
   * @param {Execution} x the same execution, as it is now
   * @returns {this}
   */
  update(x) {
    const changed = x.status !== this.#execution.status || x.pruned !== this.#execution.pruned;
    this.#execution = x;
    if (changed) this.#draw();
    if (x.status !== "pending") this.#ended();
    return this;
  }

  /** Stops following the execution's output. */
  close() {
    this.#watching.abort();
  }

  #draw() {
    const x = this.#execution;
    const artifacts = [[x.code_url.slice(x.code_url.lastIndexOf(".")), x.code_url], [".meta.json", x.meta_url], [".result.json", x.result_url]].slice(0, x.status === "pending" ? 2 : 3);
    fill(this.#status, badge(x.status));
    fill(this.#downloads, ...(x.pruned ? [el("small", {}, "Pruned; its digests remain")] : artifacts.map(([suffix, href]) =>
      el("a", { class: "chip", href, download: true, "aria-label": `Download ${this.id}${suffix}` }, icon("download"), suffix))));
  }

  #toggle() {
    this.close();
    this.#detail.hidden = this.expanded;
    this.#opener.ariaExpanded = String(this.expanded);
    if (this.expanded) this.#showCard((this.#watching = new AbortController()).signal).catch(showError);
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<void>}
   */
  async #showCard(signal) {
    const x = this.#execution;
    const [code, { note }] = await Promise.all([request(x.code_url).then((reply) => reply.text()), destination(x)]);
    if (signal.aborted) return;
    const card = new ExecutionCard(`history ${this.id}`, x.language, code, (edited) => this.#run(edited), x.action ? "Process" : undefined);
    card.start();
    fill(this.#detail, card.element, el("p", { class: "hint destination" }, note));
    await (x.action ? this.#waitForProcess(card) : this.#followRun(card, signal));
    if (signal.aborted) return;
    const result = await call(x.result_url).catch(ignoreNotFound);
    if (!result) return;
    card.finish(result);
    const more = await evidence(result, !x.action);
    if (!signal.aborted) this.#detail.append(more);
  }

  /**
   * Only the run's events have live output, and the order of stdout and stderr. They go when a conversation is deleted.
   * @param {ExecutionCard} card
   * @param {AbortSignal} signal
   * @returns {Promise<void>}
   */
  #followRun(card, signal) {
    return follow(this.#execution.run, signal, {
      receive: (type, data) => {
        if (data.execution_id === this.id && type === "code.output") card.output.print(data.stream, data.text);
        return data.execution_id === this.id && type === "code.completed";
      },
      connection: () => {},
    }).catch(ignoreNotFound);
  }

  /**
   * A process's output is not followed, since that would resume its workspace.
   * @param {ExecutionCard} card
   * @returns {Promise<void>} settles once the list says that it has ended
   */
  async #waitForProcess(card) {
    if (this.#execution.status !== "pending") return;
    const hint = card.element.appendChild(el("p", { class: "hint" }, "Its output is shown once it has ended."));
    await new Promise((resolve) => (this.#ended = () => resolve(undefined)));
    hint.remove();
  }

  /**
   * Runs code where the execution ran, and opens that conversation.
   * @param {string} code
   * @returns {Promise<boolean>} whether it was accepted
   */
  async #run(code) {
    try {
      const { id } = await destination(this.#execution);
      if (id === this.thread().id && this.thread().state === "ready") {
        if (!(await this.thread().send(this.#execution.language, code))) return false;
      } else {
        await new Thread(id).start(this.#execution.language, code);
        if (location.hash === addressOf(id)) dispatchEvent(new HashChangeEvent("hashchange"));
        else location.hash = addressOf(id);
      }
    } catch (error) {
      showError(error);
      return false;
    }
    this.started();
    return true;
  }
}

/**
 * @param {Execution} x
 * @returns {Promise<{id: string, note: string}>} the conversation in which an edit of it runs, and a sentence that says so
 */
async function destination({ workspace }) {
  if (!workspace) return { id: newID(), note: "This ran in no conversation, so an edit runs in a new one." };
  const { path, filesPath } = new Thread(workspace);
  const conversation = await call(`${path}?limit=1`).catch(ignoreNotFound);
  if (conversation) return { id: workspace, note: `An edit runs in the conversation ${quoted(conversation.title)}.` };
  if (await call(filesPath).catch(ignoreNotFound)) return { id: workspace, note: `An edit runs in the workspace ${quoted(workspace)}, which then opens as a conversation.` };
  return { id: newID(), note: "Its conversation was deleted, so an edit runs in a new one." };
}

/**
 * @param {Execution} x
 * @returns {Promise<string>} the first lines of its code that are not imports, as one
 */
async function codeSummary(x) {
  const code = await request(x.code_url, { headers: { Range: "bytes=0-999" } }).then((reply) => reply.text(), () => "");
  const lines = code.split("\n").map((line) => line.trim()).filter(Boolean);
  return lines.slice(Math.max(lines.findIndex((line) => !/^(import|from) /.test(line)), 0)).join("  ").slice(0, 120);
}
