// The frame around the views: getting in, the keys, and how current the page is.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { eventually } from "../mcp/machine.ts";
import { checkView } from "./harness/check.ts";
import { scenario } from "./harness/scenario.ts";
import { button, go, press, sees } from "./harness/steps.ts";

scenario("an empty workspace says what to do, and keys change the view", async (w) => {
  const page = await w.open();
  await sees(page, "No agent is here yet");
  assert.doesNotMatch(page.url(), /token/);
  await checkView(page, "overview-empty");
  await page.keyboard.press("2");
  await sees(page, "Nothing was said here yet");
  await checkView(page, "messages-empty");
});

scenario("the browser gets in without the token on its command line", async (w) => {
  const browser = join(w.m.dir, "browser");
  w.m.env.BROWSER = browser;
  await writeFile(browser, '#!/bin/sh\nprintf %s "$1" >"$0.new" && mv "$0.new" "$0.url"\n', { mode: 0o700 });
  const printed = (await w.serve("ui")).url;
  await eventually(() => readFile(`${browser}.url`));
  const given = await readFile(`${browser}.url`, "utf8");
  assert.ok(!given.includes(printed.split("=")[1]));
  await sees(await w.visit(given), "No agent is here yet");
  await sees(await w.visit(given), /open the address that/i);
}, { only: "daemon" });

scenario("agents' text stays text and fits a phone, in every view", async (w) => {
  const { m } = w;
  const text = `<b id=mine>bold</b> ${"w".repeat(300)}`;
  m.write(".claude/skills/x/SKILL.md", `---\nname: x\ndescription: "${text}"\n---\n`);
  await m.coord("join", "ann");
  await m.coord("--as", "ann", "send", "#general", text);
  await m.coord("task", "send", "ann", text);
  await m.coord("--as", "ann", "approvals", "request", text);
  const page = await w.open("", { viewport: { width: 360, height: 700 } });
  for (const view of ["Overview", "Messages", "Tasks", "Timeline", "Context"]) {
    await go(page, view);
    if (view === "Context") await page.getByRole("link", { name: ".claude/skills/x" }).click();
    await sees(page, "<b id=mine>", "main");
    assert.equal(await page.locator("#mine").count(), 0, view);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 360), view);
  }
}, { only: "daemon" });

scenario("a server that has fallen silent shows as not live, also while a view waits for it", async (w) => {
  const page = await w.open();
  await sees(page, /^Live$/);
  await (await w.server()).frozen(async () => {
    await page.keyboard.press("2");
    await sees(page, "Not live");
    await sees(page, /The server is silent.*what you see is from \d\d:\d\d/);
    assert.match(await page.title(), /^\(\?\)/);
  });
  await sees(page, /^Live$/);
  await sees(page, "Nothing was said here yet");
});

scenario("the page of a linked machine is not live while its hub is silent", async (w) => {
  const page = await w.visit((await w.serve("ui", "--no-open")).url);
  await sees(page, /^Live$/);
  await (await w.server()).frozen(() => sees(page, "Not live"));
  await sees(page, /^Live$/);
}, { only: "hub", chromiumOnly: true });

scenario("it outlives the daemon, and says when its server has gone", async (w) => {
  const page = await w.open("view=messages");
  await page.getByLabel("Write to #general").fill("half a thought");
  await w.m.coord("daemon", "stop");
  await w.m.coord("send", "#general", "back again");
  await sees(page, "back again");
  await (await w.server()).stop();
  await sees(page, "Trying again");
  await press(page, "Send");
  await sees(page, "The server does not answer", "#toast");
  assert.equal(await page.getByLabel("Write to #general").inputValue(), "half a thought");
}, { only: "daemon" });

scenario("a page that an agent started cannot decide, and says why", async (w) => {
  const ann = await w.agent("ann");
  await w.m.coord("approvals", "request", "let me");
  const page = await w.open();
  await sees(page, "This page is read-only");
  await ann.client.close();
  await sees(page, "gone", "table");
  await page.reload();
  assert.ok(await button(page, "Approve").isDisabled());
  await button(page, "Approve").press("Enter");
  await sees(page, "it was started by an agent", "#toast");
}, { only: "daemon" });

