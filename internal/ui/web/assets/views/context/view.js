// What the editors are told: which loads what, what is wrong with it, and who is on which version.

import { h } from "../../dom.js";
import { choice, code, empty, old, panel, tag, who } from "../../parts.js";
import { link } from "../../route.js";
import { comparison } from "./comparison.js";
import { versions } from "./history.js";
import { findings } from "./lint.js";
import { resources } from "./resources.js";
import { isIn, linkTo, nameOf } from "./scope.js";

/** @type {Record<string, {label: string, draw: (scope: ContextScope) => Child}>} */
const tabs = {
  "": { label: "who loads what", draw: resources },
  lint: { label: "findings", draw: findings },
  history: { label: "history", draw: (scope) => [comparison(scope), versions(scope)] },
};

/** @param {Page} page */
export async function draw(page) {
  /** @type {[{checkouts: Checkout[], editors: Editor[]}, Baseline[]]} */
  const [{ checkouts, editors }, baselines] = await Promise.all([page.get("checkouts"), loadBaselines(page)]);
  if (checkouts.length === 0) return empty("No checkout has reported its context yet", "It appears once a linked daemon runs.");

  const checkout = choose(page.params, checkouts, baselines);
  if (!checkout) {
    return empty("That checkout is not there any more", code(page.params.get("checkout") ?? ""), " was removed or moved. ",
      h("a", { href: link("context") }, "See the others"), ".");
  }
  const scope = { page, checkout, checkouts, editors, baselines };
  const tab = Object.keys(tabs).find((name) => name === page.params.get("tab")) ?? "";
  return h("div.split.context", null,
    h("div.stack", null,
      h("nav.choices", { "aria-label": "Context" },
        Object.entries(tabs).map(([name, { label }]) => choice(linkTo(checkout, { tab: name }), name === tab, label)),
        h("span.dim.line", null, `${nameOf(scope, checkout)} · version ${checkout.version}`)),
      checkout.offline_since > 0 && h("p.banner.warn", null, offline(checkout)),
      tabs[tab].draw(scope)),
    h("div.stack", null, whoIsWhere(scope, tab)));
}

/** @param {Page} page */
async function loadBaselines(page) {
  const hosts = new Set(page.overview.agents.map(({ agent }) => agent.host));
  const lists = await Promise.all([...hosts].map((host) => page.call("BaselineService.ListBaselines", { host })));
  return lists.flatMap((list) => list.baselines);
}

/** Returns nothing if the address names one that is gone. @param {URLSearchParams} params @param {Checkout[]} all @param {Baseline[]} baselines */
function choose(params, all, baselines) {
  const id = params.get("checkout");
  if (id) return all.find((c) => c.id === id);
  const baseline = baselines.find((b) => b.name === params.get("agent"));
  const own = baseline && all.toSorted((a, b) => a.offline_since - b.offline_since).find((c) => isIn(baseline, c));
  return own ?? all.find((c) => c.id === c.reference) ?? all[0];
}

/** @param {Checkout} c */
function offline(c) {
  return old(c.offline_since, "Its machine is offline, so its context may have changed since.");
}

/** @param {ContextScope} scope @param {string} tab */
function whoIsWhere(scope, tab) {
  const { checkouts, page } = scope;
  const explanation = page.visitor.hub ? "Each is compared with one whose files most others have too." : "";
  return panel("Who is on which version", null,
    h("ul.rows", null, checkouts.map((c) => checkoutRow(scope, c, tab))),
    checkouts.length > 1 && explanation && h("p.explanation", null, explanation));
}

/** @param {ContextScope} scope @param {Checkout} c @param {string} tab */
function checkoutRow(scope, c, tab) {
  const reference = scope.checkouts.find((other) => other.id === c.reference) ?? c;
  const differs = h("a", { href: linkTo(c, { tab: "history", against: reference.id }) }, tag("differs"));
  return h(`li.checkout.${c === scope.checkout ? "chosen" : ""}`, { key: c.id },
    h("p.head", null,
      h("a.line", { href: linkTo(c, { tab }), title: c.path }, nameOf(scope, c)),
      c.workspace_hash !== reference.workspace_hash && differs,
      h("span.when", { title: "The hash of the files that come with the checkout" }, code(c.workspace_hash))),
    c.offline_since > 0 && h("p", null, old(c.offline_since, "offline")),
    scope.baselines.filter((b) => isIn(b, c)).map((b) => reader(b, c)));
}

/** @param {Baseline} b @param {Checkout} c */
function reader(b, c) {
  const stale = h("a", { href: link("context", { tab: "history", agent: b.name }), title: b.changed }, tag("stale"));
  const standing = c.offline_since > 0 ? "not known" : "current";
  return h("p.head.reader", { key: b.agent_id }, who(b.name), h("span.when", null, b.changed ? stale : standing));
}
