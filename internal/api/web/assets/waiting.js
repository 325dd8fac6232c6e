// The notice that appears when a question has made no progress for a while.

import { el, fill, icon } from "./dom.js";
import { elapsed } from "./format.js";
import { isSearch } from "./steps.js";

const showAfter = 10_000;

/** Says what a question is waiting for, and for how long, once its run has been silent for a while. */
export class WaitNotice {
  element = el("p", { class: "notice busy waiting" });
  #lastEvent = performance.now();
  #queued = 0;
  /** @type {Set<string>} the ids of the executions under way */
  #executing = new Set();
  /** What is awaited if no code is, as the start of a sentence. */
  #awaited = "The model has sent nothing";
  #timer = setInterval(() => this.#draw(), 1000);
  /** While the stream is broken, silence says nothing about the run. */
  connected = false;

  /**
   * @param {string} type
   * @param {any} data
   */
  receive(type, data) {
    if (type === "code.requested") this.#queued++;
    if (type === "code.started") this.#executing.add(data.execution_id);
    if (type === "code.started" || (type === "code.completed" && !this.#executing.delete(data.execution_id))) this.#queued--;
    this.#awaited = type !== "tool.called" ? "The model has sent nothing" : `A ${data.calls.every(isSearch) ? "search" : "tool"} has not answered`;
    this.#lastEvent = performance.now();
    this.#draw();
  }

  stop() {
    clearInterval(this.#timer);
    fill(this.element);
  }

  #draw() {
    const silence = performance.now() - this.#lastEvent;
    if (silence < showAfter || !this.connected || this.#executing.size > 0) return void fill(this.element);
    const cause = this.#queued > 0 ? "No sandbox has been free" : this.#awaited;
    fill(this.element, icon("history"), el("span", {}, `${cause} for ${elapsed(silence)}. You can wait, or press Stop.`));
  }
}
