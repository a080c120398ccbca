// The lint's findings, and the repairs that are safe.

import { action, whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { count, number, sentence } from "../../format.js";
import { code, empty, panel, tag } from "../../parts.js";
import { placeholder } from "../../fetched.js";
import { patch } from "./patch.js";
import { about, titleOf } from "./scope.js";

/** So many findings are drawn. */
const mostFindings = 200;

/** @param {ContextScope} scope */
export function findings(scope) {
  const { page } = scope;
  const refusal = whyNot(page, "LintService.LintContext");
  if (refusal) return panel("Findings", null, empty("The lint cannot run from here", sentence(refusal)));

  const answer = about(scope, "lint", (checkout) => load(page, checkout));
  const report = answer.value;
  if (!report) return panel("Findings", null, placeholder(answer));

  const judged = report.clients.map((name) => titleOf(scope, name)).join(", ");
  const more = report.omitted + Math.max(0, report.findings.length - mostFindings);
  const errorsFirst = report.findings.toSorted((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
  return [
    panel("Findings", judged && `For ${judged}`,
      errorsFirst.length === 0 ? empty("Nothing is wrong with this checkout's context") : h("ul.rows", null,
        errorsFirst.slice(0, mostFindings).map(finding),
        more > 0 && h("li.dim", { key: "more" }, `and ${number(more)} more; see `, code("coord context lint")))),
    report.repairs.length > 0 && repairs(scope, report, answer.again),
  ];
}

/** A dry run also has the findings, but a read-only page cannot make one. @param {Page} page @param {string} checkout */
async function load(page, checkout) {
  if (!whyNot(page, "LintService.FixContext")) return page.call("LintService.FixContext", { checkout, dry_run: true });
  return { ...(await page.call("LintService.LintContext", { checkout })), repairs: [], plan: "" };
}

/** @param {Finding} f */
function finding(f) {
  return h("li.finding", { key: [f.rule, f.client, f.source, f.line].join(" ") },
    h("p.head", null,
      tag(f.severity, f.severity === "error" ? "bad" : "warn"),
      h("code.line", { title: f.source }, f.source, f.line > 0 && `:${f.line}`),
      h("span.when", null, f.rule)),
    h("p.text", null, f.message),
    h("p.dim.text", null, f.fixable && [tag("repair below", "accent"), " "], f.fix));
}

/** @param {ContextScope} scope @param {Repairs} report @param {() => void} again */
function repairs({ page, checkout }, report, again) {
  const all = count(report.repairs.length, "repair");
  const apply = action(page, {
    label: "Make the repairs",
    rpc: "LintService.FixContext",
    request: { checkout: checkout.id, plan: report.plan },
    seen: { plan: report.plan },
    style: "primary",
    done() {
      again();
      return `Made ${all}. They are not committed.`;
    },
  });
  return panel("Safe repairs", all,
    h("div.pad", null, h("div.decide", null, apply, h("span.dim", null, "They delete none of your text."))),
    h("ul.rows", null, report.repairs.map(repair)));
}

/** @param {Repair} one */
function repair(one) {
  return h("li.change", { key: one.source },
    h("p.head", null, tag(one.action), h("code.line", null, one.source, one.target && ` → ${one.target}`)),
    one.patch && patch(one.source, one.patch));
}
