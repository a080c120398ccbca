// What has happened in a while, as in "coord status --since".

import { h } from "../../dom.js";
import { number } from "../../format.js";
import { named } from "../../names.js";
import { empty, expandable, failed, orFailure, panel, when, who } from "../../parts.js";
import { here, link } from "../../route.js";

/** So many entries of a kind are drawn until the person asks for all. */
const mostRows = 10;

/** @param {Page} page @param {number} since */
export async function digest(page, since) {
  /** @type {Digest | Error} */
  const d = await orFailure(page.get("digest", { since: String(since) }));
  if (d instanceof Error) return panel("What happened", null, failed(d));

  const groups = groupsOf(d).filter(([, entries]) => entries.length > 0);
  return h("div.stack", null,
    panel("What happened", null, h("div.totals", null,
      total("finished", d.finished),
      total("landed", d.landed),
      total("sent back", d.sent_back),
      total("failed or canceled", d.failed)),
    groups.length === 0 && empty("Nothing has ended or gone wrong in this while")),
    groups.map(([title, entries]) => group(page, title, entries)));
}

/** Those that may need the person come first. @param {Digest} d @returns {[string, DigestEntry[]][]} */
function groupsOf(d) {
  const landed = new Set(d.landed.map((entry) => entry.task_id));
  const rest = d.finished.filter((entry) => !landed.has(entry.task_id));
  return [
    ["Failed or canceled", d.failed],
    ["Sent back", d.sent_back],
    ["Finished, not landed", rest.filter((entry) => entry.has_code)],
    ["Limited", d.limited],
    ["Crashed", d.crashed],
    ["Handed over", d.handed_over],
    ["Landed", d.landed],
    ["Finished, with no code to land", rest.filter((entry) => !entry.has_code)],
  ];
}

/** @param {string} label @param {DigestEntry[]} entries */
function total(label, entries) {
  return h("p", { key: label }, h(`b.${entries.length > 0 ? "" : "dim"}`, null, number(entries.length)), " ", label);
}

/** @param {Page} page @param {string} title @param {DigestEntry[]} oldestFirst */
function group(page, title, oldestFirst) {
  const shown = oldestFirst.toReversed().slice(0, page.params.get("all") === title ? Infinity : mostRows);
  const all = h("a", { href: here({ all: title }) }, `Show all ${number(oldestFirst.length)}`);
  return panel(title, number(oldestFirst.length), h("ul.rows", null,
    shown.map(row),
    shown.length < oldestFirst.length && h("li", { key: "more" }, all)));
}

/** @param {DigestEntry} entry */
function row({ agent, task_id: id, title, text, at, count }) {
  const subject = id
    ? [h("span.subject", null, named(title || "unknown task", id, link("tasks", { task: id }))), agent && who(agent)]
    : h("a", { href: link("timeline", { agent }) }, who(agent));
  return h("li", { key: id || agent },
    h("p.head", null, subject, count > 1 && h("small", null, `${number(count)} times, last:`), when(at)),
    text && h("div.dim", null, expandable(text, 200)));
}
