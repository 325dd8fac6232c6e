// Uploads the files that the user picks, pastes or drops, and shows each as a chip (a small label) above the message
// box.

import { call, ignoreNotFound, session, upload } from "./api.js";
import { announce, byId, el, fill, icon, iconButton, reconcile, restoreFocus, toSentence, showError } from "./dom.js";
import { quoted, size } from "./format.js";
import { tabStorage } from "./storage.js";

/** @import {Thread} from "./conversation.js" */
/** @import {StoredFile} from "./types.js" */

/** A file that was added to a conversation since its last message, and the chip that shows it. */
class Attachment {
  /** Set while the upload is under way. @type {AbortController | undefined} */
  uploading;
  /** Whether the upload did not fail. */
  stored = Promise.resolve(true);
  progress = el("progress", { value: "0", "aria-label": "Uploaded" });
  #status = el("span", { class: "status" });

  /**
   * @param {{conversation: string, name: string, size: number, sha256?: string}} file has a digest once it is stored
   * @param {(attachment: Attachment) => unknown} remove
   */
  constructor(file, remove) {
    this.file = file;
    this.button = iconButton("close", "", () => remove(this));
    this.chip = el("li", { class: "chip" }, this.#status, this.button);
    this.draw();
  }

  draw() {
    const { name, size: bytes, sha256 } = this.file;
    fill(this.#status, icon("file"), el("span", { class: "name", dir: "auto" }, name), sha256 ? el("small", {}, size(bytes)) : this.progress);
    this.button.ariaLabel = this.button.title = `Remove ${name}`;
  }

  /**
   * @param {StoredFile[]} files
   * @returns {StoredFile | undefined} the file that was uploaded, unless it has since been changed or deleted
   */
  findIn(files) {
    const { name, size: bytes, sha256 } = this.file;
    return files.find((file) => file.name === name && (sha256 ? file.sha256 === sha256 : file.size === bytes));
  }
}

/** The files that wait for the next message, in any conversation. Each is uploaded at once, and never replaces another. */
export class Attachments {
  /** @type {Attachment[]} */
  #all;

  /** @param {() => Thread} thread returns the open conversation */
  constructor(thread) {
    this.thread = thread;
    this.#all = (tabStorage.getJSON("attachments") ?? []).map((/** @type {Attachment["file"]} */ file) => new Attachment(file, (a) => this.#remove(a)));
    const picker = byId("picker", HTMLInputElement);
    byId("attach").addEventListener("click", () => picker.click());
    picker.addEventListener("change", () => {
      this.#add(picker.files);
      picker.value = "";
    });
    byId("message").addEventListener("paste", ({ clipboardData }) => {
      // A spreadsheet copies its cells both as text and as a picture.
      if (!clipboardData?.types.includes("text/plain")) this.#add(clipboardData?.files);
    });
    const overlay = byId("drop");
    for (const type of /** @type {const} */ (["dragover", "drop"])) {
      document.addEventListener(type, (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        overlay.hidden = type === "drop";
        if (type === "drop") this.#add(event.dataTransfer.files);
      });
    }
    document.addEventListener("dragleave", (event) => (overlay.hidden ||= !event.relatedTarget));
  }

  /**
   * @param {Thread} thread
   * @returns {Attachment[]}
   */
  #of(thread) {
    return this.#all.filter(({ file }) => file.conversation === thread.id);
  }

  /** Shows the open conversation's chips, and saves all of them for a reload. */
  show() {
    reconcile(byId("attachments"), this.#of(this.thread()).map(({ chip }) => chip));
    tabStorage.setJSON("attachments", this.#all.length > 0 ? this.#all.map(({ file }) => file) : undefined);
  }

  /** @param {Attachment[]} attachments */
  #forget(attachments) {
    this.#all = this.#all.filter((attachment) => !attachments.includes(attachment));
    this.show();
  }

  /** Drops the chips whose files are not among the open conversation's, which have just been listed. */
  check() {
    const thread = this.thread();
    for (const attachment of this.#of(thread).filter(({ uploading }) => !uploading)) {
      const file = attachment.findIn(thread.files);
      if (!file && !attachment.file.sha256) showError(`The upload of ${quoted(attachment.file.name)} was interrupted. Attach it again.`);
      if (!file) this.#forget([attachment]);
      attachment.file.sha256 = file?.sha256;
      attachment.draw();
    }
  }

  /** @param {FileList | null | undefined} files */
  #add(files) {
    const thread = this.thread();
    /** @type {string[]} */
    const failures = [];
    showError();
    for (const file of files ?? []) {
      const attachment = new Attachment({ conversation: thread.id, name: file.name, size: file.size }, (a) => this.#remove(a));
      const { signal } = (attachment.uploading = new AbortController());
      this.#all.push(attachment);
      attachment.stored = this.#upload(thread, attachment, file, signal).then(() => true, (error) => {
        if (signal.aborted) return true;
        this.#forget([attachment]);
        failures.push(`${quoted(file.name)} was not attached. ${toSentence(error)}`);
        showError(failures.join(" "));
        return false;
      });
    }
    this.show();
  }

