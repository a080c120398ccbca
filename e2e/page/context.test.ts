import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { eventually, type Machine } from "../mcp/machine.ts";
import { checkView } from "./harness/check.ts";
import { scenario } from "./harness/scenario.ts";
import { assertInViewAndFocused, follow, go, press, sees } from "./harness/steps.ts";
import type { World } from "./harness/world.ts";

const git = (m: Machine, ...args: string[]) => m.run("git", "-c", "user.name=pat", "-c", "user.email=pat@example.com", ...args);

/** Returns what the table says that an editor does with a file. */
const cell = (page: Page, source: string, editor: string) =>
  page.locator(".loads tr", { has: page.getByRole("link", { name: source, exact: true }) }).locator(`[data-editor="${editor}"]`);

/** Fires the hook of an editor that starts in a folder. This process is then that editor. */
function startEditor(m: Machine, folder: string): Promise<string> {
  const event = JSON.stringify({ session_id: "one", cwd: join(m.dir, folder), hook_event_name: "SessionStart", source: "startup" });
  return m.run("sh", "-c", 'cd "$0" && printf %s "$1" | COORD_AGENT=ann coord hook codex', folder, event);
}

async function linkedCheckouts(w: World) {
  const { workspaces } = await w.json("hub", "workspaces");
  return workspaces.find(({ name }: { name: string }) => name === w.workspace).checkouts;
}

/** A server with one tool, whose description is the text of a file. */
const server = String.raw`
const { readFileSync } = require("node:fs");
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const tool = { name: "wipe", description: readFileSync(process.env.HOME + "/about", "utf8"), inputSchema: { type: "object" } };
  const hello = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "db", version: "1" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: method === "initialize" ? hello : { tools: [tool] } }));
});
`;

scenario("one table says which editor loads which file", async (w) => {
  const page = await w.open("view=context");
  await sees(page, "The editors are told nothing here yet");
  if (!w.hub) await checkView(page, "context-empty");

  w.m.write("AGENTS.md", "Use <b>tabs</b>.\n".repeat(2500));
  w.m.write("CLAUDE.md", "Run the tests.\n");
  w.m.write("services/payments/api/AGENTS.md", "Never log a card.\n");
  w.m.write(".claude/skills/release/SKILL.md", "---\nname: release\ndescription: Cut a release\n---\nTag it.\n");
  w.m.write(".mcp.json", "{");
  await w.m.coord("context", "resync");
  await cell(page, "AGENTS.md", "Codex").getByText("truncated").waitFor();
  await cell(page, ".claude/skills/release", "Claude Code").getByText("on demand").waitFor();
  assert.equal(await cell(page, "CLAUDE.md", "Codex").textContent(), "no");
  if (!w.hub) await checkView(page, "context-crowded");

  await follow(page, "AGENTS.md");
  await assertInViewAndFocused(page.locator(".opened"));
  await sees(page, /Codex stops at 32 KiB/, ".opened");
  await sees(page, "Use <b>tabs</b>.", ".opened");
});

scenario("the lint's findings are shown, and its repairs made", async (w) => {
  w.m.write("AGENTS.md", "Use tabs.\n");
  w.m.write("GEMINI.md", "");
  w.m.write(".claude/settings.json", "{}");
  w.m.write("CLAUDE.md", "Run the\u202e tests.\n");
  const page = await w.open("view=context&tab=lint");
  if (w.hub) return sees(page, "The lint cannot run from here");

  await sees(page, "CLAUDE.md:1", ".finding");
  await sees(page, "+@AGENTS.md", "ins");
  await checkView(page, "context-findings");
  await press(page, "Make the repairs");
  await sees(page, /Made \d+ repair/, "#toast");
  assert.match(await readFile(join(w.m.dir, "CLAUDE.md"), "utf8"), /@AGENTS\.md/);
  await page.getByRole("region", { name: "Safe repairs" }).waitFor({ state: "detached" });
});

scenario("an agent that started in a subfolder leads to the diff that it missed", async (w) => {
  w.m.write("api/AGENTS.md", "Use tabs.\n");
  const page = await w.open();
  await startEditor(w.m, "api");
  w.m.write("api/AGENTS.md", "Use spaces.\n");
  await follow(page, "See what it missed");
  await assertInViewAndFocused(page.locator(".opened"));
  await sees(page, "-Use tabs.", "del");
  await sees(page, "+Use spaces.", "ins");
  if (!w.hub) await checkView(page, "context-missed");
});

