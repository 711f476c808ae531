// The plugin and the extension, in their hosts' own validators and then at work.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { Scratch } from "../support/scratch.js";
import { claude, gemini, runAgent } from "./agents.js";

const BUILD = path.join(import.meta.dirname, "../../bundles/build");
const BIN = path.join(import.meta.dirname, "node_modules/.bin");

async function built(t) {
  const scratch = new Scratch(t);
  await scratch.commit({ "a.txt": "a\n" });
  await scratch.succeed([BUILD, path.resolve(process.env.FSGATE_BIN), scratch.path("~/bundles")]);
  await scratch.succeed(["fsgate", "policy", "init", "--relaxed"]);
  return scratch;
}

async function assertGuards(agent, scratch, deleteTool, args) {
  const script = [agent.shell("rm a.txt"), { name: deleteTool, input: { path: "a.txt" } }];
  const { results } = await runAgent(agent, scratch, script, { args });
  assert.match(results[0], /fsgate turned this away/);
  assert.deepEqual(scratch.files(), {}, results[1]);
}

test("the Claude Code plugin is valid, and brings the hook and the tools", async (t) => {
  const scratch = await built(t);
  const [plugin, server] = [scratch.path("~/bundles/claude-code"), "mcp__plugin_fsgate_fsgate"];
  await scratch.succeed([`${BIN}/claude`, "plugin", "validate", plugin]);
  await assertGuards(claude, scratch, `${server}__delete_file`, ["--plugin-dir", plugin, `--allowedTools=${server}`]);
});

test("the Gemini CLI extension is valid, and brings the hook and the tools", async (t) => {
  const scratch = await built(t);
  const extension = scratch.path("~/bundles/gemini");
  const env = gemini.setUp(scratch, "http://127.0.0.1:1", {});
  await scratch.succeed([`${BIN}/gemini`, "extensions", "validate", extension], { env });
  fs.cpSync(extension, scratch.path("~/.gemini/extensions/fsgate"), { recursive: true });
  await assertGuards(gemini, scratch, "mcp_fsgate_delete_file");
});
