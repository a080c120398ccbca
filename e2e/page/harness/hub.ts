// One hub with TLS, on which each case has a workspace of its own.
// Its store is the PostgreSQL that COORD_HUB_DB names, as page_test.go sets it, and else SQLite.

import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Env, Machine } from "../../mcp/machine.ts";
import { Server } from "./server.ts";

export class Hub {
  readonly dir: string;
  readonly env: Env;
  server!: Server;
  /** Both tokens open every workspace. */
  machineToken = "";
  personToken = "";
  readonly person = "pat";

  private constructor(dir: string) {
    this.dir = dir;
    this.env = { HOME: dir, PATH: process.env.PATH ?? "", COORD_HUB_DB: process.env.COORD_HUB_DB ?? "" };
  }

  static async start(): Promise<Hub> {
    const hub = new Hub(await mkdtemp(join(tmpdir(), "coord-hub")));
    await hub.run("openssl", "req", "-x509", "-nodes", "-days", "2", "-keyout", "hub.key", "-out", "hub.crt",
      "-newkey", "rsa:2048", "-subj", "/CN=hub", "-addext", "subjectAltName=IP:127.0.0.1");
    await hub.listen("127.0.0.1:0");
    hub.machineToken = await hub.token("laptop");
    hub.personToken = await hub.token(hub.person, "--person");
    return hub;
  }

  private async listen(address: string): Promise<void> {
    this.server = await Server.start(this, "hub", "serve", "--listen", address, "--tls-cert", "hub.crt", "--tls-key", "hub.key");
  }

  async run(program: string, ...args: string[]): Promise<string> {
    const { stdout } = await promisify(execFile)(program, args, { cwd: this.dir, env: this.env });
    return stdout.trim();
  }

  /** Takes the arguments of "coord hub token create". */
  token(...args: string[]): Promise<string> {
    return this.run("coord", "hub", "token", "create", ...args);
  }

  /** Links a machine, on which commands then act as the hub's person. */
  async link(m: Machine, workspace: string): Promise<void> {
    const ca = join(this.dir, "hub.crt");
    await m.coord("hub", "link", this.server.url, "--name", workspace, "--ca", ca, "--token", this.machineToken);
    await m.coord("hub", "login", "--token", this.personToken);
  }

  /** Stops the hub while f runs, and starts it again at the same address. */
  async down(f: () => Promise<unknown>): Promise<void> {
    await this.server.stop();
    try {
      await f();
    } finally {
      await this.listen(new URL(this.server.url).host);
    }
  }

  async close(): Promise<void> {
    await this.server.stop();
    await rm(this.dir, { recursive: true });
  }
}
