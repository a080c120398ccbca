// The main job from end to end, with real MCP servers and the official Inspector.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { has, texts } from "./agent.ts";
import { Machine, eventually, installed } from "./machine.ts";

type Row = Record<string, any>;

const server = (name: string, ...args: string[]) => ({
  command: "node",
  args: [join(installed(`@modelcontextprotocol/server-${name}`), "dist", "index.js"), ...args],
});

test("the Inspector reads a repository's context and gets a message", async (t) => {
  const m = await Machine.start(t);
  m.write("AGENTS.md", "Run the tests.\n");
  m.write("api/CLAUDE.md", "Keep handlers thin.\n");
  m.write(".claude/skills/release/SKILL.md", "---\nname: release\ndescription: Cut a release\n---\nTag it.\n");
  m.write(".mcp.json", JSON.stringify({ mcpServers: { everything: server("everything"), filesystem: server("filesystem", ".") } }));
  const context = async (...args: string[]) => JSON.parse(await m.coord("--json", "context", ...args));
  const tools = (snapshot: Row, name: string) =>
    snapshot.resources.find((r: Row) => r.kind === "mcp_server" && r.name === name).tools.map((tool: Row) => tool.name);

  await m.coord("servers", "trust", "--all");
  await eventually(async () => {
    const snapshot = await context();
    assert.ok(tools(snapshot, "everything").includes("echo"));
    assert.ok(tools(snapshot, "filesystem").includes("read_text_file"));
  });
  const before = await context();
  assert.deepEqual(
    before.resources.map((r: Row) => `${r.kind} ${r.source} ${r.status}`),
    [
      "instruction_file AGENTS.md ok",
      "instruction_file api/CLAUDE.md ok",
      "mcp_config .mcp.json ok",
      "mcp_server everything ok",
      "mcp_server filesystem ok",
      "skill .claude/skills/release ok",
    ],
  );

  m.write("AGENTS.md", "Run the tests twice.\n");
  await eventually(async () => assert.notEqual((await context()).workspace_hash, before.workspace_hash));
  assert.match(await m.coord("context", "diff", before.aggregate_hash), /^\s*\+Run the tests twice\.$/m);

  const inspector = join(installed(".bin"), "mcp-inspector");
  const inspect = async (...args: string[]) => JSON.parse(await m.run(inspector, "--cli", "coord", "mcp", ...args));
  const call = async (name: string, ...args: string[]) =>
    JSON.parse((await inspect("--method", "tools/call", "--tool-name", name, ...args.flatMap((arg) => ["--tool-arg", arg]))).content[0].text);

  const seen = await call("get_context");
  has(seen, { ok: true, aggregate_hash: (await context()).aggregate_hash });
  assert.ok(tools(seen, "everything").includes("echo"));
  const { resources } = await inspect("--method", "resources/list");
  assert.deepEqual(resources.map((r: Row) => r.name).toSorted(), before.resources.map((r: Row) => r.id));
  const { uri } = resources.find((r: Row) => r.title === "AGENTS.md");
  has((await inspect("--method", "resources/read", "--uri", uri)).contents[0], { text: "Run the tests twice.\n" });

  await call("join", "agentId=inspector");
  await m.coord("send", "inspector", "hello from the shell");
  assert.deepEqual(texts(await call("wait_for_message", "agentId=inspector")), ["hello from the shell"]);
});

test("the Inspector finds no schema that a client would trip on", async (t) => {
  const m = await Machine.start(t);
  m.write("inspector.json", JSON.stringify({ mcpServers: { coord: { command: "coord", args: ["mcp", "--tools", "all"] } } }));
  const listed = await m.run(join(installed(".bin"), "mcp-inspector"), "--cli", "--config", "inspector.json", "--server", "coord", "--method", "tools/list", "--strict");
  assert.ok(JSON.parse(listed).tools.length > 21);
});
