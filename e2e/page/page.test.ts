import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, afterEach, test } from "node:test";
import type { BrowserContextOptions, Page } from "playwright-core";
import { Agent } from "../mcp/agent.ts";
import { eventually, Machine } from "../mcp/machine.ts";
import { launch } from "./browser.ts";

const browser = await launch();
after(() => browser.close());

/** Any script error, breach of the policy or request to another site fails its test. */
const faults: unknown[] = [];
afterEach(() => assert.deepEqual(faults.splice(0), []));

const views = ["Overview", "Messages", "Tasks", "Timeline", "Context"];

/** Runs a command that serves until it is stopped, and whose first line is its address. */
async function serve(m: Machine, ...args: string[]) {
  const child = spawn("coord", args, { cwd: m.dir, env: m.env, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(child, "exit");
  const stop = () => (child.kill(), exited);
  m.defer(stop);
  for await (const url of createInterface(child.stdout)) return { url, stop };
  assert.fail(`coord ${args.join(" ")} printed no address`);
}

async function visit(m: Machine, url: string, options?: BrowserContextOptions): Promise<Page> {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.text().includes("Failed to load resource") || faults.push(line.text()));
  page.on("request", (request) => new URL(request.url()).origin === new URL(url).origin || faults.push(request.url()));
  m.defer(() => page.close());
  await page.goto(url);
  return page;
}

const open = async (m: Machine, options?: BrowserContextOptions) => visit(m, (await serve(m, "ui", "--no-open")).url, options);
/** Starts a bridge, which makes this process its editor, and so every command on that machine the agent's. */
const agent = async (m: Machine, name: string) => {
  const a = await Agent.overStdio(m, "2025-11-25", { COORD_AGENT: name }, "core");
  await a.call("join", { agentId: name });
  return a;
};
const json = async (m: Machine, ...args: string[]) => JSON.parse(await m.coord("--json", ...args));
const sees = (page: Page, text: string | RegExp, within = "body") => page.locator(within).getByText(text).first().waitFor();
const press = (page: Page, name: string) => page.getByRole("button", { name, exact: true }).click();
const go = async (page: Page, view: string) => {
  const tab = page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view });
  await tab.click();
  await tab.and(page.locator("[aria-current]")).waitFor();
};

test("an empty workspace says what to do, and keys change the view", async (t) => {
  const page = await open(await Machine.start(t));
  await sees(page, "No agent is here yet");
  assert.doesNotMatch(page.url(), /token/);
  for (const [key, text] of [["2", "Nothing was said here yet"], ["3", "No task was sent yet"], ["4", "Nothing has happened yet"], ["5", "told nothing here yet"]]) {
    await page.keyboard.press(key);
    await sees(page, text);
  }
  await page.goto(`${page.url().split("#")[0]}#view=tasks&task=ffffffff`);
  await sees(page, "This could not be loaded");
});

test("the browser gets in without the token on its command line", async (t) => {
  const m = await Machine.start(t);
  m.env.BROWSER = join(m.dir, "browser");
  await writeFile(m.env.BROWSER, '#!/bin/sh\nprintf %s "$1" >"$0.new" && mv "$0.new" "$0.url"\n', { mode: 0o700 });
  const printed = (await serve(m, "ui")).url;
  let given = "";
  await eventually(async () => (given = await readFile(`${m.env.BROWSER}.url`, "utf8")));
  assert.ok(!given.includes(printed.split("=")[1]));
  await sees(await visit(m, given), "No agent is here yet");
  await sees(await visit(m, given), /open the address that/i);
});

test("an approval is decided by keyboard, and a comment outlasts updates", async (t) => {
  const m = await Machine.start(t);
  await m.coord("join", "ann");
  const page = await open(m);
  await sees(page, "Nothing waits on you");
  await m.coord("--as", "ann", "approvals", "request", "drop the table");
  await page.getByLabel("Comment").focus();
  await page.keyboard.type("after 2");
  assert.match(await page.title(), /^\(1\)/);
  await m.coord("--as", "ann", "send", "#general", "meanwhile");
  await sees(page, "meanwhile");
  await page.keyboard.type("pm\n");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await sees(page, "Nothing waits on you");
  const [decided] = (await json(m, "approvals", "--all")).approvals;
  assert.deepEqual([decided.status, decided.decision_comments], ["approved", "after 2pm"]);
});

