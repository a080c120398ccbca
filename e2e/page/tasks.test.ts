// The Tasks view: the list and the graph, sending a task, and the moves of one that is open.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { checkView } from "./harness/check.ts";
import { scenario } from "./harness/scenario.ts";
import { aimAt, answer, assertInViewAndFocused, button, clickHere, follow, go, press, sees, settled } from "./harness/steps.ts";
import type { World } from "./harness/world.ts";

async function send(w: World, target: string, text: string, ...flags: string[]): Promise<string> {
  return (await w.json("task", "send", target, text, ...flags)).id;
}

/** Returns a task that ann holds. */
async function held(w: World, text: string): Promise<string> {
  await w.m.coord("join", "ann");
  const id = await send(w, "ann", text);
  await w.m.coord("--as", "ann", "task", "claim", id);
  return id;
}

async function actionsOn(w: World, id: string): Promise<string[]> {
  const { events } = await w.json("audit", "--task", id);
  return events.filter((event: any) => event.subject === id).map((event: any) => event.action);
}

function status(page: Page, words: string): Promise<void> {
  return sees(page, new RegExp(`^${words}$`), '.task-detail dd[data-key="Status"]');
}

scenario("a task is sent with dependencies, and its draft outlasts a view and a reload", async (w) => {
  const page = await w.open("view=tasks");
  await sees(page, "No task was sent yet");
  await checkView(page, "tasks-empty");
  await w.m.coord("join", "ann", "--role", "tester");
  const schema = await send(w, "anyone", "Write the schema");

  await follow(page, "New task");
  await assertInViewAndFocused(page.getByRole("region", { name: "New task" }));
  await page.keyboard.type("Add the <b>migration</b>");
  await page.getByRole("combobox", { name: "For" }).selectOption("any tester");
  await page.getByRole("combobox", { name: "Priority" }).selectOption("high");
  await page.getByText("Wait for other tasks").click();
  await page.getByRole("checkbox", { name: "Write the schema" }).check();
  await checkView(page, "tasks-send");

  await go(page, "Overview");
  await page.reload();
  await go(page, "Tasks");
  await follow(page, "Go on with your task");
  await button(page, "Send task").dblclick();

  await status(page, "blocked");
  await sees(page, "Write the schema", ".task-detail");
  const { tasks } = await w.json("task", "list", "--full");
  assert.equal(tasks.length, 2);
  const { description, target, priority, depends_on } = tasks[0];
  assert.deepEqual([description, target, priority, depends_on], ["Add the <b>migration</b>", "tester", "high", [schema]]);
  await sees(page, /^New task$/);
});

scenario("an answer that comes late leaves the person where they have gone", async (w) => {
  const page = await w.open("view=tasks&send=1");
  const hasLeft = Promise.withResolvers<void>();
  await page.route("**/TaskService.SendTask*", (route) => hasLeft.promise.then(() => route.continue()));
  await page.getByLabel("What is to be done").fill("Add paging");
  await press(page, "Send task");
  await go(page, "Timeline");
  const address = page.url();

  hasLeft.resolve();

  await sees(page, "Sent the task", "#toast");
  assert.equal(await page.evaluate(() => location.href), address);
}, { only: "daemon", chromiumOnly: true });

scenario("a task is reassigned from its holder", async (w) => {
  const id = await held(w, "Add paging");
  await w.m.coord("join", "bob");
  const page = await w.open(`view=tasks&task=${id}`);

  await press(page, "Reassign…");
  await assertInViewAndFocused(page.getByRole("region", { name: "Reassign the task" }));
  await page.getByRole("combobox", { name: "Give it to" }).selectOption("bob");
  await page.getByLabel("Why").fill("ann is needed elsewhere");
  await checkView(page, "tasks-reassign");
  await press(page, "Reassign");

  await status(page, "pending");
  assert.equal((await w.json("task", "show", id)).target, "bob");
  assert.match(await w.m.coord("--as", "ann", "read"), /was taken from you.*ann is needed elsewhere/);
});

scenario("a task that is claimed while its reassignment is typed is not taken unasked", async (w) => {
  const id = await send(w, "anyone", "Add paging");
  await w.m.coord("join", "bob");
  const page = await w.open(`view=tasks&task=${id}&reassign=1`);
  await page.getByRole("combobox", { name: "Give it to" }).selectOption("bob");

  await w.m.coord("--as", "ann", "task", "claim", id);
  await status(page, "in progress");
  await page.getByLabel("Why").press("Enter");

  await sees(page, "ann has taken up", "dialog");
  assert.equal((await w.json("task", "show", id)).assigned_agent, "ann");
}, { only: "daemon", chromiumOnly: true });

