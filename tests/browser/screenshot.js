// Stages two projects and takes a picture of each view, wide and narrow, light and dark. The README shows some.
// Usage: CHROMIUM=... FSGATE_BIN=... node tests/browser/screenshot.js HOME_FOLDER OUTPUT_FOLDER
// HOME_FOLDER must not exist: it is made, shown and removed.

import fs from "node:fs";
import path from "node:path";

import { World, batch, deleteFile, launch, moveFile, numbered, remove, rename } from "./world.js";

const WINDOWS = { wide: { width: 1240, height: 800 }, narrow: { width: 390, height: 800 } };

const [home, output] = process.argv.slice(2);
fs.mkdirSync(home);
const world = new World(home, "code/shop");

function file(name, bytes, daysOld = 0) {
  world.write(name, Buffer.alloc(bytes, "x"));
  const time = new Date(Date.now() - daysOld * 86_400_000);
  for (const entry of [name, path.dirname(name)]) fs.utimesSync(path.resolve(world.root, entry), time, time);
  return name;
}

const into = (folder) => (from) => rename(from, `${folder}/${path.basename(from)}`);

world.policy(`keep = "7d"
[[rule]]
effect = "allow"
paths = ["./dist", "./docs", "*.log", "*.jpg", "./drafts"]
[[rule]]
effect = "deny"
paths = ["./migrations"]
reason = "Migrations are never removed"`);
numbered(37, (number) => file(`src/legacy/part-${number}.js`, 5_800, 210));
const cart = numbered(18, (number) => file(`src/cart/item-${number}.tsx`, 3_100, 3));
const fixtures = numbered(12, (number) => file(`test/fixtures/order-${number}.json`, 2_100, 40));
for (const name of ["src/utils.ts", "docs/setup.md", "docs/api.md", "tmp/a.csv", "yarn.lock"]) file(name, 6_400, 5);
world.commit();
file("src/legacy/migration-notes.md", 2_300, 0.1);
file("src/legacy/part-3.js", 6_100, 0.2);

const browser = await launch();
try {
  const blog = path.join(home, "code/blog");
  for (const name of ["drafts/launch.md", "drafts/pricing.md", "drafts/img/hero.jpg"]) file(`${blog}/${name}`, 48_000);
  world.commit(blog);
  await (await world.agent("codex", { args: [blog] }))(batch([remove(`${blog}/drafts`)]));
  const call = await world.agent("claude-code");
  await call(deleteFile(file("debug.log", 48_000, 2)));
  await call(moveFile("docs/setup.md", "docs/install.md"));
  await call(deleteFile(file("migrations/0007_orders.sql", 900, 80)));
  await call(batch(numbered(6, (number) => remove(file(`docs/old/page-${number}.md`, 2_000 + 1_700 * number, 1)))));
  const lines = ["echo TODO > docs/api.md", "sed -i s/TODO/API/ docs/api.md", `rm -r ${path.dirname(fixtures[0])}`];
  world.runAgent(...lines);
  await call(deleteFile("yarn.lock"));

  const page = await browser.newPage({ deviceScaleFactor: 1.5 });
  const press = (name, scope = page) => scope.getByRole("button", { name, exact: true }).first().click();
  await page.goto(await world.serve());
  await press("Approve");
  const remembered = call(deleteFile("tmp/a.csv"));
  await press("Approve and remember");
  await remembered;
  const changes = [{ op: "make_dir", path: "src/features/cart" }, ...cart.map(into("src/features/cart"))];
  call(batch([...changes, remove("src/legacy")]));
  await page.getByText("migration-notes.md").first().waitFor();
  world.start("run", "--", "rm", file("notes.md", 1_200, 2));
  await page.getByText("rm notes.md").waitFor();
  await page.reload();

  async function take(name) {
    for (const [size, viewport] of Object.entries(WINDOWS)) {
      await page.setViewportSize(viewport);
      for (const colorScheme of ["light", "dark"]) {
        await page.emulateMedia({ colorScheme });
        await page.waitForTimeout(colorScheme === "light" ? 1_000 : 0);
        await page.screenshot({ path: path.join(output, `${name}-${size}-${colorScheme}.png`) });
      }
    }
    await page.setViewportSize(WINDOWS.wide);
    await page.keyboard.press("Escape");
  }
  await take("requests");
  await page.getByLabel("Select all").check();
  await press("Answer 2 together");
  await take("together");
  await press("History");
  await take("history");
  await press("Undo the whole run");
  await take("undo");
  await page.getByRole("button", { name: "6 steps" }).click();
  await take("steps");
  await press("Trash");
  await take("trash");
  await page.getByRole("searchbox").fill("drafts");
  await press("drafts/");
  await take("entry");
} finally {
  await browser.close();
  await world.close();
}
