// Shows an id with the words that a person knows it by.

import { isPassing } from "./api.js";
import { h } from "./dom.js";
import { clip, short } from "./format.js";
import { expandable, tag, taskTone } from "./parts.js";
import { link } from "./route.js";

/** After this many milliseconds a task that was looked up is asked for again, unless only its title is needed. */
const freshness = 5000;

/** One that nothing has needed for so many milliseconds is forgotten. */
const keepingTime = 60_000;

const uuid = /\b([\da-f]{8}-[\da-f-]{27})\b/g;

/** @type {Map<string, {at: number, neededAt: number, task: Promise<Task | undefined>}>} */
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
 * @param {number} [maxAge] in milliseconds
 * @returns {Promise<Map<string, Task>>}
 */
export async function tasksByID(page, ids, known = [], maxAge = freshness) {
  const held = page.overview.agents.flatMap((work) => work.tasks);
  const found = new Map([...held, ...known].map((task) => [task.id, task]));
  const missing = [...new Set(ids)].filter((id) => id && !found.has(id));
  const tasks = await Promise.all(missing.map((id) => lookUp(page, id, maxAge)));
  forgetUnneeded();
  for (const [i, task] of tasks.entries()) {
    if (task) found.set(missing[i], task);
  }
  return found;
}

/** @param {Page} page @param {string} id @param {number} maxAge */
function lookUp(page, id, maxAge) {
  const key = `${page.workspace} ${id}`;
  const known = lookedUp.get(key);
  if (known && Date.now() - known.at < maxAge) {
    known.neededAt = Date.now();
    return known.task;
  }

  /** @param {unknown} error */
  const missing = (error) => {
    if (isPassing(error)) lookedUp.delete(key);
    return undefined;
  };
  const task = page.call("TaskService.GetTask", { id }).then((answer) => answer.task, missing);
  lookedUp.set(key, { at: Date.now(), neededAt: Date.now(), task });
  return task;
}

function forgetUnneeded() {
  const oldest = Date.now() - keepingTime;
  for (const [key, { neededAt }] of lookedUp) {
    if (neededAt < oldest) lookedUp.delete(key);
  }
}

/** Returns the first few ids in a text that coord wrote. @param {string} text */
export function idsIn(text) {
  return text.match(uuid)?.slice(0, 3) ?? [];
}

/** Shortens each id in a text, and adds its task's title if that is missing. @param {string} text @param {Map<string, Task>} tasks */
export function withTitles(text, tasks) {
  return text.replace(uuid, (id) => {
    const title = tasks.get(id)?.title;
    return title && !text.includes(title) ? `“${title}” (${short(id)})` : short(id);
  });
}

/**
 * Returns a function that draws the text of one of these messages. A notice gives agents
 * whole ids, where a person needs a task's title.
 * @param {Page} page
 * @param {Message[]} messages
 */
export async function namesIn(page, messages) {
  const ids = messages.filter((m) => m.system).flatMap((m) => idsIn(m.text));
  const tasks = await tasksByID(page, ids, [], Infinity);
  /** @param {Message} m @param {number} limit a longer text is folded */
  return (m, limit) => {
    if (!m.system) return expandable(m.text, limit);
    const task = idsIn(m.text).find((id) => tasks.has(id));
    return [
      expandable(withTitles(m.text, tasks), limit),
      task && h("a.next", { href: link("tasks", { task }) }, "Open task"),
    ];
  };
}
