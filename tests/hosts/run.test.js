// The real agents under `fsgate run`. Starting one takes seconds, so each test is one session with many tool calls.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { createInterface } from "node:readline";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Scratch } from "../support/scratch.js";
import { AGENTS, claude, codex, prepare, runAgent } from "./agents.js";
import { Model } from "./model.js";

const POLICY = "~/.config/fsgate/policy.toml";
const DENY_LEGAL = '[[rule]]\neffect = "deny"\npaths = ["legal/**"]\n';
const NEEDS_APPROVAL = /fsgate: .*refused deleting notes\.md: it needs the user's approval.*`fsgate review`/;
const SCRIPT = `echo 'it'"'"'s $new!' > src/b.js # replace it\ncat > src/c.js <<'EOF'\n"$new"\nEOF`;

async function shop(t) {
  const scratch = new Scratch(t);
  const names = ["src/a.js", "src/b.js", "src/c.js", "src/d.js", "docs/old.md", "docs/plan.md", "legal/terms.md"];
  await scratch.commit(Object.fromEntries(names.map((name) => [name, "old\n"])));
  scratch.write({ "notes.md": "unsaved\n" });
  return scratch;
}

// Says yes to the one request that waits, on the review page's server, and returns the request's text.
async function approve(scratch) {
  const { stdout: text } = await scratch.succeed(["fsgate", "review", "--list"]);
  const ids = [...text.matchAll(/Request (\w+),/g)].map((match) => match[1]);
  assert.equal(ids.length, 1, text);
  // It prints its link only to a terminal.
  const terminal = spawn("script", ["-qec", "exec fsgate review --web", "/dev/null"], { env: scratch.env });
  const closed = once(terminal, "close");
  try {
    let link;
    for await (const line of createInterface(terminal.stdout)) if ((link = line.match(/http:\S+/)?.[0])) break;
    const { origin, hash } = new URL(link);
    const headers = { authorization: `Bearer ${hash.slice(1)}` };
    const body = JSON.stringify({ answer: "approve" });
    const reply = await fetch(`${origin}/api/request/${ids[0]}/answer`, { method: "POST", headers, body });
    assert.ok(reply.ok, await reply.text());
    return text;
  } finally {
    terminal.stdout.resume();
    if (terminal.exitCode === null) terminal.stdin.write("\x03");
    await closed;
  }
}

// What `fsgate log` lists: the command or tool, the outcome, and the steps.
async function logged(scratch) {
  const step = ({ op, path: file, from }) => `${op} ${path.relative(scratch.project, file ?? from)}`;
  const { stdout } = await scratch.succeed(["fsgate", "log", "-n", "100"]);
  const entries = (await scratch.list("log", "--all")).filter(({ id }) => stdout.includes(id));
  return entries.map(({ command, tool, outcome, changes }) => [command ?? tool, outcome, ...changes.map(step)]);
}

// How an agent's own edits fall into bursts depends on the machine's speed.
function joinBursts(entries, agent) {
  const joined = [];
  for (const entry of entries) {
    const [command, outcome, ...steps] = entry;
    const last = joined.at(-1);
    if (command === agent.program && last?.[0] === command && last[1] === outcome) last.push(...steps);
    else joined.push(entry);
  }
  return joined;
}

async function assertUndoRestores(scratch, output, files) {
  const [, run] = output.stderr.match(/`fsgate undo (\w+)` reverses the run/) ?? assert.fail(output.stderr);
  scratch.write({ [POLICY]: 'approver = ["/bin/true"]\n' });
  await scratch.succeed(["fsgate", "undo", run]);
  assert.deepEqual(scratch.files(), files);
  assert.equal((await scratch.succeed(["git", "status", "--short", "-uno"])).stdout, "");
}

async function assertNothingWaits(scratch) {
  assert.doesNotMatch((await scratch.succeed(["fsgate", "review", "--list"])).stdout, /Request/);
}

