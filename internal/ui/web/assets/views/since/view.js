// What has happened, and what was spent, while the person was away.

import { leftAt } from "../../absence.js";
import { h } from "../../dom.js";
import { span } from "../../format.js";
import { choice } from "../../parts.js";
import { here } from "../../route.js";
import { digest } from "./digest.js";
import { usage } from "./usage.js";

const hour = 3_600_000;

/** The whiles on offer, in hours. */
const whiles = { 1: "last hour", 8: "8 hours", 24: "24 hours", 168: "7 days", 720: "30 days" };

/** The while to show if it is not known when the person left. */
const usualHours = 24;

/** @param {Page} page */
export async function draw(page) {
  const left = leftAt();
  const hours = Number(page.params.get("hours")) || (left ? 0 : usualHours);
  const since = Math.floor(hours === 0 && left ? left : Date.now() - hours * hour);
  const [happened, spent] = await Promise.all([digest(page, since), usage(page, since)]);
  return h("div.since.stack", null,
    h("nav.choices", { "aria-label": "Since when" },
      left && choice(here({ hours: "" }), hours === 0, `since you left, ${span(Date.now() - left)} ago`),
      Object.entries(whiles).map(([n, label]) => choice(here({ hours: n }), Number(n) === hours, label))),
    h("div.halves", null, happened, spent));
}
