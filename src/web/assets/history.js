// The latest calls, by day and project.

import { Pane } from "./pane.js";

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const NEAR_DAYS = ["Today", "Yesterday"];

const search = document.getElementById("history-search");
const zone = DAY.resolvedOptions().timeZone;

export const history = new Pane("history", {
  path: (count) => `history/${count}?${new URLSearchParams({ word: search.value, zone })}`,
  finish: nameDays,
});

/** "Today" does not stay true, so this runs whenever the server is heard from. */
export function nameDays() {
  const today = new Date().setHours(12, 0, 0, 0);
  for (const heading of document.querySelectorAll("[data-day]")) {
    const day = new Date(`${heading.dataset.day}T12:00`);
    const name = NEAR_DAYS[Math.round((today - day) / 86_400_000)] ?? DAY.format(day);
    if (heading.textContent !== name) heading.textContent = name;
  }
}

search.addEventListener("input", () => history.restart());
