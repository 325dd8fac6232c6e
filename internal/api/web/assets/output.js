// Shows an execution's stdout and stderr as they stream in.

import { copyButton, el, fill, icon, reconcile } from "./dom.js";
import { plural } from "./format.js";

/** @typedef {{stream: string, text: string}} Piece */

/** Laying out megabytes of text freezes a page, so only this much of each end is shown until the user asks for more. */
const shownAtOnce = { lines: 500, characters: 40_000 };
const redrawEvery = 100;

/** What an execution printed, with stdout and stderr in the order in which their lines arrived. */
export class Output {
  /** @type {Piece[]} */
  #pieces = [];
  /** @type {Map<string, Piece>} each stream's latest piece */
  #latest = new Map();
  /** How many times shownAtOnce the start may take. */
  #pages = 1;
  #timer = 0;
  #head = el("span");
  #tail = el("span");
  #more = el("button", { type: "button", class: "more", click: () => this.#showMore() });
  #text = el("pre", { class: "output", tabindex: "0", role: "group", "aria-label": "Output" });
  element = el("details", { class: "printed", open: true, hidden: true }, el("summary", {}, icon("chevron"), "Output"), this.#text,
    copyButton("Copy the output", () => this.text));

  /** @returns {string} all of it, shown or not */
  get text() {
    return this.#pieces.map((piece) => collapseRedraws(piece.text)).join("");
  }

  /**
   * Adds text. The page is redrawn later, once for all that has arrived by then.
   * @param {string} stream
   * @param {string} text
   */
  print(stream, text) {
    const latest = this.#latest.get(stream);
    if (latest && latest === this.#pieces.at(-1)) {
      latest.text += text;
    } else {
      // A line that the other stream interrupted is finished where it began.
      const cut = latest && !latest.text.endsWith("\n") ? text.indexOf("\n") + 1 || text.length : 0;
      if (latest) latest.text += text.slice(0, cut);
      const piece = { stream, text: text.slice(cut) };
      if (piece.text) {
        this.#pieces.push(piece);
        this.#latest.set(stream, piece);
      }
    }
    this.#timer ||= setTimeout(() => this.#draw(), redrawEvery);
  }

  /**
   * Makes the text equal to the recorded streams. They have no order between them, so the streamed order is kept for
   * as far as the streamed text agrees with them.
   * @param {Record<string, string>} recorded
   */
  finish(recorded) {
    const [streamed, rest, differing] = [this.#pieces, { ...recorded }, new Set()];
    [this.#pieces, this.#latest] = [[], new Map()];
    for (const { stream, text } of streamed) {
      if (!rest[stream].startsWith(text)) differing.add(stream);
      if (differing.has(stream)) continue;
      this.print(stream, text);
      rest[stream] = rest[stream].slice(text.length);
    }
    for (const [stream, text] of Object.entries(rest)) this.print(stream, text);
    this.#draw();
  }

  #showMore() {
    const top = this.#text.scrollTop;
    this.#pages++;
    this.#draw();
    this.#text.scrollTop = top;
    this.#text.focus({ preventScroll: true });
  }

  /** Keeps the view at the end of the text, unless the user has scrolled up. */
  #draw() {
    clearTimeout(this.#timer);
    this.#timer = 0;
    const view = this.#text;
    const atEnd = view.scrollHeight - view.scrollTop - view.clientHeight < 30;
    const pieces = this.#pieces.map(({ stream, text }, i, { length }) => ({ stream, text: collapseRedraws(i < length - 1 && !text.endsWith("\n") ? `${text}\n` : text) }));
    const all = pieces.map((piece) => piece.text).join("");
    const headEnd = endOfHead(all, this.#pages);
    const tailStart = Math.max(headEnd, startOfTail(all));
    fill(this.#head, ...spans(pieces, 0, headEnd));
    fill(this.#tail, ...spans(pieces, tailStart, all.length));
    this.#more.textContent = `Show more (${plural(tailStart - headEnd, "character")} not shown)`;
    reconcile(view, tailStart > headEnd ? [this.#head, this.#more, this.#tail] : [this.#head, this.#tail]);
    this.element.hidden = all === "";
    if (atEnd) view.scrollTop = view.scrollHeight;
  }
}

/**
 * @param {string} text
 * @param {number} pages
 * @returns {number} where the part shown from the start ends
 */
function endOfHead(text, pages) {
  let end = 0;
  for (let n = 0; n < pages * shownAtOnce.lines; n++) end = text.indexOf("\n", end) + 1 || text.length;
  return Math.min(end, pages * shownAtOnce.characters);
}

/**
 * @param {string} text
 * @returns {number} where the part shown up to the end starts
 */
function startOfTail(text) {
  let start = text.length;
  for (let n = 0; n < shownAtOnce.lines && start > 1; n++) start = text.lastIndexOf("\n", start - 2) + 1;
  return Math.max(start, text.length - shownAtOnce.characters);
}

/**
 * @param {Piece[]} pieces
 * @param {number} from
 * @param {number} to
 * @returns {HTMLElement[]} that range of their joined text, coloured by stream
 */
function spans(pieces, from, to) {
  let offset = 0;
  return pieces.flatMap(({ stream, text }) => {
    const part = text.slice(Math.max(from - offset, 0), Math.max(to - offset, 0));
    offset += text.length;
    return part ? [el("span", { class: stream }, part)] : [];
  });
}

/**
 * @param {string} text
 * @returns {string} what a terminal would leave of it: no colour codes, and only the last state of a progress bar
 */
function collapseRedraws(text) {
  const plain = text.replace(/\x1b\[[\d;]*[A-Za-z]/g, "");
  return plain.includes("\r") ? plain.split("\n").map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n") : plain;
}
