import assert from "node:assert/strict";
import { Agent } from "../mcp/agent.ts";
import { checkView } from "./harness/check.ts";
import { scenario } from "./harness/scenario.ts";
import { follow, sees } from "./harness/steps.ts";

scenario("the timeline says in words what each event was about", async (w) => {
  const { m } = w;
  const page = await w.open("view=timeline");
  await sees(page, "Nothing has happened yet");
  if (!w.hub) await checkView(page, "timeline-empty");

  await m.coord("join", "ann");
  const { id } = await w.json("task", "send", "ann", "Migrate the orders");
  await m.coord("task", "send", "ann", "Deploy", "--after", id);
  await m.coord("task", "cancel", id);
  await m.coord("task", "retry", id);
  const request = await w.json("--as", "ann", "approvals", "request", "Drop the old table");
  await m.coord("approve", request.id);
  await sees(page, /^retried Migrate the orders/, ".events");
  await sees(page, `its dependency “Migrate the orders” (${id.slice(0, 8)})`, ".events");
  await sees(page, /^approved Drop the old table/, ".events");
  if (w.hub) return sees(page, "Prompts and tool calls stay on each machine.");

  const prompt = `${"Read every handler with care. ".repeat(40)}Then stop.`;
  const event = JSON.stringify({ session_id: "one", cwd: m.dir, hook_event_name: "UserPromptSubmit", prompt });
  await m.run("sh", "-c", 'printf %s "$0" | coord hook claude', event);
  await sees(page, "Show all", ".events");
  await checkView(page, "timeline-crowded");
  await page.getByText("Show all").click();
  await sees(page, /Then stop\.$/, ".events");
});

scenario("the timeline goes back to its first event, and has each once", async (w) => {
  const page = await w.open("view=timeline");
  const ann = await w.agent("ann");
  const paths = Array.from({ length: 230 }, (_, n) => `file-${n}.go`);
  for (let n = 0; n < paths.length; n += 10) await ann.call("reserve_files", { paths: paths.slice(n, n + 10) });
  await sees(page, "file-229.go", ".events");

  const listed = () => page.locator(".events bdi").getByText(/^file-/).allTextContents();
  const seen = await listed();
  for (const newest of ["file-129.go", "file-29.go"]) {
    await follow(page, "Older");
    await sees(page, newest, ".events");
    seen.push(...(await listed()));
  }
  assert.deepEqual(seen.toSorted(), paths.toSorted());
  assert.equal(await page.getByRole("link", { name: "Older" }).count(), 0);
});

scenario("the timeline keeps an agent in one row when it takes a name", async (w) => {
  const page = await w.open("view=timeline");
  const a = await Agent.overStdio(w.m, "2025-11-25", {}, "core");
  await a.call("send_message", { text: "before I have a name" });
  await a.call("join", { agentId: "ann" });
  await sees(page, "in place of");
  assert.deepEqual(await page.locator(".lane .who").allTextContents(), ["ann"]);
}, { only: "daemon" });
