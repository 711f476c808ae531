// Answers that still stand: unused ones, remembered ones, and carrying a call out for an agent that has moved on.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { button, card, open, page, row, see, show, world } from "./harness.js";
import { batch, deleteFile, moveFile, remove } from "./world.js";

const unused = (name) => row(name, page.getByRole("list", { name: "Unused answers" }));

test("an unused answer outlasts a reload, and can be withdrawn", async () => {
  world.leavePending("yes.txt", "no.txt");
  await open();
  await button(card("yes.txt"), "Approve").click();
  await card("yes.txt").waitFor({ state: "detached" });
  await button(card("no.txt"), "Deny").click();
  await page.keyboard.press("Enter");
  await see(/Denied: delete .*no.txt. The call is no longer waiting. It gets this answer if it is repeated/);

  await page.reload();
  assert.match(await unused("no.txt").innerText(), /^Denied/);
  assert.match(await unused("yes.txt").innerText(), /^Approved[^]*9 minutes left/);
  await button(unused("yes.txt"), "Withdraw").click();
  await card("yes.txt").waitFor();
  await show("History");
  await see(/withdrew the yes to: delete .*yes.txt/);
  await world.pressCtrlC();
  assert.equal(world.call(deleteFile("yes.txt")).error.code, "approval-pending");
});

test("a call that no longer waits is carried out in its own project, and its repeat gets the result", async () => {
  const elsewhere = path.join(world.home, "elsewhere");
  const [one, two] = ["one.txt", "old/two.txt"].map((name) => world.write(path.join(elsewhere, name)));
  const call = await world.agent("test-agent", { args: [elsewhere] });
  await call(deleteFile("one.txt"));
  const { id } = (await call(batch([remove("old")]))).error;
  await open();

  await button(card("one.txt"), "Approve and carry out now").click();
  await see(/Approved: delete .*one.txt. It is done/);
  await button(card("old/"), "Approve").click();
  await unused("old/").waitFor();
  assert.ok(!world.exists(one) && world.exists(two));
  await button(unused("old/"), "Carry it out now").click();
  await unused("old/").waitFor({ state: "detached" });
  await see("The agent hears of it");
  assert.ok(!world.exists(two));

  assert.deepEqual(await call(deleteFile("one.txt")), { path: one });
  assert.equal((await call({ tool: "apply_changes", params: { resume: id } })).summary.deleted, 2);
});

test("an unused answer says that it is to be remembered, and where a move goes", async () => {
  const call = await world.agent();
  await call(moveFile(world.write("a.txt"), "b.txt"));
  await open();
  await button(page, "Approve and remember").click();
  assert.match(await unused("a.txt").innerText(), /^Approved and remembered move \S*a.txt to \S*b.txt/);
});

test("a remembered approval allows just what it names, is listed, and can be revoked", async () => {
  for (const name of ["logs/a.log", "logs/b.log", "logs/c.log", "other.txt"]) world.write(name);
  await open();
  const call = await world.agent();
  const first = call(deleteFile("logs/a.log"));
  await see(`Remembering allows deleting in ${world.root}/logs`);
  await button(page, "Approve and remember").click();
  assert.ok((await first).path);
  assert.ok((await call(deleteFile("logs/b.log"))).path);
  call(deleteFile("other.txt"));
  await card("other.txt").waitFor();

  await button(row(`Allows deleting in ${world.root}/logs`), "Revoke").click();
  await see("No approval is remembered");
  call(deleteFile("logs/c.log"));
  await card("c.log").waitFor();
  assert.ok(world.exists("logs/c.log"));
});
