// The dialog that lists the open conversation's files, to download or delete.

import { call, ignoreNotFound } from "./api.js";
import { byId, el, iconButton, reconcile, refreshWhileOpen, restoreFocus, showError } from "./dom.js";
import { quoted } from "./format.js";
import { confirm } from "./prompt.js";
import { fileLink } from "./rich.js";

/** @import {Thread} from "./conversation.js" */
/** @import {StoredFile} from "./types.js" */

/** The open conversation's files, behind the Files button. */
export class Files {
  #dialog = byId("files", HTMLDialogElement);
  /** @type {Map<string, HTMLElement>} by each file's digest and URL */
  #rows = new Map();

  /** @param {() => Thread} thread returns the open conversation */
  constructor(thread) {
    this.thread = thread;
    byId("open-files").addEventListener("click", () => {
      this.#dialog.showModal();
      showError();
      this.show();
      thread().loadFiles().catch(showError);
    });
    refreshWhileOpen(this.#dialog, () => thread().loadFiles());
  }

  show() {
    const { files } = this.thread();
    byId("open-files").hidden = files.length === 0;
    byId("file-count").textContent = String(files.length);
    if (!this.#dialog.open) return;
    this.#rows = new Map(files.map((file) => [file.sha256 + file.url, this.#rows.get(file.sha256 + file.url) ?? this.#row(file)]));
    reconcile(byId("file-list"), [...this.#rows.values()]);
    if (files.length === 0) this.#dialog.close();
    restoreFocus();
  }

  /**
   * @param {StoredFile} file
   * @returns {HTMLElement}
   */
  #row(file) {
    const remove = () => call(file.url, "DELETE").catch(ignoreNotFound).then(() => this.thread().loadFiles());
    return el("li", {}, fileLink(file),
      iconButton("trash", `Delete ${file.name}`, () => confirm("Delete this file?", `Code will no longer find ${quoted(file.name)}.`, remove)));
  }
}
