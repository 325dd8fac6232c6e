/**
 * Makes a text area as tall as its text. The style sheet sets the most.
 * @param {HTMLTextAreaElement} area
 */
export function fit(area) {
  area.style.height = "auto";
  if (area.value) area.style.height = `${area.scrollHeight}px`;
}

/**
 * Handles Enter in Python: with Ctrl or ⌘ it runs the code, and otherwise it keeps the indentation.
 * Tab is left alone, so that the keyboard can always move on.
 * @param {HTMLTextAreaElement} area
 * @param {KeyboardEvent} event
 * @param {() => unknown} run
 */
export function pythonKey(area, event, run) {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  if (event.ctrlKey || event.metaKey) return void run();
  const line = area.value.slice(0, area.selectionStart).split("\n").pop() ?? "";
  const indent = line.slice(0, line.length - line.trimStart().length) + (line.trimEnd().endsWith(":") ? "    " : "");
  document.execCommand("insertText", false, `\n${indent}`); // Unlike setting the value, this can be undone.
}
