// A scratch home and root, with the real binary as the agent's tool and as the page's server.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { on, once } from "node:events";
import fs from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { chromium } from "playwright-core";

const { FSGATE_BIN, CHROMIUM, PATH } = process.env;

export const launch = () => chromium.launch({ executablePath: CHROMIUM });

export const deleteFile = (name) => ({ tool: "delete_file", params: { path: name } });
export const moveFile = (from, to) => ({ tool: "move_file", params: { from, to } });
export const remove = (name) => ({ op: "delete", path: name, recursive: true });
export const rename = (from, to, overwrite = false) => ({ op: "move", from, to, overwrite });
export const numbered = (count, make) => Array.from({ length: count }, (_, number) => make(number));
export const batch = (changes) => ({ tool: "apply_changes", params: { changes } });

export class World {
  #cleanups = [];
  #terminal;

  constructor(home = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "world-"))), root = "root") {
    this.home = home;
    this.root = path.join(home, root);
    this.options = { cwd: this.root, env: { HOME: home, PATH, FSGATE_BIN, NO_COLOR: "1" } };
    fs.mkdirSync(this.root, { recursive: true });
    this.policy("");
  }

  policy(text) {
    this.write(path.join(this.home, ".config/fsgate/policy.toml"), `roots = [${JSON.stringify(this.root)}]\n${text}`);
  }

  write(name, content = "text") {
    const file = path.resolve(this.root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content, { mode: 0o644 });
    return name;
  }

  read(name) {
    return fs.readFileSync(path.resolve(this.root, name), "utf8");
  }

  exists(name) {
    return fs.existsSync(path.resolve(this.root, name));
  }

  /** Through `fsgate call`. Once the page is served, a call that asks would block here. */
  call(...calls) {
    const input = calls.map((call) => JSON.stringify(call)).join("\n");
    const { stdout } = spawnSync(FSGATE_BIN, ["call"], { ...this.options, input, encoding: "utf8" });
    return JSON.parse(stdout.trim().split("\n").at(-1));
  }

  /** Runs a command of fsgate's, and returns what it prints. */
  fsgate(...args) {
    return spawnSync(FSGATE_BIN, args, { ...this.options, encoding: "utf8" }).stdout;
  }

  /** Under `fsgate run`, a program gives each of these lines to a shell, as an agent does. */
  runAgent(...lines) {
    const script = `for (const line of ${JSON.stringify(lines)}) child_process.execSync(line)`;
    this.fsgate("run", "--", process.execPath, "-e", script);
  }

  /** Starts a command of fsgate's, and returns its process. */
  start(...args) {
    const child = spawn(FSGATE_BIN, args, { ...this.options, stdio: "ignore" });
    this.#cleanups.push(() => child.kill("SIGKILL"));
    return child;
  }

  log() {
    const lines = this.fsgate("log", "--all", "--json").trim().split("\n");
    return lines.map((line) => JSON.parse(line));
  }

  /** Makes a folder a repository, with all that it holds committed. */
  commit(folder = ".") {
    const options = { ...this.options, cwd: path.resolve(this.root, folder) };
    const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    for (const args of [["init"], ["add", "."], [...author, "commit", "--allow-empty", "-m", "Start"]]) {
      execFileSync("git", args, { ...options, stdio: "ignore" });
    }
  }

  /** Makes the files, and leaves their deletions pending. */
  leavePending(...names) {
    for (const name of names) this.write(name);
    return this.call(...names.map(deleteFile));
  }

  /** An MCP client, which shows forms only if it has `fillForm`. Returns a function that makes a call. */
  async agent(name = "test-agent", { fillForm, args = [] } = {}) {
    const client = new Client({ name, version: "1" }, { capabilities: fillForm ? { elicitation: { form: {} } } : {} });
    if (fillForm) client.setRequestHandler(ElicitRequestSchema, fillForm);
    await client.connect(new StdioClientTransport({ command: FSGATE_BIN, args: ["serve", ...args], ...this.options }));
    this.#cleanups.push(() => client.close());
    return ({ tool, params }) =>
      client.callTool({ name: tool, arguments: params }).then(
        (result) => JSON.parse(result.content[0].text),
        (error) => ({ error }),
      );
  }

  /** Starts the page's server on a terminal, and returns its link. */
  async serve() {
    const command = 'echo $$ >"$HOME/page.pid"; exec "$FSGATE_BIN" review --web';
    const terminal = spawn("script", ["-qec", command, "/dev/null"], this.options);
    this.#terminal = terminal;
    const exit = once(terminal, "exit");
    this.pressCtrlC = () => {
      if (terminal.exitCode === null) terminal.stdin.write("\x03");
      return exit;
    };
    this.#cleanups.push(this.pressCtrlC);
    let screen = "";
    for await (const [chunk] of on(terminal.stdout, "data", { signal: AbortSignal.timeout(30_000) })) {
      screen += chunk;
      const link = screen.match(/(http:\S+)\s/)?.[1];
      if (link) return link;
    }
  }

  /** Stops the page's server for as long as `work` takes. `script` stops itself along with its child. */
  async whileSuspended(work) {
    const server = Number(this.read(path.join(this.home, "page.pid")));
    process.kill(server, "SIGSTOP");
    try {
      await work();
    } finally {
      process.kill(server, "SIGCONT");
      this.#terminal.kill("SIGCONT");
    }
  }

  async close() {
    await Promise.all(this.#cleanups.map((cleanup) => cleanup()));
    fs.rmSync(this.home, { recursive: true });
  }
}
