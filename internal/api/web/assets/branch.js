// The Branch button, which copies the open conversation with its files and variables.

import { call, newID } from "./api.js";
import { titleOf } from "./conversation.js";
import { announce, byId, icon, showError, singleClick, spinner } from "./dom.js";
import { noteBranch } from "./state.js";

/** @import {Thread} from "./conversation.js" */
/** @import {Conversation} from "./types.js" */

/** How the title of a branch begins. The number comes first, since a long title is cut short wherever it is shown. */
const numbered = /^Branch \d+: /;

/**
 * @param {() => Thread} thread returns the open conversation
 * @param {(id: string, original: Thread) => void} made told of each branch
 */
export function enableBranching(thread, made) {
  const button = byId("branch");
  button.addEventListener("click", singleClick(async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true"; // Unlike disabled, it keeps the focus.
    button.firstElementChild?.replaceWith(spinner());
    showError();
    await branch(thread(), made).catch(showError);
    button.ariaDisabled = null;
    button.firstElementChild?.replaceWith(icon("branch"));
  }));
}

/**
 * @param {Thread} original
 * @param {(id: string, original: Thread) => void} made
 * @returns {Promise<void>}
 */
async function branch(original, made) {
  if (original.running.length > 0) throw new Error("A run is under way. Wait for it or press Stop, then branch.");
  const [name, title] = [newID(), await nextTitle(original.title)];
  noteBranch(await call(`${original.workspacePath}/fork`, "POST", { name }));
  try {
    await call(`/v1/conversations/${name}?limit=1`, "PATCH", { title });
    announce(`Made ${title}.`);
  } finally {
    made(name, original); // It exists even if it could not be given its title.
  }
}

/**
 * @param {string} title of the original, which may itself be a branch
 * @returns {Promise<string>} that title, with the first number that no recent conversation has with it
 */
async function nextTitle(title) {
  /** @type {{conversations: Conversation[]}} */
  const { conversations } = await call("/v1/conversations?limit=1000");
  /** @type {(number: number) => string} */
  const withNumber = (number) => titleOf(`Branch ${number}: ${title.replace(numbered, "")}`);
  const taken = new Set(conversations.map((conversation) => conversation.title));
  let number = 1;
  while (taken.has(withNumber(number))) number++;
  return withNumber(number);
}
