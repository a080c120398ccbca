// The Tasks view: what the person has opened, then the landing queue, the dependencies and the list.

import { h } from "../../dom.js";
import { tasksByID } from "../../names.js";
import { detail } from "./detail.js";
import { graph } from "./graph.js";
import { filters, list } from "./list.js";
import { landingQueue, queuePanel } from "./queue.js";
import { sendButton, sendPanel } from "./send.js";

const pageSize = 100;

/** So many tasks from other pages are looked up, to name what the listed ones wait for. */
const mostLookups = 40;

/** @param {Page} page */
export async function draw(page) {
  const status = page.params.get("status") ?? "";
  const listed = await page.call("TaskService.ListTasks", {
    status,
    page: page.params.get("page") ?? "",
    limit: pageSize,
    obstacles: true,
    dependencies: true,
  });
  const tasks = await tasksByID(page, awaitedElsewhere(listed.tasks), listed.tasks);
  const queue = landingQueue(page);

  const id = page.params.get("task");
  const [form, chosen] = await Promise.all([
    page.params.has("send") && sendPanel(page, tasks),
    id && detail(page, id, tasks, queue.items),
  ]);

  return h("div.stack.tasks-view", null,
    h("div.tasks-bar", null, sendButton(page), filters(status)),
    form,
    chosen,
    queuePanel(queue, tasks),
    graph(listed.tasks, tasks, id),
    list(page, listed, tasks));
}

/** Returns the ids that the open tasks of a page wait for, and that are not on it. @param {Task[]} listed */
function awaitedElsewhere(listed) {
  const here = new Set(listed.map((t) => t.id));
  const waiting = listed.filter((t) => t.status === "blocked");
  const ids = waiting.flatMap((t) => [...t.failed_dependencies, ...t.depends_on]);
  return [...new Set(ids)].filter((id) => !here.has(id)).slice(0, mostLookups);
}