test("a check that needs the person, and work that is ready to land, are shown", async (t) => {
  const m = await Machine.start(t);
  const git = (...args: string[]) => m.run("git", "-c", "user.name=pat", "-c", "user.email=pat@example.com", ...args);
  m.write(".coord.toml", '[land]\ncheck = "true"\n');
  await git("switch", "--orphan", "main");
  await git("add", ".");
  await git("commit", "-m", "Start");
  const worktree = join(m.top, "paging");
  await git("worktree", "add", "-b", "paging", worktree);
  const asAnn = (...args: string[]) => m.run("sh", "-c", 'cd "$0" && exec coord --as ann "$@"', worktree, ...args);
  await asAnn("join", "ann");
  const { id } = await json(m, "task", "send", "ann", "Add paging");
  await asAnn("task", "claim", id);
  m.write(join(worktree, "paging.go"), "package shop\n");
  await git("-C", worktree, "add", ".");
  await git("-C", worktree, "commit", "-m", "Add paging");
  await assert.rejects(asAnn("task", "done", id));

  const page = await open(m);
  await sees(page, /Add paging: .*trust/, ".need");
  await m.coord("fleet", "trust", "--all");
  await sees(page, "Add paging: ready to land");
  await sees(page, "Work that has not landed");
  await page.getByRole("link", { name: "Add paging", exact: true }).click();
  await sees(page, "paging.go", ".detail");
  await sees(page, "passed", ".detail");
});

test("the person writes in a room and a thread, reads their mail, and pauses everyone", async (t) => {
  const m = await Machine.start(t);
  await m.coord("join", "ann");
  const page = await open(m);
  await sees(page, "ann", "table");
  await m.coord("--as", "ann", "send", "human", "which port?");
  await page.getByRole("link", { name: "Reply" }).click();
  await page.getByLabel("Reply to ann").fill("8080");
  await page.keyboard.press("Enter");
  await sees(page, "8080", ".message");
  await page.getByRole("link", { name: "#general" }).click();
  await page.getByLabel("Write to #general").fill("stand-up in five");
  await press(page, "Send");
  await sees(page, "stand-up in five", ".message");
  assert.deepEqual((await json(m, "--as", "ann", "read")).messages.map((message: any) => message.text), ["8080", "stand-up in five"]);
  await go(page, "Overview");
  await press(page, "Mark read");
  await sees(page, "Nothing waits on you");

  await press(page, "Pause all");
  await sees(page, "All agents were paused");
  await assert.rejects(m.coord("--as", "ann", "send", "#general", "no"), /paused/);
  await press(page, "Resume all");
  await sees(page, "idle", "table");
});

test("tasks show what they wait for, and a blocked one can be taken back", async (t) => {
  const m = await Machine.start(t);
  await m.coord("join", "ann");
  const first = (await json(m, "task", "send", "ann", "migrate")).id;
  await m.coord("task", "send", "ann", "deploy", "--after", first);
  await m.coord("--as", "ann", "task", "claim", first);
  await m.coord("--as", "ann", "task", "update", first, "no password", "--status", "blocked");
  const page = await open(m);
  await page.getByRole("link", { name: "Open task" }).click();
  await sees(page, "after migrate");
  assert.equal(await page.locator(".graph path").count(), 1);
  await press(page, "Take back");
  await sees(page, "pending", ".detail");
});

test("a stale agent leads to the diff that it missed", async (t) => {
  const m = await Machine.start(t);
  m.write("AGENTS.md", "Use tabs.\n");
  await (await agent(m, "ann")).call("get_context", {});
  const page = await open(m);
  await go(page, "Context");
  await page.getByRole("link", { name: /^Codex [1-9]/ }).click();
  await sees(page, "loaded", "table");
  await go(page, "Overview");
  m.write("AGENTS.md", "Use spaces.\n");
  await page.getByRole("link", { name: "See what it missed" }).click();
  await sees(page, "-Use tabs.", "del");
  await sees(page, "+Use spaces.", "ins");
});

