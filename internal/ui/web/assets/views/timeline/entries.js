// Puts the entries of the logs into words.

import { h } from "../../dom.js";
import { words } from "../../format.js";
import { idsIn, named, tasksByID, withTitles } from "../../names.js";
import { expandable, orFailure } from "../../parts.js";
import { link } from "../../route.js";
import { fetched } from "../../fetched.js";

/** A prompt that coord or an editor wrote, and that tells a person nothing. */
const wakeUp = /^\s*(\(coord\) You have mail|<task-notification>)/;

/** A longer text is folded. */
const shortText = 160;

/** What an actor did, by the noun and the verb of an event. @type {Record<string, Record<string, string>>} */
const phrases = {
  agent: {
    join: "joined", leave: "left", rename: "took the name", pause: "paused", resume: "resumed", brake: "stopped waking",
    budget: "reported the budget of", crash: "saw a crash of", restart: "restarted", handover: "handed over",
    fallback_failed: "could not hand over", limited: "reported a limit of", unlimited: "ended the limit of",
    transport: "changed how mail reaches",
  },
  approval: { request: "asked for approval of", approve: "approved", reject: "rejected", expire: "let expire" },
  context: { stale: "marked as stale", current: "marked as current" },
  masking: { on: "switched masking on", off: "switched masking off" },
  message: {
    send: "wrote to", erase: "erased a message", import: "imported messages", prune: "pruned messages",
    purge: "erased pruned messages", restore: "restored messages",
  },
  note: { share: "shared the note", replace: "replaced the note", remove: "removed the note" },
  reservation: {
    take: "reserved", release: "released", force: "freed", expire: "let expire the reservation of",
    strict: "set how strict reservations are",
  },
  room: { join: "joined the room", leave: "left the room", topic: "set the topic of", motd: "set the greeting of" },
  status: { post: "posted a status" },
  task: {
    send: "sent", notify: "sent the notice", claim: "claimed", complete: "completed", fail: "failed", cancel: "canceled",
    block: "is blocked on", unblock: "unblocked", return: "returned", release: "gave back", retry: "retried",
    update: "noted on", force: "forced a change of", reassign: "reassigned", pool: "put in the pool",
    request: "asked for approval for", resume: "went on with", stall: "saw a stall of", stuck: "saw a failure hold up",
    work: "recorded the work of", check: "reported the check of", landing: "reported the landing of",
    send_back: "sent back", land: "landed",
  },
};

/** @type {Record<string, string>} */
const editorPhrases = {
  start: "started its editor", prompt: "was prompted", waiting: "waits for an answer", reply: "ended its turn",
  end: "closed its editor",
};

/** Returns the entries without what they are about, newest first. @param {Logs} logs */
export function outlines({ events, activity }) {
  return merged(events.map(outline), activity.map(fromEditor));
}

/** Returns the entries in full, newest first. @param {Page} page @param {Logs} logs */
export async function entries(page, { events, activity }) {
  const taskIDs = events.filter((e) => e.action.startsWith("task.")).flatMap((e) => [e.subject, ...idsIn(e.detail)]);
  const tasks = await tasksByID(page, taskIDs, [], Infinity);
  return merged(events.map((e) => ({ ...outline(e), what: subject(page, e, tasks) })), activity.map(fromEditor));
}

/** An editor starts under a made-up name and then takes its own, yet is one agent. @param {TimelineEntry[][]} lists */
function merged(...lists) {
  /** @type {Map<string, string>} */
  const present = new Map();
  return lists.flat().toSorted((a, b) => b.ts - a.ts).map((e) => {
    if (e.becomes) present.set(e.agent, present.get(e.becomes) ?? e.becomes);
    return { ...e, agent: present.get(e.agent) ?? e.agent };
  });
}

/** @param {AuditEvent} e @returns {TimelineEntry} */
function outline(e) {
  const [noun, verb] = e.action.split(".");
  return {
    key: `event ${e.seq}`,
    ts: e.ts,
    agent: e.actor,
    sort: noun === "message" || noun === "status" ? "talk" : "work",
    did: phrases[noun]?.[verb] ?? `${noun}: ${words(verb ?? "")}`,
    what: "",
    becomes: e.action === "agent.rename" ? e.subject : "",
  };
}

/** @param {Page} page @param {AuditEvent} e @param {Map<string, Task>} tasks @returns {Child} */
function subject(page, e, tasks) {
  const [noun] = e.action.split(".");
  if (e.action === "agent.rename") return [h("bdi", null, e.subject), h("span.dim", null, " in place of "), h("bdi.dim", null, e.actor)];
  if (e.action === "agent.join") return detail(e.detail && `as ${e.detail}`, "");
  if (e.action === "message.send") return h("a", { href: link("messages", { thread: e.subject }) }, e.detail);
  if (e.action === "status.post") return h("a", { href: link("messages", { thread: e.subject }) }, "Read it");
  if (noun === "note") return h("bdi", null, e.subject);
  if (noun === "task") {
    const title = tasks.get(e.subject)?.title ?? "unknown task";
    return [named(title, e.subject, link("tasks", { task: e.subject })), detail(withTitles(e.detail, tasks), title)];
  }
  if (noun === "approval") {
    const reason = reasonOf(page, e.subject);
    return [named(reason, e.subject), detail(e.detail, reason)];
  }
  return [e.subject !== e.actor && h("bdi", null, e.subject === "*" ? "everyone" : e.subject), detail(e.detail, "")];
}

/** @param {string} text @param {string} shown words that stand beside it already */
function detail(text, shown) {
  const rest = text === shown ? "" : text.replace(shown && `: ${shown}`, "");
  return rest && [" ", h("bdi.dim", null, rest)];
}

/** @param {Page} page @param {string} id */
function reasonOf(page, id) {
  const { value } = fetched(page, `approval ${id}`, () => orFailure(page.call("ApprovalService.GetApproval", { id })));
  if (!value) return "a request";
  return value instanceof Error ? "a request that is no longer kept" : value.approval.reason;
}

/** @param {Activity} a @returns {TimelineEntry} */
function fromEditor(a) {
  const entry = { key: `activity ${a.id}`, ts: a.ts, agent: a.agent, sort: "edit" };
  if (a.kind === "prompt" && wakeUp.test(a.text)) return { ...entry, did: "was woken", what: "" };
  return { ...entry, did: editorPhrases[a.kind] ?? a.tool, what: a.text && expandable(a.text, shortText) };
}
