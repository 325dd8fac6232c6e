// The languages in which the page offers to run code: those of the standard image.

/** @type {Record<string, {title: string, comment: string}>} */
export const languages = {
  python: { title: "Python", comment: "#" },
  bash: { title: "Bash", comment: "#" },
  javascript: { title: "JavaScript", comment: "//" },
  typescript: { title: "TypeScript", comment: "//" },
};

/**
 * @param {string} name any language's, since code may also come from the API
 * @returns {boolean} whether the page offers it, and the server highlights it
 */
export const isStandard = (name) => Object.hasOwn(languages, name);

/**
 * @param {string} name
 * @returns {string}
 */
export const languageTitle = (name) => (isStandard(name) ? languages[name].title : name);
