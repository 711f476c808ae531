// The page's guards: against stray keys and clicks, misleading names, other tabs and a server that is not there.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { test } from "node:test";

import {
  ALLOW_ALL,
  KEEP_ALL,
  browser,
  button,
  card,
  dialog,
  open,
  page,
  see,
  show,
  titleIs,
  whenReady,
  world,
} from "./harness.js";
import { batch, deleteFile } from "./world.js";

const pathsIn = async (selector) => (await page.locator(`${selector} .path`).allInnerTexts()).toSorted();
const fitsTheWindow = () => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth);

/** Answers as another reviewer would. */
function answerElsewhere(link, key, answer) {
  const { origin, hash } = new URL(link);
  const headers = { authorization: `Bearer ${hash.slice(1)}` };
  return fetch(`${origin}/api/request/${key}/answer`, { method: "POST", headers, body: JSON.stringify({ answer }) });
}

test("a half-typed reason outlasts updates, and reaches the agent", async () => {
  for (const name of ["one.txt", "two.txt"]) world.write(name);
  await open();
  const call = await world.agent();
  const result = call(deleteFile("one.txt"));
  await button(card("one.txt"), "Deny").click();
  await page.keyboard.type("any day ");

  call(deleteFile("two.txt"));
  await card("two.txt").waitFor();
  await page.keyboard.type("but today\n");
  assert.match((await result).error.message, /denied this call: any day but today$/);
  assert.ok(world.exists("one.txt"));
});

test("the keyboard is enough, and a stored answer says to tell the agent", async () => {
  world.leavePending("one.txt", "two.txt", "three.txt");
  await open();
  await whenReady("two.txt");
  assert.equal(await button(page, "Approve and remember").count(), 0);

  await page.keyboard.type("jay");
  await see(/Approved: delete .*two.txt. The call is no longer waiting: run the command again, or tell the agent/);
  await page.keyboard.type("kn");
  await page.keyboard.press("Escape");
  await page.keyboard.type("nkeep it\n");
  await card("one.txt").waitFor({ state: "detached" });
  await whenReady("three.txt");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await see("Nothing is waiting");

  assert.match(world.call(deleteFile("one.txt")).error.message, /keep it$/);
  assert.ok(world.call(deleteFile("two.txt")).path && world.call(deleteFile("three.txt")).path);
});

test("a card names the unsaved work first", async () => {
  world.write("docs/large.md", "text".repeat(1000));
  execSync("git init -q; git add .; git -c user.name=test -c user.email=test commit -qm all", world.options);
  world.write("docs/note.md");
  world.call(batch([{ op: "delete", path: "docs", recursive: true }]));
  await open();
  await see("1 file that git cannot bring back, 1 committed.");
  await see("high risk");
  assert.match(await card("docs/").getByRole("listitem").first().innerText(), /docs\/note\.md\s+untracked file/);
});

test("a click or key that is on its way does not approve the card that moves under it", async () => {
  // Both cards must fit, or waiting for the button may scroll the page.
  await page.setViewportSize({ width: 1280, height: 1000 });
  world.leavePending("one.txt", "two.txt");
  await page.clock.install();
  await open();
  await whenReady("one.txt");
  const { x, y } = await button(card("one.txt"), "Approve").boundingBox();
  const answered = [];
  page.on("request", (request) => request.method() === "POST" && answered.push(request.url()));

  await page.clock.pauseAt(Date.now() + 60_000);
  await page.mouse.click(x + 5, y + 5);
  await card("one.txt").waitFor({ state: "detached" });
  assert.equal((await button(card("two.txt"), "Approve").boundingBox()).y, y);
  await page.mouse.click(x + 5, y + 5);
  await page.keyboard.press("y");
  await page.clock.resume();
  await whenReady("two.txt");
  assert.equal(answered.length, 1);

  await page.keyboard.press("y");
  await see("Nothing is waiting");
});

test("a key approves only a card whose losses are in view", async () => {
  world.leavePending(...[1, 2, 3, 4, 5, 6].map((number) => `file-${number}.txt`));
  await page.setViewportSize({ width: 1280, height: 800 });
  await open();
  const approve = button(card("file-1.txt"), "Approve");
  for (const key of ["y", "Enter"]) {
    await whenReady("file-1.txt");
    await approve.focus();
    await card("file-1.txt").evaluate((shown) => scrollBy(0, shown.getBoundingClientRect().bottom - 130));
    await page.keyboard.press(key);
    assert.ok((await card("file-1.txt").getByRole("heading").boundingBox()).y > 50, key);
    assert.equal(await page.locator(".answering, .notice").count(), 0, key);
  }
  await whenReady("file-1.txt");
  await page.keyboard.press("y");
  await see(/Approved: .*file-1.txt/);
});

test("the key that remembers works only while what it allows is in view", async () => {
  await open();
  const result = (await world.agent())(deleteFile(world.write("one.txt")));
  await whenReady("one.txt");
  const { y } = await page.locator(".grant").boundingBox();
  await page.setViewportSize({ width: 1280, height: Math.floor(y) });
  await page.keyboard.press("a");
  assert.equal(await page.locator(".answering, .notice").count(), 0);
  await page.locator("[data-do=remember]:not([aria-disabled])").waitFor();
  await page.keyboard.press("a");
  assert.ok((await result).path);
});

test("a click on its way to the floating button does not approve the card under it", async () => {
  world.leavePending("one.txt", "two.txt");
  await open();
  await card("one.txt").getByRole("checkbox").check();
  await whenReady("two.txt");
  const isPaused = await card("one.txt").evaluate((picked) => {
    picked.querySelector(".pick").click();
    return picked.nextElementSibling.querySelector("[data-do=approve]").ariaDisabled;
  });
  assert.equal(isPaused, "true");
});

