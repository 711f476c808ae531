// The cards. One that is on the page is never redrawn, so it keeps its focus and a half-typed reason.

import { notify } from "./notices.js";
import { ask, paced, parse } from "./server.js";
import { isPaused, pauseAll, steadily } from "./steady.js";
import { showSteps } from "./steps.js";

const CARDS_A_PAGE = 25;
/** How long a card that was settled elsewhere holds its place. */
const LINGER_MS = 3000;
/** The room that scrolling leaves around a card, in pixels. */
const MARGIN = 120;
const KEYS = { y: "approve", a: "remember", n: "deny", l: "list" };
const VERDICTS = { approve: "Approved", remember: "Approved and remembered", deny: "Denied" };

const list = document.getElementById("requests");
const more = document.getElementById("more-requests");

let wanted = CARDS_A_PAGE;
/** Counts the answers given here, since a list that was asked for before one is out of date. */
let answers = 0;

/** The card that keys go to. */
const current = () => list.querySelector(".current");

export const refreshRequests = paced(async () => {
  const answersBefore = answers;
  const { ok, status, text } = await ask(`requests/${wanted}`);
  if (ok && answers === answersBefore) steadily(() => merge(parse(text)));
  else if (status >= 500) notify("problem", text);
});

/** @param {HTMLElement} fresh */
function merge(fresh) {
  const pending = new Set(fresh.dataset.pending.split(" ").filter(Boolean));
  for (const card of list.querySelectorAll(".card:not(.settled, .answering)")) {
    if (!pending.has(card.dataset.id)) retire(card);
  }
  const top = list.firstElementChild;
  let next = null;
  for (const card of [...fresh.children].toReversed()) {
    // The same call on the same files has the same id, so a settled request can come again.
    const shown = list.querySelector(`#${card.id}:not(.settled)`);
    if (shown) shown.querySelector(".when").replaceWith(card.querySelector(".when"));
    else list.insertBefore(card, next);
    next = shown ?? card;
  }
  // An undo's card comes first, and the keys follow the eye unless they are in use.
  if (list.firstElementChild !== top && !list.contains(document.activeElement)) current()?.classList.remove("current");
  const unshown = pending.size - list.querySelectorAll(".card:not(.settled)").length;
  Object.assign(more, { hidden: unshown <= 0, textContent: `Show more (${unshown} not shown)` });
  document.getElementById("count").textContent = pending.size || "";
  document.dispatchEvent(new CustomEvent("pending", { detail: pending.size }));
  tidy(list.firstElementChild);
}

/** @param {HTMLElement} card */
function retire(card) {
  card.removeAttribute("id");
  card.classList.add("settled");
  card.querySelector(".when").textContent = "settled elsewhere, or expired";
  const timer = setInterval(() => {
    // The rest of a reason that is being typed must not turn into keys for the next card.
    if (document.activeElement.matches("input") && card.contains(document.activeElement)) return;
    clearInterval(timer);
    remove(card);
  }, LINGER_MS);
}

/** @param {HTMLElement} card */
function remove(card) {
  const neighbour = card.nextElementSibling ?? card.previousElementSibling;
  const hadFocus = card.contains(document.activeElement);
  steadily(() => {
    card.remove();
    tidy(neighbour);
    if (hadFocus && current()) visit(current());
  });
}

/** @param {HTMLElement | null} heir gets the keys if no card has them */
function tidy(heir) {
  document.getElementById("all-clear").hidden = list.children.length > 0 || !more.hidden;
  if (heir && !current()) {
    heir.classList.add("current");
    pauseAll(heir);
  }
}

/** @param {HTMLElement} card */
export function visit(card) {
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLElement} card
 * @param {{answer: keyof VERDICTS, reason?: string}} body
 */
