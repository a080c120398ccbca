// A checkout's versions.

import { h } from "../../dom.js";
import { panel, when, who } from "../../parts.js";
import { here } from "../../route.js";
import { placeholder } from "../../fetched.js";
import { about, isIn, linkTo } from "./scope.js";

/** So many are drawn at a time. */
const pageSize = 50;

/** @param {ContextScope} scope */
export function versions(scope) {
  const { page } = scope;
  const answer = about(scope, "versions", (checkout) => page.call("ContextService.ListSnapshots", { checkout }));
  if (!answer.value) return panel("Versions", null, placeholder(answer));

  const before = Number(page.params.get("before")) || 0;
  const rest = answer.value.snapshots.filter((s) => before === 0 || s.version < before);
  const shown = rest.slice(0, pageSize);
  const paging = [
    before > 0 && h("a", { href: here({ before: "" }) }, "Newest"), " ",
    rest.length > pageSize && h("a", { href: here({ before: shown[pageSize - 1].version }) }, "Older"),
  ];
  return panel("Versions", paging, h("ol.rows", null, shown.map((s) => row(scope, s, before))));
}

/** @param {ContextScope} scope @param {Snapshot} s @param {number} before */
function row({ page, checkout, baselines }, s, before) {
  const readers = baselines.filter((b) => isIn(b, checkout) && b.hash === s.aggregate_hash);
  const isChosen = s.version === Number(page.params.get("version"));
  return h(`li.${isChosen ? "chosen" : ""}`, { key: s.version },
    h("p.head", null,
      h("a", { href: linkTo(checkout, { tab: "history", version: s.version, before }) }, `v${s.version}`),
      h("span.line", { title: s.summary }, s.summary || (s.version === 1 ? "first scan" : "")),
      when(s.created_at)),
    readers.length > 0 && h("p.readers", null, h("span.dim", null, "In use by"), readers.map((b) => who(b.name))));
}
