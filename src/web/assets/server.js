// Talks to the server, with the token that came in the link.

/** Session storage is for this tab and this port alone, and outlasts a reload. */
export function takeToken() {
  if (location.hash.length > 1) {
    sessionStorage.setItem("token", location.hash.slice(1));
    history.replaceState(null, "", "/");
  }
}

/** @typedef {{ok: boolean, status: number, text: string}} Reply */

/**
 * Resolves to status 0 if the server cannot be reached, and to 408 if it does not reply in time.
 * @param {string} path
 * @param {object} [body] makes it a POST
 * @param {AbortSignal} [signal] ends the wait
 * @returns {Promise<Reply>}
 */
export async function ask(path, body, signal) {
  try {
    const response = await fetch(`/api/${path}`, {
      headers: { authorization: `Bearer ${sessionStorage.getItem("token")}` },
      // Under the page's own no-referrer, some browsers would send `Origin: null`.
      referrerPolicy: "same-origin",
      signal,
      ...(body && { method: "POST", body: JSON.stringify(body) }),
    });
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch {
    return { ok: false, status: signal?.aborted ? 408 : 0, text: "The server cannot be reached." };
  }
}

/**
 * The server's templates escape every name.
 * @param {string} html
 * @returns {HTMLElement}
 */
export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return document.adoptNode(template.content.firstElementChild);
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/**
 * Folds a burst of calls into one, and rests after slow work, so that a busy agent cannot keep the page busy.
 * @param {() => Promise<void>} work
 * @returns {() => void}
 */
export function paced(work) {
  let isDue = false;
  let isRunning = false;
  async function run() {
    [isDue, isRunning] = [false, true];
    const started = performance.now();
    try {
      await work();
    } finally {
      await sleep(Math.min(100 + 3 * (performance.now() - started), 5000));
      isRunning = false;
      if (isDue) run();
    }
  }
  return () => {
    isDue = true;
    if (!isRunning) run();
  };
}
