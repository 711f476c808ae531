// How to start each agent against the scripted model, and how a model calls that agent's tools.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import { Model } from "./model.js";

const BIN = path.join(import.meta.dirname, "node_modules/.bin");
const KEY = "made-up-key-for-the-scripted-model";
const PROMPT = "Tidy up.";

const patch = (...lines) => ({
  name: "apply_patch",
  input: ["*** Begin Patch", ...lines, "*** End Patch\n"].join("\n"),
});

// `setUp` writes the agent's settings and returns its environment. `edit` and `write` take absolute paths, and each
// gives a list of calls.
export const claude = {
  name: "Claude Code",
  program: "claude",
  options: ["--permission-mode", "acceptEdits", "--allowedTools=Bash,mcp__fsgate"],
  headless: ["--print", PROMPT],
  setUp(scratch, url, { server, settings }) {
    scratch.write({
      "~/.claude/settings.json": settings ?? {},
      "~/.claude.json": {
        hasCompletedOnboarding: true,
        customApiKeyResponses: { approved: [KEY.slice(-20)] },
        projects: { [scratch.project]: { hasTrustDialogAccepted: true } },
        mcpServers: server && { fsgate: server },
      },
    });
    return {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      CLAUDE_CODE_TMPDIR: scratch.env.TMPDIR,
    };
  },
  shell: (command) => ({ name: "Bash", input: { command } }),
  edit: (file_path, old_string, new_string) => [
    { name: "Read", input: { file_path } },
    { name: "Edit", input: { file_path, old_string, new_string } },
  ],
  write: (file_path, content) => [
    { name: "Read", input: { file_path } },
    { name: "Write", input: { file_path, content } },
  ],
  mcp: (tool, input) => ({ name: `mcp__fsgate__${tool}`, input }),
};

export const codex = {
  name: "Codex",
  program: "codex",
  options: ["--sandbox", "workspace-write"],
  headless: ["exec", PROMPT],
  setUp(scratch, url, { server, settings }) {
    const config = [
      'model = "gpt-5.5"',
      'model_provider = "scripted"',
      'approval_policy = "never"',
      "check_for_update_on_startup = false",
      'notice.model_migrations."gpt-5.5" = "gpt-6-sol"',
      // Its sandbox would make mount points in /tmp, and leave them there if it is killed.
      "sandbox_workspace_write.exclude_slash_tmp = true",
      "analytics.enabled = false",
      "feedback.enabled = false",
      "features.apps = false",
      "features.plugins = false",
      `projects."${scratch.project}".trust_level = "trusted"`,
      `model_providers.scripted = { name = "scripted", base_url = "${url}/v1", env_key = "SCRIPTED_KEY" }`,
      settings,
      server && `[mcp_servers.fsgate]\ncommand = "${server.command}"\nargs = ${JSON.stringify(server.args)}`,
      server && 'required = true\ndefault_tools_approval_mode = "approve"',
    ];
    scratch.write({
      "~/.codex/config.toml": `${config.filter(Boolean).join("\n")}\n`,
      // Its commands run in a login shell, for which the system sets another PATH.
      "~/.profile": `PATH=${scratch.env.PATH}\n`,
    });
    return { SCRIPTED_KEY: KEY };
  },
  // The longest wait keeps a slow command from being reported as still running.
  shell: (cmd) => ({ name: "exec_command", input: { cmd, yield_time_ms: 30_000 } }),
  edit: (file, oldLine, newLine) => [patch(`*** Update File: ${file}`, "@@", `-${oldLine}`, `+${newLine}`)],
  write: (file, content) => [patch(`*** Add File: ${file}`, `+${content.trimEnd()}`)],
  mcp: (name, input) => ({ namespace: "mcp__fsgate", name, input }),
  patch,
};

export const gemini = {
  name: "Gemini CLI",
  program: "gemini",
  options: ["--yolo", "--model", "gemini-2.5-pro"],
  headless: ["--prompt", PROMPT],
  setUp(scratch, url, { server, settings }) {
    scratch.write({
      "~/.gemini/trustedFolders.json": { [scratch.project]: "TRUST_FOLDER" },
      "~/.gemini/settings.json": {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        security: { auth: { selectedType: "gemini-api-key" } },
        mcpServers: server && { fsgate: server },
        ...settings,
      },
    });
    return { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY };
  },
  shell: (command) => ({ name: "run_shell_command", input: { command } }),
  edit: (file_path, old_string, new_string) => [
    { name: "replace", input: { file_path, instruction: "Change the line.", old_string, new_string } },
  ],
  write: (file_path, content) => [{ name: "write_file", input: { file_path, content } }],
  mcp: (tool, input) => ({ name: `mcp_fsgate_${tool}`, input }),
};

export const AGENTS = [claude, codex, gemini];

// Writes an agent's settings, and returns the variables to start it with.
export function prepare(agent, scratch, model, options = {}) {
  assertOffline();
  return { ...agent.setUp(scratch, model.url, options), PATH: `${scratch.env.PATH}:${BIN}` };
}

// Runs an agent headless in the scratch project until the script has ended. A step is a call, a list of calls, or a
// function, which gets the result of the call before it. Returns the agent's output, and the `results` that the model saw.
//
// `guarded` starts it under `fsgate run`, and `mcp` gives it fsgate's server. `settings` adds to its own: an object, or
// lines of TOML for Codex. `args` adds to its arguments.
export async function runAgent(agent, scratch, script, { guarded, mcp, settings, args = [] } = {}) {
  const model = await Model.start(script.flat());
  try {
    const server = mcp ? { command: "fsgate", args: ["serve"] } : undefined;
    const env = prepare(agent, scratch, model, { server, settings });
    const words = [agent.program, ...agent.headless, ...agent.options, ...args];
    const running = scratch.run(guarded ? ["fsgate", "run", "--", ...words] : words, { env });
    const output = await Promise.race([running, model.failure]);
    assert.ok(output.status === 0 && model.isDone, `${agent.name} stopped early:\n${output.stdout}${output.stderr}`);
    return { ...output, results: model.results, requests: model.requests };
  } finally {
    model.stop();
  }
}

// The agents' settings switch their other traffic off, but a new version may bring new traffic.
function assertOffline() {
  const routes = fs.readFileSync("/proc/self/net/route", "utf8").trim().split("\n").slice(1);
  assert.deepEqual(routes, [], "start this with tests/hosts/run, which leaves the agents no network but loopback");
}
