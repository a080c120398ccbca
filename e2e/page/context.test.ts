import assert from "node:assert/strict";
import { Agent } from "../mcp/agent.ts";
import { scenario } from "./harness/scenario.ts";
import { go, sees } from "./harness/steps.ts";

scenario("a stale agent leads to the diff that it missed", async (w) => {
  const { m } = w;
  m.write("AGENTS.md", "Use tabs.\n");
  await (await w.agent("ann")).call("get_context", {});
  const page = await w.open();
  await go(page, "Context");
  await page.getByRole("link", { name: /^Codex [1-9]/ }).click();
  await sees(page, "loaded", "table");
  await go(page, "Overview");
  m.write("AGENTS.md", "Use spaces.\n");
  await page.getByRole("link", { name: "See what it missed" }).click();
  await sees(page, "-Use tabs.", "del");
  await sees(page, "+Use spaces.", "ins");
}, { only: "daemon" });

scenario("the timeline keeps an agent in one row when it takes a name", async (w) => {
  const { m } = w;
  const page = await w.open();
  const a = await Agent.overStdio(m, "2025-11-25", {}, "core");
  await a.call("send_message", { text: "before I have a name" });
  await a.call("join", { agentId: "ann" });
  await go(page, "Timeline");
  await sees(page, "in place of");
  assert.deepEqual(await page.locator(".lane .who").allTextContents(), ["ann"]);
}, { only: "daemon" });
