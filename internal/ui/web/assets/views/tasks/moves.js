// What can be done to a task that has not completed. Each button keeps its place in every status.

import { action, actionForm, button, pick, whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { draft } from "../../draft.js";
import { opened } from "../../opened.js";
import { here } from "../../route.js";
import { targetOptions } from "./targets.js";
import { isOpen } from "./task.js";

const rpc = "TaskService.UpdateTask";

/**
 * Returns the fields that all these actions share. The work is not among what was seen,
 * since the daemon records it just before the task is taken from its holder.
 * @param {Task} t
 * @param {object} change
 * @returns {Pick<Action<typeof rpc>, "rpc" | "request" | "seen">}
 */
function update(t, change) {
  return { rpc, request: { id: t.id, ...change }, seen: pick(t, "status", "assigned_agent", "target") };
}

/** Returns the agent that works on a task now, if one does. @param {Task} t */
function holderOf(t) {
  return isOpen(t) ? t.assigned_agent : undefined;
}

/** @param {Task} t */
function whyEnded(t) {
  return !isOpen(t) && `the task ${t.status === "failed" ? "has" : "is"} ${t.status}`;
}

/** @param {OpenTask} open */
export function moves({ page, task }) {
  const actions = [takeBack(task), cancel(task), retry(task)];
  if (task.check?.state === "needs_person") actions.push(checkAgain(page, task));
  return [reassignButton(page, task), actions.map((spec) => action(page, spec))];
}

/** @param {Task} t @returns {Action<typeof rpc>} */
function takeBack(t) {
  const holder = holderOf(t);
  return {
    ...update(t, { status: "pending", force: true }),
    label: "Take back",
    unless: !holder && "nobody holds the task",
    done: `Took the task from ${holder}.`,
  };
}

/** @param {Task} t @returns {Action<typeof rpc>} */
function cancel(t) {
  const holder = holderOf(t);
  return {
    ...update(t, { status: "canceled" }),
    label: "Cancel task",
    style: "danger",
    unless: whyEnded(t),
    question: holder && `Cancel “${t.title}”? ${holder} is told to stop work on it.`,
    done: "Canceled the task. Retry opens it again.",
  };
}

/** @param {Task} t @returns {Action<typeof rpc>} */
function retry(t) {
  return {
    ...update(t, { retry: true }),
    label: "Retry",
    unless: isOpen(t) && "only a failed or canceled task is tried again",
    done: "The task is open again.",
  };
}

/** @param {Page} page @param {Task} t @returns {Action<typeof rpc>} */
function checkAgain(page, t) {
  return {
    ...update(t, { status: "completed" }),
    label: "Check again",
    unless: page.visitor.hub && "the check runs on the machine that has the work",
    done: "Asked for the check again. The task completes if it passes.",
  };
}

/** Frees a task from one that it waits for. @param {OpenTask} open @param {string} id */
export function stopWaiting({ page, task, tasks }, id) {
  const awaited = tasks.get(id);
  if (!isOpen(task) || !awaited || awaited.status === "completed") return undefined;
  return action(page, {
    ...update(task, { remove_dependencies: [id] }),
    label: "Stop waiting",
    name: `Stop waiting for ${awaited.title}`,
    style: "small",
    question: `Let “${task.title}” start without “${awaited.title}”?`,
    done: `The task no longer waits for “${awaited.title}”.`,
  });
}

/** @param {Page} page @param {Task} t */
function reassignButton(page, t) {
  const unless = whyNot(page, rpc) || whyEnded(t);
  return button({ label: "Reassign…", unless }, () => location.assign(here({ reassign: 1 })));
}

/** @param {OpenTask} open */
export function reassignPanel({ page, task }) {
  const holder = holderOf(task);
  const form = draft(page, `reassign ${task.id}`, { holder });
  const isNewHolder = holder && holder !== form.about.holder;
  const close = here({ reassign: "" });

  /** @type {Action<typeof rpc>} */
  const reassign = {
    ...update(task, {}),
    label: "Reassign",
    style: "primary",
    request: () => ({ id: task.id, target: form.get("target"), note: form.get("note"), force: Boolean(holder) }),
    unless: task.status === "completed" ? "the task has completed" : whyEnded(task),
    question: isNewHolder ? `${holder} has taken up “${task.title}” since you began. Take it from ${holder}?` : undefined,
    draft: form,
    leadsTo: () => close,
    done: "Reassigned the task.",
  };
  const options = [
    h("option", { key: "none", value: "" }, "Choose…"),
    h("option", { key: "anyone", value: "anyone" }, "anyone"),
    targetOptions(page, form.get("target")),
  ];
  const target = form.field("select", "target", { required: true, "data-autofocus": true }, options);
  return opened({ key: "reassign", title: "Reassign the task", close },
    h("div.pad.task-form", null,
      actionForm(page, reassign,
        h("div.pair", null,
          h("label", null, "Give it to", target),
          h("label", null, "Why (optional)", form.field("input", "note"))),
        holder && h("p.dim", null, `${holder} is told to stop. That uses up no attempt.`))));
}