  /**
   * @param {Thread} thread
   * @param {Attachment} attachment
   * @param {File} file
   * @param {AbortSignal} signal
   * @returns {Promise<void>}
   */
  async #upload(thread, attachment, file, signal) {
    // Until an unused name is chosen, this size keeps it from matching a stored file of the same name.
    attachment.file.size = -1;
    if (file.size > session.maxFileBytes) throw new Error(`it has ${size(file.size)}, and the limit is ${size(session.maxFileBytes)}: compress or split it`);
    await file.slice(0, file.size ? 1 : undefined).arrayBuffer().catch(() => {
      throw new Error("it cannot be read: if it is a folder, zip it first");
    });
    await thread.createForFile(file.name);
    const listed = await thread.loadFiles();
    const named = this.#of(thread).map((other) => other.file).filter((other) => other.size >= 0);
    const name = freeName(file.name, [...listed, ...named].map((other) => other.name));
    Object.assign(attachment.file, { name, size: file.size });
    attachment.draw();
    this.show();
    const stored = await upload(`${thread.filesPath}/${encodeURIComponent(name)}`, file, signal, (part) => (attachment.progress.value = part));
    [attachment.file.sha256, attachment.uploading] = [stored.sha256, undefined];
    if (name !== file.name) attachment.button.before(el("small", { title: `The conversation already has ${quoted(file.name)}` }, "renamed"));
    attachment.draw();
    this.show();
    announce(name === file.name ? `${name} is attached.` : `${file.name} is attached as ${name}, because its name is taken.`);
    if (this.thread().id === thread.id) this.thread().loadFiles().catch(showError);
  }

  /**
   * Stops the upload, and deletes the file if it is still the one that was uploaded.
   * @param {Attachment} attachment
   * @returns {Promise<void>}
   */
  async #remove(attachment) {
    const thread = this.thread();
    attachment.uploading?.abort();
    attachment.chip.hidden = true;
    restoreFocus();
    try {
      await attachment.stored;
      const file = attachment.findIn(await thread.loadFiles());
      if (file) await call(file.url, "DELETE").catch(ignoreNotFound);
      await thread.loadFiles();
    } catch (error) {
      showError(`${quoted(attachment.file.name)} may still be under Files. ${toSentence(error)}`);
    }
    this.#forget([attachment]);
  }

  /**
   * Waits for a conversation's uploads, and then has send use their names. If it succeeds, their chips go.
   * @param {Thread} thread
   * @param {(names: string[]) => Promise<boolean>} send
   * @returns {Promise<boolean>} false if an upload failed, or send did
   */
  async sendWith(thread, send) {
    const attachments = this.#of(thread);
    if ((await Promise.all(attachments.map(({ stored }) => stored))).includes(false)) return false;
    if (!(await send(attachments.filter(({ chip }) => !chip.hidden).map(({ file }) => file.name)))) return false;
    this.#forget(attachments);
    return true;
  }
}

/**
 * @param {string} name
 * @param {string[]} paths of the files that exist
 * @returns {string} the name, or if a file or folder has it, one such as "sales (2).csv"
 */
function freeName(name, paths) {
  const taken = new Set(paths.map((path) => path.split("/")[0]));
  const suffix = /(?<=.)(\.tar)?\.[^.]*$/.exec(name)?.[0] ?? "";
  let free = name;
  for (let n = 2; taken.has(free); n++) free = `${name.slice(0, name.length - suffix.length)} (${n})${suffix}`;
  return free;
}
