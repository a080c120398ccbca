// A server is a coord that runs until it is stopped, and whose first line is its address.

import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Env } from "../../mcp/machine.ts";

export class Server {
  readonly url: string;
  private readonly child: ChildProcess;
  private readonly exited: Promise<unknown>;

  private constructor(url: string, child: ChildProcess, exited: Promise<unknown>) {
    this.url = url;
    this.child = child;
    this.exited = exited;
  }

  static async start(place: { dir: string; env: Env }, ...args: string[]): Promise<Server> {
    const child = spawn("coord", args, { cwd: place.dir, env: place.env, stdio: ["ignore", "pipe", "ignore"] });
    const exited = once(child, "exit");
    for await (const url of createInterface(child.stdout)) return new Server(url, child, exited);
    assert.fail(`coord ${args.join(" ")} printed no address`);
  }

  /** Keeps its connections open and answers nothing, while f runs. */
  async frozen(f: () => Promise<unknown>): Promise<void> {
    this.child.kill("SIGSTOP");
    try {
      await f();
    } finally {
      this.child.kill("SIGCONT");
    }
  }

  async stop(): Promise<void> {
    this.child.kill();
    await this.exited;
  }
}