test("a command that asks again about other files gets a new card, which is not selected", async () => {
  world.policy(`keep_max = "1KiB"\n${ALLOW_ALL}`);
  const large = "x".repeat(9000);
  const rm = ["run", "--", "rm", "-r", "first", "old"];
  for (const name of ["first", "old/shown"]) world.write(name, large);
  world.fsgate(...rm);
  const link = await open();
  await card("delete 3 items").getByRole("checkbox").check();
  const key = await card("delete 3 items").getAttribute("data-key");
  world.write("old/thesis", large);
  world.start(...rm);
  assert.ok(!(await card("delete 4 items").getByRole("checkbox").isChecked()));
  await answerElsewhere(link, key, "approve");
  await card("delete 3 items").waitFor({ state: "detached" });
  assert.ok(await card("delete 4 items").isVisible());
  assert.ok(world.exists("old/thesis"));
});

test("no key is a shortcut while a reason is open", async () => {
  world.write("one.txt");
  world.write("two.txt");
  await open();
  const call = await world.agent();
  call(deleteFile("one.txt"));
  await card("one.txt").waitFor();
  const second = call(deleteFile("two.txt"));
  await button(card("two.txt"), "Deny").click();
  await whenReady("one.txt");
  await page.getByRole("heading", { level: 1 }).click();
  await page.keyboard.type("package\n");
  assert.match((await second).error.message, /denied this call: package$/);
  await titleIs("(1) fsgate review");
  assert.ok(world.exists("one.txt"));
});

test("a card that is settled elsewhere holds its place, and keeps a reason from becoming keys", async () => {
  world.leavePending("one.txt", "two.txt");
  await page.clock.install();
  const link = await open();
  await button(card("one.txt"), "Deny").click();
  const place = await card("two.txt").boundingBox();
  assert.ok((await answerElsewhere(link, await card("one.txt").getAttribute("data-key"), "deny")).ok);
  await see("settled, or expired");
  await page.clock.runFor(3_100);

  await page.keyboard.type("why, yes");
  assert.equal(await card("one.txt").getByRole("textbox").inputValue(), "why, yes");
  assert.deepEqual(await card("two.txt").boundingBox(), place);
  await page.keyboard.press("Escape");
  await card("one.txt").waitFor({ state: "detached" });
  await titleIs("(1) fsgate review");
});

test("names show as plain text, on the card, in the full list, in the history and in the trash", async () => {
  const names = new Map([
    ['"><img src=x onerror=alert(1)><i>', '"><img src=x onerror=alert(1)><i>'],
    ["**bold** [link](x) `code` &amp; {{ id }}", "**bold** [link](x) `code` &amp; {{ id }}"],
    ["\x1b[31mred\x07", String.raw`\u001b[31mred\u0007`],
    ["two\nlines  apart", String.raw`two\nlines  apart`],
    ["photo\u202egnp.exe", String.raw`photo\u202egnp.exe`],
  ]);
  const shown = [...names.values()].toSorted();
  world.leavePending(...names.keys());
  await open();
  const call = await world.agent("<i>agent</i>\u202e");
  call(batch([...names.keys()].map((path) => ({ op: "delete", path }))));

  await button(card(String.raw`<i>agent</i>\u202e`), "Every step").click();
  await see("Steps 1 to 5 of 5");
  assert.deepEqual(await pathsIn("dialog .line"), shown);
  assert.deepEqual(await pathsIn(".card:last-child .line"), shown);
  await button(dialog("Every step"), "Close").click();
  await page.setViewportSize({ width: 340, height: 700 });
  assert.ok(await fitsTheWindow());

  world.policy(KEEP_ALL);
  world.call(...[...names.keys()].map(deleteFile));
  for (const [view, rows] of [
    ["History", ".call.good .what"],
    ["Trash", "#trash .name"],
  ]) {
    await show(view);
    await page.locator(rows).nth(4).waitFor();
    assert.deepEqual(await pathsIn(rows), shown);
    assert.ok(await fitsTheWindow(), view);
  }
  assert.equal(await page.locator(":is(main, dialog) :is(img, i, a, code), .path *:not(.way)").count(), 0);
});

test("a full queue shows its count and the oldest cards, and can be answered", async () => {
  world.leavePending(...Array.from({ length: 1000 }, (_, number) => `file-${number}.txt`));
  await open();
  await titleIs("(1000) fsgate review");
  await button(card("file-0.txt"), "Approve").click();
  await titleIs("(999) fsgate review");
  await button(page, "Show more (974 not shown)").click();
  await card("file-50.txt").waitFor();
  assert.equal(await page.getByRole("article").count(), 50);
});

test("the token leaves the address bar, outlasts a reload, and reaches no other tab", async () => {
  world.leavePending("secret.txt");
  await open();
  assert.equal(new URL(page.url()).hash, "");
  await page.reload();
  await card("secret.txt").waitFor();
  assert.deepEqual(await page.context().storageState(), { cookies: [], origins: [] });

  const other = await browser.newPage();
  await other.goto(page.url());
  await other.getByText("no valid token").waitFor();
  assert.doesNotMatch(await other.content(), /secret/);
  await other.close();
});

test("the page says when the server is gone", async () => {
  await open();
  await world.pressCtrlC();
  await see("The server is gone");
  await titleIs("(Disconnected) fsgate review");
});

test("the page says when the server is suspended, and takes no key until it is back", async () => {
  world.leavePending("one.txt");
  await open();
  await whenReady("one.txt");
  await world.whileSuspended(async () => {
    await see("The server does not respond");
    await titleIs("(Not responding) fsgate review");
    await page.keyboard.press("n");
    assert.equal(await page.getByRole("textbox").count(), 0);
  });
  await titleIs("(1) fsgate review");
});
