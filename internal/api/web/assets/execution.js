// The card that shows one execution: its code, status, output and files.

import { copyButton, el, fill, icon, toSentence, singleClick, spinner } from "./dom.js";
import { hasUnsentEdit, openEditor } from "./editor.js";
import { duration, plural, statuses } from "./format.js";
import { isStandard, languageTitle } from "./languages.js";
import { Output } from "./output.js";
import { fileLink, picture, RichText } from "./rich.js";

/** @import {Display, Result} from "./types.js" */
/** @import {Runner} from "./editor.js" */

const maxFiles = 30;

/**
 * @param {string} status
 * @returns {HTMLElement}
 */
export function badge(status) {
  const [label, tone] = statuses[status] ?? [status, "plain"];
  return el("span", { class: `badge ${tone}` }, status === "pending" && spinner(), label);
}

/** One execution: its code, what it printed, and what it made. */
export class ExecutionCard {
  #state = el("span", { class: "state" }, el("span", { class: "badge" }, spinner(), "Queued"));
  #made = el("div", { class: "made" });
  #details = el("details", { open: true });
  output = new Output();

  /**
   * @param {string} id the same after a reload, so that an edit of the code can be restored
   * @param {string} language
   * @param {string} code
   * @param {Runner} run
   * @param {string} [title]
   */
  constructor(id, language, code, run, title = languageTitle(language)) {
    const source = el("code");
    if (isStandard(language)) void new RichText(source, language).show(code);
    else source.textContent = code;
    /** @type {() => HTMLTextAreaElement} */
    const edit = () => openEditor(`${id}.`, listing, code, run);
    const listing = el("div", { class: "listing" },
      el("pre", { class: "code", tabindex: "0", role: "group", "aria-label": "Code" }, source),
      el("div", { class: "actions" },
        el("button", { type: "button", class: "quiet edit", click: singleClick(() => edit().focus()) }, icon("edit"), "Edit and run"),
        copyButton("Copy the code", () => code)));
    fill(this.#details, el("summary", {}, icon("chevron"), el("b", {}, title), this.#state), listing);
    this.element = el("div", { class: "execution" }, el("div", { class: "card" }, this.#details, this.output.element), this.#made);
    if (hasUnsentEdit(`${id}.`)) edit();
  }

  /** Marks code that has left the queue. */
  start() {
    fill(this.#state, badge("pending"));
  }

  /** Folds the card to its first line, which opens it again. It stays open while the user is working in it. */
  fold() {
    this.element.classList.add("superseded");
    if (!this.element.matches(":focus-within, :has(.editor)")) this.#details.open = false;
  }

  /** Marks code whose run ended before its result came. */
  abandon() {
    fill(this.#state, el("small", {}, "See the history for its result"));
  }

  /**
   * Replaces what was streamed with what is on record.
   * @param {Result} result
   */
  finish(result) {
    fill(this.#state, el("small", {}, duration(result.duration_ms)), badge(result.status));
    this.output.finish({ stdout: result.stdout, stderr: result.stderr });
    const advice = statuses[result.status]?.[2];
    const notes = [
      result.state_reset && "The variables of earlier runs were gone before this one; the files remain. Run the earlier code again if you need them.",
      result.reason && result.status !== "cancelled" && toSentence(result.reason),
      advice,
      result.truncated && "The middle of the output is left out. Write long output to a file.",
    ].filter(Boolean);
    const files = result.files.slice(0, maxFiles);
    const more = result.files.length - files.length;
    fill(this.#made,
      notes.length > 0 && el("p", { class: "notice" }, notes.join(" ")),
      this.#displays(result.displays ?? []),
      ...files.filter((file) => file.media_type.startsWith("image/")).map(picture),
      files.length > 0 && el("div", { class: "chips" }, ...files.map(fileLink), more > 0 && el("small", {}, `and ${plural(more, "more file")}`)));
  }

  /**
   * @param {Display[]} displays
   * @returns {HTMLElement | undefined}
   */
  #displays(displays) {
    const shown = displays.filter((display) => ["text/html", "text/markdown"].includes(display.media_type));
    if (shown.length === 0) return undefined;
    const holder = el("div", { class: "prose displays" });
    const rendered = shown.map(({ media_type, text }) => new RichText(holder.appendChild(el("div")), media_type === "text/html" ? "html" : "markdown").show(text));
    void Promise.all(rendered).then(() => {
      // A table is also printed as text. The output is folded away only if it is that text and nothing else.
      if (words(this.output.text) === words(holder.textContent ?? "")) this.output.element.open = false;
    });
    return holder;
  }
}

/**
 * @param {string} text
 * @returns {string} its words, without the line in which pandas gives a table's size, and with one mark for rows left out
 */
const words = (text) => text.replace(/\[?\b\d{1,12} rows [x×] \d+ columns\]?/g, "").replace(/\.{2,}/g, "…").trim().split(/\s+/).join(" ");
