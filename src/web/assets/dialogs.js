// What all dialogs share, and the one in which the person confirms something.

import { notify } from "./notices.js";
import { parse } from "./server.js";
import { pauseAll } from "./steady.js";

export const confirmation = document.getElementById("confirm");

/**
 * No button has the focus at first, so a key that is held down confirms nothing.
 * @param {import("./server.js").Reply} reply
 */
export function askToConfirm({ ok, text }) {
  if (!ok) return notify("problem", text);
  confirmation.replaceChildren(parse(text));
  if (!confirmation.open) confirmation.showModal();
  confirmation.querySelector(".body").focus();
  pauseAll(confirmation);
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.addEventListener("click", ({ target }) => target.closest("[data-close]") && dialog.close());
  dialog.addEventListener("close", () => pauseAll());
}
