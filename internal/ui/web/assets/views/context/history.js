// A checkout's versions, and what differs between two snapshots.

import { h } from "../../dom.js";
import { count, lastPart, number, words } from "../../format.js";
import { code, empty, panel, tag, when, who } from "../../parts.js";
import { link } from "../../route.js";

const longestPatch = 2000;

/** @param {ContextScope} scope */
export async function history(scope) {
  const { call, now, baselines } = scope;
  const { title, version, request } = comparison(scope);
  const { snapshots } = await call("ContextService.ListSnapshots", { checkout: now.checkout, limit: 50 });
  const diff = version === 1 ? undefined : await call("ContextService.DiffSnapshots", { checkout: now.checkout, ...request });
  return [
    panel(title, diff && count(diff.changes.length + diff.omitted, "change"),
      diff ? changes(diff) : empty("This is the first version", "Edit an instruction file, and its diff appears here.")),
    panel("Versions", null, h("ol.rows", null, snapshots.map((s) => h(`li.${s.version === version ? "chosen" : ""}`, { key: s.version },
      h("p.head", null,
        h("a", { href: link("context", { checkout: now.checkout, tab: "history", version: s.version }) }, `v${s.version}`),
        h("span.line", null, s.summary || "first scan"),
        when(s.created_at)),
      readers(baselines.filter((b) => b.hash === s.aggregate_hash)))))),
  ];
}

/** @param {Baseline[]} baselines */
function readers(baselines) {
  return baselines.length > 0 && h("p.readers", null, h("span.dim", null, "In use by"), baselines.map((b) => who(b.name)));
}

/** Picks what the address asks to compare. @param {ContextScope} scope */
function comparison({ params, now, missed, checkouts }) {
  const other = checkouts.find((s) => s.checkout === params.get("against"));
  if (missed) return { title: `What ${missed.name} missed`, request: { from: missed.hash, client: missed.client || "any", launch_dir: missed.launch_dir } };
  if (other) return { title: `From ${lastPart(other.checkout)} to ${lastPart(now.checkout)}`, request: { from: other.aggregate_hash } };
  const version = Number(params.get("version")) || now.version;
  return { title: `Changes in version ${version}`, version, request: { to: `v${version}` } };
}

/** @param {Diff} diff */
function changes(diff) {
  if (diff.changes.length === 0) return empty("Nothing differs");
  return h("ul.rows", null,
    diff.changes.map((c) => h("li.change", { key: c.id },
      h("p.head", null, tag(c.change), h("b.line", null, c.source), h("span.when", null, words(c.kind), c.author && ` by ${c.author}`, c.needs_restart && " · needs a restart")),
      c.details.map((detail) => h(`p.text.note.${/\badded\b/.test(detail) ? "good" : /\bremoved\b/.test(detail) ? "bad" : "warn"}`, null, detail)),
      c.patch && patch(c.patch))),
    diff.omitted > 0 && h("li.dim", null, `${number(diff.omitted)} more did not fit.`));
}

/** Colours a unified diff. @param {string} text */
function patch(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  /** @type {Record<string, string>} */
  const styles = { "+": "ins", "-": "del", "@": "span.hunk" };
  // A file's two header lines are those just before a hunk; a changed line can begin the same way.
  /** @param {number} i */
  const opensFile = (i) => lines[i]?.startsWith("--- ") && lines[i + 1]?.startsWith("+++ ") && lines[i + 2]?.startsWith("@@");
  return h("pre.patch", { tabindex: 0 },
    lines.slice(0, longestPatch).map((line, i) => h(opensFile(i) || opensFile(i - 1) ? "span.hunk" : (styles[line[0]] ?? "span"), null, line || " ")),
    lines.length > longestPatch && h("span.hunk", null, "Cut here. All of it: ", code("coord context diff")));
}