async function guardsToolCalls(t, agent, options) {
  const scratch = await shop(t);
  const before = scratch.files();
  const script = [
    agent.shell("rm src/a.js"),
    agent.shell("git status --short && mv docs/old.md docs/new.md"),
    agent.shell(SCRIPT),
    agent.shell("rm docs/plan.md notes.md 2>/dev/null"),
    async (result) => {
      assert.match(result, NEEDS_APPROVAL);
      assert.deepEqual([scratch.read("docs/plan.md"), scratch.read("notes.md")], ["old\n", "unsaved\n"]);
      const request = await approve(scratch);
      assert.match(request, new RegExp(`^${agent.name} asks to delete`, "m"));
      assert.match(request, /shop\$ rm docs\/plan.md notes.md 2>\/dev\/null$/m);
    },
    agent.shell("rm docs/plan.md notes.md 2>/dev/null"),
    (result) => assert.match(result, /`fsgate restore notes.md` brings it back/),
    agent.edit(scratch.path("src/d.js"), "old", "new"),
    agent.write(scratch.path("legal/terms.md"), "new\n"),
  ];
  const output = await runAgent(agent, scratch, script, { guarded: true, ...options });

  assert.doesNotMatch(output.results.slice(0, 3).join("\n"), /fsgate:/);
  assert.deepEqual(scratch.files(), {
    "docs/new.md": "old\n",
    "legal/terms.md": "new\n",
    "src/b.js": "it's $new!\n",
    "src/c.js": '"$new"\n',
    "src/d.js": "new\n",
  });
  assert.deepEqual(joinBursts(await logged(scratch), agent), [
    ["rm src/a.js", "ok", "delete src/a.js"],
    ["git status --short && mv docs/old.md docs/new.md", "ok", "move docs/old.md"],
    [SCRIPT, "ok", "overwrite src/b.js", "overwrite src/c.js"],
    ["rm docs/plan.md notes.md 2>/dev/null", "approval-pending", "delete notes.md"],
    ["rm docs/plan.md notes.md 2>/dev/null", "ok", "delete docs/plan.md", "delete notes.md"],
    [agent.program, "ok", "overwrite src/d.js", "overwrite legal/terms.md"],
  ]);
  await assertNothingWaits(scratch);
  await assertUndoRestores(scratch, output, before);
}

// A second session in one home meets the state that the first has left, and that is from before its run.
async function worksWithServerAndPolicy(t, agent) {
  const scratch = await shop(t);
  const before = scratch.files();
  const idle = await runAgent(agent, scratch, [agent.shell("ls")], { guarded: true });
  assert.doesNotMatch(idle.stdout + idle.stderr + idle.results, /fsgate:/);

  const allow = '[[rule]]\neffect = "allow"\npaths = ["src/**"]\n';
  scratch.write({ [POLICY]: `roots = ["~/shop"]\nkeep = "1d"\n${allow}${DENY_LEGAL}` });
  const script = [
    agent.mcp("delete_file", { path: scratch.path("src/a.js") }),
    agent.shell("rm docs/old.md"),
    agent.shell("echo new > legal/terms.md"),
    (result) => assert.match(result, /fsgate: refused overwriting legal\/terms.md: the policy denies it/),
    agent.edit(scratch.path("legal/terms.md"), "old", "new"),
    agent.shell("ls"),
    (result) =>
      assert.match(result, /fsgate: before this command, refused overwriting legal\/terms.md: the policy denies/),
  ];
  const output = await runAgent(agent, scratch, script, { guarded: true, mcp: true });

  assert.deepEqual([scratch.read("src/a.js"), scratch.read("legal/terms.md")], [undefined, "old\n"]);
  assert.deepEqual(await logged(scratch), [
    ["delete_file", "ok", "delete src/a.js"],
    ["rm docs/old.md", "ok", "delete docs/old.md"],
    ["echo new > legal/terms.md", "denied", "overwrite legal/terms.md"],
    [agent.program, "denied", "overwrite legal/terms.md"],
  ]);
  await assertNothingWaits(scratch);
  await assertUndoRestores(scratch, output, before);
}