async function answer(card, body) {
  if (card.matches(".settled, .answering")) return;
  card.classList.add("answering");
  const { ok, status, text } = await ask(`request/${card.dataset.id}/answer`, body);
  answers += 1;
  card.classList.remove("answering");
  const name = card.querySelector(".paths").textContent;
  if (ok) notify(status === 202 ? "advice" : "brief", `${VERDICTS[body.answer]}: ${name}. ${text}`);
  else notify("problem", text);
  if (ok || status === 410) remove(card);
  refreshRequests();
}

/**
 * @param {HTMLElement} card
 * @param {boolean} isOpen
 */
function showReason(card, isOpen) {
  steadily(() => {
    card.querySelector(".actions").hidden = isOpen;
    card.querySelector(".reason").hidden = !isOpen;
  });
  (isOpen ? card.querySelector("input") : card).focus();
}

/** @param {HTMLElement} button */
function press(button) {
  const card = button.closest(".card");
  const action = button.dataset.do;
  if (isPaused(button) || button.closest("[hidden]")) return;
  if (action === "deny" || action === "cancel") showReason(card, action === "deny");
  else if (action === "list") showSteps(card.dataset.id);
  else answer(card, { answer: action });
}

/**
 * The part of a card that says what a yes would do: from its heading to its last loss, or else to its last line.
 * @param {HTMLElement} card
 */
function stakesOf(card) {
  const last = [...card.querySelectorAll(".unsaved, .losses")].at(-1) ?? card.querySelector(".changes");
  const { top } = card.querySelector("h3").getBoundingClientRect();
  const { bottom } = last.getBoundingClientRect();
  const ceiling = document.querySelector(".top").getBoundingClientRect().bottom;
  return { isInView: top >= ceiling && bottom <= innerHeight, fits: bottom - top <= innerHeight - ceiling - MARGIN };
}

/**
 * Nobody approves what they have scrolled away from, so the key only brings it back.
 * @param {HTMLElement} card
 */
function reveal(card) {
  card.querySelector("h3").scrollIntoView({ block: "start" });
  pauseAll(card);
  if (!stakesOf(card).isInView) notify("advice", "This request is taller than the window. Read it, then use its buttons.");
}

/** @param {string} key */
function onKey(key) {
  const card = current();
  const button = card.querySelector(`[data-do="${KEYS[key]}"]`);
  if (key === "j") visit(card.nextElementSibling ?? card);
  else if (key === "k") visit(card.previousElementSibling ?? card);
  else if (button && "guarded" in button.dataset && !stakesOf(card).isInView) reveal(card);
  else if (button) press(button);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const form = target.closest(".reason") ?? list.querySelector(".reason:not([hidden])");
  if (form) {
    // While a reason is being written, letters belong to it, wherever the focus has strayed.
    if (key === "Escape") showReason(form.closest(".card"), false);
    else if (key.length === 1 && !form.contains(target)) form.elements.reason.focus();
  } else if (current() && (key === "j" || key === "k" || (Object.hasOwn(KEYS, key) && !event.repeat))) {
    event.preventDefault();
    onKey(key);
  }
});

list.addEventListener("focusin", ({ target }) => {
  current()?.classList.remove("current");
  target.closest(".card").classList.add("current");
});

list.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("[data-do]");
  if (!button) return;
  // Enter or Space reaches a button that has the focus, however far it has been scrolled away.
  const { isInView, fits } = stakesOf(button.closest(".card"));
  const { top, bottom } = button.getBoundingClientRect();
  const isSeen = isInView || (!fits && top > 0 && bottom <= innerHeight);
  if (clicks === 0 && "guarded" in button.dataset && !isSeen) reveal(button.closest(".card"));
  else press(button);
});

list.addEventListener("submit", (event) => {
  event.preventDefault();
  const card = event.target.closest(".card");
  if (card.matches(".settled")) remove(card);
  else answer(card, { answer: "deny", reason: event.target.elements.reason.value });
});

more.addEventListener("click", () => {
  wanted += CARDS_A_PAGE;
  refreshRequests();
});
