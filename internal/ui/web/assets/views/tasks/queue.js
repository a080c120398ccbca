// The work that has not landed: the queue in its order, and then what waits for a review.

import { whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { sentence } from "../../format.js";
import { old, panel, tag, who } from "../../parts.js";
import { fetched, period } from "../../fetched.js";
import { isDropped, taskAddress } from "./task.js";

/**
 * Only a machine has a queue. Elsewhere, and if it cannot be read, the tasks' own states stand in.
 * @param {Page} page
 * @returns {{items: LandItem[], error?: Error}}
 */
export function landingQueue(page) {
  const { unlanded, approvals } = page.overview;
  if (whyNot(page, "LandService.ListLandings")) return { items: unlanded };
  // A branch that has no task moves through the queue with no event.
  const version = JSON.stringify([unlanded, approvals.length, period()]);
  const { value, error } = fetched(page, "queue", () => page.call("LandService.ListLandings"), version);
  return { items: value?.landings ?? unlanded, error };
}

/** @param {ReturnType<typeof landingQueue>} queue @param {Map<string, Task>} tasks */
export function queuePanel({ items, error }, tasks) {
  if (items.length === 0) return undefined;
  const aside = error && old(0, `The queue's order is not known. ${sentence(error)}`);
  return panel("Work to land", aside, h("ol.rows.landings", null, items.map((item) => row(item, tasks))));
}

/** @param {LandItem} item @param {Map<string, Task>} tasks */
function row(item, tasks) {
  const title = item.task_id
    ? h("a.line", { href: taskAddress(latestOf(item.task_id, tasks)), dir: "auto" }, item.title)
    : h("bdi.line", null, `The branch of ${item.agent}`);
  return h("li", { key: item.task_id || item.agent },
    h("div.head", null,
      tag(item.state),
      title,
      who(item.agent),
      item.onto && h("bdi.dim.onto", null, `onto ${item.onto}`)),
    item.reason && h("small.text", null, item.reason));
}

/**
 * Returns the last task of a chain, whose work is what lands.
 * @param {string} id
 * @param {Map<string, Task>} tasks
 * @returns {string}
 */
function latestOf(id, tasks) {
  const next = tasks.get(tasks.get(id)?.follow_up ?? "");
  return next && !isDropped(next) ? latestOf(next.id, tasks) : id;
}
