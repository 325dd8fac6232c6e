import { Refusal, call, session } from "./api.js";
import { byId, sentence } from "./dom.js";
import { recall, remember } from "./storage.js";

/** @import {Caller} from "./types.js" */

const refused = "That key is unknown or revoked. Check it, or ask the operator for a new one.";

/** @returns {string} the key of a sign-in link, which is taken out of the address at once */
function linkedKey() {
  const key = /^#key=(.*)/.exec(location.hash)?.[1];
  if (key === undefined) return "";
  history.replaceState(null, "", location.pathname);
  return new URLSearchParams(`key=${key.replaceAll("+", "%2B")}`).get("key") ?? "";
}

/**
 * @param {string} key
 * @returns {Promise<Caller | string>} who that is, or why it cannot be told
 */
async function tryKey(key) {
  if (!/^[ -~]*$/.test(key)) return refused;
  session.key = key;
  try {
    return await call("/v1/me");
  } catch (error) {
    if (error instanceof Refusal && error.status === 401) return key && refused;
    return sentence(error);
  }
}

/** @returns {Promise<string>} the next key that the user enters */
const enteredKey = () => new Promise((resolve) => {
  byId("sign-in").onsubmit = (event) => {
    event.preventDefault();
    resolve(byId("key", HTMLInputElement).value.trim());
  };
});

/**
 * Shows the sign-in form until a key works.
 * @param {Caller | string} outcome of the last try
 * @returns {Promise<void>}
 */
async function admit(outcome) {
  const input = byId("key", HTMLInputElement);
  while (typeof outcome === "string") {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    [byId("gate").hidden, byId("app").hidden] = [false, true];
    byId("sign-in-error").textContent = outcome;
    input.focus();
    outcome = await tryKey(await enteredKey());
  }
  input.value = "";
  session.key = outcome.key_id && session.key;
  session.maxFileBytes = outcome.max_file_bytes;
  remember("key", session.key);
  byId("tenant").textContent = session.key ? outcome.tenant : "This machine";
  byId("sign-out").hidden = !session.key;
  [byId("gate").hidden, byId("app").hidden] = [true, false];
}

/**
 * Calls start once the user is in, and again after each later sign-in.
 * @param {() => void} start
 * @returns {Promise<void>}
 */
export async function signIn(start) {
  /** @type {(outcome: Caller | string) => Promise<void>} */
  const enter = async (outcome) => {
    session.onRefused = () => {};
    await admit(outcome);
    session.onRefused = () => void enter(session.key ? refused : "This server now needs a key.");
    start();
  };
  byId("sign-out").addEventListener("click", () => {
    remember("key", "");
    location.replace(location.pathname);
  });
  addEventListener("hashchange", () => location.hash.startsWith("#key=") && location.reload());
  await enter(await tryKey(linkedKey() || recall("key")));
}
