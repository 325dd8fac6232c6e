// Signs the user in with an API key, from a link, the browser's storage or a form, and keeps all tabs on the same key.

import { APIError, call, session } from "./api.js";
import { byId, toSentence } from "./dom.js";
import { expiredKey } from "./errors.js";
import { browserStorage, tabStorage } from "./storage.js";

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
    if (error instanceof APIError && error.status === 401 && error.message !== expiredKey) return key && refused;
    return toSentence(error);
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
 * @param {Caller | string} outcome of the first try
 * @returns {Promise<Caller>}
 */
async function askForKey(outcome) {
  const input = byId("key", HTMLInputElement);
  while (typeof outcome === "string") {
    byId("gate").hidden = false;
    byId("sign-in-error").textContent = outcome;
    input.focus();
    outcome = await tryKey(await enteredKey());
  }
  input.value = "";
  return outcome;
}

/** Removes all that this tab has stored about a tenant's work, and the address of its conversation. */
function forgetTenant() {
  tabStorage.clear("");
  history.replaceState(null, "", location.pathname);
}

/** Loads the page again, which is the one sure way to leave nothing of a tenant in it. */
function restart() {
  byId("app").hidden = true;
  location.reload();
}

/** Follows a sign-in or a sign-out that has changed the stored key. */
function followStoredKey() {
  if (browserStorage.get("key") === "") forgetTenant();
  restart();
}

/**
 * Waits until the user is in. A page serves one sign-in: when that ends, in this tab or another, it is loaded again.
 * @returns {Promise<void>}
 */
export async function signIn() {
  let key = browserStorage.get("key");
  // A page that comes back from the browser's back-forward cache has missed the storage events.
  for (const type of ["storage", "pageshow"]) addEventListener(type, () => browserStorage.get("key") !== key && followStoredKey());
  addEventListener("hashchange", () => location.hash.startsWith("#key=") && restart());

  const caller = await askForKey(await tryKey(linkedKey() || key));
  key = session.key = caller.key_id && session.key;
  session.maxFileBytes = caller.max_file_bytes;
  if (tabStorage.get("tenant") === "") tabStorage.clear(""); // A request may have ended, and stored something, after a sign-out.
  else if (tabStorage.get("tenant") !== caller.tenant) forgetTenant();
  if (![caller.tenant, ""].includes(browserStorage.get("tenant"))) browserStorage.clear("run ");
  for (const storage of [tabStorage, browserStorage]) storage.set("tenant", caller.tenant);
  browserStorage.set("key", key);

  session.onUnauthorized = async function confirmUnauthorized() {
    session.onUnauthorized = () => {};
    // A 401 from something else, such as a proxy, must not reload the page for ever.
    if (await call("/v1/me").then(() => false, (error) => error.status === 401)) restart();
    else session.onUnauthorized = confirmUnauthorized;
  };
  byId("sign-out").addEventListener("click", () => {
    for (const prefix of ["run ", "tenant", "key"]) browserStorage.clear(prefix);
    followStoredKey();
  });
  byId("tenant").textContent = key ? caller.tenant : "This machine";
  byId("sign-out").hidden = !key;
  [byId("gate").hidden, byId("app").hidden] = [true, false];
}
