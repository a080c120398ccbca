// What waits on the person: requests to decide, concerns, and mail.

import { action, button, pick, whyNot } from "../../action.js";
import { resume } from "../../brake.js";
import { h } from "../../dom.js";
import { draft, drafts } from "../../draft.js";
import { count, number, span } from "../../format.js";
import { namesIn, taskName, tasksByID } from "../../names.js";
import { code, empty, expandable, panel, tag, when, who } from "../../parts.js";
import { takesReply } from "../../reply.js";
import { here, link } from "../../route.js";

/** So many requests, and so many concerns, are drawn until the person asks for all. */
const mostRows = 20;

/** Counts what waits on the person. @param {Page | undefined} page */
export function waiting(page) {
  if (!page) return 0;
  const { approvals, concerns, unread } = page.overview;
  return approvals.length + concerns.length + Math.min(unread, 1);
}

/** @param {Page} page */
export async function needs(page) {
  const { approvals, concerns, alert_failure: alertFailure } = page.overview;
  const limit = page.params.has("all") ? Infinity : mostRows;
  const asks = [...endedWithComment(page), ...approvals.slice(0, limit)];
  const [tasks, letters] = await Promise.all([tasksByID(page, asks.map((ask) => ask.task_id)), mail(page)]);
  const total = waiting(page);
  const hasMore = Math.max(approvals.length, concerns.length) > limit;
  const rows = [
    ...asks.map((ask) => approval(page, ask, tasks.get(ask.task_id))),
    ...concerns.slice(0, limit).map((c) => concern(page, c)),
    ...letters,
  ];
  const advice = "Approvals, work to check or land, and agents that are blocked, stalled or stale, appear here.";
  return panel("Waiting on you", total > 0 && total,
    rows.length === 0 ? empty("Nothing waits on you", advice) : h("ul.rows", null, rows,
      hasMore && h("li", { key: "more" }, h("a", { href: here({ all: 1 }) }, `Show all ${number(total)}`))),
    alertFailure && h("p.footnote.warn", null, `Alerts do not reach you: ${alertFailure}`));
}

/** A request stays, after it has ended, for as long as the person's comment on it does. @param {Page} page @returns {Approval[]} */
function endedWithComment(page) {
  return drafts(page, "decision ").map((comment) => comment.about).filter((ask) => hasEnded(page, ask));
}

/** @param {Page} page @param {Approval} ask */
function hasEnded(page, ask) {
  return !page.overview.approvals.some(({ id }) => id === ask.id);
}

/** @param {Page} page @param {Approval} ask @param {Task | undefined} task */
function approval(page, ask, task) {
  const comment = draft(page, `decision ${ask.id}`, ask);
  const ended = hasEnded(page, ask) && "the request has expired or was decided";
  /** @param {string} label @param {string} decision @param {"primary"} [style] */
  const decide = (label, decision, style) => action(page, {
    label,
    rpc: "ApprovalService.DecideApproval",
    request: () => ({ id: ask.id, decision, comments: comment.get("text") }),
    seen: pick(ask, "status"),
    unless: ended,
    draft: comment,
    done: `${ask.requester}'s request was ${decision}.`,
    style,
  });
  // These are no form's buttons, so Enter in the comment decides nothing.
  const controls = h("div.decide", { role: "group", "aria-label": `Request of ${ask.requester}` },
    comment.field("input", "text", { "aria-label": "Comment", placeholder: "Comment (optional)", maxlength: 2000 }),
    decide("Approve", "approved", "primary"),
    decide("Reject", "rejected"),
    ended && button({ label: "Delete the comment", style: "link" }, () => comment.clear()));
  return h("li.need.ask", { key: ask.id },
    tag(ended ? "ended" : "approval"),
    h("div.body", null,
      h("p.dim", null,
        who(ask.requester), ask.for_person ? " asks you" : ` asks ${ask.approver_role}`,
        ask.task_id && [" about ", taskName(ask.task_id, task)],
        ` · ${ended || `expires in ${span(ask.expires_at - Date.now())}`}`),
      h("div.reason", null, expandable(ask.reason, 600)),
      ask.comments && h("div.dim", null, expandable(ask.comments)),
      controls),
    when(ask.created_at));
}

/** @param {Page} page @param {Concern} c */
function concern(page, c) {
  return h("li.need", { key: `${c.kind} ${c.agent} ${c.task_id}` },
    tag(c.kind),
    h("div.body.inline", null, c.agent && who(c.agent), expandable(c.text), remedy(page, c)),
    when(c.since));
}

/** @param {Page} page @param {Concern} c */
function remedy(page, c) {
  /** @param {string} href @param {string} label */
  const go = (href, label) => h("a.next", { href }, label);
  const agent = page.overview.agents.find((work) => work.agent.name === c.agent)?.agent;
  if (c.task_id) return go(link("tasks", { task: c.task_id }), "Open task");
  if (c.kind === "stale") return go(link("context", { tab: "history", agent: c.agent }), "See what it missed");
  if (agent && `${c.text} ${c.command}`.includes("coord resume")) return resume(page, agent);
  if (c.command.startsWith("coord fleet") && !whyNot(page, "FleetService.GetFleetAgent")) {
    return go(link("fleet", { agent: agent?.trouble?.fleet_name || c.agent }), "Open in Fleet");
  }
  if (c.command) return code(c.command);
  return go(link("timeline", { agent: c.agent }), "See activity");
}

/** Returns one row for all unread mail, or none. @param {Page} page */
async function mail(page) {
  const { mail: shown, unread } = page.overview;
  if (unread === 0) return [];
  const withNames = await namesIn(page, shown);
  /** @param {Message} m */
  const letter = (m) => h("div.inline", { key: m.id },
    who(m.from),
    withNames(m, 300),
    threadLink(page, m));
  return [h("li.need", { key: "mail" },
    tag("mail"),
    h("div.body", null,
      shown.map(letter),
      unread > shown.length && h("p.dim", null, `and ${number(unread - shown.length)} more`)),
    markRead(page, shown))];
}

/** @param {Page} page @param {Message} m */
function threadLink(page, m) {
  const label = m.next_offset > 0 ? "Read on" : takesReply(page, m) && "Reply";
  return label && h("a.next", { href: link("messages", { thread: m.id }) }, label);
}

/** @param {Page} page @param {Message[]} shown the oldest of the unread */
function markRead(page, shown) {
  return action(page, {
    label: "Mark read",
    rpc: "MessageService.Read",
    request: { source: "inbox", limit: shown.length },
    seen: { id: shown.at(-1)?.id },
    style: "small",
    async done({ lease, messages }) {
      if (!lease) return "That mail was read already.";
      await page.call("MessageService.Confirm", { lease });
      return `Marked ${count(messages.length, "message")} read.`;
    },
  });
}
