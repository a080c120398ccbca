// What all parts of the view share: the names of checkouts, addresses, and answers about a snapshot.

import { lastPart } from "../../format.js";
import { link } from "../../route.js";
import { fetched, period } from "../../fetched.js";

/** Returns the shortest name that no other checkout has. On a hub it has the machine. @param {ContextScope} scope @param {Checkout} c */
export function nameOf({ page, checkouts }, c) {
  /** @param {string} name @param {Checkout} one */
  const placed = (name, one) => (page.visitor.hub ? `${one.host}:${name}` : name);
  /** @type {((one: Checkout) => string)[]} */
  const forms = [(one) => placed(lastPart(one.path), one), (one) => placed(one.path, one)];
  const unique = forms.find((form) => checkouts.every((other) => other === c || form(other) !== form(c)));
  return unique ? unique(c) : `${forms[0](c)} (${c.id})`;
}

/** @param {Baseline} b @param {Checkout} c */
export function isIn(b, c) {
  return b.host === c.host && b.checkout === c.path;
}

/** @param {Checkout} c @param {Params} [params] */
export function linkTo(c, params) {
  return link("context", { checkout: c.id, ...params });
}

/**
 * Returns an answer about the chosen checkout. It is fetched again when that changes, and now and then.
 * @template T
 * @param {ContextScope} scope
 * @param {string} name
 * @param {(checkout: string) => Promise<T>} fetchAnswer
 */
export function about({ page, checkout }, name, fetchAnswer) {
  return fetched(page, `context ${checkout.id} ${name}`, () => fetchAnswer(checkout.id), `${checkout.version} ${period()}`);
}

/** @param {ContextScope} scope @param {string} name */
export function titleOf({ editors }, name) {
  return editors.find((editor) => editor.name === name)?.title ?? name;
}
