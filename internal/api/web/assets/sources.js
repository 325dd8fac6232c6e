import { el, icon } from "./dom.js";
import { link } from "./rich.js";

/** @import {Source} from "./types.js" */

/** The list of sources that an answer cites. Each opens to show the passage (the excerpt) that a search found. */
export class Sources {
  /** @type {Map<string, HTMLDetailsElement>} by the number that cites it */
  #entries = new Map();

  /** @param {Source[]} sources */
  constructor(sources) {
    for (const [i, { number = i + 1, title, url, collection, document, text }] of sources.entries()) {
      const origin = url ? link(url, url) : [collection, document].filter(Boolean).join(" / ");
      this.#entries.set(String(number), el("details", {},
        el("summary", {}, el("span", { class: "count" }, String(number)), el("span", { class: "name", dir: "auto" }, title), icon("chevron")),
        el("blockquote", {}, !!text && el("p", { dir: "auto" }, text), el("small", {}, el("bdi", {}, origin)))));
    }
    this.element = el("section", { class: "sources", "aria-label": "Sources", hidden: sources.length === 0 },
      el("h3", {}, "Sources"), ...this.#entries.values());
  }

  /**
   * Makes each [n] of an answer a button that opens its source.
   * @param {HTMLElement} answer
   */
  cite(answer) {
    const walker = document.createTreeWalker(answer, NodeFilter.SHOW_TEXT);
    const texts = [];
    while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
    for (const text of texts.filter((node) => !node.parentElement?.closest("code, a, button"))) {
      text.replaceWith(...text.data.split(/(\[\d+\])/).map((part, i) => {
        const number = part.slice(1, -1);
        const entry = i % 2 === 1 && this.#entries.get(number);
        if (!entry) return part;
        const click = () => {
          entry.open = true;
          entry.querySelector("summary")?.focus();
        };
        return el("button", { class: "citation", "aria-label": `Source ${number}`, click }, number);
      }));
    }
  }
}
