// The form that sends a task.

import { actionForm, button, whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { draft } from "../../draft.js";
import { sentence } from "../../format.js";
import { taskName, tasksByID } from "../../names.js";
import { opened } from "../../opened.js";
import { tag, taskTone } from "../../parts.js";
import { redraw } from "../../redraw.js";
import { here } from "../../route.js";
import { roving, stop } from "../../roving.js";
import { targetOptions } from "./targets.js";
import { changesCode, taskAddress } from "./task.js";

const rpc = "TaskService.SendTask";

/** @param {Page} page */
function newTask(page) {
  return draft(page, "new task");
}

/** Returns the ids of the tasks that the new one is to wait for. @param {Draft} task */
function awaitedIDs(task) {
  return task.get("after").split(" ").filter(Boolean);
}

/** @param {Draft} task @param {string} id @param {boolean} waits */
function setAwaited(task, id, waits) {
  const others = awaitedIDs(task).filter((other) => other !== id);
  task.set("after", (waits ? [...others, id] : others).join(" "));
  redraw();
}

/** @param {Page} page */
export function sendButton(page) {
  const refusal = whyNot(page, rpc);
  if (refusal) return h("small", null, sentence(refusal));
  return h("a.opener.main", { href: here({ send: 1 }) }, newTask(page).begun ? "Go on with your task" : "New task");
}

/** Opens the form for a task that waits for t. @param {Page} page @param {Task} t */
export function sendAfterLink(page, t) {
  const onclick = () => setAwaited(newTask(page), t.id, true);
  if (whyNot(page, rpc)) return undefined;
  return h("a.next", { key: "after", href: here({ send: 1 }), onclick }, "New task after this one");
}

/** @param {Page} page @param {Map<string, Task>} known */
export async function sendPanel(page, known) {
  const task = newTask(page);
  const open = await page.call("TaskService.ListTasks", { status: "open", limit: 200 });
  const unlanded = [...known.values()].filter((t) => t.status === "completed" && changesCode(t) && !t.landed);
  const tasks = await tasksByID(page, awaitedIDs(task), [...open.tasks, ...known.values()]);

  /** @type {Action<typeof rpc>} */
  const send = {
    label: "Send task",
    style: "primary",
    rpc,
    request: () => ({
      description: task.get("text"),
      target: task.get("target"),
      priority: task.get("priority"),
      depends_on: awaitedIDs(task),
    }),
    draft: task,
    leadsTo: ({ task: sent }) => taskAddress(sent.id),
    done: ({ task: sent }) => `Sent the task to ${sent.target || "anyone"}.`,
  };
  const text = task.field("textarea", "text", { required: true, "data-autofocus": true });
  return opened({ key: "send", title: "New task", close: here({ send: "" }) },
    h("div.pad.task-form", null,
      actionForm(page, send,
        h("label", null, "What is to be done", text),
        h("div.pair", null, targetField(page, task), priorityField(task)),
        dependencies(task, [...open.tasks, ...unlanded], tasks))));
}

/** @param {Page} page @param {Draft} task */
function targetField(page, task) {
  const anyone = h("option", { value: "" }, "anyone");
  return h("label", null, "For", task.field("select", "target", {}, anyone, targetOptions(page, task.get("target"))));
}

/** @param {Draft} task */
function priorityField(task) {
  const options = ["high", "", "low"].map((value) => h("option", { value }, value || "normal"));
  return h("label", null, "Priority", task.field("select", "priority", {}, options));
}

/** @param {Draft} task @param {Task[]} offered @param {Map<string, Task>} tasks */
function dependencies(task, offered, tasks) {
  const ids = awaitedIDs(task);
  /** @param {string} id */
  const chosen = (id) => {
    const name = `Remove the wait for ${tasks.get(id)?.title ?? id}`;
    const remove = button({ label: "Remove", name, style: "link" }, () => setAwaited(task, id, false));
    return h("p", { key: id }, "After ", taskName(id, tasks.get(id)), " ", remove);
  };
  return [
    offered.length > 0 && h("details.awaitable", null,
      h("summary", null, "Wait for other tasks"),
      h("ul", roving, offered.map((t, i) => checkbox(task, t, i === 0)))),
    h("div.awaited", null, ids.map(chosen)),
  ];
}

/** @param {Draft} task @param {Task} t @param {boolean} isFirst */
function checkbox(task, t, isFirst) {
  const isChosen = awaitedIDs(task).includes(t.id);
  /** @param {{currentTarget: HTMLInputElement}} event */
  const oninput = (event) => setAwaited(task, t.id, event.currentTarget.checked);
  /** @param {HTMLInputElement} live */
  const ondrawn = (live) => {
    live.checked = isChosen;
  };
  return h("li", { key: t.id },
    h("label", null,
      h("input", { ...stop(isFirst), type: "checkbox", oninput, ondrawn }),
      h("bdi.line", null, t.title),
      tag(t.status, taskTone(t))));
}