async function guardsPatches(t) {
  const scratch = await shop(t);
  const before = scratch.files();
  const deleteNotes = codex.patch("*** Delete File: notes.md");
  const script = [
    codex.patch(
      "*** Delete File: src/a.js",
      "*** Update File: src/b.js",
      "*** Move to: src/e.js",
      "@@",
      "-old",
      "+new",
    ),
    codex.shell("ls"),
    deleteNotes,
    (result) => assert.match(result, /Failed to delete/),
    codex.shell("ls"),
    async (result) => {
      assert.match(result, NEEDS_APPROVAL);
      assert.match(await approve(scratch), /^Codex asks to delete 1 item/m);
    },
    deleteNotes,
  ];
  const output = await runAgent(codex, scratch, script, { guarded: true });

  assert.deepEqual(joinBursts(await logged(scratch), codex), [
    ["codex", "ok", "delete src/a.js", "delete src/b.js"],
    ["codex", "approval-pending", "delete notes.md"],
    ["codex", "ok", "delete notes.md"],
  ]);
  await assertUndoRestores(scratch, output, { ...before, "src/e.js": "new\n" });
}

async function leavesMovedStateAlone(t) {
  const scratch = await shop(t);
  scratch.env.CLAUDE_CONFIG_DIR = scratch.path("~/accounts/work");
  scratch.write({ "~/accounts/work/.claude.json": {} });
  const output = await runAgent(claude, scratch, [claude.shell("ls")], { guarded: true });

  assert.doesNotMatch(output.stdout + output.stderr + output.results, /fsgate:/);
  assert.notEqual(scratch.read("~/accounts/work/.claude.json"), "{}");
  assert.deepEqual(await logged(scratch), []);
}

// On a terminal, Codex would hand its commands to the background server, which is outside the run.
async function guardsBesideDaemon(t) {
  const scratch = await shop(t);
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const model = await Model.start([codex.shell("rm notes.md"), finish]);
  Object.assign(scratch.env, prepare(codex, scratch, model));
  const tmux = ["tmux", "-S", path.join(scratch.top, "tmux")];
  const server = spawn("codex", ["app-server", "--listen", "unix://"], { env: scratch.env, stdio: "ignore" });
  const stopped = once(server, "exit");
  try {
    await scratch.succeed(["sh", "-c", "until [ -S ~/.codex/app-server-control/*.sock ]; do sleep 0.1; done"]);
    await scratch.succeed([...tmux, "new-session", "-d", "fsgate", "run", "--", "codex", "Tidy up."]);
    assert.match(await Promise.race([finished, sleep(120_000, "no answer", { ref: false })]), NEEDS_APPROVAL);
    assert.equal(scratch.read("notes.md"), "unsaved\n");
  } finally {
    model.stop();
    await scratch.run([...tmux, "kill-server"]);
    server.kill();
    await stopped;
  }
}

describe("under fsgate run", { concurrency: 2 }, () => {
  for (const agent of AGENTS) {
    test(`${agent.name}'s tool calls are logged, refused, approved and undone`, (t) => guardsToolCalls(t, agent));
    test(`${agent.name} works with the MCP server and a policy`, (t) => worksWithServerAndPolicy(t, agent));
  }
  test("Claude Code's tool calls are guarded in its sandbox too", (t) =>
    guardsToolCalls(t, claude, { settings: { sandbox: { enabled: true, failIfUnavailable: true } } }));
  test("Claude Code's state is its own wherever a variable puts it", leavesMovedStateAlone);
  test("Codex's patches delete only with a yes", guardsPatches);
  test("Codex on a terminal is guarded while its background server runs", guardsBesideDaemon);
});
