import { copyButton, el, fill, icon, sentence, spinner } from "./dom.js";
import { fit, pythonKey } from "./editor.js";
import { duration, plural, statuses } from "./format.js";
import { Rich, fileLink, picture } from "./rich.js";

/** @import {Display, Result} from "./types.js" */
/** @typedef {(code: string) => Promise<boolean>} Runner starts code, and reports whether it was accepted */

const mostFiles = 30;
const mostLiveCharacters = 200_000;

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
  #state = el("span", { class: "state" }, badge("pending"));
  #output = el("pre", { class: "output", tabindex: "0", role: "group", "aria-label": "Output" });
  #outputFold = el("details", { class: "printed", open: true, hidden: true }, el("summary", {}, icon("chevron"), "Output"), this.#output);
  #made = el("div", { class: "made" });
  #liveCharacters = 0;

  /**
   * @param {string} code
   * @param {Runner} run
   */
  constructor(code, run) {
    const source = el("code");
    void new Rich(source, "python").show(code);
    const edit = el("button", { type: "button", class: "quiet edit" }, icon("edit"), "Edit and run");
    edit.addEventListener("click", () => this.#edit(code, run, edit));
    this.listing = el("div", { class: "listing" },
      el("pre", { class: "code", tabindex: "0", role: "group", "aria-label": "Code" }, source),
      el("div", { class: "actions" }, edit, copyButton("Copy the code", () => code)));
    this.fold = el("details", { open: true }, el("summary", {}, icon("chevron"), el("b", {}, "Python"), this.#state), this.listing);
    this.element = el("div", { class: "execution" }, el("div", { class: "card" }, this.fold, this.#outputFold), this.#made);
  }

  /**
   * @param {string} code
   * @param {Runner} run
   * @param {HTMLElement} opener
   */
  #edit(code, run, opener) {
    const area = el("textarea", { class: "code", "aria-label": "Code to run", spellcheck: "false", autocapitalize: "off", wrap: "off" });
    area.addEventListener("input", () => fit(area));
    const close = () => {
      editor.replaceWith(this.listing);
      opener.focus({ preventScroll: true });
    };
    const submit = async () => (await run(area.value)) && close();
    area.addEventListener("keydown", (event) => pythonKey(area, event, submit));
    const editor = el("div", { class: "editor" }, area, el("div", { class: "actions" },
      el("button", { type: "button", class: "quiet", click: close }, "Cancel"),
      el("button", { type: "button", class: "primary", click: submit }, "Run")));
    area.value = code;
    this.listing.replaceWith(editor);
    fit(area);
    area.focus();
  }

  /**
   * Adds to the output, which stays scrolled to its end unless the user has moved it.
   * @param {string} stream
   * @param {string} text
   */
  print(stream, text) {
    const output = this.#output;
    const atEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 30;
    output.append(el("span", { class: stream }, text));
    for (this.#liveCharacters += text.length; this.#liveCharacters > mostLiveCharacters && output.firstChild !== output.lastChild; ) {
      this.#liveCharacters -= output.firstChild?.textContent?.length ?? 0;
      output.firstChild?.remove();
    }
    this.#outputFold.hidden = false;
    if (atEnd) output.scrollTop = output.scrollHeight;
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
    fill(this.#output, el("span", { class: "stdout" }, settle(result.stdout)), el("span", { class: "stderr" }, settle(result.stderr)));
    this.#outputFold.hidden = !result.stdout && !result.stderr;
    const advice = statuses[result.status]?.[2];
    const notes = [
      result.state_reset && "The variables of earlier runs were gone before this one; the files remain. Run the earlier code again if you need them.",
      result.reason && result.status !== "cancelled" && sentence(result.reason),
      advice,
      result.truncated && "The middle of the output is left out. Write long output to a file.",
    ].filter(Boolean);
    const files = result.files.slice(0, mostFiles);
    const more = result.files.length - files.length;
    fill(this.#made,
      notes.length > 0 && el("p", { class: "notice" }, notes.join(" ")),
      this.#displays(result.displays ?? [], result.stdout + result.stderr),
      ...files.filter((file) => file.media_type.startsWith("image/")).map(picture),
      files.length > 0 && el("div", { class: "chips" }, ...files.map(fileLink), more > 0 && el("small", {}, `and ${plural(more, "more file")}`)));
  }

  /**
   * @param {Display[]} displays
   * @param {string} printed
   * @returns {HTMLElement | undefined}
   */
  #displays(displays, printed) {
    const shown = displays.filter((display) => ["text/html", "text/markdown"].includes(display.media_type));
    if (shown.length === 0) return undefined;
    const holder = el("div", { class: "prose displays" });
    const rendered = shown.map(({ media_type, text }) => new Rich(holder.appendChild(el("div")), media_type === "text/html" ? "html" : "markdown").show(text));
    void Promise.all(rendered).then(() => {
      // A table is also printed as text. That folds away, unless it says something more.
      const words = new Set(holder.textContent?.split(/\s+/));
      const rest = printed.replace(/^\[\d+ rows x \d+ columns\]$/gm, "").split(/\s+/);
      if (rest.every((word) => words.has(word) || /^\.*$/.test(word))) this.#outputFold.open = false;
    });
    return holder;
  }
}

/**
 * @param {string} text
 * @returns {string} what a terminal would leave of it: no colour codes, and only the last state of a progress bar
 */
const settle = (text) =>
  text.replace(/\x1b\[[\d;]*[A-Za-z]/g, "").split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");
