import { call, ignoreNotFound } from "./api.js";
import { addressOf } from "./conversation.js";
import { byId, el, iconButton, reconcile, restoreFocus, showError } from "./dom.js";
import { quoted } from "./format.js";
import { confirm, rename } from "./prompt.js";
import { tabStorage } from "./storage.js";

/** @import {Conversation} from "./types.js" */

const pageSize = 50;
const largestPage = 1000;

/** The list of conversations. It keeps its length, its scroll position and the focus. On a narrow screen it is a drawer. */
export class Sidebar {
  /** @type {Map<string, Row>} */
  #rows = new Map();
  #scroller = byId("conversation-list");
  /** @type {{count: number, top: number}} how many to list, and how far they are scrolled */
  #position = tabStorage.getJSON("sidebar") ?? { count: pageSize, top: 0 };
  #current = "";
  #loads = 0;

  /** @param {(id: string, title?: string) => void} changed told of a new title, or with none of a deletion */
  constructor(changed) {
    this.changed = changed;
    byId("more-conversations").addEventListener("click", () => this.#showOlder().catch(showError));
    this.#scroller.addEventListener("scroll", () => this.#savePosition({ top: this.#scroller.scrollTop }));
    byId("menu").addEventListener("click", () => this.setDrawerOpen(true));
    for (const id of ["scrim", "close-menu"]) byId(id).addEventListener("click", () => this.setDrawerOpen(false));
    byId("sidebar").addEventListener("keydown", (event) => event.key === "Escape" && this.setDrawerOpen(false));
    matchMedia("(max-width: 760px)").addEventListener("change", (narrow) => narrow.matches || this.setDrawerOpen(false));
  }

  /** @param {{count?: number, top?: number}} change */
  #savePosition(change) {
    tabStorage.setJSON("sidebar", Object.assign(this.#position, change));
  }

  /** @param {boolean} open */
  setDrawerOpen(open) {
    if (byId("main").inert === open) return;
    byId("app").classList.toggle("drawer", open);
    byId("main").inert = open;
    byId("menu").ariaExpanded = String(open);
    byId(open ? "close-menu" : "menu").focus();
    if (open) this.#scroller.scrollTop = this.#position.top;
  }

  /**
   * Lists as many conversations as are wanted, from the newest.
   * @returns {Promise<void>}
   */
  async load() {
    const load = ++this.#loads;
    /** @type {Conversation[]} */
    const conversations = [];
    let cursor = "";
    do {
      const limit = String(Math.min(this.#position.count - conversations.length, largestPage));
      const page = await call(`/v1/conversations?${new URLSearchParams({ cursor, limit })}`);
      conversations.push(...page.conversations);
      cursor = page.next_cursor;
    } while (cursor && conversations.length < this.#position.count);
    if (load !== this.#loads) return;
    const first = this.#rows.size === 0;
    this.#rows = new Map(conversations.map(({ id, title }) => [id, (this.#rows.get(id) ?? new Row(id, this)).name(title)]));
    reconcile(byId("conversations"), [...this.#rows.values()].map((row) => row.element));
    byId("more-conversations").hidden = !cursor;
    if (first) this.#scroller.scrollTop = this.#position.top;
    this.show(this.#current);
  }

  /** @returns {Promise<void>} */
  async #showOlder() {
    const count = this.#rows.size;
    this.#savePosition({ count: count + pageSize });
    await this.load();
    [...this.#rows.values()][count]?.link.focus();
    restoreFocus();
  }

  /** @param {string} current the open conversation */
  show(current) {
    this.#current = current;
    for (const [id, { link }] of this.#rows) link.setAttribute("aria-current", id === current ? "page" : "false");
  }
}

/** One conversation in the list. */
class Row {
  #title = "";

  /**
   * @param {string} id
   * @param {Sidebar} sidebar
   */
  constructor(id, sidebar) {
    const path = `/v1/conversations/${encodeURIComponent(id)}`;
    /** @type {(stored?: Conversation) => Promise<void>} */
    const done = (stored) => {
      sidebar.changed(id, stored?.title);
      return sidebar.load();
    };
    this.link = el("a", { href: addressOf(id), dir: "auto", click: () => sidebar.setDrawerOpen(false) });
    this.rename = iconButton("edit", "", () => rename(this.#title, (title) => call(`${path}?limit=1`, "PATCH", { title }).then(done)));
    this.delete = iconButton("trash", "", () => confirm("Delete this conversation?",
      `${quoted(this.#title)} and its files will be gone. Its executions stay in the history.`, () => call(path, "DELETE").catch(ignoreNotFound).then(done)));
    this.element = el("li", {}, this.link, this.rename, this.delete);
  }

  /**
   * @param {string} title
   * @returns {this}
   */
  name(title) {
    if (title === this.#title) return this;
    this.#title = this.link.textContent = this.link.title = title;
    this.rename.ariaLabel = this.rename.title = `Rename ${title}`;
    this.delete.ariaLabel = this.delete.title = `Delete ${title}`;
    return this;
  }
}
