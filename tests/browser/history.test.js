// The history, and undoing from it.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { ALLOW_ALL, KEEP_ALL, button, confirm, dialog, open, page, row, see, show, world } from "./harness.js";
import { batch, deleteFile, moveFile, numbered, remove, rename } from "./world.js";

const moves = (count) => numbered(count, (number) => rename(world.write(`src/${number}.js`), `src/${number}.ts`));

test("a row leads with the loss, opens to every step, and its undo is previewed even under an allow rule", async () => {
  world.policy(KEEP_ALL);
  world.call(batch([...moves(20), remove(world.write("x.log"))]));
  await open("History");
  assert.match(await row("x.log").innerText(), /delete x.log[^]*done, allowed by the policy/);
  await button(page, "21 steps").click();
  await see("Steps 1 to 21 of 21");
  await page.keyboard.press("Escape");

  await button(row("x.log"), "Undo").click();
  await see(/this will move 20 items .*restore 1 item/);
  assert.ok(world.exists("src/0.ts") && !world.exists("x.log"));
  await confirm("Undo");
  await page.getByText("undone", { exact: true }).waitFor();
  assert.ok(world.exists("src/0.js") && world.exists("x.log"));
});

test("an undo that is left unconfirmed ends with its server, and leaves no card", async () => {
  world.policy(ALLOW_ALL);
  world.call(moveFile(world.write("old.txt"), "new.txt"));
  world.policy("");
  await open("History");
  await button(page, "Undo").click();
  await dialog().waitFor();
  await world.pressCtrlC();

  await open();
  await see("Nothing is waiting");
  await show("History");
  await button(page, "Undo").click();
  await confirm("Undo");
  assert.ok(world.exists("old.txt"));
  await see("done, approved by you on this page");
});

test("an undo names what is in the way, does what it can, and later offers the rest", async () => {
  world.policy(KEEP_ALL);
  world.call(batch([remove(world.write("one.txt")), remove(world.write("two.txt", "the first two"))]));
  world.write("two.txt", "in the way");
  await open("History");
  await button(page, "Undo").click();
  assert.match(await row("left out", dialog()).innerText(), /two.txt/);
  await confirm("Undo what can be");
  assert.ok(world.exists("one.txt"));

  await button(page, "Undo the rest").click();
  await see(/two.txt.*Move away what has taken an old name/);
  await confirm("Cancel");
  fs.rmSync(path.join(world.root, "two.txt"));
  await button(page, "Undo the rest").click();
  await confirm("Undo");
  assert.equal(world.read("two.txt"), "the first two");
});

test("calls are grouped by project and by run, and a whole run can be undone", async () => {
  world.policy(KEEP_ALL);
  for (const name of ["shop/a.txt", "shop/old/b.txt", "shop/old/c.txt", "blog/post.md"]) world.write(name);
  for (const project of ["shop", "blog"]) world.commit(project);
  world.call(deleteFile("blog/post.md"));
  world.runAgent("rm shop/a.txt", "rm -r shop/old");
  await open("History");
  const run = page.getByRole("group", { name: /^Run / });
  assert.match(await run.innerText(), /delete old\/ 3 items, 8 B[^]*\$ rm -r shop\/old[^]*delete a.txt[^]*\$ rm shop\/a.txt/);
  const projects = await page.getByRole("heading", { level: 3 }).allInnerTexts();
  assert.deepEqual(projects, [`${world.root}/shop/`, `${world.root}/blog/`]);

  await button(run, "Undo the whole run").click();
  await confirm("Undo");
  assert.ok(world.exists("shop/a.txt") && world.exists("shop/old/b.txt") && !world.exists("blog/post.md"));
});

test("the history speaks plainly, says where it ends, and a search goes further", async () => {
  world.policy(`${KEEP_ALL}[[rule]]\neffect = "deny"\npaths = ["*.pem"]`);
  const lost = [world.write("larger.bin", "x".repeat(99)), world.write("Needle.txt")];
  world.call(batch([...moves(3), ...lost.map(remove)]));
  world.call(...numbered(1000, (number) => deleteFile(`missing-${number}`)), deleteFile(world.write("key.pem")));
  await open("History");
  assert.match(await row("key.pem").innerText(), /the policy denies deleting [^]*denied by the policy/);
  assert.doesNotMatch(await page.getByRole("main").innerText(), /filesystem\.|by gate|by nobody|not-found/);
  for (const shown of [100, 200, 400, 800, 1000]) {
    await page.locator("#more-history").click();
    await page.waitForFunction((count) => document.querySelectorAll(".call").length === count, shown);
  }
  await see("The page lists 1,000 calls at most");

  await page.getByRole("searchbox").fill("needle");
  await row(/delete\s+Needle.txt/).waitFor();
  assert.equal(await page.getByRole("listitem").count(), 1);
});

test("a row's state stays true after a purge, and overnight", async () => {
  world.policy(KEEP_ALL);
  world.call(deleteFile(world.write("gone.txt")));
  await open("History");
  await Promise.all([button(page, "Undo").waitFor(), see("Today")]);
  await page.clock.setFixedTime(Date.now() + 86_400_000);
  await show("Trash");
  await button(row("gone.txt"), "Purge").click();
  await confirm("Purge");
  await show("History");
  await Promise.all([see("permanent"), see("Yesterday")]);
  assert.equal(await button(page, "Undo").count(), 0);
});

test("a long batch is in progress, and interrupted only once its process has died", async () => {
  world.policy(ALLOW_ALL);
  const steps = world.write(path.join(world.home, "steps.json"), JSON.stringify({ changes: moves(5000) }));
  const apply = world.start("apply", steps);
  while (!world.exists("src/0.ts")) await sleep(1);
  apply.kill("SIGSTOP");
  // A call that has only just begun counts as under way whatever its process does.
  await Promise.all([open("History"), sleep(2100)]);
  await page.reload();
  await see("in progress");
  apply.kill("SIGKILL");
  await once(apply, "exit");
  await see("interrupted");
});
