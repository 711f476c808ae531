// Stages a project and takes docs/review.png. HOME_FOLDER must not exist: it is made, shown and removed.
// Usage: CHROMIUM=... FSGATE_BIN=... node tests/browser/screenshot.js HOME_FOLDER OUTPUT.png

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

import { World, batch, deleteFile, launch, moveFile } from "./world.js";

const [home, output] = process.argv.slice(2);
fs.mkdirSync(home);
const world = new World(home, "code/shop");

function file(name, bytes, daysOld) {
  world.write(name, Buffer.alloc(bytes));
  const time = new Date(Date.now() - daysOld * 86_400_000);
  for (const entry of [name, path.dirname(name)]) fs.utimesSync(path.join(world.root, entry), time, time);
  return name;
}

const numbered = (count, make) => Array.from({ length: count }, (_, number) => make(number));
const move = (from, folder) => ({ op: "move", from, to: `${folder}/${path.basename(from)}` });

world.policy(`keep = "7d"
[[rule]]
effect = "allow"
paths = ["./dist", "./docs", "*.log"]
[[rule]]
effect = "deny"
paths = ["./migrations"]
reason = "Migrations are never removed"`);
const browser = await launch();
try {
  const page = await browser.newPage({ viewport: { width: 1240, height: 995 }, deviceScaleFactor: 1.5 });
  await page.goto(await world.serve());
  const call = await world.agent("claude-code");
  await call(deleteFile(file("debug.log", 48_000, 2)));
  await call(moveFile(file("docs/setup.md", 3_000, 9), "docs/install.md"));
  await call(deleteFile(file("migrations/0007_orders.sql", 900, 80)));
  await call(batch(numbered(14, (number) => ({ op: "delete", path: file(`dist/chunk-${number}.js`, 9_000, 1) }))));
  await call(moveFile(file("docs/faq.md", 3_000, 9), "docs/questions.md"));

  numbered(37, (number) => file(`src/legacy/part-${number}.js`, 5_800, 210));
  file("src/config.ts", 2_300, 12);
  const git = (...args) => execFileSync("git", ["-c", "user.name=me", "-c", "user.email=me", ...args], world.options);
  git("init", "-q");
  git("add", "src");
  git("commit", "-qm", "Start");
  file("src/legacy/todo.md", 212, 1);
  call(
    batch([
      { op: "make_dir", path: "src/features/cart" },
      ...numbered(18, (number) => move(file(`src/cart/item-${number}.tsx`, 3_100, 3), "src/features/cart")),
      { op: "move", from: file("src/config.next.ts", 2_700, 1), to: "src/config.ts", overwrite: true },
      { op: "delete", path: "src/legacy", recursive: true },
    ]),
  );
  await page.getByRole("article").waitFor();
  call(moveFile(file("src/utils.ts", 6_400, 5), "src/format.ts"));
  await page.getByRole("button", { name: "Approve", exact: true }).nth(1).waitFor();
  await page.waitForTimeout(2_000);
  await page.screenshot({ path: output });
} finally {
  await browser.close();
  await world.close();
}
