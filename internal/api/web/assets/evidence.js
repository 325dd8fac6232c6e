// What the record holds about one execution besides its code and output: its inputs, what it did, and a way to replay it.

import { call } from "./api.js";
import { el, fill, icon, singleClick, spinner, toSentence } from "./dom.js";
import { plural } from "./format.js";
import { fileLink } from "./rich.js";

/** @import {Replay, Result, StoredFile} from "./types.js" */

const shownItems = 50;

/**
 * @param {Result} result
 * @param {boolean} replayable
 * @returns {Promise<HTMLElement>}
 */
export async function evidence({ execution_id: id, activity }, replayable) {
  /** @type {{files: StoredFile[]}} */
  const { files } = await call(`/v1/executions/${id}/inputs`);
  const text = (/** @type {string} */ value) => el("code", {}, value);
  return el("div", { class: "evidence" },
    el("dl", {},
      ...list("Inputs", files, fileLink),
      ...(activity ? [
        ...list("Read", activity.read, text),
        ...list("Wrote", activity.written, text),
        ...list("Started", activity.programs, (argv) => text(argv.join(" "))),
      ] : [])),
    activity?.truncated && el("p", { class: "hint" }, "The lists of what it read, wrote and started are incomplete."),
    replayable && replayControl(id));
}

/**
 * @template Item
 * @param {string} label
 * @param {Item[]} items
 * @param {(item: Item) => HTMLElement} show
 * @returns {HTMLElement[]} a term and its description
 */
function list(label, items, show) {
  const rest = items.length - shownItems;
  return [el("dt", {}, label), el("dd", { class: "chips" }, ...items.slice(0, shownItems).map(show),
    items.length === 0 && el("small", {}, "Nothing"), rest > 0 && el("small", {}, `and ${rest.toLocaleString()} more`))];
}

/**
 * @param {string} id of an execution
 * @returns {HTMLElement}
 */
function replayControl(id) {
  const outcome = el("div", { role: "status" });
  /** @type {(tone: string, symbol: Element, ...content: (Node | string)[]) => void} */
  const show = (tone, symbol, ...content) => void fill(outcome, el("div", { class: `notice ${tone}` }, symbol, el("div", {}, ...content)));
  let running = false;
  const replay = async () => {
    if (running) return;
    running = true;
    show("", spinner(), "Running it again in a new sandbox…");
    try {
      /** @type {Replay} */
      const { matches, earlier_cells: earlier, differences, notes } = await call(`/v1/executions/${id}/replay`, "POST");
      show(matches ? "good" : "bad", icon(matches ? "check" : "alert"),
        el("b", {}, matches ? "The replay matches." : "The replay differs."),
        earlier ? ` ${plural(earlier, "earlier cell")} ran first.` : "",
        ...differences.map(({ what, recorded, replayed }) =>
          el("dl", {}, el("dt", {}, `${what}, recorded`), el("dd", {}, el("pre", {}, recorded)), el("dt", {}, "replayed"), el("dd", {}, el("pre", {}, replayed)))),
        ...notes.map((note) => el("p", {}, note)));
    } catch (error) {
      show("bad", icon("alert"), toSentence(error));
    }
    running = false;
  };
  return el("div", { class: "replay" }, el("button", { click: singleClick(replay) }, "Replay"), outcome);
}
