// A desktop notification for a new request, if the person has turned that on and is looking elsewhere.

import { notify } from "./notices.js";

const toggle = document.getElementById("alerts");

/** @type {Notification | undefined} */
let latest;

const isOn = () => sessionStorage.getItem("alerts") === "on" && globalThis.Notification?.permission === "granted";

/** @param {HTMLElement | null} card the newest request's, unless it is too far back in the queue to have one */
export function announce(card) {
  if (!isOn() || document.hasFocus()) return;
  const words = (selector) => card.querySelector(selector).textContent.trim().replaceAll(/\s+/g, " ");
  const body = card ? `${words(".who")} ${words("h3 > span")}` : "Another request is waiting.";
  // Some desktops read markup in a notification, and a name must stay text.
  const text = body.replaceAll("<", "‹").replaceAll(">", "›");
  const options = { body: text, tag: "request", renotify: true, icon: "/waiting.svg" };
  latest = new Notification("fsgate needs an answer", options);
  latest.addEventListener("click", () => {
    focus();
    document.getElementById("to-requests").click();
    // The keys must go to the request that the person has just read of.
    card?.focus();
    retract();
  });
}

/** Takes back the notification. */
export function retract() {
  latest?.close();
}

toggle.addEventListener("change", async () => {
  sessionStorage.setItem("alerts", toggle.checked ? "on" : "off");
  if (toggle.checked && (await globalThis.Notification?.requestPermission()) !== "granted") {
    notify("problem", "The browser does not let this page show notifications.");
  }
  toggle.checked = isOn();
});

toggle.checked = isOn();
