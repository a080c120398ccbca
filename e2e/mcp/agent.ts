// An agent is one of the official TypeScript clients, connected to "coord mcp".

import assert from "node:assert/strict";
import * as modern from "@modelcontextprotocol/client";
import * as modernStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Env, Machine } from "./machine.ts";

export type Args = Record<string, unknown>;
export type Revision = "2025-11-25" | "2026-07-28";

const info = { name: "e2e", version: "1" };

export class Agent {
  readonly client: Client | modern.Client;

  constructor(client: Client | modern.Client) {
    this.client = client;
  }

  static async overStdio(m: Machine, revision: Revision, env: Env = {}, tools = "agent-coord"): Promise<Agent> {
    const server = { command: "coord", args: ["mcp", "--tools", tools], cwd: m.dir, env: { ...m.env, ...env } };
    const client = newClient(m, revision);
    await (client instanceof Client
      ? client.connect(new StdioClientTransport(server))
      : client.connect(new modernStdio.StdioClientTransport(server)));
    return new Agent(client);
  }

  static async overHttp(m: Machine, revision: Revision, url: URL, token: string): Promise<Agent> {
    const options = { requestInit: { headers: { Authorization: `Bearer ${token}` } } };
    const client = newClient(m, revision);
    await (client instanceof Client
      ? client.connect(new StreamableHTTPClientTransport(url, options))
      : client.connect(new modern.StreamableHTTPClientTransport(url, options)));
    return new Agent(client);
  }

  /** Returns the one text block that every result is. */
  async raw(name: string, args?: Args, signal?: AbortSignal): Promise<{ text: string; isError: boolean }> {
    const params = { name, arguments: args };
    const result = await (this.client instanceof Client
      ? this.client.callTool(params, undefined, { signal })
      : this.client.callTool(params, { signal }));
    const content = result.content as { type: string; text: string }[];
    assert.deepEqual(content.map((block) => block.type), ["text"]);
    assert.equal(result.structuredContent, undefined);
    return { text: content[0].text, isError: result.isError === true };
  }

  /** Returns a result, whose shape is the test's to check. */
  async call(name: string, args?: Args, signal?: AbortSignal): Promise<any> {
    const { text, isError } = await this.raw(name, args, signal);
    assert.ok(!isError, `${name}: ${text}`);
    assert.ok(args?.maxBytes || Buffer.byteLength(text) < 10_000, `${name} gave ${text.length} characters`);
    return JSON.parse(text);
  }

  async fails(name: string, args: Args, error: RegExp): Promise<void> {
    const { text, isError } = await this.raw(name, args);
    assert.ok(isError, `${name} gave ${text}`);
    assert.match(text, error);
  }

  async refused(name: string, args: Args, error: RegExp): Promise<void> {
    const result = await this.call(name, args);
    assert.equal(result.ok, false);
    assert.match(result.error, error);
  }
}

function newClient(m: Machine, revision: Revision): Client | modern.Client {
  const client =
    revision === "2025-11-25" ? new Client(info) : new modern.Client(info, { versionNegotiation: { mode: { pin: revision } } });
  m.defer(() => client.close());
  return client;
}

/** Checks the named fields, and lets others be. A function checks a value's type. */
export function has(actual: Args, expected: Args): void {
  for (const [key, want] of Object.entries(expected)) {
    const got = actual[key];
    const why = `${key} in ${JSON.stringify(actual)}`;
    if (typeof want === "function") assert.equal(got?.constructor, want, why);
    else if (want instanceof RegExp) assert.match(String(got), want, why);
    else assert.deepEqual(got, want, why);
  }
}

export function texts(read: { messages: { text: string }[] }): string[] {
  return read.messages.map((message) => message.text);
}
