// Shows untrusted content safely: Markdown, HTML and code that the server renders, and links, images and downloads.

import { call, pause, signedURL } from "./api.js";
import { el, icon, showError } from "./dom.js";
import { size } from "./format.js";
import { isStandard } from "./languages.js";

/** @import {StoredFile} from "./types.js" */

/** Shows untrusted text as the server renders it. Until then, or failing that, it is plain text. */
export class RichText {
  #wanted = "";
  /** @type {Promise<void> | undefined} */
  #working;

  /**
   * @param {HTMLElement} element
   * @param {string} format "markdown", "html", or one of the standard languages
   */
  constructor(element, format) {
    this.element = element;
    this.format = format;
  }

  /**
   * It may be called for each piece of a stream: only one request is made at a time.
   * @param {string} text
   * @returns {Promise<void>} settles once the latest text is shown
   */
  show(text) {
    this.#wanted = text;
    if (isStandard(this.format) || text === "") this.element.textContent = text;
    this.#working ??= this.#catchUp().finally(() => (this.#working = undefined));
    return this.#working;
  }

  /** @returns {Promise<void>} */
  async #catchUp() {
    await pause(0);
    for (let text = ""; text !== this.#wanted; await pause(text === this.#wanted ? 0 : 80)) {
      text = this.#wanted;
      const reply = await call("/v1/render", "POST", { format: this.format, text }).catch(() => undefined);
      if (!this.#wanted.startsWith(text)) continue;
      this.element.classList.toggle("unrendered", !reply);
      // The one place where markup enters the page. The server has sanitised it.
      if (reply) this.element.innerHTML = reply.html;
      else this.element.textContent = text;
      if (!isStandard(this.format)) setTextDirection(this.element);
    }
  }
}

/**
 * Lays out each block in the direction of its own text. Blocks inside a list or a table follow it,
 * because dir="auto" takes no account of text under another dir.
 * @param {HTMLElement} element
 */
function setTextDirection(element) {
  element.dir = "auto";
  for (const block of element.children) block.setAttribute("dir", "auto");
}

/**
 * @param {string} url
 * @param {string} text
 * @returns {HTMLElement} a link if url is the web's or the server's, and otherwise text
 */
export function link(url, text) {
  if (/^https?:\/\//i.test(url)) return el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text);
  return url.startsWith("/v1/") ? el("a", { href: url }, text) : el("span", {}, text);
}

/**
 * @param {StoredFile} file
 * @returns {HTMLElement}
 */
export const fileLink = (file) =>
  el("a", { class: "chip", href: file.url, download: true, title: file.name, "aria-label": `Download ${file.name}` },
    icon("download"), el("span", { class: "name" }, file.name), el("small", {}, size(file.size)));

/**
 * An img runs no script, even in SVG.
 * @param {StoredFile} file
 * @returns {HTMLElement}
 */
export function picture(file) {
  const image = el("img", { class: "plot", alt: file.name });
  image.addEventListener("error", () => image.remove());
  signedURL(file.url).then((url) => (image.src = url), () => image.remove());
  return image;
}

/**
 * Saves the target of a link to the server. It never opens in the page, and never becomes a blob, which
 * would have the page's origin.
 * @param {MouseEvent} event
 * @returns {Promise<void>}
 */
export async function download(event) {
  const anchor = event.target instanceof Element && event.target.closest('a[href^="/v1/"]');
  if (!anchor || event.button > 1) return;
  event.preventDefault();
  try {
    el("a", { href: await signedURL(anchor.getAttribute("href") ?? ""), download: true }).click();
  } catch (error) {
    showError(error);
  }
}
