// What the page keeps across a reload. Where the browser's storage is off or full, it lasts until the page is left.

class Storage {
  /** @type {Map<string, string>} values that the browser would not take */
  #unsaved = new Map();
  #area;

  /** @param {"localStorage" | "sessionStorage"} area */
  constructor(area) {
    this.#area = area;
  }

  /**
   * @param {string} name
   * @returns {string} the value, or "" if there is none
   */
  get(name) {
    try {
      return this.#unsaved.get(name) ?? window[this.#area].getItem(name) ?? "";
    } catch {
      return "";
    }
  }

  /**
   * @param {string} name
   * @param {string} value which if empty is removed
   */
  set(name, value) {
    this.#unsaved.delete(name);
    try {
      if (value) window[this.#area].setItem(name, value);
      else window[this.#area].removeItem(name);
    } catch {
      if (value) this.#unsaved.set(name, value);
    }
  }

  /**
   * @param {string} name
   * @returns {any} what setJSON stored, or undefined
   */
  getJSON(name) {
    const text = this.get(name);
    return text ? JSON.parse(text) : undefined;
  }

  /**
   * @param {string} name
   * @param {unknown} value which if undefined is removed
   */
  setJSON(name, value) {
    this.set(name, JSON.stringify(value) ?? "");
  }

  /**
   * @param {string} prefix
   * @returns {string[]} the names in use that start with it
   */
  names(prefix) {
    const names = [...this.#unsaved.keys()];
    try {
      names.push(...Object.keys(window[this.#area]));
    } catch {
      // The browser's storage is off.
    }
    return names.filter((name) => name.startsWith(prefix));
  }

  /** @param {string} prefix of the names to remove */
  clear(prefix) {
    for (const name of this.names(prefix)) this.set(name, "");
  }
}

/** Shared by all tabs: the key, the theme, and the ids of unfinished runs of code. */
export const browserStorage = new Storage("localStorage");

/** This tab's own, so that two tabs never overwrite each other: drafts, attachments and edited code. */
export const tabStorage = new Storage("sessionStorage");
