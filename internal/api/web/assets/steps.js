// The progress list under a question. It follows the events of the agents that answer it: a planner makes tasks,
// specialists do them, an answer is written, and a critic reviews it if there is evidence to check.

import { el, fill, icon, toSentence, spinner } from "./dom.js";
import { plural } from "./format.js";
import { RichText } from "./rich.js";

/** @import {Call, Source, Task, Verdict} from "./types.js" */

/** The most characters that are shown of a tool's arguments or its reply. */
const maxToolText = 2000;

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
  /** Whether the latest tool calls included a search. */
  #searched = false;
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
        this.#add(icon("plan"), data.plan > 1 ? `Plan ${data.plan}` : "Plan", describePlan(data.tasks));
        return this.#setActivity("Working");
      case "task.started":
        return void this.#tasks.set(taskKey(data), this.#add(spinner(), `${capital(data.specialist)} specialist`, data.instruction));
      case "task.finished":
        return this.#finishTask(data);
      case "tool.called":
        this.#searched = data.calls.some(isSearch);
        for (const call of data.calls) this.#addCall(call);
        return this.#setActivity("Working");
      case "passages.found":
        return this.#addOutcome(data, true);
      case "tool.answered":
        return this.#addOutcome(data, this.#searched);
      case "code.requested":
        return this.#setActivity("Waiting for a sandbox");
      case "code.started":
        return this.#setActivity("Running code");
      case "code.completed":
        return this.#setActivity("Working");
      case "answer.started":
        // A specialist that works alone starts a draft before each model call, which may yield a tool call and no text.
        return this.#setActivity(this.#list.querySelector(".spinner") ? "Working" : "Writing the answer");
      case "answer.delta":
        return this.#setActivity("Writing the answer");
      case "answer.drafted":
        return this.#setActivity("Reviewing the answer");
      case "critic.decided":
        return this.#addVerdict(data);
      case "answer.rejected":
        return this.#setActivity("Planning again");
    }
  }

  /** @returns {"accepted" | "rejected" | "failed" | "skipped"} how the review of the latest draft ended */
  get #review() {
    if (!this.#verdict) return "skipped";
    const { accepted, checked, reason } = this.#verdict;
    if (checked === false) return reason ? "failed" : "skipped";
    if (!accepted) return "rejected";
    // Events stored by earlier releases have no `checked`.
    return reason.startsWith("Not reviewed") ? "failed" : "accepted";
  }

  /** @returns {string} why the latest draft should not be relied on, or "" if nothing says so */
  get warning() {
    const reason = this.#verdict?.reason ?? "";
    if (this.#review === "rejected") return `The critic did not accept this answer, so check it before you rely on it. Its objection: ${reason}`;
    return this.#review === "failed" ? reason : "";
  }

  /** @param {"answered" | "stopped" | "failed"} ending */
  finish(ending) {
    for (const unfinished of this.#list.querySelectorAll(".spinner")) unfinished.replaceWith(icon("close"));
    const [symbol, review] = {
      accepted: ["check", "accepted by the critic"],
      rejected: ["alert", `rejected by the critic${this.#objections > 1 ? ` ${this.#objections} times` : ""}`],
      failed: ["alert", "not reviewed"],
      skipped: ["plan", "nothing to check"],
    }[this.#review];
    fill(this.#mark, icon(ending === "answered" ? symbol : "close"));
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

  /** @param {Verdict} verdict */
  #addVerdict(verdict) {
    this.#verdict = verdict;
    if (this.#review === "skipped") return;
    if (this.#review === "rejected") this.#objections++;
    this.#add(icon(this.warning ? "alert" : "shield"), "Critic", this.#review === "rejected" ? `Objected: ${verdict.reason}` : verdict.reason || "Accepted.");
  }

  /** @param {Call} call */
  #addCall(call) {
    if (call.name === "code_interpreter") return; // Code has a card of its own.
    if (isSearch(call)) this.#add(icon("search"), capital(call.name.replaceAll("_", " ")), JSON.parse(call.arguments).query);
    else this.#add(icon("code"), `Called ${call.name}`, clip(call.arguments));
  }

  /**
   * @param {{completed?: string, passages?: Source[], text?: string, error?: string}} outcome of a call
   * @param {boolean} searched whether an empty outcome is that of a search
   */
  #addOutcome({ completed, passages = [], text, error }, searched) {
    if (error) return void this.#add(icon("alert"), "A tool failed", toSentence(clip(error)));
    if (completed) return;
    if (passages.length > 0 || (searched && text === undefined)) {
      return void this.#add(icon("file"), `Found ${plural(passages.length, "passage")}`, [...new Set(passages.map((p) => p.document ?? p.title))].join(", "));
    }
    const { body } = this.#add(icon("file"), "A tool answered", "");
    if (text) body.append(el("details", {}, el("summary", {}, icon("chevron"), "Its reply"), el("p", { class: "tool-reply", dir: "auto" }, clip(text))));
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
 * @param {Call} call
 * @returns {boolean} whether it has the name and the one argument of a search
 */
export function isSearch(call) {
  try {
    const { query, ...others } = JSON.parse(call.arguments);
    return call.name.endsWith("_search") && typeof query === "string" && Object.keys(others).length === 0;
  } catch {
    return false;
  }
}

/**
 * @param {Task[]} tasks
 * @returns {string} how many there are, and which need the findings of others
 */
const describePlan = (tasks) =>
  [plural(tasks.length, "task"), ...tasks.flatMap(({ task, needs }) => (needs?.length ? `task ${task} waits for ${needs.join(" and ")}` : []))].join("; ");

/**
 * @param {string} text
 * @returns {string}
 */
const clip = (text) => (text.length > maxToolText ? `${text.slice(0, maxToolText)}…` : text);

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
