import { call } from "./api.js";
import { byId, complain, el, fill, iconButton } from "./dom.js";
import { confirm, rename } from "./prompt.js";

/** @import {Conversation} from "./types.js" */

/** The list of conversations. On a narrow screen it is a drawer. */
export class Sidebar {
  /** @type {Conversation[]} */
  #conversations = [];
  #cursor = "";
  #current = "";
  #loads = 0;

  /** @param {(id: string, title?: string) => void} changed told of a new title, or with none of a deletion */
  constructor(changed) {
    this.changed = changed;
    byId("more-conversations").addEventListener("click", () => this.load(this.#cursor));
    byId("menu").addEventListener("click", () => this.slide(true));
    for (const id of ["scrim", "close-menu"]) byId(id).addEventListener("click", () => this.slide(false));
    byId("sidebar").addEventListener("keydown", (event) => event.key === "Escape" && this.slide(false));
    matchMedia("(max-width: 760px)").addEventListener("change", () => this.slide(false));
  }

  /** @param {boolean} open */
  slide(open) {
    if (byId("main").inert === open) return;
    byId("app").classList.toggle("drawer", open);
    byId("main").inert = open;
    byId("menu").ariaExpanded = String(open);
    byId(open ? "close-menu" : "menu").focus();
  }

  /**
   * @param {string} [cursor] adds the page after it
   * @returns {Promise<void>}
   */
  async load(cursor = "") {
    const load = ++this.#loads;
    const page = await call(`/v1/conversations?${new URLSearchParams({ cursor })}`).catch(complain);
    if (!page || load !== this.#loads) return;
    this.#conversations = [...(cursor ? this.#conversations : []), ...page.conversations];
    this.#cursor = page.next_cursor;
    this.show(this.#current);
  }

  /** @param {string} current the open conversation */
  show(current) {
    this.#current = current;
    byId("more-conversations").hidden = !this.#cursor;
    fill(byId("conversations"), ...this.#conversations.map(({ id, title }) => {
      const path = `/v1/conversations/${encodeURIComponent(id)}`;
      /** @type {(stored?: Conversation) => Promise<void>} */
      const done = (stored) => {
        this.changed(id, stored?.title);
        return this.load();
      };
      const consequence = `“${title}” and its files will be gone. Its executions stay in the history.`;
      return el("li", {},
        el("a", { href: `#${new URLSearchParams({ c: id })}`, title, dir: "auto", "aria-current": id === current && "page", click: () => this.slide(false) }, title),
        iconButton("edit", `Rename ${title}`, () => rename(title, (next) => call(path, "PATCH", { title: next }).then(done))),
        iconButton("trash", `Delete ${title}`, () => confirm("Delete this conversation?", consequence, () => call(path, "DELETE").then(done))));
    }));
  }
}
