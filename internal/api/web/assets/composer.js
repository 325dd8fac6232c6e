import { byId, complain, el, fill } from "./dom.js";
import { fit, pythonKey } from "./editor.js";
import { Attachments } from "./files.js";

/** @import {Thread} from "./conversation.js" */
/** @typedef {"ask" | "python"} Mode */

const busy = "A run is under way. Wait for it or press Stop, then send this.";

const modes = {
  ask: { label: "Your question", placeholder: "Ask a question, or drop in a file", button: "Send", keys: "Enter sends · Shift+Enter adds a line" },
  python: { label: "Python to run", placeholder: "# Runs as it is, with no model", button: "Run", keys: "Ctrl+Enter runs" },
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

/** Where the user writes. What was written stays until the server has accepted it. */
export class Composer {
  #area = byId("message", HTMLTextAreaElement);
  #send = byId("send", HTMLButtonElement);
  #stop = byId("stop", HTMLButtonElement);
  /** @type {Mode} */
  #mode = "ask";

  /** @param {() => Thread} thread returns the open conversation */
  constructor(thread) {
    this.thread = thread;
    this.attachments = new Attachments(thread);
    byId("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      void this.#submit();
    });
    this.#area.addEventListener("input", () => this.update());
    this.#area.addEventListener("keydown", (event) => this.#key(event));
    this.#stop.addEventListener("click", () => thread().stop().catch(complain));
    for (const mode of /** @type {const} */ (["ask", "python"])) byId(`mode-${mode}`).addEventListener("click", () => this.#choose(mode).focus());
    fill(byId("examples"), ...examples.map(([title, about, mode, text]) => {
      const click = async () => (await thread().send(mode, text)) && this.#choose(mode).focus();
      return el("button", { click }, el("b", {}, title), el("span", {}, about));
    }));
    this.#choose("ask");
  }

  /** Takes the focus, except where that would raise a keyboard over the page. */
  focus() {
    if (!matchMedia("(pointer: coarse)").matches) this.#area.focus();
  }

  /** Brings the buttons into line with the text and the conversation. */
  update() {
    const running = this.thread().running.length > 0;
    if (!running && document.activeElement === this.#stop) this.focus();
    if (!running && byId("problem").textContent === busy) complain();
    [this.#send.hidden, this.#stop.hidden] = [running, !running];
    this.#send.disabled = this.#area.value.trim() === "";
    fit(this.#area);
  }

  /**
   * @param {Mode} mode
   * @returns {this}
   */
  #choose(mode) {
    this.#mode = mode;
    const { label, placeholder, button, keys } = modes[mode];
    Object.assign(this.#area, { ariaLabel: label, placeholder, className: mode, spellcheck: mode === "ask", autocapitalize: mode === "ask" ? "sentences" : "off" });
    this.#send.ariaLabel = this.#send.title = button;
    byId("keys").textContent = keys;
    for (const name in modes) byId(`mode-${name}`).ariaPressed = String(name === mode);
    fit(this.#area);
    return this;
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    if (this.#mode === "python") return pythonKey(this.#area, event, () => this.#submit());
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void this.#submit();
  }

  /** @returns {Promise<void>} */
  async #submit() {
    const [thread, text] = [this.thread(), this.#area.value];
    if (text.trim() === "") return;
    if (thread.running.length > 0) return complain(busy);
    const attached = await this.attachments.ready();
    if (!attached || !(await thread.send(this.#mode, text, attached))) return;
    if (this.#area.value.startsWith(text)) this.#area.value = this.#area.value.slice(text.length);
    this.attachments.clear();
    this.update();
    this.focus();
  }
}
