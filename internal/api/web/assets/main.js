import { newID } from "./api.js";
import { Composer } from "./composer.js";
import { Thread } from "./conversation.js";
import { byId, complain, fill } from "./dom.js";
import { showFiles } from "./files.js";
import { History } from "./history.js";
import { download } from "./rich.js";
import { Sidebar } from "./sidebar.js";
import { signIn } from "./signin.js";
import { remember } from "./storage.js";

let thread = new Thread(newID(), () => {});
const composer = new Composer(() => thread);
const sidebar = new Sidebar((id, title) => {
  if (id !== thread.id) return;
  if (title === undefined) return startNew();
  thread.title = title;
  update("turns");
});
new History(() => thread);

/** Whether the view keeps to the end of the conversation as it grows. Scrolling up lets go. */
let pinned = true;
let lastTop = 0;
const scroller = byId("scroller");
scroller.addEventListener("scroll", () => {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  pinned = atEnd || (pinned && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
});
byId("thread").addEventListener("click", () => (pinned &&= thread.running.length > 0));
const growth = new ResizeObserver(() => {
  if (pinned && thread.turns.length > 0) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
});
growth.observe(byId("thread"));
growth.observe(scroller);

/** @param {"turns" | "sent" | "files"} change */
function update(change) {
  const address = `#${new URLSearchParams({ c: thread.id })}`;
  const listed = thread.title !== "" && location.hash !== address;
  if (listed) history.replaceState(null, "", address);
  if (listed || change === "sent") void sidebar.load();
  if (change === "sent") pinned = true;
  if (change === "files") showFiles(thread);
  else byId("welcome").hidden = thread.turns.length > 0;
  composer.update();
  byId("title").textContent = thread.title || "New conversation";
  document.title = thread.title ? `${thread.title} · Sandchain` : "Sandchain";
}

/**
 * Opens the conversation that the address names, or a new one.
 * @returns {Promise<void>}
 */
async function open() {
  if (location.hash.startsWith("#key=")) return;
  const id = new URLSearchParams(location.hash.slice(1)).get("c");
  thread.close();
  const opened = (thread = new Thread(id || newID(), update));
  pinned = true;
  complain();
  composer.attachments.clear();
  fill(byId("thread"), thread.element);
  showFiles(thread);
  sidebar.show(thread.id);
  composer.focus();
  try {
    if (id && !(await opened.load()) && opened === thread) {
      startNew();
      complain("That conversation was deleted, or belongs to another tenant. This is a new one.");
    }
  } catch (error) {
    complain(error);
  }
  opened.changed("turns");
}

function startNew() {
  if (location.hash) history.pushState(null, "", location.pathname);
  sidebar.slide(false);
  void open();
}

byId("new").addEventListener("click", startNew);
byId("open-files").addEventListener("click", () => byId("files", HTMLDialogElement).showModal());
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (dataset.theme = dark ? "light" : "dark"));
});
document.addEventListener("click", download);
document.addEventListener("auxclick", download);

void signIn(() => {
  addEventListener("hashchange", open);
  void sidebar.load();
  void open();
});
