// A machine is a temporary home with one repository, on which a test runs coord.

import assert from "node:assert/strict";
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";

export type Env = Record<string, string>;

/** The folder of an installed package. */
export function installed(name: string): string {
  return join(import.meta.dirname, "..", "node_modules", name);
}

/** Waits for what gives no event, such as another process's view of the roster. */
export async function eventually(check: () => Promise<unknown>): Promise<void> {
  for (const deadline = Date.now() + 60_000; ; await pause(20)) {
    try {
      await check();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export interface HttpServer {
  url: URL;
  process: ChildProcess;
  /** Returns the next line on its stderr. */
  says(): Promise<string>;
}

export class Machine {
  readonly top: string = realpathSync(mkdtempSync("/tmp/coord")); // short enough for sockets
  readonly home: string = join(this.top, "home");
  readonly dir: string = join(this.top, "repo");
  readonly env: Env = { HOME: this.home, PATH: process.env.PATH ?? "", TMUX_TMPDIR: this.top, COORD_IDLE_TIMEOUT: "2m" };
  private readonly cleanUps: (() => unknown)[] = [];

  static async start(t: TestContext): Promise<Machine> {
    const m = new Machine();
    mkdirSync(m.home);
    mkdirSync(m.dir);
    t.after(async () => {
      for (const cleanUp of m.cleanUps.toReversed()) await cleanUp();
      await m.coord("daemon", "stop");
      rmSync(m.top, { recursive: true });
    });
    await m.run("git", "init", "-q");
    return m;
  }

  /** Runs f when the test ends, before the daemon is stopped. */
  defer(f: () => unknown): void {
    this.cleanUps.push(f);
  }

  write(path: string, text: string): string {
    const file = resolve(this.dir, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return file;
  }

  async run(program: string, ...args: string[]): Promise<string> {
    const running = promisify(execFile)(program, args, { cwd: this.dir, env: this.env, maxBuffer: 1 << 26 });
    running.child.stdin?.end();
    return (await running).stdout;
  }

  coord(...args: string[]): Promise<string> {
    return this.run("coord", ...args);
  }

  /** Starts "coord mcp" as agent-coord-mcp's users do for HTTP: by variables alone. */
  async serve(env: Env, ...args: string[]): Promise<HttpServer> {
    const child = spawn("coord", ["mcp", ...args], {
      cwd: this.dir,
      env: { ...this.env, AGENT_COORD_HTTP_PORT: "0", ...env },
      stdio: ["ignore", "inherit", "pipe"],
    });
    const exited = once(child, "exit");
    this.defer(async () => {
      child.kill();
      assert.deepEqual(await exited, [0, null]);
    });
    const lines = createInterface(child.stderr)[Symbol.asyncIterator]();
    const says = async (): Promise<string> => (await lines.next()).value ?? "";
    const first = await says();
    const [url] = /http:\S+/.exec(first) ?? assert.fail(`the server said: ${first}`);
    return { url: new URL(url), process: child, says };
  }
}
