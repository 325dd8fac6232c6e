// Small tools for the document. Strings always become text, never markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * Makes an element. An attribute that is a function listens for the event of its name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | ((event: Event) => unknown)>} [attributes]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 * @returns {E}
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child instanceof Node || typeof child === "string"));
  return element;
}

/**
 * Makes nodes an element's children. Unlike fill it leaves alone those already there, with their focus and scrolling.
 * @param {Element} element
 * @param {Element[]} nodes
 */
export function reconcile(element, nodes) {
  const [wanted, focused] = [new Set(nodes), document.activeElement];
  for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const node of nodes) {
    if (node === next) next = node.nextElementSibling;
    else element.insertBefore(node, next);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * If the control that had the focus was removed, hidden or disabled, gives the focus to the first of the candidates
 * that can take it, or else to a main control. A text field is not chosen where that would raise a keyboard.
 * @param {(Element | null | undefined)[]} candidates
 */
export function restoreFocus(...candidates) {
  const lost = () => !document.activeElement || document.activeElement.matches("body, :disabled") || document.activeElement.getClientRects().length === 0;
  const main = matchMedia("(pointer: coarse)").matches ? "attach" : "message";
  for (const candidate of [...candidates, document.querySelector("dialog[open] button"), byId(main), byId("new")]) {
    if (lost() && candidate instanceof HTMLElement) candidate.focus({ preventScroll: true });
  }
}

/**
 * The first click of a double click can put another button under the pointer, so a button that starts a run ignores the second.
 * @param {() => unknown} act
 * @returns {(event: Event) => unknown} a listener for clicks
 */
export const singleClick = (act) => (event) => (event instanceof MouseEvent && event.detail > 1) || act();

/**
 * Calls refresh every few seconds while a dialog can be seen. A failure leaves what is shown until the next try.
 * @param {HTMLDialogElement} dialog
 * @param {() => Promise<unknown>} refresh
 */
export function refreshWhileOpen(dialog, refresh) {
  setTimeout(async () => {
    if (dialog.open && !document.hidden) await refresh().catch(() => {});
    refreshWhileOpen(dialog, refresh);
  }, 2000);
}

/**
 * Finds an element of index.html.
 * @template {HTMLElement} [E=HTMLElement]
 * @param {string} id
 * @param {new () => E} [kind]
 * @returns {E}
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`index.html lacks #${id}`);
  return /** @type {E} */ (element);
}

/**
 * @param {string} name one of the symbols in index.html
 * @returns {SVGElement}
 */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", name);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "use")).setAttribute("href", `#i-${name}`);
  return svg;
}

/** @returns {HTMLElement} */
export const spinner = () => el("span", { class: "spinner", "aria-hidden": "true" });

/**
 * @param {string} name of the icon
 * @param {string} label
 * @param {(event: Event) => unknown} click
 * @returns {HTMLButtonElement}
 */
export const iconButton = (name, label, click) =>
  el("button", { type: "button", class: "icon", "aria-label": label, title: label, click }, icon(name));

/**
 * @param {string} label
 * @param {() => string} text
 * @returns {HTMLButtonElement}
 */
export function copyButton(label, text) {
  const button = iconButton("copy", label, async () => {
    try {
      await navigator.clipboard.writeText(text());
    } catch {
      // The Clipboard API is missing on plain HTTP, so fall back to execCommand.
      const holder = el("textarea", { class: "unseen" }, text());
      button.after(holder);
      holder.select();
      document.execCommand("copy");
      holder.remove();
      button.focus();
    }
    announce("Copied.");
    fill(button, icon("check"));
    setTimeout(() => fill(button, icon("copy")), 1500);
  });
  return button;
}

/**
 * Tells a screen reader.
 * @param {string} text
 */
export function announce(text) {
  byId("announcer").textContent = text;
}

/**
 * @param {unknown} error
 * @returns {string} its message, as a sentence
 */
export function toSentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");
}

/**
 * @param {string} text in which commands are between backticks
 * @returns {HTMLElement}
 */
export const withCommands = (text) => el("span", {}, ...text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", {}, part) : part)));

/**
 * Shows a failure above the composer, or with none clears the last.
 * @param {unknown} [error]
 */
export function showError(error) {
  const notice = document.querySelector("dialog[open] .problem") ?? byId("problem");
  fill(notice, error !== undefined && withCommands(toSentence(error)));
}
