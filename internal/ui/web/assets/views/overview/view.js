// What waits on the person, and who is doing what.

import { h } from "../../dom.js";
import { clip, count, destination, lastPart, number } from "../../format.js";
import { code, empty, panel, tag, when, who } from "../../parts.js";
import { link } from "../../route.js";
import { agents } from "./agents.js";
import { needs } from "./needs.js";

/** The server counts no further. */
const mostCounted = 1000;

/** How many rows a panel at the side has. */
const mostRows = 8;

const openStatuses = { in_progress: "in progress", pending: "ready", blocked: "blocked", pending_approval: "asking" };

/** @param {Page} page */
export async function draw(page) {
  const { overview } = page;
  return h("div.split", null,
    h("div.stack", null, await needs(page), agents(page)),
    h("div.stack", null,
      taskCounts(overview.open_tasks),
      conflicts(overview.conflicts),
      unlanded(overview.unlanded),
      worktrees(overview.worktrees),
      latest(page.latest.toReversed())));
}

/** @param {Record<string, number>} counts */
function taskCounts(counts) {
  const cells = Object.entries(openStatuses).map(([status, label]) => {
    const n = counts[status] ?? 0;
    return h("a", { key: status, href: link("tasks", { status }) },
      h(`b.${n > 0 ? "" : "dim"}`, null, number(n), n >= mostCounted && "+"), " ", label);
  });
  return panel("Open tasks", h("a", { href: link("tasks") }, "All tasks"), h("div.counts", null, cells));
}

/**
 * Lists the first of some things.
 * @template T
 * @param {T[]} all
 * @param {(one: T) => Element} row
 * @param {string} command one that lists them all
 */
function firstRows(all, row, command) {
  const more = all.length - mostRows;
  return h("ul.rows", null,
    all.slice(0, mostRows).map(row),
    more > 0 && h("li.dim", { key: "more" }, `and ${number(more)} more; see `, code(command)));
}

/** @param {MergeConflict[]} all */
function conflicts(all) {
  /** @param {MergeConflict} conflict */
  const row = ({ between, paths }) => h("li", { key: between.join(" ") },
    h("p", null, who(between[0]), " and ", who(between[1])),
    h("p.dim", null, h("bdi", null, clip(paths.join(", "), 200))));
  return all.length > 0 && panel("Conflicts", all.length, firstRows(all, row, "coord conflicts"));
}

/** Work that is under way comes first, so that a backlog does not hide it. @param {UnlandedWork[]} all */
function unlanded(all) {
  const sorted = all.toSorted((a, b) => Number(a.state === "ready") - Number(b.state === "ready"));
  /** @param {UnlandedWork} work */
  const row = (work) => h("li", { key: work.task_id },
    h("a.line", { href: link("tasks", { task: work.task_id }), title: work.title }, work.title),
    h("p.dim", null,
      tag(work.state), " ",
      work.agent && who(work.agent),
      work.reason && h("bdi", null, ` · ${clip(work.reason, 200)}`)));
  return all.length > 0 && panel("Work that has not landed", all.length, firstRows(sorted, row, "coord land"));
}

/** @param {Drift[]} all */
function worktrees(all) {
  /** @param {Drift} drift */
  const row = ({ checkout, main, summary }) => h("li", { key: checkout },
    h("a.line", { href: link("context", { checkout, tab: "history", against: main }), title: checkout }, lastPart(checkout)),
    h("p.dim", null, summary));
  if (all.length === 0) return undefined;
  return panel("Differs from the main checkout", count(all.length, "worktree"), firstRows(all, row, "coord status"));
}

/** @param {Message[]} messages */
function latest(messages) {
  /** @param {Message} m */
  const row = (m) => h("li", { key: m.id },
    h("a.plainly", { href: link("messages", { thread: m.id }) },
      h("p.head", null, who(m.from), h("bdi.dim.line", null, destination(m)), when(m.ts)),
      h("p.clamp", { dir: "auto" }, clip(m.text, 240))));
  return panel("Latest messages", h("a", { href: link("messages") }, "All messages"),
    messages.length === 0 ? empty("Nothing was said yet") : h("ul.rows.latest", null, messages.map(row)));
}