scenario("a hub asks for a token, and shows each of its workspaces", async (w) => {
  const hub = w.hub!;
  const blog = `${w.workspace}-blog`;
  const other = await w.machine(blog);
  await other.coord("--as", "ann", "approvals", "request", "ship it");
  const name = `kim-${w.workspace}`;
  const token = await hub.token(name, "--person");

  const page = await w.visit(hub.server.url);
  const signIn = async (given: string) => {
    await page.getByLabel("Token").fill(given);
    await press(page, "Sign in");
  };
  await signIn("coord_wrong");
  await sees(page, "That token was not accepted");
  await checkView(page, "sign-in");
  await signIn(hub.machineToken);
  await sees(page, "This page is read-only");
  await press(page, "Sign out");
  await signIn(token);
  await page.getByLabel("Workspace").selectOption(blog);
  await press(page, "Reject");
  await sees(page, "Nothing waits on you");
  assert.equal(JSON.parse(await other.coord("--json", "approvals", "--all")).approvals[0].decided_by, name);
  await hub.run("coord", "hub", "token", "revoke", name);
  await sees(page, "Sign in to coord");
}, { only: "hub" });

scenario("a restart of the hub leaves the page in its workspace", async (w) => {
  const hub = w.hub!;
  const page = await w.visit(`${hub.server.url}/ui/#token=${hub.personToken}&view=messages`);
  await page.getByLabel("Write to #general").fill("for this workspace");
  const workspace = await page.getByLabel("Workspace").inputValue();
  const nowFirst = `a-${String(1e13 - Date.now())}`;
  await w.machine(nowFirst);
  await hub.down(() => sees(page, "Not live"));
  await sees(page, /^Live$/);
  await page.locator("option", { hasText: nowFirst }).waitFor({ state: "attached" });
  assert.equal(await page.getByLabel("Workspace").inputValue(), workspace);
  await page.reload();
  assert.equal(await page.getByLabel("Write to #general").inputValue(), "for this workspace");
}, { only: "hub" });

scenario("a linked machine's page that is opened while the hub is away says so, and goes on when it is back", async (w) => {
  const hub = w.hub ?? assert.fail("this case needs a hub");
  await w.m.coord("join", "ann");
  const startedBefore = await w.serve("ui", "--no-open");
  const pages: Page[] = [];
  await hub.down(async () => {
    pages.push(await w.visit(startedBefore.url));
    await w.m.coord("daemon", "stop");
    pages.push(await w.visit((await w.serve("ui", "--no-open")).url));
    for (const page of pages) await sees(page, /The hub at \S+ is away: .*refused.* Trying again\./, "main");
    await checkView(pages[1], "hub-away");
  });

  for (const page of pages) {
    await sees(page, /^Live$/);
    await sees(page, "ann", "main");
  }
  await press(pages[1], "Pause all");
  await sees(pages[0], `All agents were paused by ${hub.person}`);
}, { only: "hub", chromiumOnly: true });

scenario("the page lets go of the tasks that it has stopped showing", async (w) => {
  const page = await w.open();
  await sees(page, "No agent is here yet");
  const probe = await page.evaluateHandle(async (module) => {
    const { tasksByID } = await import(module);
    const answers: WeakRef<{ id: string }>[] = [];
    const call = async (_: string, { id }: { id: string }) => {
      const task = { id };
      answers.push(new WeakRef(task));
      return { task };
    };
    return {
      show: async (ids: string[]) => void await tasksByID({ overview: { agents: [] }, call }, ids, [], Infinity),
      held: () => answers.map((answer) => answer.deref()?.id ?? "let go"),
    };
  }, "./names.js");

  const start = Date.now();
  for (const [i, ids] of [["left", "shown"], ["shown"], ["shown"]].entries()) {
    await page.clock.setFixedTime(start + i * 45_000);
    await probe.evaluate((p, shown) => p.show(shown), ids);
  }
  await page.requestGC();
  assert.deepEqual(await probe.evaluate((p) => p.held()), ["let go", "shown"]);
}, { only: "daemon", chromiumOnly: true });
