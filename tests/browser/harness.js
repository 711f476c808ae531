// What every test of the page starts from: a new world, a new tab, and words for finding things on it.

import assert from "node:assert/strict";
import { after, afterEach, before, beforeEach } from "node:test";

import { World, launch } from "./world.js";

export const ALLOW_ALL = '[[rule]]\neffect = "allow"\npaths = ["**"]\n';
export const KEEP_ALL = `keep = "7d"\n${ALLOW_ALL}`;

export let browser, world, page;
let faults;

before(async () => (browser = await launch()));
after(() => browser.close());

beforeEach(async () => {
  [world, page, faults] = [new World(), await browser.newPage(), []];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && faults.push(message.text()));
});

afterEach(async () => {
  await page.close();
  await world.close();
  assert.deepEqual(faults, []);
});

/** Serves the page and opens it, at the named view if one is given. Returns its link. */
export async function open(view) {
  const link = await world.serve();
  await page.goto(link);
  await see("Live");
  if (view) await show(view);
  return link;
}

export const show = (view) => page.getByRole("navigation").getByRole("button", { name: view }).click();
export const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const card = (name) => page.getByRole("article").filter({ hasText: name });
export const row = (text, scope = page) => scope.getByRole("listitem").filter({ hasText: text });
export const dialog = (name = "Confirm") => page.getByRole("dialog", { name });
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const titleIs = (title) => page.waitForFunction((wanted) => document.title === wanted, title);
export const whenReady = (name) => button(card(name), "Approve").click({ trial: true });

/** Presses a button of the dialog that asks, and waits for the act to end. */
export async function confirm(name) {
  await button(dialog(), name).click();
  await dialog().waitFor({ state: "hidden" });
}