scenario("a double click on Cancel task does not undo itself, and Retry opens the task", async (w) => {
  const id = await send(w, "anyone", "Add paging");
  const page = await w.open(`view=tasks&task=${id}`);

  await aimAt(button(page, "Cancel task"));
  await clickHere(page);
  await status(page, "canceled");
  await settled(page);
  await clickHere(page);
  await sees(page, "The task is canceled", "#toast");
  assert.deepEqual(await actionsOn(w, id), ["task.send", "task.cancel"]);

  await press(page, "Retry");
  await status(page, "pending");
});

scenario("a second Enter on Take back does not cancel the task", async (w) => {
  const id = await held(w, "Add paging");
  const page = await w.open(`view=tasks&task=${id}`);

  await button(page, "Take back").press("Enter");
  await status(page, "pending");
  await page.keyboard.press("Enter");
  await settled(page);

  assert.equal((await actionsOn(w, id)).at(-1), "task.release");
});

scenario("a task that has changed hands since the question is not canceled", async (w) => {
  const id = await held(w, "Add paging");
  const page = await w.open(`view=tasks&task=${id}`);
  await press(page, "Cancel task");
  await sees(page, "ann is told to stop", "dialog");

  await w.m.coord("task", "reassign", id, "anyone", "--force");
  await w.m.coord("--as", "bob", "task", "claim", id);
  await answer(page, "Cancel task");

  await sees(page, /has changed since you saw it.*bob/, "#toast");
  assert.equal((await w.json("task", "show", id)).status, "in_progress");
});

scenario("on a phone a task opens in view, with its buttons a few Tabs away", async (w) => {
  const long = await send(w, "anyone", `Move the orders\n${"And mind this too.\n".repeat(400)}The end.`);
  await Promise.all(Array.from({ length: 15 }, (_, i) => send(w, "anyone", `Chore ${i}`)));
  const page = await w.open("view=tasks");
  await page.setViewportSize({ width: 390, height: 844 });

  const row = page.locator(`tr[data-key="${long}"] a`);
  await row.click();
  await assertInViewAndFocused(page.locator(".opened"));
  assert.ok(await page.locator(".opened h2").evaluate((title) => title.scrollWidth <= title.clientWidth), "its title is cut");
  for (let tabs = 0; tabs < 4; tabs++) await page.keyboard.press("Tab");
  await assertInViewAndFocused(button(page, "Cancel task"));

  await page.getByText("Show all").click();
  await sees(page, "The end.");
  await page.keyboard.press("Escape");
  await assertInViewAndFocused(row);
});

scenario("what a task waits for is named, also if that has failed or is not listed", async (w) => {
  const schema = await held(w, "Write the schema");
  const seed = await send(w, "anyone", "Collect the seed data");
  const migration = await send(w, "anyone", "Add the migration", "--after", `${schema},${seed}`);
  await send(w, "ann", `Deploy ${"to-staging-".repeat(12)}`, "--after", `${migration},${seed}`, "--priority", "high");
  await send(w, "nobody", "Announce it", "--after", await send(w, "ann", "Write the notes"));
  await w.m.coord("--as", "ann", "task", "fail", schema, "No access to the database");

  const page = await w.open("view=tasks");
  await sees(page, "after Write the notes", "table");
  assert.equal(await page.locator(".graph path").count(), 5);
  await checkView(page, "tasks-crowded");

  // The graph is one stop for Tab, and the arrows move in it.
  const nodes = page.locator(".graph a");
  await nodes.first().press("ArrowDown");
  assert.equal(await nodes.nth(1).evaluate((el) => el.matches(":focus") && getComputedStyle(el).outlineStyle), "solid");
  await page.keyboard.press("Tab");
  await page.locator("table.tasks:focus-within").waitFor();

  await follow(page, "blocked");
  await page.locator(`tr[data-key="${schema}"]`).waitFor({ state: "detached" });
  await sees(page, "held up by Write the schema (failed)", "table");
  await page.locator(".graph").getByRole("link", { name: "Add the migration" }).click();
  await sees(page, /Write the schema \w{8} failed/, ".task-detail");

  await press(page, "Stop waiting for Write the schema");
  await answer(page, "Stop waiting");
  await sees(page, "no longer waits", "#toast");
  assert.deepEqual((await w.json("task", "show", migration)).depends_on, [seed]);
});

scenario("an agent's token reads tasks, and is told why it changes none", async (w) => {
  const id = await send(w, "anyone", "Add paging");
  const page = await w.open(`view=tasks&task=${id}`, { token: await w.hub?.token("watcher") });
  await sees(page, /read-only/, ".tasks-bar");

  await button(page, "Cancel task").press("Enter");

  await sees(page, /read-only/, "#toast");
  assert.deepEqual(await actionsOn(w, id), ["task.send"]);
}, { only: "hub", chromiumOnly: true });

scenario("a task that does not exist leaves the list in place", async (w) => {
  await send(w, "anyone", "Add paging");
  const page = await w.open("view=tasks&task=00000000");
  await sees(page, "This could not be loaded", ".opened");
  await sees(page, "Add paging", "table");
}, { only: "daemon" });
