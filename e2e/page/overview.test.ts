// The Overview, and with it the rules that every action keeps.

import assert from "node:assert/strict";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { checkView } from "./harness/check.ts";
import { scenario } from "./harness/scenario.ts";
import { aimAt, button, clickHere, follow, go, press, sees, settled } from "./harness/steps.ts";
import type { World } from "./harness/world.ts";

async function ask(w: World, agent: string, reason: string, ...flags: string[]): Promise<void> {
  await w.m.coord("--as", agent, "approvals", "request", reason, ...flags);
}

/** Returns the status of each request, by its reason. */
async function decisions(w: World): Promise<Record<string, string>> {
  const { approvals } = await w.json("approvals", "--all");
  return Object.fromEntries(approvals.map((request: any) => [request.reason, request.status]));
}

async function idOf(w: World, reason: string): Promise<string> {
  return (await w.json("approvals")).approvals.find((request: any) => request.reason === reason).id;
}

const request = (page: Page, reason: string) => page.locator(".ask", { hasText: reason });

scenario("a double click on Approve, quick or slow, decides one request", async (w) => {
  for (const reason of ["first", "second", "third"]) await ask(w, "ann", reason);
  const page = await w.open();
  await aimAt(button(request(page, "first"), "Approve"));
  await clickHere(page, 1);
  await sees(page, /^2$/, ".badge");
  await clickHere(page, 2);
  await settled(page);
  await clickHere(page, 1);
  await settled(page);
  assert.deepEqual(await decisions(w), { first: "approved", second: "pending", third: "pending" });

  await press(request(page, "second"), "Approve");
  await sees(page, /^1$/, ".badge");
  await page.mouse.move(0, 0);
  await page.locator(".left").first().waitFor({ state: "detached" });
  assert.deepEqual(await decisions(w), { first: "approved", second: "approved", third: "pending" });
});

scenario("a request that ends under the pointer leaves its place empty", async (w) => {
  await ask(w, "ann", "first");
  await ask(w, "bob", "second");
  const page = await w.open();
  await aimAt(button(request(page, "first"), "Approve"));
  await w.m.coord("reject", await idOf(w, "first"));
  await page.locator(".left").waitFor();
  await settled(page);
  await clickHere(page);
  await settled(page);
  assert.deepEqual(await decisions(w), { first: "rejected", second: "pending" });
});

scenario("a comment outlasts its request, and keeps the focus", async (w) => {
  await ask(w, "ann", "first");
  const page = await w.open();
  const comment = request(page, "first").getByRole("textbox");
  await comment.fill("not before ");

  await w.m.coord("reject", await idOf(w, "first"));
  await sees(page, "has expired or was decided", ".ask");
  await page.keyboard.type("3");

  assert.equal(await comment.inputValue(), "not before 3");
  await button(page, "Delete the comment").press("Enter");
  await sees(page, "Nothing waits on you");
}, { chromiumOnly: true });

scenario("a button stays under the pointer while rows above it come and go", async (w) => {
  for (const name of ["ann", "bob", "cy"]) await w.m.coord("join", name);
  await ask(w, "ann", "first");
  const page = await w.open();
  const pause = button(page, "Pause bob");
  await aimAt(pause);
  const assertStill = async (place: number) => assert.ok(Math.abs((await pause.boundingBox())!.y - place) < 2);
  const { y } = (await pause.boundingBox())!;

  await ask(w, "cy", "second");
  await request(page, "second").waitFor();
  await assertStill(y);
  for (const reason of ["first", "second"]) await w.m.coord("reject", await idOf(w, reason));
  await sees(page, "Nothing waits on you");
  await assertStill(y);
  await clickHere(page);
  await sees(page, "Paused bob.");
});

