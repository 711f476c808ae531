// Everyday work runs unchanged under `fsgate run`: it is asked nothing, is told nothing, and leaves little in the trash.

import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";

import { Scratch } from "../support/scratch.js";
import { JOBS } from "./jobs.js";

// How this machine reaches the registries.
const NETWORK = /^(\w+_proxy|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|PIP_CERT|PIP_INDEX_URL|npm_config_registry)$/i;

const AGENT = path.join(import.meta.dirname, "agent.js");
const SUMMARY = /^fsgate: of what was there before, this run deleted \d+ files?\.\nfsgate: All is kept.*$/m;

async function work(t, job, runs) {
  const scratch = new Scratch(t);
  Object.assign(scratch.env, Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name))), {
    PATH: `${process.env.FSGATE_TOOLCHAIN}/bin:${scratch.env.PATH}:${path.dirname(process.execPath)}`,
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
  });
  scratch.write({ "~/.npmrc": "audit=false\nfund=false\nupdate-notifier=false\n" });
  await scratch.commit(job.committed);
  await scratch.succeed(["sh", "-ec", (job.before ?? []).join("\n")]);
  scratch.write(job.unsaved ?? {});

  for await (const words of runs) {
    const { stdout, stderr } = await scratch.succeed(["fsgate", "run", "--", ...words]);
    const unexpected = words.join(" ") === job.reported ? stderr.replace(SUMMARY, "") : stderr;
    assert.doesNotMatch(stdout + unexpected, /fsgate:|not permitted/i, `${words.join(" ")}\n${stdout}${stderr}`);
  }

  await job.check(scratch);
  const asked = (await scratch.list("log", "--all")).filter((entry) => entry.outcome !== "ok" || entry.request);
  assert.deepEqual(asked, []);
  const kept = await scratch.list("trash", "--all");
  const listing = kept.map((item) => `${item.bytes} ${item.path}`).join("\n");
  assert.ok(kept.reduce((sum, item) => sum + item.bytes, 0) <= job.mostKept, listing);
}

describe("under fsgate run", { concurrency: 3 }, () => {
  for (const [name, job] of Object.entries(JOBS)) {
    test(`${name}, as an agent's commands`, (t) => work(t, job, [["node", AGENT, ...job.commands]]));
    // In a run of its own, a command finds that all files are from before the run.
    const runs = job.commands.map((command) => command.split(" "));
    if (!job.needsOneRun) test(`${name}, as a run each`, (t) => work(t, job, runs));
  }
});
