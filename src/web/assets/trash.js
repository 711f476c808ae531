// The trash, and a dialog that walks through one entry's versions and folders.

import { Pane } from "./pane.js";

const search = document.getElementById("trash-search");
const dialog = document.getElementById("kept");
const back = document.getElementById("kept-back");

/** The entries that were opened, the one in view last. */
let trail = [];

export const trash = new Pane("trash", {
  path: (count) => `trash/${count}?${new URLSearchParams({ word: search.value })}`,
});

export const entry = new Pane("entry", {
  path: (count) => `kept/${count}?${new URLSearchParams({ entry: trail.at(-1) })}`,
  pageSize: 200,
  whenGone: () => walk(trail.slice(0, -1)),
});

/** @param {string[]} entries */
function walk(entries) {
  trail = entries;
  entry.clear();
  back.hidden = trail.length < 2;
  if (trail.length === 0) return dialog.close();
  if (!dialog.open) dialog.showModal();
  entry.restart();
}

document.addEventListener("click", ({ target }) => {
  const opened = target.closest("[data-open]")?.closest("[data-entry]").dataset.entry;
  if (opened) walk([...(dialog.open ? trail : []), opened]);
});

back.addEventListener("click", () => walk(trail.slice(0, -1)));
search.addEventListener("input", () => trash.restart());
