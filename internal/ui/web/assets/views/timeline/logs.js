// Reads one page of two logs: the audit trail, and what editors told their hooks.

import { whyNot } from "../../action.js";

/** So many entries of each log are fetched, and so many of both are kept. */
const mostFetched = 500;
const pageSize = 100;

/** Each message has these events too, and they tell a person nothing. */
const quiet = new Set(["message.read", "message.deliver"]);

/** @param {Page} page @param {string} agent @param {string} task @returns {Promise<{recent: Logs, shown: Logs}>} */
export async function readLogs(page, agent, task) {
  const seq = Number(page.params.get("seq")) || 0;
  const id = Number(page.params.get("id")) || 0;
  const hasActivity = !task && !whyNot(page, "ActivityService.ListActivity");
  const [audit, activity] = await Promise.all([
    page.call("AuditService.ListEvents", { filter: { agent, task_id: task }, limit: mostFetched, before_seq: seq }),
    hasActivity ? page.call("ActivityService.ListActivity", { agent, limit: mostFetched, before_id: id }) : { entries: [], total: 0 },
  ]);
  const fetched = {
    events: audit.events.toReversed(),
    activity: activity.entries,
    hasMoreEvents: audit.more,
    hasMoreActivity: activity.total > activity.entries.length,
  };
  return { recent: newest(fetched, Infinity), shown: newest(fetched, pageSize) };
}

/**
 * Takes entries from both logs, newest first. It stops where one log runs out and has more, since
 * the other alone would mislead.
 * @param {{events: AuditEvent[], activity: Activity[], hasMoreEvents: boolean, hasMoreActivity: boolean}} fetched
 * @param {number} limit
 * @returns {Logs}
 */
function newest({ events, activity, hasMoreEvents, hasMoreActivity }, limit) {
  let e = 0;
  let a = 0;
  let taken = 0;
  const isCut = () => (e === events.length && hasMoreEvents) || (a === activity.length && hasMoreActivity);
  const hasRest = () => e < events.length || a < activity.length;
  while (taken < limit && hasRest() && !isCut()) {
    if ((events[e]?.ts ?? -1) >= (activity[a]?.ts ?? -1)) {
      taken += quiet.has(events[e].action) ? 0 : 1;
      e++;
    } else {
      taken++;
      a++;
    }
  }

  const older = { seq: cursor(events.map((one) => one.seq), e), id: cursor(activity.map((one) => one.id), a) };
  return {
    events: events.slice(0, e).filter((one) => !quiet.has(one.action)),
    activity: activity.slice(0, a),
    older: hasRest() || isCut() ? older : undefined,
  };
}

/** Returns the number under which a log goes on. 1 is under all. @param {number[]} numbers @param {number} taken */
function cursor(numbers, taken) {
  return taken < numbers.length ? numbers[taken] + 1 : (numbers.at(-1) ?? 1);
}
