// A scratch home with a git project in it, for the suites that are written in JavaScript.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const GIT_CONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n";
// A program that takes this many milliseconds has hung.
const PATIENCE = 300_000;

// A program that was just ended may still write its last files.
async function remove(folder, tries = 30) {
  try {
    fs.rmSync(folder, { recursive: true, force: true });
  } catch (error) {
    if (error.code !== "ENOTEMPTY" || tries === 0) throw error;
    await sleep(200);
    await remove(folder, tries - 1);
  }
}

export class Scratch {
  // It is removed when the test `t` ends. With FSGATE_KEEP_SCRATCH it stays, to be looked at.
  constructor(t) {
    // Codex does not take a home in /tmp.
    this.top = fs.realpathSync(fs.mkdtempSync("/var/tmp/fsgate-"));
    this.home = path.join(this.top, "home");
    this.project = path.join(this.home, "shop");
    this.signal = t.signal;
    const [bin, tmp] = [path.join(this.top, "bin"), path.join(this.top, "tmp")];
    for (const folder of [this.project, bin, tmp]) fs.mkdirSync(folder, { recursive: true });
    fs.symlinkSync(path.resolve(process.env.FSGATE_BIN), path.join(bin, "fsgate"));
    fs.symlinkSync(process.execPath, path.join(bin, "node"));
    this.env = { HOME: this.home, TMPDIR: tmp, PATH: `${bin}:/usr/bin:/bin`, SHELL: "/bin/bash", LANG: "C.UTF-8" };
    this.write({ "~/.gitconfig": GIT_CONFIG });
    t.after(() => (process.env.FSGATE_KEEP_SCRATCH ? t.diagnostic(this.top) : remove(this.top)));
  }

  // A name is in the project, or in home if it starts with `~/`.
  path(name) {
    return name.startsWith("~/") ? path.join(this.home, name.slice(2)) : path.resolve(this.project, name);
  }

  // A value that is no string is written as JSON.
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), typeof content === "string" ? content : JSON.stringify(content));
    }
  }

  // Undefined if there is no such file.
  read(name) {
    return fs.existsSync(this.path(name)) ? fs.readFileSync(this.path(name), "utf8") : undefined;
  }

  // The text of each file in the project, apart from git's own.
  files() {
    const names = fs.readdirSync(this.project, { recursive: true }).filter((name) => !/^\.git(\/|$)/.test(name));
    const files = names.filter((name) => fs.statSync(this.path(name)).isFile());
    return Object.fromEntries(files.toSorted().map((name) => [name, this.read(name)]));
  }

  async commit(files) {
    this.write(files);
    await this.succeed(["sh", "-c", "git init -q && git add -A && git commit -qm 'Add files'"]);
  }

  async run([program, ...args], { env, cwd = ".", input = "" } = {}) {
    const options = { cwd: this.path(cwd), env: { ...this.env, ...env }, signal: this.signal, timeout: PATIENCE };
    const child = spawn(program, args, options);
    const output = { stdout: "", stderr: "" };
    for (const name of Object.keys(output))
      child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
    // A program may end without reading its input.
    child.stdin.on("error", () => {}).end(input);
    const [code, signal] = await once(child, "close");
    return { status: code ?? signal, ...output };
  }

  async succeed(words, options) {
    const result = await this.run(words, options);
    assert.equal(result.status, 0, `${words.join(" ")}\n${result.stdout}${result.stderr}`);
    return result;
  }

  // The objects that an fsgate command prints with `--json`.
  async list(...args) {
    const { stdout } = await this.succeed(["fsgate", ...args, "--json"]);
    return stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }
}
