// Switches between the views, keeps them current, and shows whether the server is there.

import "./keys.js";
import { history, nameDays } from "./history.js";
import { Pane } from "./pane.js";
import { refreshRequests } from "./requests.js";
import { ask, sleep, takeToken } from "./server.js";
import { pauseAll } from "./steady.js";
import { entry, trash } from "./trash.js";

const RETRY_MS = 2000;
/** A running server replies within two seconds. */
const PATIENCE_MS = 3000;
const LINKS = { live: "Live", silent: "Not responding", gone: "Disconnected", locked: "Locked" };

const answers = new Pane("answers", { path: (count) => `answers/${count}`, pageSize: 20 });
const tabs = [...document.querySelectorAll("nav button")];

let pending = 0;

function refreshQueue() {
  refreshRequests();
  answers.refresh();
}

/** Only what is in view is fetched. */
function refreshAll() {
  refreshQueue();
  for (const pane of [history, trash, entry]) pane.refresh();
}

/** @param {HTMLElement} chosen */
function showView(chosen) {
  for (const tab of tabs) {
    tab.ariaCurrent = tab === chosen ? "page" : null;
    document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  sessionStorage.setItem("view", chosen.id);
  pauseAll();
  refreshAll();
}

function showTitle() {
  const link = document.body.dataset.link;
  const isWanted = link === "live" && pending > 0;
  const note = link === "live" ? pending : LINKS[link];
  document.title = `${note ? `(${note}) ` : ""}fsgate review`;
  const icon = document.querySelector("link[rel=icon]");
  const image = isWanted ? "/waiting.svg" : "/idle.svg";
  if (icon.getAttribute("href") !== image) icon.setAttribute("href", image);
}

/** @param {keyof LINKS} link */
function showLink(link) {
  if (document.body.dataset.link === link) return;
  document.body.dataset.link = link;
  document.getElementById("link").textContent = LINKS[link];
  showTitle();
  pauseAll();
}

/**
 * The server replies when its stamp is no longer `seen`, and every few seconds anyway.
 * @param {string} seen
 */
async function follow(seen) {
  const { ok, status, text: stamp } = await ask(`changes/${seen}`, undefined, AbortSignal.timeout(PATIENCE_MS));
  // A machine that wakes from sleep runs out of time once, too.
  if (status === 408 && seen !== "none") return void follow("none");
  showLink(ok ? "live" : ({ 401: "locked", 408: "silent" }[status] ?? "gone"));
  if (ok) {
    // A call that is killed stops being under way without a word in the log.
    const hasLogChanged = stamp.split("-")[1] !== seen.split("-")[1];
    if (hasLogChanged || document.querySelector("#history-view:not([hidden]) [data-under-way]")) refreshAll();
    else refreshQueue();
    nameDays();
  }
  await sleep(ok ? 100 : RETRY_MS);
  follow(ok ? stamp : "none");
}

document.addEventListener("pending", ({ detail }) => {
  pending = detail;
  showTitle();
});

// What came while the tab was hidden is new to the eye.
document.addEventListener("visibilitychange", () => {
  pauseAll();
  refreshAll();
});
document.addEventListener("acted", refreshAll);
for (const tab of tabs) tab.addEventListener("click", () => showView(tab));

addEventListener("hashchange", takeToken);
takeToken();
showView(tabs.find((tab) => tab.id === sessionStorage.getItem("view")) ?? tabs[0]);
follow("none");
