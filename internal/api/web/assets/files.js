import { call, request, session } from "./api.js";
import { announce, byId, complain, el, fill, icon, iconButton, sentence, spinner } from "./dom.js";
import { size } from "./format.js";
import { confirm } from "./prompt.js";
import { fileLink } from "./rich.js";

/** @import {Thread} from "./conversation.js" */

/** The files added since the last message. Each is uploaded at once. */
export class Attachments {
  #list = byId("attachments");
  /** @type {Map<string, {chip: HTMLElement, stored: Promise<boolean>}>} */
  #added = new Map();

  /** @param {() => Thread} thread returns the open conversation */
  constructor(thread) {
    /** @type {(files: FileList | null | undefined) => void} */
    const add = (files) => [...(files ?? [])].forEach((file) => this.#add(thread(), file));
    const picker = byId("picker", HTMLInputElement);
    byId("attach").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      add(picker.files);
      picker.value = "";
    });
    byId("message").addEventListener("paste", ({ clipboardData }) => {
      // A spreadsheet copies its cells both as text and as a picture.
      if (!clipboardData?.types.includes("text/plain")) add(clipboardData?.files);
    });
    const veil = byId("drop");
    for (const type of /** @type {const} */ (["dragover", "drop"])) {
      document.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        veil.hidden = type === "drop";
        if (type === "drop") add(event.dataTransfer.files);
      });
    }
    document.addEventListener("dragleave", (event) => (veil.hidden ||= !event.relatedTarget));
  }

  /**
   * @param {Thread} thread
   * @param {File} file
   */
  #add(thread, file) {
    const url = `${thread.filesPath}/${encodeURIComponent(file.name)}`;
    const name = el("span", { class: "name" }, file.name);
    const chip = el("li", { class: "chip" }, spinner(), name);
    const forget = () => {
      chip.remove();
      if (this.#added.get(file.name)?.chip === chip) this.#added.delete(file.name);
    };
    const remove = () => call(url, "DELETE").then(forget).then(() => thread.loadFiles()).catch(complain);
    complain();
    const stored = upload(thread, url, file).then(() => {
      fill(chip, icon("file"), name, el("small", {}, size(file.size)), iconButton("close", `Remove ${file.name}`, remove));
      announce(`${file.name} is attached.`);
      return true;
    }, (error) => {
      forget();
      complain(`“${file.name}” was not attached. ${sentence(error)}`);
      return false;
    });
    this.#added.get(file.name)?.chip.remove();
    this.#added.set(file.name, { chip, stored });
    this.#list.append(chip);
  }

  /** @returns {Promise<string[] | undefined>} their names once all are stored, or undefined if one was refused */
  async ready() {
    const stored = await Promise.all([...this.#added.values()].map((file) => file.stored));
    return stored.includes(false) ? undefined : [...this.#added.keys()];
  }

  clear() {
    this.#added.clear();
    fill(this.#list);
  }
}

/**
 * @param {Thread} thread
 * @param {string} url
 * @param {File} file
 * @returns {Promise<void>}
 */
async function upload(thread, url, file) {
  if (file.size > session.maxFileBytes) throw new Error(`it has ${size(file.size)}, and the limit is ${size(session.maxFileBytes)}: compress or split it`);
  await file.slice(0, file.size ? 1 : undefined).arrayBuffer().catch(() => {
    throw new Error("it cannot be read: if it is a folder, zip it first");
  });
  await request(url, { method: "PUT", body: file, headers: { "Content-Type": "application/octet-stream" } });
  await thread.keep(file.name);
  await thread.loadFiles();
}

/**
 * Lists a conversation's files behind the Files button.
 * @param {Thread} thread
 */
export function showFiles(thread) {
  const { files } = thread;
  byId("open-files").hidden = files.length === 0;
  byId("file-count").textContent = String(files.length);
  if (files.length === 0) byId("files", HTMLDialogElement).close();
  fill(byId("file-list"), ...files.map((file) => {
    const remove = () => confirm("Delete this file?", `Code will no longer find “${file.name}”.`, () => call(file.url, "DELETE").then(() => thread.loadFiles()));
    return el("li", {}, fileLink(file), iconButton("trash", `Delete ${file.name}`, remove));
  }));
}
