// The Messages view, and with it the rules that every draft keeps.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { checkView } from "./harness/check.ts";
import { scenario } from "./harness/scenario.ts";
import { assertInViewAndFocused, follow, go, press, sees } from "./harness/steps.ts";
import type { World } from "./harness/world.ts";

/** Reads an agent's mail. */
async function inbox(w: World, agent: string): Promise<string[]> {
  const { messages } = await w.json("--as", agent, "read");
  return messages.filter((m: any) => !m.system).map((m: any) => m.text);
}

async function send(page: Page, label: string, text: string): Promise<void> {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
  await sees(page, text, ".message");
}

scenario("a reply to a notice goes to the agent that caused it", async (w) => {
  await w.m.coord("join", "eve");
  const { id } = await w.json("task", "send", "eve", "Add paging");
  await w.m.coord("--as", "eve", "task", "claim", id);
  await w.m.coord("--as", "eve", "task", "done", id);
  const dropped = await w.json("task", "send", "eve", "Write the schema");
  await w.json("task", "send", "eve", "Add the migration", "--after", dropped.id);
  await w.m.coord("--as", "eve", "task", "claim", dropped.id);
  await w.m.coord("--as", "eve", "task", "fail", dropped.id, "No access");
  const page = await w.open();
  await sees(page, /Add paging.*completed|completed.*Add paging/s, ".need");
  // No agent has written the notice that a task is stuck.
  await sees(page, "is stuck", ".need");
  assert.equal(await page.locator(".inline", { hasText: "is stuck" }).getByRole("link", { name: "Reply" }).count(), 0);
  await follow(page, "Reply");
  await assertInViewAndFocused(page.locator(".composer"));
  await send(page, "Reply to eve", "thank you");
  assert.deepEqual(await inbox(w, "eve"), ["thank you"]);
});

scenario("a reply keeps its addressee and text through a post, another view and a reload", async (w) => {
  for (const name of ["ada", "bob"]) await w.m.coord("join", name);
  const person = await w.person();
  const { id } = await w.json("--as", "ada", "send", person, "which port?");
  const page = await w.open(`view=messages&thread=${id}`);
  await page.getByLabel("Reply to ada").fill("use 80");
  await w.m.coord("--as", "bob", "send", person, "I wonder too", "--reply-to", id);
  await sees(page, "I wonder too");
  await page.keyboard.type("80");
  await go(page, "Overview");
  await page.reload();
  await go(page, "Messages");
  await follow(page.getByRole("navigation", { name: "Conversations" }), "Reply to ada");
  await press(page.locator(".composer", { hasText: "Reply to ada" }), "Send");
  await sees(page, "use 8080", ".message");
  assert.deepEqual([await inbox(w, "ada"), await inbox(w, "bob")], [["use 8080"], []]);
  await page.getByRole("heading", { name: "Drafts" }).waitFor({ state: "detached" });
  assert.equal(await page.getByLabel("Reply to ada").inputValue(), "");
});

scenario("a draft stays within reach when its conversation cannot be read", async (w) => {
  await w.m.coord("join", "ann");
  const page = await w.open("view=messages&agent=ann");
  await page.getByLabel("Write to ann").fill("still here");
  await page.route("**/MessageService.History*", (route) => route.fulfill({ status: 404, json: { error: 'no agent "ann"' } }));

  await sees(page, "This could not be loaded");

  assert.equal(await page.getByLabel("Write to ann").inputValue(), "still here");
}, { only: "daemon", chromiumOnly: true });

scenario("a reply in a room reaches an author who has not joined it", async (w) => {
  await w.m.coord("join", "ann");
  await w.m.coord("--as", "ann", "send", "#release", "may I tag?");
  const page = await w.open("view=messages&room=release");
  await follow(page, "Reply");
  await send(page, "Reply to ann in #release", "go ahead");
  assert.deepEqual(await inbox(w, "ann"), ["go ahead"]);
});

scenario("a message whose answer was lost is stored once, also after a reload", async (w) => {
  await w.m.coord("join", "ann");
  const page = await w.open("view=messages&agent=ann");
  await page.route("**/MessageService.Send*", async (route) => {
    await route.fetch();
    await route.abort();
  }, { times: 1 });
  await page.getByLabel("Write to ann").fill("only once");
  await press(page, "Send");
  await sees(page, "It may have taken effect", "#toast");
  await page.reload();
  await sees(page, "Drafts");
  await press(page, "Send");
  await page.getByRole("heading", { name: "Drafts" }).waitFor({ state: "detached" });
  assert.deepEqual(await inbox(w, "ann"), ["only once"]);
}, { chromiumOnly: true });

scenario("a search for no word says so, and leaves the view", async (w) => {
  await w.m.coord("--as", "ann", "send", "#general", "the needle");
  const page = await w.open("view=messages");
  const search = page.getByLabel("Search messages");
  await search.fill("???");
  await search.press("Enter");
  await sees(page, /word/, ".talk .empty");
  await search.fill("needle");
  await search.press("Enter");
  await sees(page, "Search: needle");
  await sees(page, "the needle", ".message");
});

scenario("crowded Messages pass the checks, and a draft belongs to its conversation", async (w) => {
  const { m } = w;
  for (const name of ["ada", "bob"]) await m.coord("join", name);
  const { id } = await w.json("--as", "ada", "send", "#release", "The migration is written.\nIt drops `sessions_old`.");
  await m.coord("--as", "bob", "send", "#release", "Staging has run it.", "--reply-to", id);
  await m.coord("--as", "bob", "send", "ada", `The log:\n${"a line of the log\n".repeat(45)}its last line`);
  await m.coord("--as", "ada", "report", "waiting for the tests");
  await m.coord("task", "send", "ada", "Tag the release");
  const page = await w.open("view=messages");
  await page.getByLabel("Write to #general").fill("for everyone");
  await sees(page, "Drafts");
  await checkView(page, "messages-crowded");
  await page.getByText("Show all").click();
  await sees(page, "its last line");

  await follow(page, /^#release/);
  assert.equal(await page.getByLabel("Write to #release").inputValue(), "");
  await follow(page, /^#general/);
  assert.equal(await page.getByLabel("Write to #general").inputValue(), "for everyone");
});