test("the timeline keeps an agent in one row when it takes a name", async (t) => {
  const m = await Machine.start(t);
  const page = await open(m);
  const a = await Agent.overStdio(m, "2025-11-25", {}, "core");
  await a.call("send_message", { text: "before I have a name" });
  await a.call("join", { agentId: "ann" });
  await go(page, "Timeline");
  await sees(page, "in place of");
  assert.deepEqual(await page.locator(".lane .who").allTextContents(), ["ann"]);
});

test("agents' text stays text and fits a phone, in every view", async (t) => {
  const m = await Machine.start(t);
  const text = `<b id=mine>bold</b> ${"w".repeat(300)}`;
  m.write(".claude/skills/x/SKILL.md", `---\nname: x\ndescription: "${text}"\n---\n`);
  await m.coord("join", "ann");
  await m.coord("--as", "ann", "send", "#general", text);
  await m.coord("task", "send", "ann", text);
  await m.coord("--as", "ann", "approvals", "request", text);
  const page = await open(m, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  for (const view of views) {
    await go(page, view);
    await sees(page, "<b id=mine>", "main");
    assert.equal(await page.locator("#mine").count(), 0, view);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, view);
  }
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(15, 17, 21)");
});

test("it outlives the daemon, and says when its server has gone", async (t) => {
  const m = await Machine.start(t);
  const { url, stop } = await serve(m, "ui", "--no-open");
  const page = await visit(m, url);
  await go(page, "Messages");
  await page.getByLabel("Write to #general").fill("half a thought");
  await m.coord("daemon", "stop");
  await m.coord("send", "#general", "back again");
  await sees(page, "back again");
  await stop();
  await sees(page, "Trying again");
  assert.equal(await page.getByLabel("Write to #general").inputValue(), "half a thought");
});

test("a page that an agent started cannot decide", async (t) => {
  const m = await Machine.start(t);
  const ann = await agent(m, "ann");
  await m.coord("approvals", "request", "let me");
  const page = await open(m);
  await sees(page, "This page is read-only");
  await ann.client.close();
  await sees(page, "gone", "table");
  await page.reload();
  await sees(page, "This page is read-only");
  assert.ok(await page.getByRole("button", { name: "Approve" }).isDisabled());
});

test("a hub asks for a token, and shows each of its workspaces", async (t) => {
  const m = await Machine.start(t);
  const other = await Machine.start(t);
  const { url } = await serve(m, "hub", "serve", "--listen", "127.0.0.1:0");
  const token = async (...args: string[]) => (await m.coord("hub", "token", "create", ...args)).trim();
  const [machine, person] = [await token("laptop"), await token("pat", "--person")];
  m.write("AGENTS.md", "Be brief.\n");
  await m.coord("hub", "link", url, "--token", machine, "--name", "blog");
  await other.coord("hub", "link", url, "--token", machine, "--name", "shop");
  await other.coord("--as", "ann", "approvals", "request", "ship it");

  const page = await visit(m, url);
  const signIn = async (given: string) => {
    await page.getByLabel("Token").fill(given);
    await press(page, "Sign in");
  };
  await signIn("coord_wrong");
  await sees(page, "That token was not accepted");
  await signIn(machine);
  await sees(page, "This page is read-only");
  await press(page, "Sign out");
  await signIn(person);
  await go(page, "Context");
  await sees(page, "AGENTS.md", "table");
  await go(page, "Timeline");
  await go(page, "Overview");
  await page.getByLabel("Workspace").selectOption("shop");
  await press(page, "Reject");
  await eventually(async () => assert.equal((await json(other, "approvals", "--all")).approvals[0].decided_by, "pat"));
  await m.coord("hub", "token", "revoke", "pat");
  await sees(page, "Sign in to coord");
});
