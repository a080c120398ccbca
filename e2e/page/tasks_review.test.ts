// The Tasks view as the place where work is read, sent back and landed.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { checkView } from "./harness/check.ts";
import { scenario } from "./harness/scenario.ts";
import { answer, assertInViewAndFocused, button, follow, go, press, sees, settled } from "./harness/steps.ts";
import type { World } from "./harness/world.ts";

type Files = Record<string, string>;

const orders = `package shop

// Page returns the orders from an offset on.
func Page(orders []Order, offset int) []Order {
	return orders[offset:]
}
`;
const pagedOrders = orders.replace("return orders[offset:]", 'log.Print("<b>paging</b>")\n\treturn orders[offset : offset+20]');

/** A repository with a check, in which ann works in a worktree of her own. */
class Shop {
  private readonly w: World;
  private readonly worktree: string;

  private constructor(w: World) {
    this.w = w;
    this.worktree = join(w.m.top, "ann");
  }

  static async start(w: World, check = "echo 12 tests passed"): Promise<Shop> {
    const shop = new Shop(w);
    await w.m.run("git", "config", "user.name", "pat");
    await w.m.run("git", "config", "user.email", "pat@example.com");
    await w.m.run("git", "switch", "--orphan", "main");
    await shop.commit(w.m.dir, {
      ".coord.toml": `[land]\ncheck = ${JSON.stringify(check)}\n`,
      "AGENTS.md": "Keep pages short.\u200b\n",
      "orders.go": orders,
    });
    await w.m.run("git", "worktree", "add", "-b", "ann", shop.worktree);
    await shop.asAnn("join", "ann");
    return shop;
  }

  async commit(dir: string, files: Files): Promise<void> {
    for (const [path, text] of Object.entries(files)) this.w.m.write(join(dir, path), text);
    await this.w.m.run("git", "-C", dir, "add", ".");
    await this.w.m.run("git", "-C", dir, "commit", "-m", "Work");
  }

  asAnn(...args: string[]): Promise<string> {
    return this.w.m.run("sh", "-c", 'cd "$0" && exec coord --as ann "$@"', this.worktree, ...args);
  }

  async workOn(id: string, files: Files): Promise<void> {
    await this.asAnn("task", "claim", id);
    await this.commit(this.worktree, files);
  }

  /** Returns a task for which ann has committed some files. */
  async begun(files: Files): Promise<string> {
    const { id } = await this.w.json("task", "send", "ann", "Add paging");
    await this.workOn(id, files);
    return id;
  }

  async completed(files: Files): Promise<string> {
    await this.w.m.coord("fleet", "trust", "--all");
    const id = await this.begun(files);
    await this.asAnn("task", "done", id);
    return id;
  }
}

async function land(page: Page): Promise<void> {
  await press(page, "Land");
  await answer(page, "Land");
}

