// One row for each agent, with its entries in slots of equal time.

import { h } from "../../dom.js";
import { ago, count } from "../../format.js";
import { panel, who } from "../../parts.js";
import { link } from "../../route.js";

const slots = 60;
const slotSeconds = [1, 2, 4, 10, 20, 30, 60, 120, 360, 720, 1440, 5760, 20_160];
const day = 86_400_000;
const legend = { edit: "in the editor", talk: "messages", work: "tasks and the rest" };

/** @param {TimelineEntry[]} entries newest first @param {number} end the time at the right edge */
export function lanes(entries, end) {
  // Slots lie on whole multiples of their length, so that bars hold still between two draws.
  const needed = (end - entries[entries.length - 1].ts) / (slots - 1);
  const slot = slotSeconds.map((s) => 1000 * s).find((ms) => ms >= needed) ?? Math.ceil(needed / day) * day;
  const first = Math.floor(end / slot) - slots + 1;
  /** @param {TimelineEntry} e */
  const slotOf = (e) => Math.min(Math.floor(e.ts / slot) - first, slots - 1);

  const byAgent = [...Map.groupBy(entries, (e) => e.agent)].toSorted(([a], [b]) => (a < b ? -1 : 1));
  const marks = Object.entries(legend).map(([sort, label]) => h("span.legend", null, h(`i.mark.${sort}`), label));
  const times = [slots, slots / 2, 0].map((back) => h("span", null, ago(end - back * slot)));
  return panel("Activity", marks, h("div.lanes", null,
    byAgent.map(([name, own]) => lane(name, own, slotOf)),
    h("div.lane.axis", null, h("span"), h("p", null, times))));
}

/** @param {string} name @param {TimelineEntry[]} own @param {(e: TimelineEntry) => number} slotOf */
function lane(name, own, slotOf) {
  const attributes = { key: name, href: link("timeline", { agent: name }), "aria-label": `${name}: ${count(own.length, "event")}` };
  return h("a.lane.plainly", attributes,
    who(name),
    h("div.track", { style: `--slots: ${slots}` }, [...Map.groupBy(own, slotOf)].map(([at, some]) => bar(at, some))));
}

/** @param {number} at @param {TimelineEntry[]} some */
function bar(at, some) {
  const style = `grid-column: ${at + 1}; height: ${Math.min(100, 35 + 15 * some.length)}%`;
  const parts = [...Map.groupBy(some, (e) => e.sort)].map(([sort, same]) => h(`i.${sort}`, { style: `flex: ${same.length}` }));
  return h("span", { style, title: count(some.length, "event") }, parts);
}
