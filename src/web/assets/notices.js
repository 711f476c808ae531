// Short messages in a corner, where they push nothing aside.

import { pauseAll } from "./steady.js";

const MOST_SHOWN = 3;
const BRIEF_MS = 4000;

const area = document.getElementById("notices");

/**
 * All but a "brief" notice stay until they are dismissed.
 * @param {"brief" | "advice" | "problem"} kind
 * @param {string} text
 */
export function notify(kind, text) {
  [...area.children].find((old) => old.firstChild.textContent === text)?.remove();
  const notice = Object.assign(document.createElement("div"), { className: `notice ${kind}` });
  const dismiss = Object.assign(document.createElement("button"), { className: "plain", textContent: "Dismiss" });
  notice.append(Object.assign(document.createElement("p"), { textContent: text }), dismiss);
  dismiss.addEventListener("click", () => remove(notice));
  if (kind === "brief") setTimeout(() => remove(notice), BRIEF_MS);
  area.append(notice);
  // Showing it anew puts it above any open dialog.
  if (area.matches(":popover-open")) area.hidePopover();
  area.showPopover();
  if (area.children.length > MOST_SHOWN) remove(area.firstChild);
}

/**
 * Tells what came of an act.
 * @param {import("./server.js").Reply} reply
 */
export function report({ status, text }) {
  notify({ 200: "brief", 202: "advice" }[status] ?? "problem", text);
}

/** @param {Element} notice */
function remove(notice) {
  // A click on its way to the notice would land on what lies under it.
  if (notice.matches(":hover")) pauseAll();
  notice.remove();
}
