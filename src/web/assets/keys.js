// The keys and clicks that reach a card. No key approves what is out of view.

import { notify } from "./notices.js";
import { current, list, press, showReason, visit } from "./requests.js";
import { showTotal } from "./selection.js";
import { pauseAll } from "./steady.js";

/** The room that scrolling leaves around a card, in pixels. */
const MARGIN = 120;
const KEYS = { y: "approve", c: "carry-out", a: "remember", n: "deny", l: "list" };
const OTHER_KEYS = ["j", "k", "x", "t"];

/** @param {HTMLElement} card */
const firstOf = (card) => card.querySelector(".outdated:not([hidden]), h3");

/**
 * The part of a card that says what a button's yes would do: from the heading to the last loss, or else to the last
 * line. For "remember" it goes on to what that allows.
 * @param {HTMLElement} button
 */
function stakesOf(button) {
  const card = button.closest(".card");
  const parts = button.dataset.do === "remember" ? ".grant" : ".unsaved, .losses";
  const last = [...card.querySelectorAll(parts)].at(-1) ?? card.querySelector(".changes");
  const { top } = firstOf(card).getBoundingClientRect();
  const { bottom } = last.getBoundingClientRect();
  const ceiling = document.querySelector(".top").getBoundingClientRect().bottom;
  return { isInView: top >= ceiling && bottom <= innerHeight, fits: bottom - top <= innerHeight - ceiling - MARGIN };
}

/**
 * Nobody approves what they have scrolled away from, so the key only brings it back.
 * @param {HTMLElement} button
 */
function reveal(button) {
  const card = button.closest(".card");
  firstOf(card).scrollIntoView({ block: "start" });
  pauseAll(card);
  if (stakesOf(button).isInView) return;
  notify("advice", "This request is taller than the window. Read it, then use its buttons.");
}

/** @param {string} key */
function onKey(key) {
  const card = current();
  const button = card.querySelector(`[data-do="${KEYS[key]}"]:not([hidden])`);
  if (key === "j") visit(card.nextElementSibling ?? card);
  else if (key === "k") visit(card.previousElementSibling ?? card);
  else if (key === "x") card.querySelector(".pick").click();
  else if (key === "t") showTotal();
  else if (button && "guarded" in button.dataset && !stakesOf(button).isInView) reveal(button);
  else if (button) press(button);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (list.closest("[hidden]") || document.body.dataset.link !== "live") return;
  const form = target.closest(".reason") ?? list.querySelector(".reason:not([hidden])");
  if (form) {
    // While a reason is being written, letters belong to it, wherever the focus has strayed.
    if (key === "Escape") showReason(form.closest(".card"), false);
    else if (key.length === 1 && !form.contains(target)) form.elements.reason.focus();
  } else if (current() && (OTHER_KEYS.includes(key) || (Object.hasOwn(KEYS, key) && !event.repeat))) {
    event.preventDefault();
    onKey(key);
  }
});

list.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("[data-do]");
  if (!button) return;
  // Enter or Space reaches a button that has the focus, however far it has been scrolled away.
  const { isInView, fits } = stakesOf(button);
  const { top, bottom } = button.getBoundingClientRect();
  const isSeen = isInView || (!fits && top > 0 && bottom <= innerHeight);
  if (clicks === 0 && "guarded" in button.dataset && !isSeen) reveal(button);
  else press(button);
});
