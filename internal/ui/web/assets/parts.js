// The pieces that several views are made of.

import { Failure, isPassing } from "./api.js";
import { h } from "./dom.js";
import { ago, clip, sentence, words } from "./format.js";

/** The states that each tone stands for. */
const tones = {
  good: ["working", "in_progress", "approved", "added", "loaded", "current", "passed"],
  accent: ["approval", "pending_approval", "mail", "ready"],
  warn: [
    "check", "needs_person", "landing", "sent_back", "limited", "budget", "unclaimed", "waiting", "stale", "held",
    "blocked", "changed", "truncated", "untrusted", "differs", "high", "conflict",
  ],
  bad: ["stalled", "failed", "stopped", "paused", "rejected", "removed", "invalid", "unreadable", "oversize", "cut_off"],
};

/** @param {string} state */
export function tone(state) {
  return Object.entries(tones).find(([, states]) => states.includes(state))?.[0] ?? "plain";
}

/** A task that only awaits its turn is no cause for alarm. @param {Task} t */
export function taskTone(t) {
  const isHeldUp = t.assigned_agent || t.failed_dependencies.length > 0 || t.approvals.length > 0;
  if (t.status === "blocked" && !isHeldUp) return "plain";
  return tone(t.stalled ? "stalled" : t.status);
}

/** @param {string} state */
export function tag(state, shade = tone(state)) {
  return h(`span.tag.${shade}`, null, words(state));
}

/** A name, in a colour that it keeps on every view. Red, amber and green are left to states. @param {string} name */
export function who(name) {
  let hash = 0;
  for (const char of name) hash = (hash * 131 + (char.codePointAt(0) ?? 0)) % 9973;
  return h("bdi.who", { style: `--hue: ${185 + ((hash * 67) % 165)}` }, name);
}

/** @param {number} ts */
export function when(ts) {
  return ts > 0 && h("time.when", { title: new Date(ts).toString() }, ago(ts));
}

/** @param {string} title @param {Child} aside @param {Child[]} body */
export function panel(title, aside, ...body) {
  return h("section.panel", { key: title, "aria-label": title },
    h("header", null, h("h2", null, title), h("div.aside", null, aside)),
    body);
}

/** @param {string} title @param {Child[]} advice */
export function empty(title, ...advice) {
  return h("div.empty", null, h("strong", null, title), advice.length > 0 && h("p", null, advice));
}

/** @param {string} text */
export function code(text) {
  return h("code", null, text);
}

/** A link among others of which one is chosen. @param {string} href @param {boolean} chosen @param {Child[]} label */
export function choice(href, chosen, ...label) {
  return h("a.choice", { key: href, href, "aria-current": chosen && "true" }, label);
}

/** @param {[string, Child][]} rows those without a value are left out */
export function facts(rows) {
  const given = rows.filter(([, value]) => value);
  return h("dl.facts", null, given.map(([name, value]) => [h("dt", { key: name }, name), h("dd", { key: name }, value)]));
}

/** @param {string} name @param {string[]} headings @param {Child} rows */
export function table(name, headings, rows) {
  return h(`table.${name}`, null,
    h("thead", null, h("tr", null, headings.map((text) => h("th", { scope: "col" }, text)))),
    h("tbody", null, rows));
}

/** Folds a long text behind its start. @param {string} text @param {number} [limit] in characters */
export function expandable(text, limit = 300) {
  const start = clip(text.split("\n", Math.ceil(limit / 50)).join("\n"), limit);
  if (start === text) return h("p.text", null, text);
  return h("details.expandable", null,
    h("summary", null, h("span.text", null, start), h("span.more", null, "Show all"), h("span.less", null, "Show less")),
    h("p.text", null, text));
}

/** Stands where the page would show something that it does not know. @param {string} why */
export function unknown(why) {
  return h("span.doubt", null, tag("unknown", "warn"), " ", why);
}

/** Marks what was true at some time, and may no longer be. @param {number} ts 0 if not known @param {string} why */
export function old(ts, why) {
  return h("span.doubt", null, tag(ts > 0 ? `as of ${ago(ts)}` : "old", "warn"), " ", why);
}

/**
 * Lets one part of a view fail, and the others be drawn.
 * @template T
 * @param {Promise<T>} promise
 * @returns {Promise<T | Error>}
 */
export function orFailure(promise) {
  return promise.catch((error) => {
    if (error instanceof Failure && !isPassing(error)) return error;
    throw error; // The frame says that the server is away, and keeps the view as it is.
  });
}

/** @param {unknown} error @param {Child} [wayOut] */
export function failed(error, wayOut) {
  return empty("This could not be loaded", sentence(error), " ", wayOut);
}
