// Lists a conversation's cells: its executions of code, without its processes.

import { call, ignoreNotFound } from "./api.js";

/** @import {Conversation, Execution, Workspace} from "./types.js" */

/**
 * @param {Conversation} conversation
 * @param {string} [until] a time in RFC 3339
 * @returns {Promise<Execution[]>} those that retention has not deleted (pruned)
 */
export async function cellsOf({ id, created_at: since }, until = "") {
  /** @type {{executions: Execution[]}} */
  const { executions } = await call(`/v1/executions?${new URLSearchParams({ workspace: id, since, until, limit: "1000" })}`);
  return executions.filter((x) => !x.pruned && !x.action);
}

/**
 * The server copies questions to a branch, but not the code that the user ran. This reads that code from the conversations
 * that the branch came from, as far back as they still exist.
 * @param {Conversation} branch
 * @param {string} [parent] the id of the conversation that it was copied from
 * @returns {Promise<Execution[]>}
 */
export async function inheritedCells(branch, parent) {
  if (!parent) return [];
  /** @type {[Conversation | undefined, Workspace | undefined]} */
  const [original, workspace] = await Promise.all([
    call(`/v1/conversations/${encodeURIComponent(parent)}`).catch(ignoreNotFound), call(`/v1/workspaces/${encodeURIComponent(parent)}`).catch(ignoreNotFound)]);
  // A conversation that is newer than the branch has only reused the id.
  if (!original || Date.parse(original.created_at) >= Date.parse(branch.created_at)) return [];
  const questions = new Set(original.exchanges?.map((exchange) => exchange.run));
  const [own, earlier] = await Promise.all([cellsOf(original, branch.created_at), inheritedCells(original, workspace?.parent)]);
  return [...own.filter((x) => !questions.has(x.run)), ...earlier];
}
