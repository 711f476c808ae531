// Requests: what a card shows, and what comes of an answer.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { button, card, confirm, dialog, open, page, row, see, show, titleIs, whenReady, world } from "./harness.js";
import { batch, deleteFile, numbered, remove, rename } from "./world.js";

test("a request arrives without a reload, and its call goes on when approved", async () => {
  world.write("notes.txt");
  await open();
  await see("Nothing is waiting");
  const result = (await world.agent())(deleteFile("notes.txt"));
  await titleIs("(1) fsgate review");
  assert.equal(await card("notes.txt").getByRole("heading").innerText(), "delete notes.txt");
  assert.match(await card("notes.txt").innerText(), /test-agent[^]*high risk[^]*Permanent[^]*notes.txt\s+file, 4 B/);

  await button(card("notes.txt"), "Approve").click();
  assert.deepEqual(await result, { path: `${world.root}/notes.txt` });
  await see(/Approved: delete .*notes.txt/);
  await show("History");
  await see("done, approved by you on this page");
});

test("a card leads with the unsaved work, and a command's shows its line", async () => {
  world.write("src/big.js", "x".repeat(9000));
  world.commit();
  world.write("src/draft.md");
  await open();
  const run = world.start("run", "--", "rm", "-r", "src");
  const exit = once(run, "exit");
  assert.match(await card("draft.md").innerText(), /\$ rm -r src[^]*1 file that git cannot bring back, 1 committed/);
  assert.match(await card("draft.md").getByRole("listitem").first().innerText(), /draft.md\s+untracked/);
  await button(card("draft.md"), "Approve").click();
  assert.deepEqual(await exit, [0, null]);
  assert.ok(!world.exists("src"));
});

test("a card says first that it is out of date, and a yes to it says what really happened", async () => {
  for (const name of ["one.txt", "two.txt"]) world.write(name);
  await open();
  const call = await world.agent();
  const first = call(deleteFile("one.txt"));
  await card("one.txt").waitFor();
  world.write("one.txt", "a new paragraph");
  await see(/Out of date. A yes would fail: .*one.txt changed/);
  await button(card("one.txt"), "Approve").click();
  assert.equal((await first).error.code, "conflict");
  await page.locator(".notice.problem", { hasText: /Not done: delete .*one.txt changed/ }).waitFor();

  const second = call(deleteFile("two.txt"));
  await card("two.txt").waitFor();
  world.policy("[[rule");
  await see(/Out of date. A yes would fail: .*policy.toml/);
  await button(card("two.txt"), "Dismiss").click();
  assert.equal((await second).error.code, "config-error");
  assert.ok(world.exists("one.txt") && world.exists("two.txt"));
});

test("the list of steps marks an overwrite, lists what a folder holds, and has a filter", async () => {
  for (const name of ["a.txt", "b.txt", "new.cfg", "old.cfg", "legacy/deep/plan.md", "legacy/x.js"]) world.write(name);
  world.call(batch([rename("a.txt", "c.txt"), rename("new.cfg", "old.cfg", true), remove("legacy")]));
  await open();
  await button(page, "Every step").click();
  const steps = dialog("Every step");
  assert.match(await row("new.cfg", steps).innerText(), /^overwrite\s+new.cfg over old.cfg/);
  assert.match(await row("a.txt", steps).innerText(), /^move\s+a.txt to c.txt/);
  await steps.getByText("What it holds").click();
  await see("deep/plan.md");

  await steps.getByRole("searchbox").fill("PLAN");
  await see("Steps 1 to 1 of 1 that match");
  assert.deepEqual(await steps.locator(".inside .path").allInnerTexts(), ["deep/plan.md"]);
});

test("many renames within a folder show a few real names", async () => {
  world.call(batch(numbered(36, (number) => rename(world.write(`util/f${number}.js`), `util/f${number}.ts`))));
  await open();
  assert.match(await card("36 files").innerText(), /such as f0.js to f0.ts, f1.js to f1.ts, f2.js to f2.ts/);
});

test("many requests are answered together, after their sum, and only those that were shown", async () => {
  const names = numbered(25, (number) => `file-${number}.txt`);
  world.leavePending(...names);
  await open();
  await page.getByLabel("Select all").check();
  await whenReady("file-0.txt");
  await card("file-0.txt").focus();
  await page.keyboard.type("xt");
  await see("24 requests ask to delete 24 items (96 B)");
  assert.match(await dialog().innerText(), /24 files that git cannot bring back[^]*Permanent/);
  assert.equal(await dialog().getByRole("listitem").count(), 24);

  (await world.agent())(deleteFile(world.write("late.txt")));
  await titleIs("(26) fsgate review");
  await confirm("Approve all and carry out now");
  await titleIs("(2) fsgate review");
  assert.deepEqual(
    [...names, "late.txt"].filter((name) => world.exists(name)),
    ["file-0.txt", "late.txt"],
  );
});

test("a host's form races the page, and exactly one answer counts", async () => {
  await open();
  let fill;
  const call = await world.agent("host", { fillForm: () => new Promise((resolve) => (fill = resolve)) });
  const sayNo = () => fill({ action: "accept", content: { approve: false } });
  const races = {
    "page-first.txt": async (click, result) => click().then(() => result.then(sayNo)),
    "form-first.txt": async (click, result) => Promise.all([sayNo(), result.then(click)]),
    "same-time.txt": async (click) => page.once("request", sayNo) && click(),
  };
  const winners = [];
  for (const [name, race] of Object.entries(races)) {
    const result = call(deleteFile(world.write(name)));
    await whenReady(name);
    const approve = await button(card(name), "Approve").elementHandle();
    // The click is sent even if the card has been settled or removed by then.
    await race(() => approve.dispatchEvent("click", { detail: 1 }), result);
    const { error } = await result;
    await card(name).waitFor({ state: "detached" });

    const entries = world.log().filter((entry) => JSON.stringify(entry).includes(name));
    assert.equal(entries.length, 1, JSON.stringify(entries));
    const [{ channel, outcome }] = entries;
    const expected = channel === "web" ? ["ok", undefined, false] : ["denied", "denied", true];
    assert.deepEqual([outcome, error?.code, world.exists(name)], expected);
    winners.push(channel);
  }
  assert.deepEqual(winners.slice(0, 2), ["web", "host"]);
});

test("a desktop notification comes only once it is turned on, and only while the tab is in the background", async () => {
  await page.addInitScript(() => {
    globalThis.shown = [];
    // Headless Chromium has no desktop to show one on, and no window to lose the focus.
    globalThis.Notification = class extends EventTarget {
      static permission = "default";
      static requestPermission = async () => (Notification.permission = "granted");
      constructor(_, { body }) {
        super();
        globalThis.shown.push(body);
        globalThis.latest = this;
      }
      close() {}
    };
    document.hasFocus = () => globalThis.isInFront;
  });
  await open();
  await see("Nothing is waiting");
  const call = await world.agent();
  async function request(name, isInFront) {
    await page.evaluate((value) => (globalThis.isInFront = value), isInFront);
    call(deleteFile(world.write(name)));
    await card(name).waitFor();
  }
  await request("off.txt", false);
  await page.getByLabel("Notify me").check();
  await request("seen.txt", true);
  await request("<b>.txt", false);
  const shown = await page.evaluate(() => globalThis.shown);
  assert.deepEqual(shown, ['MCP client "test-agent" asks to delete ‹b›.txt']);
  await page.evaluate(() => globalThis.latest.dispatchEvent(new Event("click")));
  assert.equal(await page.locator(".current h3").innerText(), "delete <b>.txt");
});
