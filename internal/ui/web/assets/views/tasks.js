// Tasks, what each waits for, and one task in full.

import { h } from "../dom.js";
import { clip, short, words } from "../format.js";
import { action, pick } from "../action.js";
import { choice, code, empty, facts, panel, table, tag, taskTone, when, who } from "../parts.js";
import { here, link } from "../route.js";
import { graph } from "./graph.js";

const statuses = ["in_progress", "pending_approval", "blocked", "pending", "failed", "completed", "canceled"];

/** @param {Page} page */
export async function tasks(page) {
  const [status, id, from] = ["status", "task", "page"].map((name) => page.params.get(name) ?? "");
  const [list, chosen] = await Promise.all([
    page.call("TaskService.ListTasks", { status, page: from, limit: 100, full: true }),
    id ? page.call("TaskService.GetTask", { id }) : undefined,
  ]);
  const byID = new Map(list.tasks.map((t) => [t.id, t]));
  const sorted = list.tasks.toSorted((a, b) => statuses.indexOf(a.status) - statuses.indexOf(b.status));
  const dependencies = graph(list.tasks, chosen?.task.id);
  return h(`div.board.${chosen ? "split" : ""}`, null,
    h("div.stack", null,
      h("nav.choices", { "aria-label": "Status" }, ["", "open", ...statuses].map((s) => choice(here({ status: s, page: "" }), s === status, words(s || "all")))),
      dependencies && panel("Dependencies", "A task starts once those to its left are complete", dependencies),
      panel("Tasks", [from && h("a", { href: here({ page: "" }) }, "Newest"), " ", list.next_page && h("a", { href: here({ page: list.next_page }) }, "Older")],
        sorted.length > 0
          ? table("tasks", ["Status", "Task", "With", "From", "Changed"], sorted.map((t) => row(t, byID, t.id === chosen?.task.id)))
          : empty(status ? `No task is ${words(status)}` : "No task was sent yet", "Agents hand work over with ", code("send_task"), ", and you with ", code("coord task send"), "."))),
    chosen && detail(page, chosen.task, byID));
}

/** @param {Task} t @param {Map<string, Task>} byID @param {boolean} chosen */
function row(t, byID, chosen) {
  const awaited = t.status === "blocked" ? t.depends_on.filter((id) => byID.get(id)?.status !== "completed") : [];
  const note = awaited.length > 0 ? `after ${awaited.map((id) => byID.get(id)?.title ?? short(id)).join(", ")}` : t.note;
  return h(`tr.task.${chosen ? "chosen" : ""}`, { key: t.id },
    h("td", null, tag(t.stalled ? "stalled" : t.status, taskTone(t))),
    h("th.wide", { scope: "row" }, h("a.line", { href: here({ task: t.id }) }, t.title), h("small.line", null, t.priority === "high" && h("span.warn", null, "high priority "), clip(note, 200))),
    h("td", null, t.assigned_agent ? who(t.assigned_agent) : h("bdi.dim", null, `for ${t.target || "anyone"}`)),
    h("td.minor", null, who(t.source)),
    h("td.minor", null, when(t.updated_at)));
}

/** @param {Page} page @param {Task} t @param {Map<string, Task>} byID */
function detail(page, t, byID) {
  /** @param {string[]} ids */
  const others = (ids) => ids.length > 0 && ids.map((id) => h("a.line", { key: id, href: here({ task: id }) }, byID.get(id)?.title ?? short(id)));
  /** @param {unknown} value */
  const json = (value) => value !== undefined && value !== null && h("pre.text", null, clip(typeof value === "string" ? value : JSON.stringify(value, null, 2), 4000));
  return h("div.stack.detail", { key: t.id }, panel(`Task ${short(t.id)}`, h("a", { href: here({ task: "" }) }, "Close"),
    h("div.pad", null,
      h("p.text.reason", null, clip(t.description || t.title, 4000)),
      facts([
        ["Status", [tag(t.status), t.stalled && tag("stalled")]],
        ["Note", t.note && h("p.text", null, t.note)],
        ["Sent", [who(t.source), ` to ${t.target || "anyone"}, `, when(t.created_at)]],
        ["With", t.assigned_agent && [who(t.assigned_agent), ` (attempt ${t.attempts} of ${t.max_attempts})`]],
        ["Waits for", others(t.depends_on)],
        ["Held up by", others(t.failed_dependencies)],
        ["Unblocks", others([...byID.values()].filter((other) => other.depends_on.includes(t.id)).map((other) => other.id))],
        ["Approvals", t.approvals.length > 0 && t.approvals.map((ask) => h("p", { key: ask.id }, tag(ask.status), " ", clip(ask.reason, 200)))],
        ["Context", t.context_changed && h("span.warn", null, "changed between sending and finishing")],
        ["Work", t.work && [code(short(t.work.commit)), " ", h("bdi", null, clip(t.work.files.join(", "), 400))]],
        ["Check", t.check && [tag(t.check.state), " ", t.check.reason, json(t.check.output || null)]],
        ["Landing", t.landing && [tag(t.landing.state), " ", t.landing.reason]],
        ["Landed as", t.landed && code(short(t.landed))],
        ["Follow-up", t.follow_up && others([t.follow_up])],
        ["Follows", t.follows && others([t.follows])],
        ["Payload", json(t.payload)],
        ["Result", json(t.result)],
      ]),
      h("div.decide", null, moves(page, t), h("a.next", { href: link("timeline", { task: t.id }) }, "See its history")))));
}

/** @param {Page} page @param {Task} t */
function moves(page, t) {
  /** @param {string} label @param {object} change @param {string} done */
  const move = (label, change, done) =>
    action(page, { label, rpc: "TaskService.UpdateTask", request: { id: t.id, ...change }, seen: pick(t, "status", "assigned_agent"), done });
  if (t.status === "completed") return null;
  if (t.status === "failed" || t.status === "canceled") return move("Retry", { retry: true }, "The task is open again.");
  return [
    t.assigned_agent && move("Take back", { status: "pending", force: true }, `Took the task from ${t.assigned_agent}.`),
    move("Cancel task", { status: "canceled" }, "Canceled the task. Retry opens it again."),
  ];
}
