// One turn of a conversation: what the user sent, and all that came back. The server calls that a run.

import { announce, copyButton, el, fill, icon, restoreFocus, toSentence, singleClick, withCommands } from "./dom.js";
import { ExecutionCard } from "./execution.js";
import { plural, statuses } from "./format.js";
import { RichText } from "./rich.js";
import { Sources } from "./sources.js";
import { Steps } from "./steps.js";
import { follow } from "./stream.js";
import { WaitNotice } from "./waiting.js";

/** @import {Answer, Result} from "./types.js" */
/**
 * @typedef {object} Actions
 * @property {(language: string, code: string) => Promise<boolean>} run
 * @property {(message: string) => Promise<boolean>} ask
 * @property {() => void} codeStarted
 * @property {() => void} filesChanged
 */

/**
 * An answer ends with each execution's code and output, which the page shows as cards instead. This finds where they start
 * in a draft, or in an answer from an earlier release, which has no `prose`.
 */
const recordStart = /\n\n\*\*Code\*\*\n\n`{3,}\w+\n/;

/** One run: a question and its answer, or code that the user ran. It is built from the run's events alone. */
export class Turn {
  /** @type {Map<string, ExecutionCard>} */
  #cards = new Map();
  /** @type {ExecutionCard | undefined} the card of code that the user ran */
  #direct;
  /** @type {ExecutionCard[]} the cards of code that failed, which are folded when later code succeeds */
  #failed = [];
  #steps = new Steps();
  #work = el("div", { class: "work" });
  #answer = new RichText(el("div", { class: "prose answer" }), "markdown");
  #ending = el("div", { class: "ending" });
  #offline = el("p", { class: "notice offline", role: "status" });
  #sources = new Sources([]);
  #draft = "";
  /** @type {string | undefined} the final answer without its record of code, if the server gave that */
  #finalProse;
  /** Whether the next text begins another draft. The last one stays until then, in case none comes. */
  #redrafting = false;
  #cardCount = 0;

  /**
   * @param {{run: string, message?: string, running: boolean, attached?: string[]}} turn with no message, it is code
   * @param {Actions} actions
   */
  constructor({ run, message, running, attached = [] }, actions) {
    this.run = run;
    this.message = message;
    this.running = running;
    this.actions = actions;
    this.element = el("article", { class: "turn", "aria-busy": "true", tabindex: "-1" },
      attached.length > 0 && el("div", { class: "chips asked" }, ...attached.map((name) => el("span", { class: "chip" }, icon("file"), el("span", { class: "name", dir: "auto" }, name)))),
      message !== undefined && el("p", { class: "question", dir: "auto" }, message),
      message !== undefined && this.#steps.element,
      this.#work, this.#answer.element, this.#ending, this.#offline);
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<void>} settles when the run ends, or is no longer watched
   */
  async watch(signal) {
    const waiting = this.running && this.message !== undefined ? new WaitNotice() : undefined;
    if (waiting) this.element.append(waiting.element);
    try {
      await follow(this.run, signal, {
        receive: (type, data) => {
          waiting?.receive(type, data);
          return this.#receive(type, data);
        },
        connection: (connected) => {
          if (waiting) waiting.connected = connected;
          this.#offline.textContent = connected ? "" : "The connection was lost. Reconnecting; nothing will be missed.";
        },
      });
      await this.#answer.show(this.#prose());
      this.#sources.cite(this.#answer.element);
    } catch (error) {
      this.#steps.finish("failed");
      fill(this.#ending, el("p", { class: "notice bad" }, `This run can no longer be read. ${toSentence(error)}`));
    }
    waiting?.stop();
    this.running = false;
    this.element.setAttribute("aria-busy", "false");
  }

  /**
   * @param {string} type
   * @param {any} data
   * @returns {boolean} whether that was the last event
   */
  #receive(type, data) {
    this.#steps.receive(type, data);
    switch (type) {
      case "code.requested":
        if (this.message === undefined) this.#direct = this.#addCard(data);
        break;
      case "code.started":
        this.#cards.set(data.execution_id, this.#direct ?? this.#addCard(data));
        this.#cards.get(data.execution_id)?.start();
        if (this.running) this.actions.codeStarted();
        break;
      case "code.output":
        this.#cards.get(data.execution_id)?.output.print(data.stream, data.text);
        break;
      case "code.completed":
        this.#complete(data);
        if (this.running) this.actions.filesChanged();
        return this.message === undefined;
      case "answer.started":
        this.#redrafting = true;
        break;
      case "answer.delta":
        this.#write((this.#redrafting ? "" : this.#draft) + data.text);
        this.#redrafting = false;
        break;
      case "chat.answered":
        this.#accept(data);
        return true;
      case "chat.failed":
        this.#fail(data.error, data.executions ?? []);
        return true;
    }
    return false;
  }

  /**
   * @param {{code: string, language?: string}} source
   * @returns {ExecutionCard}
   */
  #addCard({ code, language = "python" }) {
    const card = new ExecutionCard(`${this.run} ${++this.#cardCount}`, language, code, (edited) => this.actions.run(language, edited));
    this.#work.append(card.element);
    return card;
  }

  /** @param {Result} result */
  #complete(result) {
    const card = this.#direct ?? this.#cards.get(result.execution_id);
    this.#cards.delete(result.execution_id);
    if (card) card.finish(result);
    else if (result.reason) this.#work.append(el("p", { class: "notice" }, `Code was not run. ${toSentence(result.reason)}`));
    if (result.status === "ok") for (const failed of this.#failed.splice(0)) failed.fold();
    // Code whose result is unknown may have changed files, so its warning stays in view.
    else if (card && result.status !== "unknown") this.#failed.push(card);
    if (this.#direct && this.running) announce(`The code ended: ${statuses[result.status]?.[0] ?? result.status}.`);
  }

  /** @returns {string} */
  #prose() {
    return this.#finalProse ?? (this.#work.childElementCount > 0 ? this.#draft.split(recordStart, 1)[0] : this.#draft);
  }

  /** @param {string} draft */
  #write(draft) {
    this.#draft = draft;
    void this.#answer.show(this.#prose());
  }

  /** @param {Answer} answer */
  #accept({ answer, prose, sources, usage }) {
    this.#finalProse = prose;
    this.#write(answer);
    this.#steps.finish("answered");
    this.#sources = new Sources(sources ?? []);
    fill(this.#ending,
      this.#steps.warning !== "" && el("p", { class: "notice bad review" }, icon("alert"), el("span", {}, this.#steps.warning)),
      this.#sources.element,
      el("div", { class: "after" }, copyButton("Copy the answer", () => answer),
        el("small", {}, `${plural(usage.calls, "model call")} · ${plural(usage.total_tokens, "token")}`)));
    if (this.running) announce(`The answer is ready. ${this.#steps.warning}`);
  }

  /**
   * @param {string} error
   * @param {Result[]} executions
   */
  #fail(error, executions) {
    const stopped = error === "the run was cancelled";
    for (const result of executions) if (this.#cards.has(result.execution_id)) this.#complete(result);
    for (const card of this.#cards.values()) card.abandon();
    this.#steps.finish(stopped ? "stopped" : "failed");
    const draft = this.#prose().trim() === "" ? "" : " The text above is a draft that the critic has not accepted.";
    const text = stopped ? `You stopped this run.${draft}` : `${toSentence(error)}${draft} Meanwhile, you can run code yourself: choose Python below.`;
    const askAgain = async () => {
      if (!(await this.actions.ask(this.message ?? ""))) return;
      button.remove();
      restoreFocus();
    };
    const button = el("button", { type: "button", click: singleClick(askAgain) }, "Ask again");
    fill(this.#ending, el("div", { class: stopped ? "notice" : "notice bad" }, withCommands(text), button),
      draft !== "" && el("div", { class: "after" }, copyButton("Copy the draft", () => this.#draft)));
    if (this.running) announce(text);
  }
}
