// The browser's local storage, for a page that must also work where that is turned off.

/**
 * @param {string} name
 * @returns {string} the value, or "" if there is none
 */
export function recall(name) {
  try {
    return localStorage.getItem(name) ?? "";
  } catch {
    return "";
  }
}

/**
 * @param {string} name
 * @param {string} value which if empty is forgotten
 */
export function remember(name, value) {
  try {
    if (value) localStorage.setItem(name, value);
    else localStorage.removeItem(name);
  } catch {
    // It is then kept only until the page is left.
  }
}
