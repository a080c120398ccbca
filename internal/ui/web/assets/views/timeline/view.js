// What the agents did, in order.

import { whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { clip } from "../../format.js";
import { tasksByID } from "../../names.js";
import { choice, code, empty, panel, unknown, when, who } from "../../parts.js";
import { here, link } from "../../route.js";
import { entries, outlines } from "./entries.js";
import { lanes } from "./lanes.js";
import { readLogs } from "./logs.js";

/** @param {Page} page */
export async function draw(page) {
  const agent = page.params.get("agent") ?? "";
  const task = page.params.get("task") ?? "";
  const [{ recent, shown }, tasks] = await Promise.all([readLogs(page, agent, task), tasksByID(page, [task], [], Infinity)]);
  const listed = await entries(page, shown);
  const overall = outlines(recent);

  const isLatest = !page.params.has("seq");
  const only = agent || (task && `task “${clip(tasks.get(task)?.title ?? task, 60)}”`);
  const paging = [
    !isLatest && h("a", { href: here({ seq: "", id: "" }) }, "Newest"), " ",
    shown.older && h("a", { href: here(shown.older) }, "Older"),
  ];
  return h("div.stack.timeline", null,
    only && h("nav.choices", { "aria-label": "Filter" }, choice(link("timeline"), false, "everyone"), choice(here({}), true, only)),
    overall.length > 0 && lanes(overall, isLatest ? Date.now() : overall[0].ts),
    panel("Events", paging,
      listed.length > 0 ? h("ol.rows.events", null, listed.map(row)) : nothing(isLatest && !shown.older),
      whyNot(page, "ActivityService.ListActivity") && h("p.pad", null, unknown("Prompts and tool calls stay on each machine."))));
}

/** @param {TimelineEntry} e */
function row(e) {
  return h("li", { key: e.key },
    when(e.ts),
    h(`i.mark.${e.sort}`),
    who(e.agent),
    h("div.deed", null, h("span.dim", null, e.did), " ", e.what));
}

/** @param {boolean} isAll says that there is no other page */
function nothing(isAll) {
  if (!isAll) return empty("In this stretch, messages were only read and delivered");
  return empty("Nothing has happened yet",
    "Messages, tasks and reservations appear here, and so do prompts and tool calls once ", code("coord init"), " has set up the hooks.");
}
