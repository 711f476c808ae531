// A part of the page that the server draws whole.

import { notify } from "./notices.js";
import { ask, paced, parse } from "./server.js";
import { steadily } from "./steady.js";

export class Pane {
  #element;
  #drawn = "";
  #pageSize;

  /**
   * @param {string} id of the element that holds it
   * @param {object} options
   * @param {(count: number) => string} options.path where to get the first `count` rows
   * @param {number} [options.pageSize]
   * @param {(element: HTMLElement) => void} [options.finish] runs on what is shown, after each refresh
   * @param {() => void} [options.whenGone] runs if the server no longer has it
   */
  constructor(id, { path, pageSize = 50, finish, whenGone }) {
    this.#element = document.getElementById(id);
    this.count = this.#pageSize = pageSize;
    this.refresh = paced(async () => {
      if (document.hidden || this.#element.closest("[hidden], dialog:not([open])")) return;
      const asked = path(this.count);
      const { ok, status, text } = await ask(asked);
      // The person has typed on, and another refresh is due.
      if (asked !== path(this.count)) return;
      if (ok) this.#draw(text);
      else if (status === 410 && whenGone) whenGone();
      else if (status >= 410) notify("problem", text);
      finish?.(this.#element);
    });
    this.#element.addEventListener("click", ({ target }) => {
      if (!target.closest("[data-more]")) return;
      this.count *= 2;
      this.refresh();
    });
  }

  /** Shows the first page again, as for a new search. */
  restart() {
    this.count = this.#pageSize;
    this.refresh();
  }

  /** Takes away what is shown, which must not pass for what is about to come. */
  clear() {
    this.#drawn = "";
    this.#element.replaceChildren();
  }

  /** @param {string} html */
  #draw(html) {
    if (html === this.#drawn) return;
    this.#drawn = html;
    const focused = this.#element.contains(document.activeElement) && nameOf(document.activeElement);
    const scrolled = this.#element.querySelector(".body")?.scrollTop;
    steadily(() => this.#element.replaceChildren(parse(html)));
    if (scrolled) this.#element.querySelector(".body").scrollTop = scrolled;
    const buttons = [...this.#element.querySelectorAll("button")];
    if (focused) buttons.find((button) => nameOf(button) === focused)?.focus({ preventScroll: true });
  }
}

/**
 * What tells a button from the others, from one drawing to the next.
 * @param {HTMLElement} button
 */
function nameOf(button) {
  return button.id || `${button.closest("[data-entry]")?.dataset.entry} ${button.dataset.act}`;
}
