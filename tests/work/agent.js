// Stands in for an agent: it runs each argument as agents do, by a shell in a process group of its own.

import { spawnSync } from "node:child_process";

for (const command of process.argv.slice(2)) {
  const { status } = spawnSync("bash", ["-c", command], { detached: true, stdio: "inherit" });
  if (status !== 0) throw new Error(`${command} failed`);
}
