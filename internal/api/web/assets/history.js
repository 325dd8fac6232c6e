// The History dialog: a paged list of past executions of code, and the result of verifying their signed audit record.

import { call } from "./api.js";
import { byId, el, fill, icon, reconcile, refreshWhileOpen, restoreFocus, toSentence, showError, spinner, withCommands } from "./dom.js";
import { hasUnsentEdit } from "./editor.js";
import { dateTime, statuses } from "./format.js";
import { HistoryRow } from "./history-row.js";
import { tabStorage } from "./storage.js";

/** @import {Thread} from "./conversation.js" */
/** @import {Execution} from "./types.js" */

const filterIDs = ["filter-status", "filter-scope", "filter-since", "filter-until"];
const pageSize = 10;

/** The record of executions. It is read straight from the store: no event is sent, and no model is called. */
export class History {
  #dialog = byId("history", HTMLDialogElement);
  /** The cursor of each page up to the one shown. */
  #cursors = [""];
  #next = "";
  #loads = 0;
  #loading = false;
  /** @type {Map<string, HistoryRow>} */
  #rows = new Map();

  /** @param {() => Thread} thread returns the open conversation */
  constructor(thread) {
    this.thread = thread;
    byId("filter-status").append(...Object.entries(statuses).map(([value, [label]]) => el("option", { value }, label)));
    byId("open-history").addEventListener("click", () => this.#open([""]));
    this.#dialog.addEventListener("close", () => {
      if (this.#dialog.open) return;
      tabStorage.set("history", "");
      this.#show([]);
    });
    refreshWhileOpen(this.#dialog, async () => this.#loading || this.#read(this.#cursors, true));
    byId("filters").addEventListener("change", () => this.#load([""]));
    byId("older").addEventListener("click", () => this.#load([...this.#cursors, this.#next]));
    byId("newer").addEventListener("click", () => this.#load(this.#cursors.slice(0, -1)));
  }

  /** Opens the page of the history in which code was being edited before a reload. */
  restore() {
    const view = tabStorage.getJSON("history");
    if (!view || !hasUnsentEdit("history ")) return;
    for (const [i, id] of filterIDs.entries()) field(id).value = view.filters[i];
    this.#open(view.cursors);
  }

  /** @param {string[]} cursors */
  #open(cursors) {
    this.#dialog.showModal();
    this.#show([]);
    for (const id of ["newer", "older"]) byId(id, HTMLButtonElement).disabled = true;
    void this.#load(cursors);
    void this.#verify();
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
      // This is a long poll: the server holds each request for a while, so the loop needs no delay.
      while (record.status === "checking" && this.#dialog.open) record = await call("/v1/record");
      if (record.status === "verified") show("good", icon("shield"), "The record verifies.", `Its signature, chain and contents were checked on ${dateTime(record.checked_at)}.`);
      if (record.status === "broken") show("bad", icon("alert"), "The record does not verify.", toSentence(record.detail));
    } catch (error) {
      show("bad", icon("alert"), "The record could not be checked.", toSentence(error));
    }
  }

  /**
   * @param {string[]} cursors
   * @returns {Promise<void>}
   */
  async #load(cursors) {
    showError();
    this.#loading = true;
    await this.#read(cursors, false).catch(showError);
    this.#loading = false;
  }

  /**
   * @param {string[]} cursors
   * @param {boolean} refreshing whether to keep the rows that the user has opened, even if they have left the page
   * @returns {Promise<void>}
   */
  async #read(cursors, refreshing) {
    const load = ++this.#loads;
    const filters = {
      status: field("filter-status").value,
      workspace: field("filter-scope").value && this.thread().id,
      since: midnight("filter-since", 0),
      until: midnight("filter-until", 1),
    };
    byId("export").setAttribute("href", `/v1/record/export?${new URLSearchParams({ since: filters.since, until: filters.until })}`);
    const page = await call(`/v1/executions?${new URLSearchParams({ ...filters, cursor: cursors.at(-1) ?? "", limit: String(pageSize) })}`);
    if (load !== this.#loads || !this.#dialog.open) return;
    tabStorage.setJSON("history", { cursors, filters: filterIDs.map((id) => field(id).value) });
    [this.#cursors, this.#next] = [cursors, page.next_cursor];
    const none = Object.values(filters).some(Boolean) ? "Nothing matches. Widen the filters." : "No code has run yet. Ask a question, or run some Python.";
    const note = page.executions.length ? "" : none;
    if (byId("history-note").textContent !== note) byId("history-note").textContent = note;
    byId("page-number").textContent = `Page ${cursors.length}`;
    byId("newer", HTMLButtonElement).disabled = cursors.length === 1;
    byId("older", HTMLButtonElement).disabled = !this.#next;
    const rows = page.executions.map((/** @type {Execution} */ x) =>
      this.#rows.get(x.execution_id)?.update(x) ?? new HistoryRow(x, this.thread, () => this.#dialog.close()));
    this.#show(refreshing ? [...rows, ...[...this.#rows.values()].filter((row) => row.expanded)] : rows);
    restoreFocus(byId("older"), byId("newer"));
  }

  /** @param {HistoryRow[]} rows */
  #show(rows) {
    for (const row of this.#rows.values()) if (!rows.includes(row)) row.close();
    this.#rows = new Map(rows.map((row) => [row.id, row]));
    reconcile(byId("executions"), [...this.#rows.values()].map((row) => row.element));
  }
}

/**
 * @param {string} id of a filter
 * @returns {HTMLInputElement | HTMLSelectElement}
 */
const field = (id) => /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));

/**
 * @param {string} id of a date input
 * @param {number} days to add
 * @returns {string} when that day starts in the user's time zone, or "" if none is chosen
 */
function midnight(id, days) {
  const day = new Date(`${field(id).value}T00:00`);
  day.setDate(day.getDate() + days);
  return day.getFullYear() > 1 ? day.toISOString() : "";
}