scenario("a button that slides under a finger takes no tap", async (w) => {
  await ask(w, "ann", "first");
  await ask(w, "ann", "second");
  const page = await w.open("", { hasTouch: true, viewport: { width: 390, height: 800 } });
  await request(page, "second").waitFor();
  await settled(page);
  const box = (await button(request(page, "first"), "Approve").boundingBox())!;
  // Animations stand still from here on, so the moment after the change lasts however slow the machine is.
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("Animation.setPlaybackRate", { playbackRate: 0 });
  await w.m.coord("reject", await idOf(w, "first"));
  await request(page, "first").waitFor({ state: "detached" });
  await page.touchscreen.tap(box.x + 10, box.y + 10);
  await devTools.send("Animation.setPlaybackRate", { playbackRate: 1 });
  await settled(page);
  assert.equal((await decisions(w)).second, "pending");

  await page.touchscreen.tap(box.x + 10, box.y + 10);
  await sees(page, "Nothing waits on you");
}, { only: "daemon", chromiumOnly: true });

scenario("a request is decided by keyboard, a second Enter decides no other, and a comment is never lost", async (w) => {
  await w.m.coord("join", "ann");
  await ask(w, "ann", "first");
  await ask(w, "ann", "second");
  const page = await w.open();
  const comment = request(page, "first").getByLabel("Comment");
  await comment.fill("after 2");
  assert.match(await page.title(), /^\(2\)/);
  await go(page, "Messages");
  await page.reload();
  await go(page, "Overview");
  await comment.press("End");
  await w.m.coord("--as", "ann", "send", "#general", "meanwhile");
  await sees(page, "meanwhile");
  await page.keyboard.type("pm\n");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await request(page, "first").waitFor({ state: "detached" });
  await page.keyboard.press("Enter");
  await settled(page);

  const { approvals } = await w.json("approvals", "--all");
  const outcomes = approvals.map((one: any) => [one.reason, one.status, one.decision_comments]);
  assert.deepEqual(outcomes.toSorted(), [["first", "approved", "after 2pm"], ["second", "pending", ""]]);
});

scenario("a second click on Pause or Pause all does not undo the first", async (w) => {
  await w.m.coord("join", "ann");
  const page = await w.open();
  for (const [pause, resume] of [["Pause ann", "Resume ann"], ["Pause all", "Resume all"]]) {
    await aimAt(button(page, pause));
    await clickHere(page);
    await button(page, resume).waitFor();
    await settled(page);
    await clickHere(page);
    await settled(page);
    await assert.rejects(w.m.coord("--as", "ann", "send", "#general", "no"), /paused/);
    await press(page, resume);
    await sees(page, "idle", "table");
  }
});

scenario("the server refuses a press on what has changed since it was drawn", async (w) => {
  await w.m.coord("join", "ann");
  const page = await w.open();
  await page.route("**/BrakeService.Pause*", async (route) => {
    await w.m.coord("pause", "ann");
    await route.continue();
  });
  await press(page, "Pause ann");
  await sees(page, "has changed since you saw it, so nothing was done", "#toast");
}, { chromiumOnly: true });

scenario("Mark read marks only the mail that was shown", async (w) => {
  await w.m.coord("join", "ann");
  const person = await w.person();
  for (let n = 1; n <= 12; n++) await w.m.coord("--as", "ann", "send", person, `letter ${n}.`);
  const page = await w.open();
  await sees(page, "and 2 more");
  await aimAt(button(page, "Mark read"));
  await clickHere(page, 1);
  await sees(page, "letter 12.", ".need");
  await clickHere(page, 2);
  await settled(page);
  assert.equal((await w.json("read", "--peek")).messages.length, 2);
});

scenario("Mark read marks nothing if the shown mail was read elsewhere meanwhile", async (w) => {
  const person = await w.person();
  await w.m.coord("--as", "ann", "send", person, "shown");
  const page = await w.open();
  await page.route("**/MessageService.Read*", async (route) => {
    await w.m.coord("read");
    await w.m.coord("--as", "ann", "send", person, "not shown");
    await route.continue();
  });
  await press(page, "Mark read");
  await sees(page, "nothing was marked", "#toast");
  const { messages } = await w.json("read");
  assert.deepEqual(messages.map((m: any) => [m.text, Boolean(m.redelivered)]), [["not shown", false]]);
}, { chromiumOnly: true });

