// The official TypeScript clients against `fsgate serve`. The cases are in cases.json.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { describe, test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as SdkClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as SdkTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const CASES = JSON.parse(fs.readFileSync(new URL("cases.json", import.meta.url), "utf8"));
const ALLOW_ALL = '[[rule]]\neffect = "allow"\npaths = ["**"]\n';
const VERSION_1 = { Client: SdkClient, Transport: SdkTransport, elicit: ElicitRequestSchema };
const VERSION_2 = { Client, Transport: StdioClientTransport, elicit: "elicitation/create" };
const KINDS = {
  "@modelcontextprotocol/sdk": VERSION_1,
  "@modelcontextprotocol/client, with a handshake": VERSION_2,
  "@modelcontextprotocol/client, stateless": {
    ...VERSION_2,
    options: { versionNegotiation: { mode: { pin: "2026-07-28" } } },
  },
};

function write(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text, { mode: 0o600 });
}

// Serves a scratch project. With `answer` there is no policy, so every call asks, and gets that.
async function connect(t, kind, answer) {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "fsgate-")));
  const root = path.join(home, "shop");
  for (const file of CASES.files) write(path.join(root, file), "text");
  if (!answer) write(path.join(home, ".config/fsgate/policy.toml"), ALLOW_ALL);

  const capabilities = answer ? { elicitation: { form: {} } } : {};
  const client = new kind.Client({ name: "test", version: "1" }, { capabilities, ...kind.options });
  const forms = [];
  if (answer) {
    client.setRequestHandler(kind.elicit, ({ params }) => {
      forms.push(params);
      return answer;
    });
  }
  t.after(async () => {
    await client.close();
    fs.rmSync(home, { recursive: true });
  });
  const server = { command: process.env.FSGATE_BIN, args: ["serve"], cwd: root, env: { HOME: home } };
  await client.connect(new kind.Transport(server));
  // From here on the client checks each result against its tool's output schema.
  const { tools } = await client.listTools();
  return { client, root, tools, forms };
}

function assertOutcome(reply, root, expected) {
  const text = JSON.parse(reply.content[0].text);
  assert.equal(text.error?.code, expected.error, reply.content[0].text);
  assert.equal(reply.isError ?? false, "error" in expected);
  assert.deepEqual(reply.structuredContent, expected.error ? undefined : text);
  const result = JSON.parse(JSON.stringify(text).replaceAll(root, "ROOT"));
  assert.deepEqual(result, { ...result, ...expected.result });

  const entries = fs.readdirSync(root, { recursive: true });
  const files = entries.filter((entry) => fs.statSync(path.join(root, entry)).isFile());
  assert.deepEqual(files.toSorted(), expected.files ?? CASES.files);
}

for (const [title, kind] of Object.entries(KINDS)) {
  describe(title, { timeout: 120_000 }, () => {
    test("lists the tools with their schemas", async (t) => {
      const { tools } = await connect(t, kind);
      const names = tools.filter((tool) => tool.outputSchema).map((tool) => tool.name);
      assert.deepEqual(names.toSorted(), ["apply_changes", "delete_file", "move_file"]);
    });

    for (const call of CASES.calls) {
      test(call.name, async (t) => {
        const { client, root } = await connect(t, kind);
        assertOutcome(await client.callTool({ name: call.tool, arguments: call.params }), root, call);
      });
    }

    for (const asked of CASES.answers) {
      test(asked.name, async (t) => {
        const { client, root, forms } = await connect(t, kind, asked.answer);
        const call = { name: "delete_file", arguments: { path: "tmp/run.log" } };
        assertOutcome(await client.callTool(call), root, asked);
        assert.equal(forms.length, 1);
        const [{ message, requestedSchema }] = forms;
        assert.match(message, /run\\?\.log/);
        assert.deepEqual(Object.keys(requestedSchema.properties), ["approve", "remember"]);
        assert.deepEqual(requestedSchema.required, ["approve"]);
      });
    }

    test("a remembered yes covers the next call in that folder", async (t) => {
      const answer = { action: "accept", content: { approve: true, remember: true } };
      const { client, root, forms } = await connect(t, kind, answer);
      const move = (from, to) => client.callTool({ name: "move_file", arguments: { from, to } });
      await move("src/old.ts", "src/next.ts");
      const reply = await move("src/next.ts", "src/new.ts");
      assertOutcome(reply, root, { files: ["src/new.ts", "tmp/run.log"] });
      assert.equal(forms.length, 1);
    });
  });
}
