// Modal dialogs that confirm a deletion, or ask for a new title.

import { el, restoreFocus, showError } from "./dom.js";

/**
 * Opens a dialog that stays until act succeeds, or the user gives up.
 * @param {string} title
 * @param {HTMLElement} content
 * @param {HTMLButtonElement} button
 * @param {() => Promise<unknown>} act
 */
function ask(title, content, button, act) {
  const row = document.activeElement?.closest("li");
  const neighbours = [row?.nextElementSibling, row?.previousElementSibling].map((other) => other?.querySelector("a"));
  let acting = false;
  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    if (acting) return;
    acting = true;
    try {
      await act();
      dialog.close();
      restoreFocus(...neighbours);
    } catch (error) {
      showError(error);
    }
    acting = false;
  };
  /** @type {HTMLDialogElement} */
  const dialog = el("dialog", { class: "prompt", "aria-label": title, close: () => dialog.remove() },
    el("form", { submit }, el("h2", {}, title), content, el("p", { class: "notice bad problem", role: "alert" }),
      el("div", { class: "actions" }, el("button", { type: "button", click: () => dialog.close() }, "Cancel"), button)));
  document.body.prepend(dialog);
  dialog.showModal();
}

/**
 * @param {string} title
 * @param {string} consequence
 * @param {() => Promise<unknown>} remove
 */
export function confirm(title, consequence, remove) {
  ask(title, el("p", {}, consequence), el("button", { class: "primary danger" }, "Delete"), remove);
}

/**
 * @param {string} current
 * @param {(title: string) => Promise<unknown>} save
 */
export function rename(current, save) {
  const input = el("input", { value: current, required: true, maxlength: "200", dir: "auto", "aria-label": "Title" });
  ask("Rename this conversation", input, el("button", { class: "primary" }, "Save"), () => save(input.value));
  input.select();
}
