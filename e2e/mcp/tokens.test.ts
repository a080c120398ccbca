import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Agent, has } from "./agent.ts";
import { Machine } from "./machine.ts";

for (const revision of ["2025-11-25", "2026-07-28"] as const) {
  test(`tokens.json binds, follows a rename and reloads on SIGHUP, ${revision}`, async (t) => {
    const m = await Machine.start(t);
    const file = m.write(join(m.home, "agent-coord", "tokens.json"), '{"ann":"a1"}');
    const server = await m.serve({ AGENT_COORD_TOKEN: "ignored" });
    const connect = (token: string) => Agent.overHttp(m, revision, server.url, token);
    await assert.rejects(connect("ignored"));

    const ann = await connect("a1");
    await ann.fails("join", { agentId: "bob" }, /identity bound to 'ann'/);
    has((await ann.call("join")).registered, { agentId: "ann" });
    has(await (await connect("a1")).call("join"), { ok: true });
    await ann.call("rename_agent", { newAgentId: "anna" });
    assert.deepEqual(JSON.parse(readFileSync(file, "utf8")), { anna: "a1" });
    has(await ann.call("status"), { agentId: "anna" });
    has(await (await connect("a1")).call("status"), { agentId: "anna" });

    m.write(file, '{"bob":');
    server.process.kill("SIGHUP");
    assert.match(await server.says(), /keeping the old tokens/);
    has(await ann.call("status"), { agentId: "anna" });

    m.write(file, '{"bob":"b1"}');
    server.process.kill("SIGHUP");
    assert.match(await server.says(), /reloaded/);
    await assert.rejects(ann.call("status"));
    has(await (await connect("b1")).call("status"), { agentId: "bob" });
  });
}

test("without sessions, a shared token needs the name on each call", async (t) => {
  const m = await Machine.start(t);
  const agent = await Agent.overHttp(m, "2026-07-28", (await m.serve({ AGENT_COORD_TOKEN: "s" })).url, "s");
  await agent.call("join", { agentId: "ann" });
  await agent.fails("send_message", { text: "who am I?" }, /"from" is required/);
});

test("AGENT_COORD_BOUND_AGENT binds stdio and turns the set on", async (t) => {
  const ann = await Agent.overStdio(await Machine.start(t), "2025-11-25", { AGENT_COORD_BOUND_AGENT: "ann" }, "core");
  await ann.fails("register", { agentId: "bob" }, /identity bound to 'ann'; rejected attempt to act as 'bob'/);
  await ann.call("register");
  await ann.call("rename_agent", { newAgentId: "anna" });
  has(await ann.call("status"), { agentId: "anna", registered: true });
});
