// Everyday work. Each job has the `committed` and `unsaved` files that it starts with, its `commands`, and a `check` of
// the result. `mostKept` is how many bytes the trash may hold afterwards. The `reported` command deletes files, so a run
// of it alone ends with a summary.

import assert from "node:assert/strict";

const output = async (scratch, line) => (await scratch.succeed(line.split(" "))).stdout;

const cargo = {
  committed: {
    ".gitignore": "/target\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n\n[dependencies]\nitoa = "=1.0.15"\n',
    "src/main.rs": `const PRICE: u32 = 41;
fn main() { println!("{}", itoa::Buffer::new().format(PRICE)); }
#[test] fn is_not_free() { assert_ne!(PRICE, 0); }\n`,
  },
  commands: [
    "cargo build",
    "cargo test",
    "sed -i s/41/42/ src/main.rs",
    "cargo build",
    "cargo test",
    "cp target/debug/shop built",
    "cargo clean",
  ],
  async check(scratch) {
    assert.equal(await output(scratch, "./built"), "42\n");
    assert.equal(scratch.read("target"), undefined);
  },
  mostKept: 1000,
};

const npm = {
  committed: {
    ".gitignore": "node_modules\n",
    "package.json": { name: "shop", dependencies: { semver: "7.7.2" } },
  },
  before: ["npm install --package-lock-only", "git add package-lock.json", "git commit -qm Lock"],
  commands: ["npm ci", "touch node_modules/stale", "npm ci"],
  async check(scratch) {
    assert.equal(await output(scratch, "node_modules/.bin/semver -i 1.2.3"), "1.2.4\n");
    assert.equal(scratch.read("node_modules/stale"), undefined);
  },
  mostKept: 0,
};

const pip = {
  committed: { "requirements.txt": "six==1.16.0\nidna==3.10\n" },
  commands: [
    "python3 -m venv .venv",
    ".venv/bin/pip install -r requirements.txt",
    ".venv/bin/pip install --upgrade six==1.17.0",
    ".venv/bin/pip uninstall --yes idna",
  ],
  async check(scratch) {
    assert.equal(await output(scratch, ".venv/bin/pip freeze"), "six==1.17.0\n");
  },
  mostKept: 0,
};

const git = {
  committed: { "a.txt": "a\n", "docs/c.txt": "c\n" },
  unsaved: { "a.txt": "edited\n", "notes/todo.md": "unsaved\n" },
  commands: [
    "git clone --quiet . ../copy",
    "git -C ../copy commit --allow-empty -m Upstream",
    "git stash",
    "git stash pop",
    "git stash -u",
    "git checkout -b topic",
    "git mv docs manual",
    "git commit -m Tidy",
    "git checkout main",
    "git pull ../copy main",
    "git rebase main topic",
    "git worktree add trees/main main",
    "git -C trees/main merge topic",
    "git worktree remove trees/main",
    "git stash pop",
    "git gc --prune=now",
  ],
  async check(scratch) {
    assert.equal(await output(scratch, "git log --format=%s main"), "Tidy\nUpstream\nAdd files\n");
    assert.deepEqual(scratch.files(), { "a.txt": "edited\n", "manual/c.txt": "c\n", "notes/todo.md": "unsaved\n" });
    await output(scratch, "git fsck --strict");
  },
  reported: "git worktree remove trees/main",
  mostKept: 5000,
};

const worktree = {
  committed: { "a.txt": "a\n", "docs/c.txt": "c\n" },
  commands: [
    "git worktree add -b topic ../topic",
    "sed -i s/a/b/ ../topic/a.txt",
    "git -C ../topic rm -r docs",
    "git -C ../topic commit -am Edit",
    "git merge topic",
    "git worktree remove ../topic",
  ],
  check: (scratch) => assert.deepEqual([scratch.files(), scratch.read("../topic")], [{ "a.txt": "b\n" }, undefined]),
  needsOneRun: true,
  mostKept: 5000,
};

// The assembler, the linker and ssh-keygen each delete an old file before they write the new one.
const make = {
  committed: { ".gitignore": "*.o\n/shop\n", Makefile: "shop: shop.o\n", "shop.c": "int main(void) { return 1; }\n" },
  before: ["make"],
  commands: ["sed -i s/1/0/ shop.c", "make"],
  check: (scratch) => output(scratch, "./shop"),
  mostKept: 100_000,
};

const ssh = {
  committed: { "a.txt": "a\n" },
  before: [
    "mkdir ~/.ssh && ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id",
    'for host in a b c; do echo "$host.invalid $(cat ~/.ssh/id.pub)"; done > ~/.ssh/known_hosts',
  ],
  commands: ["ssh-keygen -R a.invalid -f ../.ssh/known_hosts", "ssh-keygen -R b.invalid -f ../.ssh/known_hosts"],
  check: (scratch) => assert.match(scratch.read("~/.ssh/known_hosts"), /^c\.invalid .*\n$/),
  mostKept: 2000,
};

export const JOBS = { cargo, npm, pip, git, make, "ssh-keygen": ssh, "a work tree beside the project": worktree };
