// The full list of the steps of a request, a call or a preview, a page at a time.

import { notify } from "./notices.js";
import { Pane } from "./pane.js";

const dialog = document.getElementById("steps");
const filter = document.getElementById("step-filter");

let source = "";
let first = 0;

const steps = new Pane("step-list", {
  path: () => `${source}/steps/${first}?${new URLSearchParams({ word: filter.value })}`,
  whenGone: () => {
    dialog.close();
    notify("problem", "This was settled already, or has expired.");
  },
});

/** @param {number} from */
function turnTo(from) {
  first = from;
  steps.clear();
  steps.refresh();
}

/** @param {string} path such as "request/ID" */
export function showSteps(path) {
  [source, filter.value] = [path, ""];
  dialog.showModal();
  turnTo(0);
}

document.addEventListener("click", ({ target }) => {
  const { dataset } = target.closest("[data-steps], [data-first]") ?? {};
  if (dataset?.steps) showSteps(dataset.steps);
  else if (dataset) turnTo(Number(dataset.first));
});

filter.addEventListener("input", () => {
  first = 0;
  steps.refresh();
});
