// What waits on the person, and who is doing what.

import { h } from "../../dom.js";
import { clip, count, lastPart, number, short, span, words } from "../../format.js";
import { action, brake, button, code, empty, field, panel, table, tag, tone, when, who } from "../../parts.js";
import { link } from "../../route.js";

/** Unread mail is marked once it is this old. */
const overdue = 10 * 60_000;

/** The server counts no further. */
const mostCounted = 1000;

/** How many conflicts, and how many tasks that have not landed, are named. */
const mostRows = 10;

/** @param {Page} page */
export async function draw(page) {
  const { messages } = await page.call("MessageService.History", { limit: 30 });
  return h("div.split", null,
    h("div.stack", null, needs(page), agents(page)),
    h("div.stack", null, taskCounts(page.overview), conflicts(page.overview), unlanded(page.overview), worktrees(page.overview), latest(messages.filter((m) => !m.system).slice(-8).toReversed())));
}

/** @param {Page} page */
function needs(page) {
  const { approvals, concerns, unread } = page.overview;
  const rows = [...approvals.map((ask) => approval(page, ask)), ...concerns.map((c) => concern(page, c)), ...(unread > 0 ? [mail(page)] : [])];
  return panel("Waiting on you", rows.length > 0 && rows.length,
    rows.length > 0 ? h("ul.rows", null, rows) : empty("Nothing waits on you", "Approvals, work to check or land, and agents that are blocked, stalled or stale, appear here."));
}

/** @param {Page} page @param {Approval} ask */
function approval(page, ask) {
  const disabled = Boolean(page.visitor.read_only);
  // Enter in the comment decides nothing, since these are no form's buttons.
  /** @param {"approved" | "rejected"} decision */
  const decide = (decision) => action(async (_, el) => {
    await page.call("ApprovalService.DecideApproval", { id: ask.id, decision, comments: field(el.parentElement ?? el).value });
    return `${ask.requester}'s request was ${decision}.`;
  });
  return h("li.need.ask", { key: ask.id },
    tag("approval"),
    h("div.body", null,
      h("p.dim", null, who(ask.requester), ask.for_person ? " asks you" : ` asks ${ask.approver_role}`,
        ask.task_id && [" about ", h("a", { href: link("tasks", { task: ask.task_id }) }, `task ${short(ask.task_id)}`)],
        ` · expires in ${span(ask.expires_at - Date.now())}`),
      h("p.text.reason", null, ask.reason),
      ask.comments && h("p.text.dim", null, ask.comments),
      h("div.decide", { role: "group", "aria-label": `Request of ${ask.requester}` },
        h("input", { "aria-label": "Comment", placeholder: "Comment (optional)", maxlength: 2000, disabled }),
        h("button.primary", { type: "button", disabled, onclick: decide("approved") }, "Approve"),
        h("button", { type: "button", disabled, onclick: decide("rejected") }, "Reject"))),
    when(ask.created_at));
}

/** @param {Page} page @param {Concern} c */
function concern(page, c) {
  return h("li.need", { key: `${c.kind} ${c.agent} ${c.task_id}` },
    tag(c.kind), h("p.body", null, c.agent && [who(c.agent), h("span.dim", null, " · ")], h("bdi", null, clip(c.text, 300)), " ", remedy(page, c)), when(c.since));
}

/** @param {Page} page @param {Concern} c */
function remedy(page, c) {
  /** @param {string} href @param {string} label */
  const go = (href, label) => h("a.next", { href }, label);
  if (c.kind === "ready") return code(c.command);
  if (c.task_id) return go(link("tasks", { task: c.task_id }), "Open task");
  if (c.kind === "stale") return go(link("context", { tab: "history", agent: c.agent }), "See what it missed");
  if (c.kind === "held" && c.text.includes("coord resume")) return brake(page, c.agent, true);
  if (c.command) return code(c.command);
  return go(link("timeline", { agent: c.agent }), "See activity");
}

/** @param {Page} page */
function mail(page) {
  const { mail: shown, unread } = page.overview;
  // Only what is on the screen is marked.
  const markRead = async () => {
    const { lease } = await page.call("MessageService.Read", { source: "inbox", limit: shown.length });
    if (lease) await page.call("MessageService.Confirm", { lease });
  };
  return h("li.need", { key: "mail" },
    tag("mail"),
    h("div.body", null,
      shown.map((m) => h("p", { key: m.id }, who(m.from), h("span.dim", null, " · "), h("bdi", null, clip(m.text, 300)), " ",
        h("a.next", { href: link("messages", { thread: m.id }) }, m.system ? "Open" : "Reply"))),
      unread > shown.length && h("p.dim", null, `and ${number(unread - shown.length)} more`)),
    button(page, "Mark read", markRead));
}

/** @param {Page} page */
function agents(page) {
  const all = page.overview.agents;
  if (all.length === 0) {
    return panel("Agents", null, empty("No agent is here yet", "Run ", code("coord init"), " once, and start an editor in this repository. ", code("coord demo --ui"), " shows a scripted tour."));
  }
  const states = [...Map.groupBy(all, (w) => w.agent.state)].map(([state, some]) => `${some.length} ${state}`);
  return panel("Agents", states.join(" · "), table("agents", ["Agent", "State", "Task", "Reserved", "Unread", "Brake"], all.map((w) => agentRow(page, w))));
}

