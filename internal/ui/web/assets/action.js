// An action is the one way in which the page changes anything. It names a record and the state in which
// that was drawn, and the server refuses it if that has changed.

import { isPassing } from "./api.js";
import { h } from "./dom.js";
import { randomID, sentence } from "./format.js";
import { agrees, say } from "./notices.js";
import { redraw } from "./redraw.js";

/**
 * Returns some fields of a record, as an action's "seen".
 * @template {object} Record
 * @param {Record} record
 * @param {(keyof Record)[]} fields
 */
export function pick(record, ...fields) {
  return Object.fromEntries(fields.map((field) => [field, record[field] ?? ""]));
}

/** Says why this visitor cannot make a call here, or nothing if they can. @param {Page} page @param {string} rpc */
export function whyNot(page, rpc) {
  return page.visitor.cannot[rpc] ?? "";
}

/**
 * Makes a form that ends in the button of an action.
 * Enter in a line presses it, as does Ctrl-Enter in a longer text.
 * @template {keyof Answers} Name
 * @param {Page} page
 * @param {Action<Name>} spec
 * @param {Child[]} fields
 */
export function actionForm(page, spec, ...fields) {
  /** @param {KeyboardEvent & {currentTarget: HTMLFormElement}} event */
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) submit(event.currentTarget);
  };
  return h("form.form", { "aria-label": spec.name ?? spec.label, onkeydown }, fields, action(page, spec, "submit"));
}

/** Presses the button of a form. @param {HTMLFormElement | null} form */
export function submit(form) {
  /** @type {HTMLButtonElement | null | undefined} */
  const submitter = form?.querySelector("[type=submit]");
  submitter?.click();
}

/**
 * Makes a button that runs an action. A record in another state gets another button, which has neither
 * the focus nor, for a moment, the pointer.
 * @template {keyof Answers} Name
 * @param {Page} page
 * @param {Action<Name>} spec
 * @param {"button" | "submit"} [type]
 */
export function action(page, spec, type = "button") {
  const key = JSON.stringify([spec.label, spec.seen]);
  const unless = whyNot(page, spec.rpc) || spec.unless;
  return button({ ...spec, key, type, unless }, (el) => void press(page, spec, el));
}

/**
 * Makes a button that takes neither the second click of a double click, nor one that was aimed at
 * what was there before. Every action is one, and so is whatever deletes typed text.
 * @param {Button} spec
 * @param {(el: HTMLButtonElement) => void} onpress
 */
export function button({ label, name, key = label, type = "button", style, unless }, onpress) {
  /** @param {MouseEvent & {currentTarget: HTMLButtonElement}} event */
  const onclick = (event) => {
    event.preventDefault();
    const el = event.currentTarget;
    if (event.detail > 1 || el.ariaBusy) return;
    if (unless) say(sentence(unless), "warn");
    else if (type === "button" || el.form?.reportValidity()) onpress(el);
  };
  return h(`button.${style ?? ""}`, {
    type,
    key,
    title: unless ? sentence(unless) : undefined,
    "aria-label": name,
    "aria-disabled": Boolean(unless) && "true",
    "data-action": true,
    onclick,
  }, label);
}

/** @param {Page} page @param {Action<any>} spec @param {HTMLElement} el */
async function press(page, spec, el) {
  if (spec.question && !(await agrees(spec.question, spec.label))) return;
  el.ariaBusy = "true";
  try {
    await run(page, spec);
  } catch (error) {
    const advice = isPassing(error) ? " It may have taken effect. Pressing again does it only once." : "";
    say(sentence(error) + advice, "bad");
  } finally {
    el.ariaBusy = null;
    redraw();
  }
}

/** @param {Page} page @param {Action<any>} spec */
async function run(page, { rpc, label, request, seen, draft, leadsTo, done }) {
  const fields = typeof request === "function" ? request() : request;
  // A draft that is sent again unchanged has the same key, and is stored once. For any other repeat, seen no longer holds.
  const key = draft ? `${draft.id} ${label}` : randomID();
  const endDraft = draft?.sending();
  const address = location.hash;
  const answer = await page.call(rpc, { ...fields, caller: { key, seen } });
  endDraft?.();
  if (leadsTo && location.hash === address) location.hash = leadsTo(answer);

  const said = typeof done === "function" ? await done(answer) : done;
  if (answer.warning) say(sentence(answer.warning), "warn");
  else if (said) say(said);
}
