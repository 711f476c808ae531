// The trash: finding what was lost, and getting it back.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";

import { KEEP_ALL, button, confirm, dialog, open, page, row, see, world } from "./harness.js";
import { batch, deleteFile, moveFile, numbered, remove } from "./world.js";

const names = (scope) => scope.locator(".name .path").allInnerTexts();
const kept = () => dialog("A kept entry");

test("a file that went with a folder in a batch of another project is found, and restored beside its path", async () => {
  world.policy(KEEP_ALL);
  const elsewhere = path.join(world.home, "elsewhere");
  for (const name of ["old/deep/Thesis.tex", "old/notes.txt", "x.log"]) world.write(path.join(elsewhere, name), name);
  await (await world.agent("test-agent", { args: [elsewhere] }))(batch([remove("x.log"), remove("old")]));
  await open("Trash");
  await see("2 items");
  await page.getByRole("searchbox").fill("thesis");
  await button(row("Thesis.tex"), "Restore").click();
  await button(dialog(), "Restore beside it").click();
  await see("Thesis.restored.tex");
  await confirm("Restore");
  assert.equal(world.read(path.join(elsewhere, "old/deep/Thesis.restored.tex")), "old/deep/Thesis.tex");
  assert.ok(!world.exists(path.join(elsewhere, "old/notes.txt")));
  await see("Nothing that matches is kept");
});

for (const [how, lose] of Object.entries({
  "a batch": () => world.call(batch([remove("site")])),
  "rm -rf": () => world.fsgate("run", "--", "rm", "-rf", "site"),
})) {
  test(`a folder that ${how} took is one row, to look inside, restore from and purge`, async () => {
    world.policy(KEEP_ALL);
    for (const name of ["site/index.html", "site/img/a.png", "site/img/b.png"]) world.write(name);
    lose();
    await open("Trash");
    assert.match(await row("site/").innerText(), /4 items, 12 B/);
    assert.deepEqual(await names(page), ["site/"]);
    await button(page, "site/").click();
    await button(kept(), "img/").waitFor();
    assert.deepEqual(await names(kept()), ["img/", "index.html"]);
    await button(kept(), "img/").click();
    await button(row("b.png", kept()), "Restore").click();
    await confirm("Restore");
    assert.ok(world.exists("site/img/b.png") && !world.exists("site/img/a.png"));

    await button(kept(), "Close").click();
    await button(row("3 items, 8 B"), "Purge").click();
    assert.match(await dialog().innerText(), /delete 4 items \(8 B\)[^]*Permanent/);
    await confirm("Purge");
    await see("Done: delete 4 items (8 B) from the trash");
    await see("Nothing is kept");
    assert.ok(world.exists("site/img/b.png"));
  });
}

test("each version of a file can be had, and a taken name is replaced only on request", async () => {
  world.policy(KEEP_ALL);
  world.write("plan.md", "first");
  for (const text of ["the second", "the third one"]) world.call(moveFile(world.write("next.md", text), "plan.md"));
  await open("Trash");
  await page.getByRole("button", { name: "2 versions" }).click();
  await button(row("5 B", kept()), "Restore").click();
  await see("That name is taken");
  await button(dialog(), "Replace it").click();
  await confirm("Replace");
  await see(/Done: restore .*plan.md/);
  assert.equal(world.read("plan.md"), "first");
  await row("13 B", kept()).waitFor();
});

test("a long list starts with the latest, counts every version, and goes on when asked", async () => {
  world.policy(KEEP_ALL);
  const files = numbered(60, (number) => world.write(`f${10 + number}.log`));
  world.call(batch(files.map(remove)));
  world.call(deleteFile(world.write("f69.log")));
  await open("Trash");
  await page.getByRole("searchbox").fill(".LOG");
  await see("61 items, 244 B");
  assert.deepEqual(await names(page), ["f69.log", ...files.slice(0, 49)]);
  assert.match(await row("f69.log").innerText(), /2 versions/);
  await button(page, "Show more").click();
  await row("f68.log").waitFor();
  assert.equal(await button(page, "Show more").count(), 0);
});

test("purging everything shows the size, and drops nothing that came after the preview", async () => {
  world.policy(KEEP_ALL);
  world.call(deleteFile(world.write("big.bin", Buffer.alloc(2048))));
  await open("Trash");
  await button(page, "Purge everything").click();
  await see("this will delete 1 item (2.0 KiB)");
  world.call(deleteFile(world.write("late.txt")));
  await confirm("Purge");
  await see(/Not done.*changed after/);
  await see("2 items");

  await button(page, "Purge everything").click();
  await confirm("Purge");
  await see("Nothing is kept");
});
