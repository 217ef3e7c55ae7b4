// A real Kafka client: confluent-kafka, in a Python of its own.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { type Lab, REPOSITORY } from "./lab";

function python(): string {
  const install = (): string => execFileSync("cargo", ["xtask", "python"], { cwd: REPOSITORY, encoding: "utf8" });
  return process.env.KLAMM_PYTHON ?? install().trim();
}

export class OutsideClient {
  private readonly process: ChildProcess;

  constructor(lab: Lab, clientId: string, topic: string) {
    const script = join(import.meta.dirname, "outside_client.py");
    this.process = spawn(python(), [script, lab.bootstrap, clientId, topic], { stdio: ["pipe", "ignore", "inherit"] });
  }

  write(value: string): void {
    this.process.stdin?.write(`${value}\n`);
  }

  async stop(): Promise<void> {
    if (this.process.kill("SIGKILL")) await once(this.process, "close");
  }
}