scenario("notices do not hide what was said, and an agent that is gone still shows as paused", async (w) => {
  const page = await w.open();
  const other = w.hub ? await w.machine() : w.m;
  await w.m.coord("--as", "bob", "send", "#general", "the last real word");
  for (let n = 0; n < 31; n++) await w.m.coord("--as", "bob", "rooms", "topic", "general", `topic ${n}`);
  const ann = await w.agent("ann", other);
  await press(page, "Pause ann");
  await sees(page, "Paused ann.");
  await ann.client.close();
  await sees(page, "gone", "table");
  await sees(page, "paused", "table");
  await sees(page, "the last real word", ".latest");
  await press(page, "Resume ann");
  await sees(page, "Resumed ann.");
});

scenario("a crowded Overview names each task, folds long text, and passes the checks", async (w) => {
  const { m } = w;
  const person = await w.person();
  const titles = ["Move sessions to the new table", "Add paging to the list of orders, and keep the old links working"];
  for (const [i, name] of ["ada", "bob", "an-agent-with-a-rather-long-name", "eve"].entries()) {
    await m.coord("join", name, "--role", i % 2 ? "tester" : "builder");
    const { id } = await w.json("task", "send", name, titles[i % 2]);
    await m.coord("--as", name, "task", "claim", id);
    if (i === 0) await ask(w, name, `Drop the old table? ${"It has many rows. ".repeat(50)}The end.`, "--task", id);
    if (i === 1) await m.coord("--as", name, "task", "update", id, "no password for staging", "--status", "blocked");
    if (i === 2) await m.coord("--as", name, "reserve", "api/orders/**", "web/src/pages/orders.tsx", "docs/*.md");
    if (i === 3) await m.coord("--as", name, "task", "done", id);
  }
  await m.coord("--as", "bob", "send", person, "Which port does staging use?");
  await m.coord("--as", "ada", "send", "#general", "The migration is written, and waits for a yes.");
  await m.coord("pause", "eve");

  const page = await w.open();
  await sees(page, titles[0], ".ask");
  await sees(page, "Which port");
  assert.doesNotMatch(await page.locator("main").innerText(), /[\da-f]{8}-[\da-f]{4}/);
  await checkView(page, "overview-crowded");
  await page.getByText("Show all").click();
  await sees(page, "The end.");
  await follow(page, titles[0]);
  await page.waitForURL(/view=tasks/);
});

scenario("a limit shows on its agent, and Resume tries again", async (w) => {
  const page = await w.open();
  const other = w.hub ? await w.machine() : w.m;
  const input = JSON.stringify({ hook_event_name: "StopFailure", session_id: "s", cwd: other.dir, error: "rate_limit" });
  await other.run("sh", "-c", 'printf %s "$0" | COORD_HOOK_TIMEOUT=1m coord hook claude --as ann; true', input);
  await sees(page, /usage limit/i, "tr.agent");
  await press(page, "Resume ann");
  await sees(page, "Resumed ann.");
});

scenario("a conflict shows on both agents, and a hub says that it cannot know", async (w) => {
  const { m } = w;
  const git = (...args: string[]) => m.run("git", "-c", "user.name=pat", "-c", "user.email=pat@example.com", ...args);
  await git("commit", "--allow-empty", "-m", "Start");
  for (const name of ["ann", "bob"]) {
    const worktree = join(m.top, name);
    await git("worktree", "add", worktree);
    m.write(join(worktree, "cart.go"), `package ${name}\n`);
    await m.run("sh", "-c", 'cd "$0" && coord join "$1"', worktree, name);
  }
  const page = await w.open();
  await m.coord("conflicts").catch(() => {}); // It looks for them, and its status says that it has found one.
  if (w.hub) return sees(page, "Conflicts between worktrees show only");
  await sees(page, "conflicts with bob", "tr.agent");
  await sees(page, "conflicts with ann", "tr.agent");
});
