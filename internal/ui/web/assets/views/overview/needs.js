// What waits on the person: requests to decide, concerns, and mail.

import { action, pick, whyNot } from "../../action.js";
import { resume } from "../../brake.js";
import { h } from "../../dom.js";
import { draft } from "../../draft.js";
import { count, number, span } from "../../format.js";
import { namesIn, taskName, tasksByID } from "../../names.js";
import { code, empty, expandable, panel, tag, when, who } from "../../parts.js";
import { here, link } from "../../route.js";

/** So many requests, and so many concerns, are drawn until the person asks for all. */
const mostRows = 20;

/** @param {Page} page */
export async function needs(page) {
  const { approvals, concerns, unread } = page.overview;
  const limit = page.params.has("all") ? Infinity : mostRows;
  const asks = approvals.slice(0, limit);
  const [tasks, letters] = await Promise.all([tasksByID(page, asks.map((ask) => ask.task_id)), mail(page)]);
  const total = approvals.length + concerns.length + Math.min(unread, 1);
  const rows = [
    ...asks.map((ask) => approval(page, ask, tasks.get(ask.task_id))),
    ...concerns.slice(0, limit).map((c) => concern(page, c)),
    ...letters,
  ];
  const advice = "Approvals, work to check or land, and agents that are blocked, stalled or stale, appear here.";
  return panel("Waiting on you", total > 0 && total,
    total === 0 ? empty("Nothing waits on you", advice) : h("ul.rows", null, rows,
      total > rows.length && h("li", { key: "more" }, h("a", { href: here({ all: 1 }) }, `Show all ${number(total)}`))));
}

/** @param {Page} page @param {Approval} ask @param {Task | undefined} task */
function approval(page, ask, task) {
  const comment = draft(page, `decision ${ask.id}`);
  /** @param {string} label @param {string} decision @param {"primary"} [style] */
  const decide = (label, decision, style) => action(page, {
    label,
    rpc: "ApprovalService.DecideApproval",
    request: () => ({ id: ask.id, decision, comments: comment.get("text") }),
    seen: pick(ask, "status"),
    draft: comment,
    done: `${ask.requester}'s request was ${decision}.`,
    style,
  });
  // These are no form's buttons, so Enter in the comment decides nothing.
  const controls = h("div.decide", { role: "group", "aria-label": `Request of ${ask.requester}` },
    comment.field("input", "text", { "aria-label": "Comment", placeholder: "Comment (optional)", maxlength: 2000 }),
    decide("Approve", "approved", "primary"),
    decide("Reject", "rejected"));
  return h("li.need.ask", { key: ask.id },
    tag("approval"),
    h("div.body", null,
      h("p.dim", null,
        who(ask.requester), ask.for_person ? " asks you" : ` asks ${ask.approver_role}`,
        ask.task_id && [" about ", taskName(ask.task_id, task)],
        ` · expires in ${span(ask.expires_at - Date.now())}`),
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
    h("a.next", { href: link("messages", { thread: m.id }) }, m.next_offset > 0 ? "Read on" : "Reply"));
  return [h("li.need", { key: "mail" },
    tag("mail"),
    h("div.body", null,
      shown.map(letter),
      unread > shown.length && h("p.dim", null, `and ${number(unread - shown.length)} more`)),
    markRead(page, shown))];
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