scenario("a diff is read beside its check and instructions, commented on, sent back and landed", async (w) => {
  const shop = await Shop.start(w);
  const id = await shop.completed({ "orders.go": pagedOrders, "<i>notes.md": "# Paging\nevil\u202egnp\r\n" });
  await shop.commit(w.m.dir, { "README.md": "A shop\n" });
  const page = await w.open(`view=tasks&task=${id}`);
  await sees(page, '"<b>paging</b>"', "ins .token-string");
  await sees(page, "<i>notes.md", ".diff-file summary");
  await sees(page, "U+202E", ".diff-line");
  await sees(page, "12 tests passed", ".task-beside");
  await page.locator(".told-file summary").click();
  await sees(page, "Keep pages short.U+200B");

  // The arrows move among lines, Enter comments, and Escape returns to the line.
  await button(page, "Comment on orders.go, line 2").focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await assertInViewAndFocused(page.getByRole("textbox", { name: "Comment" }));
  await page.keyboard.type("This was fine.");
  await page.keyboard.press("Escape");
  await assertInViewAndFocused(button(page, "Comment on orders.go, removed line 5"));
  await press(page, "Comment on orders.go, line 6");
  await page.getByRole("textbox", { name: "Comment" }).fill("This runs past the end.");
  await page.getByLabel("Note on the whole work").fill("Add a test.");
  await checkView(page, "tasks-review");

  await go(page, "Overview");
  await page.reload();
  await go(page, "Tasks");
  await follow(page, "Add paging");
  await sees(page, "This was fine.", ".diff-lines");
  await press(page, "Send back");
  await sees(page, "Sent the work back to ann");
  await page.getByRole("region", { name: "Your review" }).waitFor({ state: "detached" });

  const followUp = await w.json("task", "show", (await w.json("task", "show", id)).follow_up);
  assert.equal(followUp.description.split("no instructions):\n\n")[1], [
    "Add a test.",
    '"orders.go", line 5 as it was before the work removed it:\n> return orders[offset:]\nThis was fine.',
    '"orders.go", line 6:\n> return orders[offset : offset+20]\nThis runs past the end.',
  ].join("\n\n"));

  // The first task would land the follow-up's work unread, so only the follow-up offers to land.
  await shop.workOn(followUp.id, { "orders_test.go": "package shop\n" });
  await shop.asAnn("task", "done", followUp.id);
  assert.equal(await button(page, "Land").getAttribute("aria-disabled"), "true");
  await follow(page.locator(".task-detail"), "Follow-up: Add paging");
  await sees(page, "orders_test.go", ".diff-file");
  await sees(page, "orders.go", ".diff-file");
  await land(page);
  await sees(page, /^landed$/, ".task-detail");
  assert.ok(existsSync(join(w.m.dir, "orders_test.go")));
}, { only: "daemon" });

scenario("a diff comes once the server answers again, and a double tap removes one comment", async (w) => {
  const shop = await Shop.start(w);
  const id = await shop.completed({ "orders.go": pagedOrders });
  const page = await w.open("view=tasks", { hasTouch: true });
  await page.route("**/api/diff*", (route) => route.abort(), { times: 1 });
  await page.evaluate((task) => location.assign(`#view=tasks&task=${task}`), id);
  for (const line of [2, 3]) {
    await button(page, `Comment on orders.go, line ${line}`).tap();
    await page.getByRole("textbox", { name: "Comment" }).fill("Why?");
    await page.keyboard.press("Escape");
    await page.getByRole("textbox", { name: "Comment" }).waitFor({ state: "detached" });
  }

  const remove = button(page, "Remove the comment on orders.go, line 2");
  await remove.scrollIntoViewIfNeeded();
  await settled(page);
  await remove.evaluate((el) => el.addEventListener("click", ({ clientX, clientY }: any) => {
    // The second tap lands as soon as the first has moved the next comment up.
    const tapAgain = () => document.elementFromPoint(clientX, clientY)?.closest("button")?.click();
    new MutationObserver((_, observer) => {
      observer.disconnect();
      tapAgain();
    }).observe(el.closest("ul")!, { childList: true });
  }));
  await remove.tap();
  await remove.waitFor({ state: "detached" });
  await settled(page);

  assert.equal(await page.locator(".review-comments li").count(), 1);
}, { only: "daemon", chromiumOnly: true });

scenario("the queue is watched, and work is taken out of it", async (w) => {
  // The check waits on a pipe, once there is one.
  const gate = join(w.m.top, "gate");
  const shop = await Shop.start(w, `test ! -p ${gate} || cat ${gate}`);
  const id = await shop.completed({ "orders.go": pagedOrders });
  execFileSync("mkfifo", [gate]);
  const page = await w.open(`view=tasks&task=${id}`);
  await sees(page, "ready", ".landings");

  await land(page);
  await sees(page, "checking", ".landings");
  await sees(page, "take it out before you send it back");
  await press(page, "Take out of the queue");

  await sees(page, "ready", ".landings");
  assert.equal((await w.json("task", "show", id)).landing, undefined);
}, { only: "daemon" });

