// Shows an id with the words that a person knows it by.

import { h } from "./dom.js";
import { clip, short } from "./format.js";
import { tag, taskTone } from "./parts.js";
import { link } from "./route.js";

/** A task that was looked up is asked for again after this many milliseconds. */
const freshness = 5000;

/** @type {Map<string, {at: number, task: Promise<Task | undefined>}>} */
const lookedUp = new Map();

/** @param {string} words @param {string} id @param {string} [href] */
export function named(words, id, href) {
  const label = h("bdi", null, clip(words, 120));
  return h("span.named", { key: id },
    href ? h("a", { href }, label) : label, " ",
    h("code.dim", { title: id }, short(id)));
}

/** @param {string} id @param {Task | undefined} task */
export function taskName(id, task) {
  return h("span.named", { key: id },
    named(task?.title ?? "unknown task", id, link("tasks", { task: id })),
    task && [" ", tag(task.status, taskTone(task))]);
}

/**
 * Finds tasks. One that cannot be read is left out.
 * @param {Page} page
 * @param {string[]} ids
 * @param {Task[]} [known] those that are at hand
 * @returns {Promise<Map<string, Task>>}
 */
export async function tasksByID(page, ids, known = []) {
  for (const [key, { at }] of lookedUp) {
    if (Date.now() - at > freshness) lookedUp.delete(key);
  }
  const held = page.overview.agents.flatMap((work) => work.tasks);
  const found = new Map([...held, ...known].map((task) => [task.id, task]));
  const missing = [...new Set(ids)].filter((id) => id && !found.has(id));
  const tasks = await Promise.all(missing.map((id) => lookUp(page, id)));
  for (const [i, task] of tasks.entries()) {
    if (task) found.set(missing[i], task);
  }
  return found;
}

/** @param {Page} page @param {string} id */
function lookUp(page, id) {
  const key = `${page.workspace} ${id}`;
  const entry = lookedUp.get(key) ?? {
    at: Date.now(),
    task: page.call("TaskService.GetTask", { id }).then(({ task }) => task, () => undefined),
  };
  lookedUp.set(key, entry);
  return entry.task;
}
