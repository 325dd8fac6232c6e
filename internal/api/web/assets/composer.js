// The composer: the box at the bottom of the page in which the user writes a question or code, with its buttons.

import { Attachments } from "./attachments.js";
import { busy } from "./conversation.js";
import { byId, el, fill, restoreFocus, showError, singleClick } from "./dom.js";
import { fitHeight, codeKey } from "./editor.js";
import { languages } from "./languages.js";
import { tabStorage } from "./storage.js";

/** @import {Thread} from "./conversation.js" */
/** @typedef {string} Mode "ask", or the name of a language */

const newDraft = "new draft";

/** @type {Record<Mode, {label: string, placeholder: string, button: string, keys: string}>} */
const modes = {
  ask: { label: "Your question", placeholder: "Ask a question, or drop in a file", button: "Send", keys: "Enter sends · Shift+Enter adds a line" },
  ...Object.fromEntries(Object.entries(languages).map(([name, { title, comment }]) =>
    [name, { label: `${title} to run`, placeholder: `${comment} Runs as it is, with no model`, button: "Run", keys: "Ctrl+Enter runs" }])),
};

/** @type {[title: string, about: string, mode: Mode, text: string][]} */
const examples = [
  ["Compute", "The 15th Fibonacci number, by recursion", "ask",
    "Write and run a recursive Python function that computes the Fibonacci number for n = 15, run the code too and share the output."],
  ["Chart", "$10,000 at 4%, 6% and 8% over 30 years", "ask", "Plot how $10,000 grows over 30 years at 4%, 6% and 8% a year, and give the final amounts."],
  ["Simulate", "Estimate π from a million random points", "ask", "Estimate π with a Monte Carlo simulation of a million points, and say how far off it is."],
  ["Run Python", "Draw a damped wave, with no model", "python",
    "import numpy as np\nimport matplotlib.pyplot as plt\n\nt = np.linspace(0, 10, 400)\nplt.plot(t, np.exp(-t / 3) * np.cos(4 * t))\nplt.show()"],
];

/** Where the user writes. Each conversation has its own draft, which stays until the server has accepted it. */
export class Composer {
  #area = byId("message", HTMLTextAreaElement);
  #send = byId("send", HTMLButtonElement);
  #stop = byId("stop", HTMLButtonElement);
  #language = byId("language", HTMLSelectElement);
  /** @type {Mode} */
  #mode = "ask";
  /** Where the draft that is shown is stored. */
  #draftName = newDraft;
  /** @type {WeakSet<Thread>} those whose message waits for its uploads or for the server */
  #submitting = new WeakSet();

  /** @param {() => Thread} thread returns the open conversation */
  constructor(thread) {
    this.thread = thread;
    this.attachments = new Attachments(thread);
    byId("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#submit();
    });
    this.#area.addEventListener("input", () => {
      this.#saveDraft();
      this.update();
    });
    this.#area.addEventListener("keydown", (event) => this.#key(event));
    this.#stop.addEventListener("click", () => thread().stop().catch(showError));
    fill(this.#language, ...Object.entries(languages).map(([value, { title }]) => el("option", { value }, title)));
    byId("mode-ask").addEventListener("click", () => this.#choose("ask").#saveDraft().focus());
    byId("mode-code").addEventListener("click", () => this.#choose(this.#language.value).#saveDraft().focus());
    this.#language.addEventListener("change", () => this.#choose(this.#language.value).#saveDraft());
    fill(byId("examples"), ...examples.map(([title, about, mode, text]) => {
      const click = singleClick(async () => (await thread().send(mode, text)) && this.#choose(this.#area.value ? this.#mode : mode).focus());
      return el("button", { click }, el("b", {}, title), el("span", {}, about));
    }));
    this.#choose("ask");
  }

  /** Shows the draft and the attachments of a conversation that has just been opened. */
  open() {
    this.#draftName = draftName(this.thread());
    const { text = "", mode = this.#mode } = tabStorage.getJSON(this.#draftName) ?? {};
    this.#area.value = text;
    this.#choose(mode).focus();
    this.attachments.show();
  }

  /** @returns {this} */
  #saveDraft() {
    tabStorage.setJSON(this.#draftName, this.#area.value ? { text: this.#area.value, mode: this.#mode } : undefined);
    return this;
  }

  /** @param {string} name */
  #moveDraft(name) {
    tabStorage.set(this.#draftName, "");
    this.#draftName = name;
    this.#saveDraft();
  }

  /** Adds the draft to that of a new conversation. */
  moveDraftToNew() {
    if (this.#area.value === "") return;
    this.#area.value = [tabStorage.getJSON(newDraft)?.text, this.#area.value].filter(Boolean).join("\n\n");
    this.#moveDraft(newDraft);
  }

  /** Takes the focus, except where that would raise a keyboard over the page. */
  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.#area.focus();
  }

  /** Updates the buttons to match the text and the conversation. */
  update() {
    const thread = this.thread();
    const running = thread.running.length > 0;
    if (this.#draftName !== draftName(thread)) this.#moveDraft(draftName(thread));
    if (!running && byId("problem").textContent === busy) showError();
    const focused = document.activeElement;
    // Stop is beside Send, and never in its place, where the second click of a double click would land on it.
    this.#stop.hidden = !running;
    this.#send.disabled = running || thread.problem !== "" || this.#area.value.trim() === "";
    if (focused === this.#stop || focused === this.#send) restoreFocus();
    fitHeight(this.#area);
  }

  /**
   * @param {Mode} mode
   * @returns {this}
   */
  #choose(mode) {
    this.#mode = mode;
    const { label, placeholder, button, keys } = modes[mode];
    Object.assign(this.#area, { ariaLabel: label, placeholder, className: mode === "ask" ? "ask" : "source", dir: mode === "ask" ? "auto" : "ltr", spellcheck: mode === "ask", autocapitalize: mode === "ask" ? "sentences" : "off" });
    this.#send.ariaLabel = this.#send.title = button;
    byId("keys").textContent = keys;
    if (mode !== "ask") this.#language.value = mode;
    byId("mode-ask").ariaPressed = String(mode === "ask");
    Object.assign(byId("mode-code"), { ariaPressed: String(mode !== "ask"), textContent: languages[this.#language.value].title });
    fitHeight(this.#area);
    return this;
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (this.#mode !== "ask") return codeKey(this.#area, event, () => this.#submit());
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void this.#submit();
  }

  /** @returns {Promise<void>} */
  async #submit() {
    const [thread, text, mode, name] = [this.thread(), this.#area.value, this.#mode, this.#draftName];
    if (text.trim() === "" || this.#submitting.has(thread)) return;
    if (thread.running.length > 0) return showError(busy);
    this.#submitting.add(thread);
    const sent = await this.attachments.sendWith(thread, (attached) => thread.send(mode, text, attached));
    this.#submitting.delete(thread);
    if (!sent) return;
    // Meanwhile the user may have written more, or opened another conversation.
    const names = [name, draftName(thread)];
    for (const stored of names) if (tabStorage.getJSON(stored)?.text === text) tabStorage.set(stored, "");
    if (!names.includes(this.#draftName)) return;
    if (this.#area.value.startsWith(text)) this.#area.value = this.#area.value.slice(text.length);
    this.#saveDraft().update();
    this.focus();
  }
}

/**
 * @param {Thread} thread
 * @returns {string} where its draft is stored; a new conversation's id does not outlast a reload
 */
const draftName = (thread) => (thread.state === "new" ? newDraft : `draft ${thread.id}`);
