// What differs: in one version, from another checkout, or from what an agent has seen.

import { h } from "../../dom.js";
import { count, number, words } from "../../format.js";
import { opened } from "../../opened.js";
import { code, empty, tag, unknown } from "../../parts.js";
import { here } from "../../route.js";
import { placeholder } from "../../fetched.js";
import { patch } from "./patch.js";
import { about, isIn, linkTo, nameOf } from "./scope.js";

/** Draws what the address asks to compare, if anything. @param {ContextScope} scope */
export function comparison(scope) {
  const { params } = scope.page;
  const agent = params.get("agent");
  const against = params.get("against");
  const version = Number(params.get("version"));
  if (agent) return missedBy(scope, agent);
  if (against) return fromCheckout(scope, against);
  return version > 0 && inVersion(scope, version);
}

/** @param {ContextScope} scope @param {string} title @param {Child[]} body */
function frame(scope, title, ...body) {
  const close = linkTo(scope.checkout, { tab: "history", before: scope.page.params.get("before") ?? "" });
  return opened({ key: here({ before: "" }), title, close }, body);
}

/** @param {ContextScope} scope @param {number} version */
function inVersion(scope, version) {
  const title = `Changes in version ${version}`;
  if (version === 1) return frame(scope, title, empty("This is the first version"));
  return frame(scope, title, differences(scope, { to: `v${version}` }, "What has changed stays on its machine."));
}

/** @param {ContextScope} scope @param {string} id */
function fromCheckout(scope, id) {
  const other = scope.checkouts.find((c) => c.id === id);
  const name = nameOf(scope, scope.checkout);
  if (!other) return frame(scope, `To ${name}`, doubt(["The checkout to compare it with, ", code(id), ", is not there any more."]));
  // For any editor, a server counts only where both checkouts have started it.
  const request = { from: other.aggregate_hash, client: "any" };
  const rest = scope.page.visitor.hub && other.aggregate_hash !== scope.checkout.aggregate_hash
    ? "Nothing that the hub has differs. Private files stay on each machine."
    : "";
  return frame(scope, `From ${nameOf(scope, other)} to ${name}`, differences(scope, request, rest));
}

/** @param {ContextScope} scope @param {string} name */
function missedBy(scope, name) {
  const title = `What ${name} missed`;
  const b = scope.baselines.find((one) => one.name === name);
  if (!b) return frame(scope, title, doubt(`What ${name} has seen is not known. It may have left, or taken another name.`));
  if (!b.changed && scope.checkout.offline_since === 0) return frame(scope, title, empty(`${name} is current`));

  const summary = b.changed && h("div.pad", null, h("p", null, "Its machine reports: ", h("bdi", null, b.changed)));
  const elsewhere = `The text is on ${b.host}. To see it, run "coord ui" there.`;
  if (!isIn(b, scope.checkout)) return frame(scope, title, summary, doubt(elsewhere));
  const request = { from: b.hash, client: b.client || "any", launch_dir: b.launch_dir, agent_id: b.agent_id };
  return frame(scope, title, summary, differences(scope, request, elsewhere));
}

/** @param {Child} why */
function doubt(why) {
  return h("div.pad", null, h("p", null, unknown(""), why));
}

/**
 * @param {ContextScope} scope
 * @param {object} request
 * @param {string} ifNone what to say if no change shows, though there is one
 */
function differences(scope, request, ifNone) {
  /** @param {string} checkout */
  const compare = (checkout) => scope.page.call("ContextService.DiffSnapshots", { checkout, ...request });
  const answer = about(scope, `diff ${JSON.stringify(request)}`, compare);
  if (!answer.value) return placeholder(answer);

  const { changes, omitted } = answer.value;
  if (changes.length === 0) return scope.page.visitor.hub && ifNone ? doubt(ifNone) : empty("No file or tool differs");
  return h("ul.rows", { "aria-label": count(changes.length + omitted, "change") },
    changes.map(change),
    omitted > 0 && h("li.dim", null, `${number(omitted)} more did not fit.`));
}

/** @param {ResourceChange} c */
function change(c) {
  const remarks = [words(c.kind), c.author && `by ${c.author}`, c.needs_restart && "needs a restart"];
  return h("li.change", { key: c.id },
    h("p.head", null, tag(c.change), h("b.line", null, c.source), h("span.when", null, remarks.filter(Boolean).join(" · "))),
    c.details.map((detail) => h("p.text.remark", null, detail)),
    c.patch && patch(c.source, c.patch));
}
