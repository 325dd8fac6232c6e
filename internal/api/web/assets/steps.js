// The progress list under a question. It follows the events of the agents that answer it: a planner makes tasks,
// specialists do them, an answer is written, and a critic reviews it.

import { el, fill, icon, toSentence, spinner } from "./dom.js";
import { plural } from "./format.js";
import { RichText } from "./rich.js";

/** @import {Source, Task, Verdict} from "./types.js" */
/** @typedef {{name: string, arguments: string}} Call */

/** The progress list of one question. It is expanded until the answer is complete, and then collapses. */
export class Steps {
  #mark = el("span", { class: "mark" }, spinner());
  #label = el("span", {}, "Planning");
  #list = el("ol");
  /** @type {Map<string, {mark: HTMLElement, body: HTMLElement}>} */
  #tasks = new Map();
  /** @type {Verdict | undefined} the critic's latest */
  #verdict;
  #objections = 0;
  #toggledByUser = false;
  element = el("details", { class: "steps", open: true },
    el("summary", { click: () => (this.#toggledByUser = true) }, this.#mark, this.#label, icon("chevron")), this.#list);

  /**
   * @param {string} type
   * @param {any} data
   */
  receive(type, data) {
    switch (type) {
      case "plan.made":
        this.#add(icon("plan"), data.plan > 1 ? `Plan ${data.plan}` : "Plan", `${plural(data.tasks.length, "task")}`);
        return this.#setActivity("Working");
      case "task.started":
        return void this.#tasks.set(taskKey(data), this.#add(spinner(), `${capital(data.specialist)} specialist`, data.instruction));
      case "task.finished":
        return this.#finishTask(data);
      case "tool.called":
        return data.calls.forEach((/** @type {Call} */ call) => this.#search(call));
      case "passages.found":
      case "tool.answered":
        return this.#found(data);
      case "code.requested":
        return this.#setActivity("Waiting for a sandbox");
      case "code.started":
        return this.#setActivity("Running code");
      case "code.completed":
        return this.#setActivity("Working");
      case "answer.started":
        return this.#setActivity("Writing the answer");
      case "answer.drafted":
        return this.#setActivity("Reviewing the answer");
      case "critic.decided":
        this.#verdict = data;
        if (!data.accepted) this.#objections++;
        return void this.#add(icon(this.warning ? "alert" : "shield"), "Critic", data.accepted ? data.reason || "Accepted." : `Objected: ${data.reason}`);
      case "answer.rejected":
        return this.#setActivity("Planning again");
    }
  }

  /** @returns {string} why the latest draft lacks the critic's approval, or "" if it has it */
  get warning() {
    if (this.#verdict?.accepted === false) return `The critic did not accept this answer, so check it before you rely on it. Its objection: ${this.#verdict.reason}`;
    return this.#verdict?.reason.startsWith("Not reviewed") ? this.#verdict.reason : "";
  }

  /** @param {"answered" | "stopped" | "failed"} ending */
  finish(ending) {
    for (const unfinished of this.#list.querySelectorAll(".spinner")) unfinished.replaceWith(icon("close"));
    fill(this.#mark, icon(ending !== "answered" ? "close" : this.warning ? "alert" : "check"));
    const rejected = `rejected by the critic${this.#objections > 1 ? ` ${this.#objections} times` : ""}`;
    const review = this.#verdict?.accepted === false ? rejected : this.warning ? "not reviewed" : "accepted by the critic";
    this.#setActivity(ending === "answered" ? `${plural(this.#tasks.size, "task")}, ${review}` : capital(ending));
    this.element.hidden = this.#list.childElementCount === 0;
    if (!this.#toggledByUser) this.element.open = false;
  }

  /** @param {string} activity */
  #setActivity(activity) {
    this.#label.textContent = activity;
  }

  /**
   * @param {Element} symbol
   * @param {string} who
   * @param {string} text
   * @returns {{mark: HTMLElement, body: HTMLElement}}
   */
  #add(symbol, who, text) {
    const step = { mark: el("span", { class: "mark" }, symbol), body: el("div", {}, el("b", {}, who), " ", el("bdi", {}, text)) };
    this.#list.append(el("li", {}, step.mark, step.body));
    return step;
  }

  /** @param {Call} call */
  #search({ name, arguments: json }) {
    if (!name.endsWith("_search")) return;
    try {
      this.#add(icon("search"), capital(name.replace("_", " ")), String(JSON.parse(json).query ?? ""));
    } catch {
      // The call was malformed, and its outcome will say so.
    }
  }

  /** @param {{completed?: string, passages?: Source[], error?: string}} outcome of a call */
  #found({ completed, passages = [], error }) {
    if (error) this.#add(icon("alert"), "A tool failed", toSentence(error));
    else if (!completed) this.#add(icon("file"), `Found ${plural(passages.length, "passage")}`, [...new Set(passages.map((p) => p.document ?? p.title))].join(", "));
  }

  /** @param {Task} task */
  #finishTask(task) {
    const step = this.#tasks.get(taskKey(task));
    if (!step) return;
    fill(step.mark, icon(task.error ? "alert" : "check"));
    if (task.error) step.body.append(el("p", { class: "stderr" }, toSentence(task.error)));
    if (!task.text) return;
    const finding = new RichText(el("div", { class: "prose" }), "markdown");
    step.body.append(el("details", { toggle: () => finding.show(task.text ?? "") }, el("summary", {}, icon("chevron"), "Findings"), finding.element));
  }
}

/**
 * @param {{plan: number, task: number}} task
 * @returns {string}
 */
const taskKey = (task) => `${task.plan}/${task.task}`;

/**
 * @param {string} word
 * @returns {string}
 */
const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);
