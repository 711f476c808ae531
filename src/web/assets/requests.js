// The cards. One that is on the page is never redrawn, so it keeps its focus and a half-typed reason.

import { announce, retract } from "./alerts.js";
import { notify, report } from "./notices.js";
import { showSelection } from "./selection.js";
import { ask, paced, parse } from "./server.js";
import { isPaused, pauseAll, steadily } from "./steady.js";
import { showSteps } from "./steps.js";

const CARDS_A_PAGE = 25;
/** How long a card that was settled elsewhere holds its place. */
const LINGER_MS = 3000;

export const list = document.getElementById("requests");
const more = document.getElementById("more-requests");

let wanted = CARDS_A_PAGE;
/** Counts the answers given here, since a list that was asked for before one is out of date. */
let answers = 0;
/** The keys of the pending requests, once they are known. */
let known;

/** The card that keys go to. */
export const current = () => list.querySelector(".current");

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
    if (!pending.has(card.dataset.key)) retire(card);
  }
  let next = null;
  for (const card of [...fresh.children].toReversed()) {
    // A settled request comes again if its answer is withdrawn.
    const shown = list.querySelector(`#${card.id}:not(.settled)`);
    if (shown) update(shown, card);
    else list.insertBefore(card, next);
    next = shown ?? card;
  }
  const arrived = [...pending].findLast((key) => known && !known.has(key));
  if (arrived) announce(document.getElementById(`request-${arrived}`));
  else if (pending.size === 0) retract();
  known = pending;
  const unshown = pending.size - list.querySelectorAll(".card:not(.settled)").length;
  Object.assign(more, { hidden: unshown <= 0, textContent: `Show more (${unshown} not shown)` });
  document.getElementById("count").textContent = pending.size || "";
  document.dispatchEvent(new CustomEvent("pending", { detail: pending.size }));
  tidy(list.firstElementChild);
  checkCards();
}

/**
 * Only whether its call still waits can change.
 * @param {HTMLElement} shown
 * @param {HTMLElement} fresh
 */
function update(shown, fresh) {
  shown.querySelector(".when").replaceWith(fresh.querySelector(".when"));
  shown.querySelector("[data-do=carry-out]").hidden = fresh.querySelector("[data-do=carry-out]").hidden;
}

/** Marks the cards whose files or policy have changed. That takes judging them again, so only those in view. */
const checkCards = paced(async () => {
  const cards = [...list.querySelectorAll(".card:not(.settled)")].filter((card) => {
    const { top, bottom } = card.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  if (document.hidden || cards.length === 0) return;
  const { ok, text } = await ask(`request/${cards.map((card) => card.dataset.id)}/outdated`);
  if (!ok) return;
  const reasons = JSON.parse(text);
  steadily(() => {
    // The files of a request that was answered meanwhile may have changed by that very call.
    for (const card of cards.filter((each) => !each.matches(".settled, .answering"))) {
      const note = card.querySelector(".outdated");
      note.hidden = !reasons[card.dataset.id];
      note.querySelector("span").textContent = note.hidden ? "" : `A yes would fail: ${reasons[card.dataset.id]}.`;
    }
  });
});

/** @param {HTMLElement} card */
function retire(card) {
  card.removeAttribute("id");
  card.classList.add("settled");
  card.querySelector(".when").textContent = "settled, or expired";
  const timer = setInterval(() => {
    // The rest of a reason that is being typed must not turn into keys for the next card.
    if (document.activeElement.matches(".reason input") && card.contains(document.activeElement)) return;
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
  showSelection();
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
 * @param {{answer: string, reason?: string}} body
 */
async function answer(card, body) {
  if (card.matches(".settled, .answering")) return;
  card.classList.add("answering");
  const reply = await ask(`request/${card.dataset.key}/answer`, body);
  answers += 1;
  card.classList.remove("answering");
  report(reply);
  if (reply.ok || reply.status === 409 || reply.status === 410) remove(card);
  document.dispatchEvent(new CustomEvent("acted"));
}

/**
 * @param {HTMLElement} card
 * @param {boolean} isOpen
 */
export function showReason(card, isOpen) {
  steadily(() => {
    card.querySelector(".actions").hidden = isOpen;
    card.querySelector(".reason").hidden = !isOpen;
  });
  (isOpen ? card.querySelector(".reason input") : card).focus();
}

/** @param {HTMLElement} button */
export function press(button) {
  const card = button.closest(".card");
  const action = button.dataset.do;
  if (isPaused(button) || button.closest("[hidden]")) return;
  if (action === "deny" || action === "cancel") showReason(card, action === "deny");
  else if (action === "list") showSteps(`request/${card.dataset.id}`);
  else answer(card, { answer: action });
}

list.addEventListener("focusin", ({ target }) => {
  current()?.classList.remove("current");
  target.closest(".card").classList.add("current");
});

list.addEventListener("submit", (event) => {
  event.preventDefault();
  const card = event.target.closest(".card");
  if (card.matches(".settled")) remove(card);
  else answer(card, { answer: "deny", reason: event.target.elements.reason.value });
});

addEventListener("scroll", checkCards, { passive: true });

more.addEventListener("click", () => {
  wanted += CARDS_A_PAGE;
  refreshRequests();
});
