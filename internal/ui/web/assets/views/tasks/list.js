// One page of tasks as a table, with those that need attention first.

import { h } from "../../dom.js";
import { clip, short, words } from "../../format.js";
import { choice, code, empty, panel, table, tag, taskTone, when, who } from "../../parts.js";
import { here } from "../../route.js";
import { taskAddress, workState } from "./task.js";

const statuses = ["in_progress", "pending_approval", "blocked", "pending", "failed", "completed", "canceled"];

/** @param {string} chosen */
export function filters(chosen) {
  /** @param {string} status */
  const filter = (status) => choice(here({ status, page: "" }), status === chosen, words(status || "all"));
  return h("nav.choices", { "aria-label": "Status" }, ["", "open", ...statuses].map(filter));
}

/** @param {Page} page @param {Answers["TaskService.ListTasks"]} listed @param {Map<string, Task>} tasks */
export function list(page, listed, tasks) {
  const sorted = listed.tasks.toSorted((a, b) => statuses.indexOf(a.status) - statuses.indexOf(b.status));
  const rows = sorted.map((t) => row(t, tasks, t.id === page.params.get("task")));
  const paging = [
    page.params.has("page") && h("a", { key: "newest", href: here({ page: "" }) }, "Newest"),
    " ",
    listed.next_page && h("a", { key: "older", href: here({ page: listed.next_page }) }, "Older"),
  ];
  const headings = ["Status", "Task", "Code", "With", "From", "Changed"];
  return panel("Tasks", paging, rows.length > 0 ? table("tasks", headings, rows) : nothing(page.params.get("status")));
}

/** @param {string | null} status */
function nothing(status) {
  if (status) return empty(`No task is ${words(status)}`);
  return empty("No task was sent yet", "Send one from here. Agents hand work over with ", code("send_task"), ".");
}

/** @param {Task} t @param {Map<string, Task>} tasks @param {boolean} isChosen */
function row(t, tasks, isChosen) {
  const work = workState(t);
  return h(`tr.task.${isChosen ? "chosen" : ""}`, { key: t.id },
    h("td", null, tag(t.stalled ? "stalled" : t.status, taskTone(t))),
    h("th", { scope: "row" },
      h("a.line", { href: taskAddress(t.id), dir: "auto" }, t.title),
      h("small", null, t.priority === "high" && h("span.warn", null, "high priority"), " ", remark(t, tasks))),
    h("td", null, work && tag(work.words, work.tone)),
    h("td", null, t.assigned_agent ? who(t.assigned_agent) : h("bdi.dim", null, `for ${t.target || "anyone"}`)),
    h("td.minor", null, who(t.source)),
    h("td.minor", null, when(t.updated_at)));
}

/** Says what keeps a task from going on, or else its latest note. @param {Task} t @param {Map<string, Task>} tasks */
function remark(t, tasks) {
  /** @param {string} id */
  const title = (id) => clip(tasks.get(id)?.title ?? `unknown task ${short(id)}`, 60);
  if (t.failed_dependencies.length > 0) {
    const causes = t.failed_dependencies.map((id) => `${title(id)} (${tasks.get(id)?.status ?? "failed or canceled"})`);
    return h("bdi.bad", null, `held up by ${causes.join(", ")}`);
  }
  const awaited = t.depends_on.filter((id) => tasks.get(id)?.status !== "completed");
  if (t.status === "blocked" && awaited.length > 0) return h("bdi", null, `after ${awaited.map(title).join(", ")}`);
  return h("bdi", null, clip(t.unclaimable || t.note, 200));
}
