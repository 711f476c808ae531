// The real agents, set up by `fsgate setup HOST --write` and started without `fsgate run`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";

import { Scratch } from "../support/scratch.js";
import { claude, codex, gemini, runAgent } from "./agents.js";

const FORMS = [
  "rm f",
  "rm f*",
  "mv f* g",
  "rm f 2>/dev/null",
  'rm "$PWD/f"',
  "rm ~/shop/f",
  "for x in f; do rm $x; done",
  "(rm f)",
  "bash -c 'rm f'",
  "FOO=1 rm f",
  "command rm f",
  "env rm f",
  "echo f | xargs rm",
  "/bin/rm f",
  "git rm -f f",
  "git mv -f f g",
  "find . -name f -exec rm {} +",
  "find . -name f -delete",
  "git clean -fdx",
  "git reset --hard",
];

// No option allows fsgate's tools: that is left to the set-up.
const HOSTS = [
  { host: "claude-code", agent: claude, options: ["--permission-mode", "acceptEdits", "--allowedTools=Bash"] },
  { host: "codex", agent: codex, options: codex.options },
  { host: "gemini", agent: gemini, options: ["--allowed-tools=run_shell_command", "--model", "gemini-2.5-pro"] },
];

// The call that a refusal gives, as the model's next one.
function callFrom(agent) {
  const params = {};
  const read = (reason) => {
    const [text] = reason.replaceAll('\\"', '"').match(/\{"changes":.*?\}\]\}/);
    Object.assign(params, JSON.parse(text));
  };
  return { read, call: agent.mcp("apply_changes", params) };
}

for (const { host, agent, options } of HOSTS) {
  test(`${agent.name} is guarded by the hook in every repository`, async (t) => {
    const scratch = new Scratch(t);
    await scratch.commit({ f: "f\n", "old.txt": "old\n", "patched.txt": "patched\n" });
    scratch.write({ f: "changed\n", "notes.md": "notes\n" });
    const before = scratch.files();
    let firstUrl;
    const setUp = (_, url) => {
      const env = agent.setUp(scratch, (firstUrl = url), {});
      // Codex names a trusted hook by its file's path, which a link to a folder of dotfiles must not upset.
      if (agent === codex) {
        fs.renameSync(scratch.path("~/.codex"), scratch.path("~/dotfiles"));
        fs.symlinkSync("dotfiles", scratch.path("~/.codex"));
      }
      execFileSync("fsgate", ["setup", host, "--write"], { cwd: scratch.home, env: scratch.env, input: "y\n" });
      return env;
    };

    const refused = FORMS.map(agent.shell);
    if (agent.patch) {
      refused.push(agent.patch("*** Delete File: f"));
      refused.push(agent.patch("*** Update File: f", "*** Move to: g", "@@", "-changed", "+new"));
    }
    const given = callFrom(agent);
    const script = [
      ...refused,
      () => assert.deepEqual(scratch.files(), before),
      agent.shell("t=$(mktemp); ls $t && rm $t && echo temporary-$?"),
      agent.patch?.("*** Delete File: old.txt") ?? agent.shell("rm old.txt"),
      given.read,
      given.call,
    ];
    // Gemini CLI is first allowed everything, so that only the hook can refuse.
    const first = { ...agent, options: agent === gemini ? agent.options : options, setUp };
    const { results } = await runAgent(first, scratch, script);
    for (const [index, call] of refused.entries()) {
      assert.match(results[index], /fsgate turned this away.*(apply_changes|git stash)/s, JSON.stringify(call));
    }
    assert.match(results[refused.length], /temporary-0/);
    assert.deepEqual(Object.keys(scratch.files()), ["f", "notes.md", "patched.txt"], results.at(-1));

    scratch.project = scratch.path("~/blog");
    await scratch.commit({ "post.md": "post\n", "draft.md": "draft\n" });
    // Only the model's address and the host's own trust in the folder are new.
    const again = (_, url) => {
      const kept = ["~/.claude.json", "~/.claude/settings.json", "~/.gemini/settings.json", "~/.codex/config.toml"];
      const present = kept.filter((name) => scratch.read(name));
      const texts = present.map((name) => [name, scratch.read(name).replace(firstUrl, url)]);
      const env = agent.setUp(scratch, url, {});
      scratch.write(Object.fromEntries(texts));
      return env;
    };
    const second = callFrom(agent);
    const steps = [agent.shell("rm draft.md"), second.read, second.call];
    const last = await runAgent({ ...agent, options, setUp: again }, scratch, steps);
    assert.deepEqual(Object.keys(scratch.files()), ["post.md"], last.results.at(-1));
    assert.deepEqual((await scratch.list("log", "--all")).filter((call) => call.outcome === "ok").length, 2);
  });
}
