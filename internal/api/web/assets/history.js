import { call, request } from "./api.js";
import { byId, complain, el, fill, icon, sentence, spinner, withCommands } from "./dom.js";
import { ExecutionCard, badge } from "./execution.js";
import { moment, statuses } from "./format.js";

/** @import {Thread} from "./conversation.js" */
/** @import {Execution} from "./types.js" */

const pageSize = 10;

/** The record of executions. It is read straight from the store: no event is sent, and no model is called. */
export class History {
  #dialog = byId("history", HTMLDialogElement);
  /** The cursor of each page up to the one shown. */
  #cursors = [""];
  #next = "";
  #loads = 0;

  /** @param {() => Thread} thread returns the open conversation */
  constructor(thread) {
    this.thread = thread;
    byId("filter-status").append(...Object.entries(statuses).map(([value, [label]]) => el("option", { value }, label)));
    byId("open-history").addEventListener("click", () => {
      this.#dialog.showModal();
      fill(byId("executions"));
      void this.#load([""]);
      void this.#verify();
    });
    byId("filters").addEventListener("change", () => this.#load([""]));
    byId("older").addEventListener("click", () => this.#load([...this.#cursors, this.#next]));
    byId("newer").addEventListener("click", () => this.#load(this.#cursors.slice(0, -1)));
  }

  /** @returns {Promise<void>} */
  async #verify() {
    /** @type {(tone: string, symbol: Element, headline: string, text: string) => void} */
    const show = (tone, symbol, headline, text) => {
      fill(byId("verdict"), symbol, el("span", {}, el("b", {}, headline), " ", withCommands(text))).className = `notice ${tone}`;
    };
    show("", spinner(), "Checking the record…", "");
    try {
      let record = { status: "checking", checked_at: "", detail: "" };
      // The server holds each request for a while, so this does not spin.
      while (record.status === "checking" && this.#dialog.open) record = await call("/v1/record");
      if (record.status === "verified") show("good", icon("shield"), "The record verifies.", `Its signature, chain and contents were checked on ${moment(record.checked_at)}.`);
      if (record.status === "broken") show("bad", icon("alert"), "The record does not verify.", sentence(record.detail));
    } catch (error) {
      show("bad", icon("alert"), "The record could not be checked.", sentence(error));
    }
  }

  /**
   * @param {string[]} cursors
   * @returns {Promise<void>}
   */
  async #load(cursors) {
    const load = ++this.#loads;
    const filters = {
      status: byId("filter-status", HTMLSelectElement).value,
      workspace: byId("filter-scope", HTMLSelectElement).value && this.thread().id,
      since: midnight("filter-since", 0),
      until: midnight("filter-until", 1),
    };
    complain();
    const page = await call(`/v1/executions?${new URLSearchParams({ ...filters, cursor: cursors.at(-1) ?? "", limit: String(pageSize) })}`).catch(complain);
    if (!page || load !== this.#loads) return;
    [this.#cursors, this.#next] = [cursors, page.next_cursor];
    const none = Object.values(filters).some(Boolean) ? "Nothing matches. Widen the filters." : "No code has run yet. Ask a question, or run some Python.";
    byId("history-note").textContent = page.executions.length ? "" : none;
    byId("page-number").textContent = `Page ${cursors.length}`;
    byId("newer", HTMLButtonElement).disabled = cursors.length === 1;
    byId("older", HTMLButtonElement).disabled = !this.#next;
    fill(byId("executions"), ...page.executions.map((/** @type {Execution} */ x) => this.#row(x)));
  }

  /**
   * @param {Execution} x
   * @returns {HTMLElement}
   */
  #row(x) {
    const pending = x.status === "pending";
    const artifacts = [[".py", x.code_url], [".meta.json", x.meta_url], [".result.json", x.result_url]].slice(0, pending ? 2 : 3);
    const start = el("code", {}, "\u00a0");
    const detail = el("div", { class: "detail", hidden: true });
    const click = () => {
      detail.hidden = !detail.hidden;
      opener.ariaExpanded = String(!detail.hidden);
      if (!detail.hidden) this.#card(x).then((card) => fill(detail, card), complain);
    };
    const opener = el("button", { class: "quiet opener", "aria-expanded": "false", click }, icon("chevron"),
      el("span", {}, start, el("small", {}, el("span", { class: "id" }, x.execution_id), " ", el("time", {}, moment(x.started_at)))));
    if (!x.pruned) void opening(x).then((text) => (start.textContent = text));
    return el("li", {}, opener, badge(x.status),
      x.pruned ? el("small", { class: "chips" }, "Pruned; its digests remain") : el("div", { class: "chips" }, ...artifacts.map(([suffix, href]) =>
        el("a", { class: "chip", href, download: true, "aria-label": `Download ${x.execution_id}${suffix}` }, icon("download"), suffix))),
      detail);
  }

  /**
   * @param {Execution} x
   * @returns {Promise<HTMLElement>}
   */
  async #card(x) {
    const card = new ExecutionCard(await (await request(x.code_url)).text(), async (code) => {
      const accepted = await this.thread().send("python", code);
      if (accepted) this.#dialog.close();
      return accepted;
    });
    if (x.status !== "pending") card.finish(await call(x.result_url));
    return card.element;
  }
}

/**
 * @param {Execution} x
 * @returns {Promise<string>} the first lines of its code that are not imports, as one
 */
async function opening(x) {
  const code = await request(x.code_url, { headers: { Range: "bytes=0-999" } }).then((reply) => reply.text(), () => "");
  const lines = code.split("\n").map((line) => line.trim()).filter(Boolean);
  return lines.slice(Math.max(lines.findIndex((line) => !/^(import|from) /.test(line)), 0)).join("  ").slice(0, 120);
}

/**
 * @param {string} id of a date input
 * @param {number} days to add
 * @returns {string} when that day starts in the user's time zone, or "" if none is chosen
 */
function midnight(id, days) {
  const day = new Date(`${byId(id, HTMLInputElement).value}T00:00`);
  day.setDate(day.getDate() + days);
  return day.getFullYear() > 1 ? day.toISOString() : "";
}