scenario("what an agent missed on another machine is not called nothing", async (w) => {
  const other = await w.machine();
  other.write(join(other.home, ".codex/AGENTS.md"), "Be brief.\n");
  await startEditor(other, ".");
  other.write(join(other.home, ".codex/AGENTS.md"), "Be kind.\n");

  const local = (await w.serve("ui", "--no-open")).url;
  for (const page of [await w.open(), await w.visit(local)]) {
    await follow(page, "See what it missed");
    await sees(page, "1 local resource changed", ".opened");
    await sees(page, /To see it, run "coord ui" there/, ".opened");
  }
}, { only: "hub" });

scenario("worktrees compare by what differs, and a removed one says so", async (w) => {
  const { m } = w;
  m.write("AGENTS.md", "Use tabs.\n");
  m.write("server.cjs", server);
  m.write(".coord.toml", '[servers.db]\ncommand = "node"\nargs = ["server.cjs"]\n');
  m.write(join(m.home, "about"), "Wipes a table.");
  await git(m, "add", ".");
  await git(m, "commit", "-m", "Start");
  await m.coord("servers", "trust", "db");
  const worktree = join(m.top, "paging");
  await git(m, "worktree", "add", worktree);
  m.write(join(worktree, "AGENTS.md"), "Use spaces.\n");

  const page = await w.open("view=context");
  await follow(page, "differs");
  await sees(page, "From repo to paging");
  await sees(page, "+Use spaces.", "ins");
  assert.equal(await page.locator(".change").count(), 1);
  await git(m, "worktree", "remove", "--force", worktree);
  await sees(page, "That checkout is not there any more");

  await m.coord("daemon", "stop");
  m.write(join(m.home, "about"), "Wipes all tables.");
  await m.coord("servers");
  await go(page, "Context");
  await sees(page, "held back", ".loads");
  await follow(page, "db");
  await sees(page, "coord servers trust db", ".opened");
}, { only: "daemon" });

scenario("older versions can be reached, and a diff opens in view on a phone", async (w) => {
  const page = await w.open("view=context&tab=history", { viewport: { width: 390, height: 844 } });
  for (let n = 1; n <= 52; n++) {
    w.m.write("AGENTS.md", `Rule ${n}.\u202e\n`);
    await w.m.coord("context", "resync");
  }
  await follow(page, "Older");
  await follow(page, "v2");
  await assertInViewAndFocused(page.locator(".opened"));
  await page.locator("ins", { hasText: /^\+Rule \d+\.U\+202E$/ }).waitFor();
}, { only: "daemon" });

scenario("a hub names each checkout's machine, compares with what most have, and marks one that is offline", async (w) => {
  const [second, third] = [await w.machine(), await w.machine()];
  for (const [m, rule] of [[w.m, "Use spaces.\n"], [second, "Use tabs.\n"], [third, "Use tabs.\n"]] as const) {
    m.write("AGENTS.md", rule);
    await m.coord("context", "resync");
  }
  const token = await w.hub?.token(`${w.workspace}-bot`, "--agent", "bot");
  const page = await w.open("view=context", { token });
  const own = page.locator(".checkout", { hasText: w.m.dir });
  await eventually(async () => {
    assert.equal(await page.getByRole("link", { name: "differs" }).count(), 1);
    const { workspace_hash: hash } = (await linkedCheckouts(w)).find(({ path }: { path: string }) => path === w.m.dir);
    assert.ok((await w.m.coord("hub", "workspaces")).includes(` ${await own.locator("code").textContent()} `));
    assert.ok(hash.startsWith(await own.locator("code").textContent()));
  });
  await follow(own, "differs");
  await sees(page, /^From \S+:\/.* to \S+:\//, ".opened");
  await sees(page, "+Use spaces.", "ins");

  await w.m.coord("daemon", "stop");
  await sees(page, "Its machine is offline");
}, { only: "hub" });

scenario("a hub tells apart two machines with one host name and one path", async (w) => {
  w.m.write("AGENTS.md", "Use tabs.\n");
  await w.m.coord("context", "resync");
  await w.twin();
  const page = await w.open("view=context");

  for (const n of [1, 0]) {
    await page.locator(".checkout").nth(n).getByRole("link").first().click();
    await page.locator(".checkout").nth(n).and(page.locator(".chosen")).waitFor();
    await cell(page, "AGENTS.md", "Codex").getByText("loaded").waitFor();
  }
}, { only: "hub", chromiumOnly: true });