scenario("work under old instructions is held, and can be landed anyway", async (w) => {
  const shop = await Shop.start(w);
  const id = await shop.completed({ "orders.go": pagedOrders });
  await shop.commit(w.m.dir, { "AGENTS.md": "Keep pages long.\n" });
  await w.m.coord("context");
  const page = await w.open(`view=tasks&task=${id}`);
  await sees(page, /changed AGENTS.md/, ".task-beside");

  await land(page);
  await press(page, "Land anyway");
  await answer(page, "Land anyway");

  await sees(page, /^landed$/, ".task-detail");
}, { only: "daemon", chromiumOnly: true });

scenario("a huge or binary diff is folded", async (w) => {
  const shop = await Shop.start(w);
  const id = await shop.completed({
    "1-huge.txt": "a line of text\n".repeat(100_000),
    "2-long.txt": Array.from({ length: 20_000 }, (_, i) => `line ${i + 1}\n`).join(""),
    "3-image.png": "\0\0",
    "4-minified.js": `${"f(1);".repeat(500)}\n`,
  });
  const page = await w.open(`view=tasks&task=${id}`);
  await sees(page, "A binary file is not shown");
  await sees(page, "500 more bytes");
  assert.equal(await page.locator(".diff-line").count(), 1);
  await checkView(page, "tasks-folded");

  await press(page, "Show 100,000 changed lines");
  await sees(page, /over 1 MiB.*git diff/);
  await press(page, "Show 20,000 changed lines");
  await sees(page, /^line 1000$/);
  assert.equal(await page.locator(".diff-line").count(), 1001);
  await press(page, "Show more");
  await sees(page, /^line 2000$/);
}, { only: "daemon" });

scenario("work in progress is marked as old, and its check can be asked for again", async (w) => {
  const mended = join(w.m.top, "mended");
  const shop = await Shop.start(w, `cat ${mended}`);
  await w.m.coord("fleet", "trust", "--all");
  const id = await shop.begun({ "orders.go": pagedOrders });
  const page = await w.open(`view=tasks&task=${id}`);
  await sees(page, "The work may have gone on");
  await sees(page, "orders.go", ".diff-file");

  await assert.rejects(shop.asAnn("task", "done", id));
  await sees(page, "No such file", ".task-beside");
  w.m.write(mended, "");
  await press(page, "Check again");

  await sees(page, "passed", ".task-beside");
  await sees(page, "ready", ".landings");
}, { only: "daemon" });

scenario("a hub sends work back, and says why it neither shows nor lands it", async (w) => {
  const shop = await Shop.start(w);
  const id = await shop.completed({ "orders.go": pagedOrders });
  await w.twin();
  const page = await w.open(`view=tasks&task=${id}`);
  await sees(page, "orders.go", ".file-names");
  await sees(page, /The work is on \S+/);
  await sees(page, "ready", ".landings");
  await sees(page, /machine/, ".task-refusal");
  assert.equal(await button(page, "Land").getAttribute("aria-disabled"), "true");
  await page.locator(".told-file summary").click();
  await sees(page, "Keep pages short.");
  await checkView(page, "tasks-hub");

  await page.getByLabel("Note on the whole work").fill("Add a test.");
  await press(page, "Send back");

  await sees(page, "sent back", ".landings");
  assert.match(await shop.asAnn("task", "claim"), /Add a test\./);

  // The machine's own page has the hub's bus, and the code too.
  const { follow_up: followUp } = await w.json("task", "show", id);
  await shop.asAnn("task", "done", followUp);
  const local = await w.visit(`${(await w.serve("ui", "--no-open")).url}&view=tasks&task=${followUp}`);
  await sees(local, "orders.go", ".diff-file");
  await land(local);
  await sees(page, /^landed$/, "table.tasks");
}, { only: "hub" });
