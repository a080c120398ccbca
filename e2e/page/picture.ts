// Takes the manual's picture, docs/page.png. With coord on PATH, and best with the font Inter installed:
//
//   node --test e2e/page/picture.ts

import { join } from "node:path";
import { scenario } from "./harness/scenario.ts";
import { sees } from "./harness/steps.ts";
import type { World } from "./harness/world.ts";

const team = [
  { name: "api", role: "backend", editor: "codex", task: "Return prices in cents", files: ["api/orders/**", "proto/order.proto"] },
  { name: "checkout", role: "frontend", editor: "claude", task: "Format cents in the cart", files: ["web/src/cart/**"] },
  { name: "reviewer", role: "reviewer", editor: "claude", task: "Review the refunds", files: [] },
  { name: "schema", role: "database", editor: "claude", task: "Drop the old price column", files: ["db/migrations/**"] },
  { name: "search", role: "backend", editor: "codex", task: "Reindex the catalogue", files: ["search/**"] },
];

const talk = [
  ["schema", "#general", "amount_cents is migrated and backfilled, with no mismatches."],
  ["checkout", "api", "Is total_cents before or after tax?"],
  ["api", "checkout", "After tax. subtotal_cents is before."],
  ["reviewer", "#general", "I will read both branches together, once the tests pass."],
];

/** Runs a shell command in an agent's worktree, as that agent. */
function inWorktree(w: World, name: string, command: string, ...args: string[]): Promise<string> {
  return w.m.run("sh", "-c", `cd ../"$0" && export COORD_AGENT="$0" && ${command}`, name, ...args);
}

function hook(w: World, name: string, editor: string, event: string): Promise<string> {
  const input = JSON.stringify({ hook_event_name: event, session_id: name, cwd: join(w.m.top, name), prompt: "Go on." });
  return inWorktree(w, name, 'printf %s "$1" | COORD_HOOK_TIMEOUT=1m coord hook "$2"', input, editor);
}

/** Sets the team to work, and returns the id of each one's task. */
async function startTeam(w: World): Promise<Record<string, string>> {
  const tasks: Record<string, string> = {};
  for (const { name, role, editor, task, files } of team) {
    await w.m.run("git", "worktree", "add", join(w.m.top, name));
    await hook(w, name, editor, "SessionStart");
    await inWorktree(w, name, 'coord join "$0" --role "$1"', role);
    tasks[name] = (await w.json("task", "send", name, task)).id;
    await inWorktree(w, name, 'coord task claim "$1"', tasks[name]);
    if (files.length > 0) await inWorktree(w, name, 'coord reserve "$@"', ...files);
    await hook(w, name, editor, "UserPromptSubmit");
  }
  return tasks;
}

scenario("the manual's picture", async (w) => {
  const { m } = w;
  await m.coord("alerts", "off");
  m.write("AGENTS.md", "Prices are floats.\n");
  await m.run("git", "add", ".");
  await m.run("git", "-c", "user.name=pat", "-c", "user.email=pat@example.com", "commit", "-m", "Start");
  const tasks = await startTeam(w);

  await m.coord("task", "send", "api", "Remove the float prices", "--after", tasks.schema);
  for (const [from, to, text] of talk) await inWorktree(w, from, 'coord send "$@"', to, text);
  await inWorktree(w, "search", 'coord task update "$1" "the staging index is read-only" --status blocked', tasks.search);
  await inWorktree(w, "schema", 'coord approvals request "$@"', "Drop orders.price on staging", "--task", tasks.schema,
    "--comments", "Every reader now uses amount_cents. A backup was taken first.");
  await m.coord("read");
  for (const name of ["api", "checkout"]) m.write(join(m.top, name, "prices.json"), `"${name}"\n`);
  m.write(join(m.top, "checkout", "AGENTS.md"), "Prices are in cents.\n");
  await m.coord("conflicts").catch(() => {}); // Its status says that it has found one.

  const page = await w.open("", { viewport: { width: 1340, height: 780 } });
  for (const text of ["conflicts with api", "See what it missed", "Differs from the main checkout"]) await sees(page, text);
  await page.screenshot({ path: join(import.meta.dirname, "../../docs/page.png"), fullPage: true, caret: "initial" });
}, { only: "daemon", chromiumOnly: true });
