// The shapes of the server's data. /openapi.json describes them in full.

/** @typedef {{name: string, media_type: string, size: number, sha256: string, url: string}} StoredFile */
/** @typedef {{media_type: string, text: string}} Display */
/**
 * @typedef {object} Result
 * @property {string} execution_id
 * @property {{programs: string[][], read: string[], written: string[], truncated: boolean}} [activity]
 * @property {string} status
 * @property {string} [reason]
 * @property {string} stdout
 * @property {string} stderr
 * @property {boolean} truncated
 * @property {boolean} state_reset
 * @property {number} duration_ms
 * @property {StoredFile[]} files
 * @property {Display[]} [displays]
 */
/** @typedef {{number?: number, title: string, url?: string, collection?: string, document?: string, text?: string}} Source */
/** @typedef {{matches: boolean, earlier_cells: number, differences: {what: string, recorded: string, replayed: string}[], notes: string[]}} Replay */

/** @typedef {{answer: string, prose?: string, executions: Result[], sources: Source[] | null, usage: {calls: number, total_tokens: number}}} Answer */
/** @typedef {{plan: number, task: number, specialist: string, instruction: string, needs?: number[], text?: string, error?: string}} Task */
/** @typedef {{accepted: boolean, checked?: boolean, reason: string}} Verdict */
/** @typedef {{name: string, arguments: string}} Call */
/** @typedef {{run: string, message: string, asked_at: string, status: string}} Exchange */
/** @typedef {{id: string, title: string, created_at: string, updated_at: string, exchanges?: Exchange[]}} Conversation */
/** @typedef {{name: string, state: string, state_reset: boolean, reason?: string, parent?: string}} Workspace */
/**
 * @typedef {object} Execution
 * @property {string} execution_id
 * @property {string} language
 * @property {string} status
 * @property {string} run
 * @property {string} workspace
 * @property {string} started_at
 * @property {number} duration_ms
 * @property {boolean} [pruned]
 * @property {string} [action] "process" for a program that was started through the API, which has no run
 * @property {string} code_url
 * @property {string} meta_url
 * @property {string} result_url
 */
/** @typedef {{tenant: string, key_id: string, max_file_bytes: number}} Caller */

export {};
