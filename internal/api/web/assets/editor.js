// The inline editor in which the user changes code that has run, and runs it again.

import { el, singleClick } from "./dom.js";
import { tabStorage } from "./storage.js";

/** @typedef {(code: string) => Promise<boolean>} Runner starts code, and reports whether it was accepted */

/**
 * @param {string} prefix
 * @returns {boolean} whether an editor whose id starts with it was left open
 */
export const hasUnsentEdit = (prefix) => tabStorage.names(`edit ${prefix}`).length > 0;

/**
 * Puts an editor in the place of a listing. What is written is saved until it is run or cancelled.
 * @param {string} id names the edit in storage
 * @param {HTMLElement} listing
 * @param {string} code to start from, unless an edit was saved
 * @param {Runner} run
 * @returns {HTMLTextAreaElement}
 */
export function openEditor(id, listing, code, run) {
  const area = el("textarea", { class: "code", "aria-label": "Code to run", spellcheck: "false", autocapitalize: "off", wrap: "off" });
  const save = () => {
    tabStorage.setJSON(`edit ${id}`, area.value);
    area.rows = area.value.split("\n").length + 1;
  };
  const close = () => {
    tabStorage.set(`edit ${id}`, "");
    editor.replaceWith(listing);
    listing.querySelector("button")?.focus({ preventScroll: true });
  };
  let submitting = false;
  const submit = async () => {
    if (submitting) return;
    submitting = true;
    if (await run(area.value)) close();
    submitting = false;
  };
  area.addEventListener("input", save);
  area.addEventListener("keydown", (event) => {
    if (event.key === "Escape") event.preventDefault(); // It would close the dialog that the editor is in.
    codeKey(area, event, submit);
  });
  const editor = el("div", { class: "editor" }, area, el("div", { class: "actions" },
    el("button", { type: "button", class: "quiet", click: singleClick(close) }, "Cancel"),
    el("button", { type: "button", class: "primary", click: singleClick(submit) }, "Run")));
  area.value = tabStorage.getJSON(`edit ${id}`) ?? code;
  save();
  listing.replaceWith(editor);
  return area;
}

/**
 * Makes a text area as tall as its text. The style sheet sets the most.
 * @param {HTMLTextAreaElement} area
 */
export function fitHeight(area) {
  area.style.height = "auto";
  if (area.value) area.style.height = `${area.scrollHeight}px`;
}

/**
 * Handles Enter in code: with Ctrl or ⌘ it runs the code, and otherwise it keeps the indentation.
 * Tab is left alone, so that the keyboard can always move on.
 * @param {HTMLTextAreaElement} area
 * @param {KeyboardEvent} event
 * @param {() => unknown} run
 */
export function codeKey(area, event, run) {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (event.ctrlKey || event.metaKey) return void run();
  const line = area.value.slice(0, area.selectionStart).split("\n").pop() ?? "";
  const indent = line.slice(0, line.length - line.trimStart().length) + (line.trimEnd().endsWith(":") ? "    " : "");
  document.execCommand("insertText", false, `\n${indent}`); // Unlike setting the value, this can be undone.
}
