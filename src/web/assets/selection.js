// Several requests, answered together once their sum has been seen.

import { send } from "./actions.js";
import { askToConfirm, confirmation } from "./dialogs.js";
import { ask } from "./server.js";
import { pauseAll } from "./steady.js";

const list = document.getElementById("requests");
const all = document.getElementById("pick-all");
const together = document.getElementById("together");

const boxes = () => [...list.querySelectorAll(".card:not(.settled) .pick")];
const picked = () => boxes().filter((box) => box.checked);

/** Brings the controls up to the cards and their boxes. */
export function showSelection() {
  const [count, of] = [picked().length, boxes().length];
  Object.assign(all, { checked: count > 0 && count === of, indeterminate: count > 0 && count < of });
  all.parentElement.hidden = of < 2;
  // It floats over the cards, so a click on its way to it would land on one of their buttons.
  if (count === 0 && !together.hidden) pauseAll();
  together.hidden = count === 0;
  together.firstChild.textContent = `Answer ${count} together `;
}

export async function showTotal() {
  const keys = picked().map((box) => box.closest(".card").dataset.key);
  if (keys.length > 0) askToConfirm(await ask(`request/${keys}/total`));
}

all.addEventListener("change", () => {
  for (const box of boxes()) box.checked = all.checked;
  showSelection();
});
list.addEventListener("change", showSelection);
together.addEventListener("click", showTotal);

// The answer goes to the requests that the dialog shows, whatever has come or been selected since.
confirmation.addEventListener("click", ({ target }) => {
  const { answer } = target.dataset;
  if (answer) send(target, `request/${target.closest("[data-keys]").dataset.keys}/answer`, { answer });
});
