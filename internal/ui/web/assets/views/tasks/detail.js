// One task in full: its buttons first, then what is known of it, and then its code.

import { h } from "../../dom.js";
import { clip, short } from "../../format.js";
import { named, taskName, tasksByID } from "../../names.js";
import { opened } from "../../opened.js";
import { expandable, facts, failed, orFailure, tag, taskTone, when, who } from "../../parts.js";
import { link } from "../../route.js";
import { change } from "./change.js";
import { landingMoves } from "./land.js";
import { moves, reassignPanel, stopWaiting } from "./moves.js";
import { review } from "./review.js";
import { sendAfterLink } from "./send.js";
import { changesCode, isOpen, output, part, taskAddress } from "./task.js";
import { told } from "./told.js";

/** How many characters of a payload or a result are shown. */
const longestValue = 20_000;

/** @param {Page} page @param {string} id @param {Map<string, Task>} known @param {LandItem[]} queue */
export async function detail(page, id, known, queue) {
  const answer = await orFailure(page.call("TaskService.GetTask", { id }));
  const close = taskAddress("");
  if (answer instanceof Error) return opened({ key: id, title: `Task ${short(id)}`, close }, failed(answer));

  const { task } = answer;
  const tasks = await tasksByID(page, relatedIDs(task), [...known.values()]);
  const open = { page, task, tasks, queue };
  return opened({ key: task.id, title: task.title, close, aside: h("code", { title: task.id }, short(task.id)) },
    h("div.pad.task-detail", null,
      h("div.decide", null,
        task.status === "completed" ? landingMoves(open) : moves(open),
        sendAfterLink(page, task),
        h("a.next", { key: "history", href: link("timeline", { task: task.id }) }, "See its history")),
      page.params.has("reassign") && reassignPanel(open),
      task.description && task.description !== task.title && expandable(description(open), 600),
      facts([...state(open), ...relations(open), ...values(task)])),
    code(open));
}

/** @param {Task} t */
function relatedIDs(t) {
  return [...t.depends_on, ...t.failed_dependencies, ...(t.work?.builds_on ?? []), t.follows ?? "", t.follow_up ?? ""];
}

/** A follow-up names the task before it by its id, which a person knows by its title. @param {OpenTask} open */
function description({ task, tasks }) {
  const earlier = tasks.get(task.follows ?? "");
  if (!earlier) return task.description;
  const text = task.description.replace(task.title, "").trimStart();
  return text.replaceAll(`task ${earlier.id}`, () => `“${earlier.title}” (${short(earlier.id)})`);
}

/** @param {OpenTask} open @returns {[string, Child][]} */
function state({ task: t }) {
  const attempt = t.attempts > 1 && ` (attempt ${t.attempts} of ${t.max_attempts})`;
  const priority = t.priority !== "normal" && `, ${t.priority} priority`;
  /** @param {Approval} request */
  const approval = (request) => h("p", { key: request.id }, tag(request.status), " ", clip(request.reason, 200));
  return [
    ["Status", [tag(t.status, taskTone(t)), " ", t.stalled && tag("stalled")]],
    ["Not taken", t.unclaimable && h("span.warn.text", null, t.unclaimable)],
    ["Note", t.note && expandable(t.note)],
    ["Sent", ["by ", who(t.source), " to ", h("bdi", null, t.target || "anyone"), priority, " ", when(t.created_at)]],
    [isOpen(t) ? "With" : "Was with", t.assigned_agent && [who(t.assigned_agent), attempt]],
    ["Approvals", t.approvals.length > 0 && t.approvals.map(approval)],
    ["Context", t.context_changed && h("span.warn", null, "changed between sending and finishing")],
    ["Landing", t.landing && [tag(t.landing.state), " ", h("span.text", null, t.landing.reason)]],
    ["Landed", t.landed && [tag("landed", "good"), " as ", named("commit", t.landed)]],
  ];
}

/** @param {OpenTask} open @returns {[string, Child][]} */
function relations(open) {
  const { task, tasks } = open;
  /** @param {(string | undefined)[]} ids @param {(id: string) => Child} [move] */
  const names = (ids, move) => {
    const lines = ids.flatMap((id) => (id ? [h("p", { key: id }, taskName(id, tasks.get(id)), " ", move?.(id))] : []));
    return lines.length > 0 && lines;
  };
  const dependents = [...tasks.values()].filter((other) => other.depends_on.includes(task.id));
  /** @param {string} id */
  const isIndirect = (id) => !task.depends_on.includes(id);
  return [
    ["After", names(task.depends_on, (id) => stopWaiting(open, id))],
    ["Held up by", names(task.failed_dependencies.filter(isIndirect))],
    ["Builds on", names(task.work?.builds_on?.filter(isIndirect) ?? [])],
    ["Before", names(dependents.map((other) => other.id))],
    ["Mends", names([task.follows])],
    ["Goes on in", names([task.follow_up])],
  ];
}

/** @param {Task} t @returns {[string, Child][]} */
function values(t) {
  /** @param {string} label @param {unknown} value @returns {[string, Child]} */
  const row = (label, value) => {
    if (value === undefined || value === null) return [label, undefined];
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    return [label, output(label, clip(text, longestValue))];
  };
  return [row("Payload", t.payload), row("Result", t.result)];
}

/** @param {OpenTask} open */
function code(open) {
  const { task } = open;
  const isBeingWritten = isOpen(task) && task.assigned_agent;
  if (!changesCode(task) && !isBeingWritten && !task.check) return undefined;
  return h("div.task-code", null,
    h("div.task-beside", null, review(open), check(task), told(open)),
    change(open));
}

/** @param {Task} t */
function check(t) {
  if (!t.check) return t.status === "completed" && part("Check", null, h("p.dim", null, "This work was not checked."));
  const { state: outcome, reason, output: printed } = t.check;
  return part("Check", tag(outcome),
    reason && h("p.text", null, reason),
    printed && output("The check's output", printed));
}
