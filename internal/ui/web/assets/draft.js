// A draft is what the person has typed and not yet sent, with what it is about. Both are fixed
// at the first key, and outlast events, other views, a reload and a failed send.

import { h } from "./dom.js";
import { randomID } from "./format.js";
import { forget, keep, namesAfter, recall } from "./kept.js";
import { redraw } from "./redraw.js";

/** @template About */
export class Draft {
  #name;
  #offered;

  /** @param {string} name @param {About} about what a draft that is begun now would be about */
  constructor(name, about) {
    this.#name = name;
    this.#offered = about;
  }

  /** @returns {{id: string, about: About, fields: Record<string, string>}} */
  get #stored() {
    return recall(this.#name) ?? { id: randomID(), about: this.#offered, fields: {} };
  }

  /** Its id changes with each change of a field. */
  get id() {
    return this.#stored.id;
  }

  get begun() {
    return recall(this.#name) !== undefined;
  }

  get about() {
    return this.#stored.about;
  }

  /** @param {string} field @param {string} [initial] its value until it is changed */
  get(field, initial = "") {
    return this.#stored.fields[field] ?? initial;
  }

  /**
   * A draft ends when all its fields are as they began.
   * @param {string} field @param {string} value @param {string} [initial]
   */
  set(field, value, initial = "") {
    const wasBegun = this.begun;
    const fields = { ...this.#stored.fields, [field]: value };
    if (value === initial) delete fields[field];
    if (Object.keys(fields).length > 0) keep(this.#name, { id: randomID(), about: this.about, fields });
    else forget(this.#name);
    if (this.begun !== wasBegun) redraw();
  }

  clear() {
    forget(this.#name);
    redraw();
  }

  /** Returns a function that ends the draft as it is now, and keeps what is typed until then. */
  sending() {
    const sent = this.#stored.fields;
    return () => {
      const rests = Object.entries(this.#stored.fields).map(([field, value]) => [field, after(sent[field] ?? "", value)]);
      this.clear();
      for (const [field, rest] of rests) this.set(field, rest);
    };
  }

  /**
   * Makes a control that shows one field, and stores each change of it.
   * @param {string} spec "input", "textarea" or "select", with any classes
   * @param {string} field
   * @param {Attributes} [attributes] "initial" is its value until it is changed
   * @param {Child[]} options
   */
  field(spec, field, { initial = "", ...attributes } = {}, ...options) {
    /** @param {{currentTarget: HTMLInputElement}} event */
    const oninput = ({ currentTarget }) => {
      this.set(field, valueOf(currentTarget), String(initial));
      if (currentTarget.matches("select, [type=checkbox]")) redraw();
    };
    /** @param {HTMLInputElement} live */
    const ondrawn = (live) => show(live, this.get(field, String(initial)));
    return h(spec, { key: `${this.#name} ${field}`, ...attributes, oninput, ondrawn }, options);
  }
}

/** @param {string} start @param {string} text */
function after(start, text) {
  return text.startsWith(start) ? text.slice(start.length) : text;
}

/** @param {HTMLInputElement} control */
function valueOf(control) {
  if (control.type !== "checkbox") return control.value;
  return control.checked ? "on" : "";
}

/** @param {HTMLInputElement} control @param {string} value */
function show(control, value) {
  if (valueOf(control) === value) return; // Setting it would move the caret.
  if (control.type === "checkbox") control.checked = Boolean(value);
  else control.value = value;
}

/** Each person has drafts of their own in each workspace. @param {Page} page */
function shelf(page) {
  return `draft ${JSON.stringify([page.visitor.name, page.workspace])} `;
}

/**
 * @template [About=undefined]
 * @param {Page} page
 * @param {string} name
 * @param {About} [about] it must survive as JSON
 */
export function draft(page, name, about) {
  return new Draft(shelf(page) + name, /** @type {About} */ (about));
}

/**
 * Returns the drafts that are begun, and whose name starts so.
 * @param {Page} page @param {string} start
 * @returns {Draft<any>[]}
 */
export function drafts(page, start) {
  return namesAfter(shelf(page) + start).toSorted().map((rest) => draft(page, start + rest));
}
