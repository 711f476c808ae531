// The buttons that act. An undo, a restore and a purge are previewed first.

import { askToConfirm, confirmation } from "./dialogs.js";
import { report } from "./notices.js";
import { ask } from "./server.js";
import { isPaused } from "./steady.js";

/** What the dialog last showed, for its other choices. */
let previewed = {};

/** @param {{act: string, id?: string, entry?: object}} wish */
async function preview(wish) {
  previewed = wish;
  const reply = await ask("preview", wish);
  if (previewed === wish) askToConfirm(reply);
}

/**
 * Sends what a button stands for, and tells what came of it.
 * @param {HTMLButtonElement} button
 * @param {string} path
 * @param {object} body
 */
export async function send(button, path, body = {}) {
  if (isPaused(button) || button.closest(".answering")) return;
  const scope = button.closest("footer, .buttons") ?? button;
  scope.classList.add("answering");
  const reply = await ask(path, body);
  scope.classList.remove("answering");
  if (confirmation.contains(button)) confirmation.close();
  report(reply);
  document.dispatchEvent(new CustomEvent("acted"));
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const { post, undo, act, instead } = button?.dataset ?? {};
  const entry = target.closest("[data-entry]")?.dataset.entry;
  if (post) send(button, post);
  else if (undo) preview({ act: "undo", id: undo });
  else if (act) preview({ act, entry: entry && JSON.parse(entry) });
  else if (instead) preview({ ...previewed, act: instead });
});
