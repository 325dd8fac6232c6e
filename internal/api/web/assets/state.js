// Shows the state of the open conversation's sandbox, and why its variables are gone if they are.

import { byId, toSentence } from "./dom.js";
import { tabStorage } from "./storage.js";

/** @import {Workspace} from "./types.js" */

/** @type {Record<string, [label: string, meaning: string]>} */
const states = {
  running: ["Running", "Its variables and programs are in memory."],
  paused: ["Paused", "Its variables and programs are saved. The next code resumes them."],
  stopped: ["Stopped", "It has only its files. The next code starts with no variables."],
};

/** @param {Workspace} [workspace] none until the conversation has files or runs */
export function showState(workspace) {
  const [label, meaning] = states[workspace?.state ?? ""] ?? ["", ""];
  Object.assign(byId("state"), { hidden: !label, textContent: label, title: meaning, className: workspace?.state ?? "" });
  const notice = workspace ? lossNotice(workspace) : "";
  // A screen reader would repeat a notice that was written again.
  if (byId("state-reason").textContent !== notice) byId("state-reason").textContent = notice;
}

/**
 * Remembers that a new branch got no variables, which its state alone does not tell from losing them later.
 * @param {Workspace} branch
 */
export function noteBranch({ name, state }) {
  if (state === "stopped") tabStorage.set(`files only ${name}`, "yes");
}

/**
 * @param {Workspace} workspace
 * @returns {string}
 */
function lossNotice({ name, state_reset: reset, reason = "" }) {
  const filesOnly = `files only ${name}`;
  if (!reset) {
    tabStorage.set(filesOnly, "");
    return "";
  }
  const loss = tabStorage.get(filesOnly) ? "Only the files were copied to this branch, not the variables" : "This conversation has its files, but its variables are gone";
  const cause = reason.replace(/, so only .*/, "").replace(tabStorage.get(filesOnly) ? /^(it|its parent) was/ : /^its parent was/, "the original was");
  return `${toSentence(cause ? `${loss}: ${cause}` : loss)} Run the earlier code again if you need them.`;
}
