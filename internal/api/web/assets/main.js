// The page's entry point. It signs the user in, creates the page's parts, and opens the conversation that the URL
// names.

import { newID } from "./api.js";
import { enableBranching } from "./branch.js";
import { Composer } from "./composer.js";
import { addressOf, Thread } from "./conversation.js";
import { byId, fill, restoreFocus, showError } from "./dom.js";
import { Files } from "./files.js";
import { History } from "./history.js";
import { download } from "./rich.js";
import { Sidebar } from "./sidebar.js";
import { signIn } from "./signin.js";
import { showState } from "./state.js";
import { browserStorage } from "./storage.js";

// Sign in first, so that nothing stored for one tenant is shown to another.
await signIn();

let thread = new Thread(newID());
const composer = new Composer(() => thread);
const files = new Files(() => thread);
const executions = new History(() => thread);
const otherTabs = new BroadcastChannel("conversations");
const sidebar = new Sidebar((id, title) => {
  otherTabs.postMessage("changed");
  if (id !== thread.id) return;
  if (title === undefined) return replaceWithNew();
  thread.title = title;
  update("turns");
});

/** Whether the view follows the end of the conversation as it grows. Scrolling up turns this off. */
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

const untitled = { new: "New conversation", loading: "Loading…", ready: "", failed: "Not loaded", gone: "Not found" };
let shownState = thread.state;

/** @param {import("./conversation.js").Change} change */
function update(change) {
  const { state, title, problem, workspace } = thread;
  showState(workspace);
  byId("branch").hidden = !workspace;
  if (change === "workspace") return;
  const created = shownState === "new" && state === "ready";
  if (created) history.replaceState(null, "", addressOf(thread.id));
  if (created || change === "sent" || (state === "gone" && shownState !== state)) sidebar.load().catch(showError);
  shownState = state;
  if (change === "sent") pinned = true;
  if (change === "files") composer.attachments.check();
  if (change === "files" && !workspace) thread.refreshState(); // A first upload makes the workspace.
  byId("welcome").hidden = thread.turns.length > 0 || (state !== "new" && state !== "ready");
  byId("unavailable").hidden = !problem;
  byId("unavailable-reason").textContent = problem;
  byId("retry").hidden = state !== "failed";
  files.show();
  composer.update();
  byId("title").textContent = title || untitled[state];
  document.title = title ? `${title} · Sandchain` : "Sandchain";
}

/** Opens the conversation that the address names, or a new one. It never adds to the browser's history. */
function open() {
  if (location.hash.startsWith("#key=")) return;
  const id = new URLSearchParams(location.hash.slice(1)).get("c");
  thread.close();
  thread = new Thread(id || newID(), update);
  if (id) thread.load();
  [pinned, shownState] = [true, thread.state];
  showError();
  fill(byId("thread"), thread.element);
  sidebar.show(thread.id);
  composer.open();
  update("turns");
}

/** Leaves a conversation that cannot be used for a new one, which takes its draft and its place in the browser's history. */
function replaceWithNew() {
  composer.moveDraftToNew();
  history.replaceState(null, "", location.pathname);
  open();
}

function refresh() {
  if (document.hidden) return;
  void thread.refresh();
  sidebar.load().catch(() => {});
}

enableBranching(() => thread, (id, original) => {
  otherTabs.postMessage("changed");
  sidebar.load().catch(showError);
  if (original !== thread) return; // The user has opened another meanwhile.
  history.pushState(null, "", addressOf(id));
  open();
  restoreFocus();
});
// No event says that the server has paused an idle conversation.
setInterval(() => document.hidden || thread.refreshState(), 10_000);
byId("new").addEventListener("click", () => {
  if (location.hash) history.pushState(null, "", location.pathname);
  sidebar.setDrawerOpen(false);
  open();
});
byId("retry").addEventListener("click", () => {
  open();
  restoreFocus();
  sidebar.load().catch(() => {});
});
byId("start-anew").addEventListener("click", replaceWithNew);
byId("theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  browserStorage.set("theme", (dataset.theme = dark ? "light" : "dark"));
});
document.addEventListener("click", download);
document.addEventListener("auxclick", download);
document.addEventListener("visibilitychange", refresh);
addEventListener("focus", refresh);
otherTabs.addEventListener("message", refresh);
addEventListener("hashchange", open);

open();
sidebar.load().catch(showError);
executions.restore();