/** @param {Page} page @param {AgentWork} work */
function agentRow(page, { agent, tasks, reserved }) {
  const gone = agent.state === "gone";
  const state = agent.paused && !gone ? "paused" : agent.state;
  const age = Date.now() - agent.oldest_unread_at;
  return h(`tr.agent.${gone ? "gone" : ""}`, { key: agent.id },
    h("th", { scope: "row" },
      h("a", { href: link("messages", { agent: agent.name }) }, who(agent.name)),
      h("small", { title: `${agent.host}:${agent.checkout}` }, [agent.role, agent.client].filter(Boolean).join(" · "))),
    h("td", null, h(`span.state.${tone(state)}`, null, state), agent.stale && h("small.warn", { title: agent.changed }, "stale context"), gone && h("small", null, when(agent.seen_at))),
    h("td.wide", null, tasks.slice(0, 2).map((t) => h("a.line", { key: t.id, href: link("tasks", { task: t.id }), title: t.title }, t.title)),
      tasks.length > 2 && h("small", null, `and ${tasks.length - 2} more`),
      tasks.length === 1 && h("small", null, `${tasks[0].stalled ? "stalled" : words(tasks[0].status)} · ${span(Date.now() - tasks[0].claimed_at)}`)),
    h("td.wide", { title: reserved.slice(0, 40).join("\n") }, reserved.slice(0, 2).map((glob) => h("code.line", null, glob)),
      reserved.length > 2 && h("small", null, `and ${reserved.length - 2} more`)),
    h("td.unread", null, agent.unread > 0 && [h("span", null, number(agent.unread)), h(`small.${age > overdue ? "warn" : ""}`, null, `oldest ${span(age)}`)]),
    h("td.brake", null, !gone && !page.overview.paused_by && brake(page, agent.name, agent.paused)));
}

/** @param {Overview} o */
function taskCounts(o) {
  const cells = [["in_progress", "in progress"], ["pending", "ready"], ["blocked", "blocked"], ["pending_approval", "asking"]];
  return panel("Open tasks", h("a", { href: link("tasks") }, "All tasks"),
    h("div.counts", null, cells.map(([status, label]) =>
      h("a", { key: status, href: link("tasks", { status }) }, h(`b.${o.open_tasks[status] ? "" : "dim"}`, null, number(o.open_tasks[status] ?? 0), o.open_tasks[status] >= mostCounted && "+"), label))));
}

/** @param {Overview} o */
function conflicts(o) {
  return o.conflicts.length > 0 && panel("Conflicts", o.conflicts.length,
    h("ul.rows", null, o.conflicts.slice(0, mostRows).map((c) => h("li", { key: c.between.join(" ") },
      h("p", null, who(c.between[0]), " and ", who(c.between[1])),
      h("p.dim", null, clip(c.paths.join(", "), 200)))),
    moreRows(o.conflicts.length, "coord conflicts")));
}

/** Work that is under way comes first, so that a backlog does not hide it. @param {Overview} o */
function unlanded(o) {
  const rows = o.unlanded.toSorted((a, b) => Number(a.state === "ready") - Number(b.state === "ready"));
  return rows.length > 0 && panel("Work that has not landed", rows.length,
    h("ul.rows", null, rows.slice(0, mostRows).map((w) => h("li", { key: w.task_id },
      h("a.line", { href: link("tasks", { task: w.task_id }), title: w.title }, w.title),
      h("p.dim", null, tag(w.state), " ", w.agent && who(w.agent), w.reason && h("bdi", null, ` · ${clip(w.reason, 200)}`)))),
    moreRows(rows.length, "coord land")));
}

/** @param {number} total @param {string} command one that lists them all */
function moreRows(total, command) {
  return total > mostRows && h("li.dim", { key: "more" }, `and ${number(total - mostRows)} more; see `, code(command));
}

/** @param {Overview} o */
function worktrees(o) {
  return o.worktrees.length > 0 && panel("Differs from the main checkout", count(o.worktrees.length, "worktree"),
    h("ul.rows", null, o.worktrees.map((drift) => h("li", { key: drift.checkout },
      h("a.line", { href: link("context", { checkout: drift.checkout, tab: "history", against: drift.main }), title: drift.checkout }, lastPart(drift.checkout)),
      h("p.dim", null, drift.summary)))));
}

/** @param {Message[]} messages */
function latest(messages) {
  return panel("Latest messages", h("a", { href: link("messages") }, "All messages"),
    messages.length === 0 ? empty("Nothing was said yet") : h("ul.rows.latest", null, messages.map((m) =>
      h("li", { key: m.id }, h("a.plainly", { href: link("messages", { thread: m.id }) },
        h("p.head", null, who(m.from), h("bdi.dim.line", null, destination(m)), when(m.ts)), h("p.clamp", null, clip(m.text, 240)))))));
}

/** @param {Message} m */
export function destination(m) {
  if (m.kind === "status") return "status";
  return m.to ? `→ ${m.to}` : `#${m.room}`;
}
