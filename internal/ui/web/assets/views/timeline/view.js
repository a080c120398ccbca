// What the agents did: the audit trail, and what their editors told their hooks.

import { h } from "../../dom.js";
import { clip, count, short, span } from "../../format.js";
import { choice, code, empty, panel, when, who } from "../../parts.js";
import { here, link } from "../../route.js";

const fetched = 500;
const listed = 100;
const slots = 60;
const slotSeconds = [1, 2, 4, 10, 20, 30, 60, 120, 360, 720, 1440, 5760, 20_160];
/** A prompt that coord or Claude Code wrote, and that tells a person nothing. */
const wakeUp = /^\s*(\(coord\) You have mail|<task-notification>)/;

/** @type {Record<string, string>} */
const phrases = {
  "agent.join": "joined", "agent.leave": "left", "agent.rename": "took the name", "agent.pause": "paused", "agent.resume": "resumed", "agent.brake": "stopped waking",
  "message.send": "wrote to", "status.post": "posted a status", "room.join": "joined the room", "room.leave": "left the room", "note.share": "shared the note",
  "task.send": "sent a task", "task.claim": "claimed a task", "task.complete": "completed a task", "task.fail": "failed a task", "task.cancel": "canceled a task",
  "task.block": "is blocked on a task", "task.unblock": "unblocked a task", "task.return": "returned a task", "task.update": "noted on a task", "task.stall": "found a task stalled",
  "task.work": "recorded a task's work", "task.check": "reported a check", "task.landing": "reported a landing", "task.send_back": "sent work back", "task.land": "landed a task",
  "approval.request": "asked for approval", "approval.approve": "approved", "approval.reject": "rejected", "approval.expire": "let a request expire",
  "reservation.take": "reserved", "reservation.release": "released", "context.stale": "marked as stale", "context.current": "marked as current",
  start: "started its editor", prompt: "was prompted", waiting: "waits for an answer", reply: "ended its turn", end: "closed its editor",
};

/** @typedef {{key: string, ts: number, agent: string, sort: string, did: string, what: Child, becomes?: string}} Entry */

/** @param {Page} page */
export async function draw(page) {
  const [agent, task] = ["agent", "task"].map((name) => page.params.get(name) ?? "");
  const [audit, activity] = await Promise.all([
    page.call("AuditService.ListEvents", { filter: { agent, task_id: task }, limit: fetched }),
    // The editors' log stays on their machines, so a hub has none.
    task || page.visitor.hub ? { entries: [], total: 0 } : page.call("ActivityService.ListActivity", { agent, limit: fetched }),
  ]);
  // Before the point where either list is cut, the other alone would mislead.
  const since = Math.max(audit.more ? audit.events[0].ts : 0, activity.total > fetched ? (activity.entries.at(-1)?.ts ?? 0) : 0);
  const events = audit.events.filter((e) => e.action !== "message.read" && e.action !== "message.deliver").toReversed();
  const entries = underPresentNames([...events.map(fromAudit), ...activity.entries.map(fromEditor)].filter((e) => e.ts >= since).toSorted((a, b) => b.ts - a.ts));
  const only = agent || (task && `task ${short(task)}`);
  return h("div.stack", null,
    only && h("nav.choices", { "aria-label": "Filter" }, choice(link("timeline"), false, "everyone"), choice(here({}), true, only)),
    entries.length > 0 && lanes(entries),
    panel("Events", entries.length > listed && `The latest ${listed}`, entries.length === 0
      ? empty("Nothing has happened yet", "Messages, tasks and reservations appear here, and so do prompts and tool calls once ", code("coord init"), " has set up the hooks.")
      : h("ol.rows.events", null, entries.slice(0, listed).map((e) =>
        h("li", { key: e.key }, when(e.ts), h(`i.mark.${e.sort}`), who(e.agent), h("p.line", null, h("span.dim", null, e.did), " ", e.what))))));
}

/** An editor starts under a made-up name and then takes its own, yet is one agent. @param {Entry[]} entries newest first */
function underPresentNames(entries) {
  /** @type {Map<string, string>} */
  const present = new Map();
  return entries.map((e) => {
    if (e.becomes) present.set(e.agent, present.get(e.becomes) ?? e.becomes);
    return { ...e, agent: present.get(e.agent) ?? e.agent };
  });
}

/** @param {AuditEvent} e @returns {Entry} */
function fromAudit(e) {
  const noun = e.action.split(".")[0];
  const chat = noun === "message" || noun === "status";
  /** @type {Child} */
  let what = [e.subject !== e.actor && h("bdi", null, e.subject === "*" ? "everyone" : e.subject), " ", noun !== "note" && h("bdi.dim", null, e.detail)];
  if (noun === "task") what = [h("a", { href: link("tasks", { task: e.subject }) }, short(e.subject)), " ", e.detail];
  if (noun === "approval") what = e.detail;
  if (chat) what = e.subject ? h("a", { href: link("messages", { thread: e.subject }) }, e.detail || "open") : e.detail;
  const becomes = e.action === "agent.rename" ? e.subject : "";
  if (becomes) what = [h("bdi", null, becomes), h("span.dim", null, " in place of ", h("bdi", null, e.actor))];
  return { key: `e${e.seq}`, ts: e.ts, agent: e.actor, sort: chat ? "talk" : "work", did: phrases[e.action] ?? e.action, what, becomes };
}

/** @param {Activity} a @returns {Entry} */
function fromEditor(a) {
  const entry = { key: `a${a.id}`, ts: a.ts, agent: a.agent, sort: "edit" };
  if (a.kind === "prompt" && wakeUp.test(a.text)) return { ...entry, did: "was woken", what: "" };
  const text = clip(a.text, 300);
  return { ...entry, did: phrases[a.kind] ?? a.tool, what: a.kind === "tool" ? code(text) : text };
}

/** One row an agent, in slots of equal time. @param {Entry[]} entries newest first */
function lanes(entries) {
  // Slots lie on whole multiples of their length, so that bars hold still between two draws.
  const needed = (Date.now() - entries[entries.length - 1].ts) / (slots - 1);
  const slot = 1000 * (slotSeconds.find((s) => 1000 * s >= needed) ?? Math.ceil(needed / 86_400_000) * 86_400);
  const first = Math.floor(Date.now() / slot) - slots + 1;
  const byAgent = [...Map.groupBy(entries, (e) => e.agent)].toSorted(([a], [b]) => (a < b ? -1 : 1));
  const legend = [["edit", "in the editor"], ["talk", "messages"], ["work", "tasks and the rest"]];
  return panel("Activity", legend.map(([sort, label]) => h("span.legend", null, h(`i.mark.${sort}`), label)),
    h("div.lanes", null,
      byAgent.map(([name, own]) => h("a.lane.plainly", { key: name, href: link("timeline", { agent: name }), "aria-label": `${name}: ${count(own.length, "event")}` },
        who(name),
        h("div.track", { style: `--slots: ${slots}` }, [...Map.groupBy(own, (e) => Math.min(Math.floor(e.ts / slot) - first, slots - 1))].map(([at, some]) =>
          h("span", { style: `grid-column: ${at + 1}; height: ${Math.min(100, 35 + 15 * some.length)}%`, title: count(some.length, "event") },
            [...Map.groupBy(some, (e) => e.sort)].map(([sort, same]) => h(`i.${sort}`, { style: `flex: ${same.length}` }))))))),
      h("div.lane.axis", null, h("span"), h("p", null, h("span", null, `${span(slots * slot)} ago`), h("span", null, `${span((slots * slot) / 2)} ago`), h("span", null, "now")))));
}
