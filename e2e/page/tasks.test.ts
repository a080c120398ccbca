import assert from "node:assert/strict";
import { join } from "node:path";
import { scenario } from "./harness/scenario.ts";
import { press, sees } from "./harness/steps.ts";

scenario("a check that needs the person, and work that is ready to land, are shown", async (w) => {
  const { m } = w;
  const git = (...args: string[]) => m.run("git", "-c", "user.name=pat", "-c", "user.email=pat@example.com", ...args);
  m.write(".coord.toml", '[land]\ncheck = "true"\n');
  await git("switch", "--orphan", "main");
  await git("add", ".");
  await git("commit", "-m", "Start");
  const worktree = join(m.top, "paging");
  await git("worktree", "add", "-b", "paging", worktree);
  const asAnn = (...args: string[]) => m.run("sh", "-c", 'cd "$0" && exec coord --as ann "$@"', worktree, ...args);
  await asAnn("join", "ann");
  const { id } = await w.json("task", "send", "ann", "Add paging");
  await asAnn("task", "claim", id);
  m.write(join(worktree, "paging.go"), "package shop\n");
  await git("-C", worktree, "add", ".");
  await git("-C", worktree, "commit", "-m", "Add paging");
  await assert.rejects(asAnn("task", "done", id));

  const page = await w.open();
  await sees(page, /Add paging: .*trust/, ".need");
  await m.coord("fleet", "trust", "--all");
  await sees(page, "Add paging: ready to land");
  await sees(page, "Work that has not landed");
  await page.getByRole("link", { name: "Add paging", exact: true }).click();
  await sees(page, "paging.go", ".detail");
  await sees(page, "passed", ".detail");
}, { only: "daemon" });

scenario("tasks show what they wait for, and a blocked one can be taken back", async (w) => {
  const { m } = w;
  await m.coord("join", "ann");
  const first = (await w.json("task", "send", "ann", "migrate")).id;
  await m.coord("task", "send", "ann", "deploy", "--after", first);
  await m.coord("--as", "ann", "task", "claim", first);
  await m.coord("--as", "ann", "task", "update", first, "no password", "--status", "blocked");
  const page = await w.open();
  await page.getByRole("link", { name: "Open task" }).click();
  await sees(page, "after migrate");
  assert.equal(await page.locator(".graph path").count(), 1);
  await press(page, "Take back");
  await sees(page, "pending", ".detail");
});
