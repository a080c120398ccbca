// The pieces that several views are made of.

import { h } from "./dom.js";
import { ago, sentence, words } from "./format.js";

/** @type {Record<string, string>} */
const tones = {
  working: "good", in_progress: "good", approved: "good", added: "good", loaded: "good", current: "good", passed: "good",
  approval: "accent", pending_approval: "accent", mail: "accent", ready: "accent",
  check: "warn", needs_person: "warn", landing: "warn", sent_back: "warn", limited: "warn", budget: "warn", unclaimed: "warn",
  waiting: "warn", stale: "warn", held: "warn", blocked: "warn", changed: "warn", truncated: "warn", untrusted: "warn", differs: "warn", high: "warn",
  stalled: "bad", failed: "bad", stopped: "bad", paused: "bad", rejected: "bad", removed: "bad", invalid: "bad", unreadable: "bad", oversize: "bad", cut_off: "bad",
};

/** @param {string} state */
export function tone(state) {
  return Object.hasOwn(tones, state) ? tones[state] : "plain";
}

/** A task that only awaits its turn is no cause for alarm. @param {Task} t */
export function taskTone(t) {
  if (t.status === "blocked" && !t.assigned_agent && t.failed_dependencies.length + t.approvals.length === 0) return "plain";
  return tone(t.stalled ? "stalled" : t.status);
}

/** @param {string} state */
export function tag(state, shade = tone(state)) {
  return h(`span.tag.${shade}`, null, words(state));
}

/** A name, in a colour that it keeps on every view. Red, amber and green are left to states. @param {string} name */
export function who(name) {
  let hash = 0;
  for (const char of name) hash = (hash * 31 + (char.codePointAt(0) ?? 0)) % 9973;
  return h("bdi.who", { style: `--hue: ${175 + ((hash * 67) % 165)}` }, name);
}

/** @param {number} ts */
export function when(ts) {
  return ts > 0 && h("time.when", { title: new Date(ts).toString() }, ago(ts));
}

/** @param {string} title @param {Child} aside @param {Child[]} body */
export function panel(title, aside, ...body) {
  return h("section.panel", { key: title, "aria-label": title }, h("header", null, h("h2", null, title), h("div.aside", null, aside)), body);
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
  return h("dl.facts", null, rows.filter(([, value]) => value).map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

/** @param {string} name @param {string[]} headings @param {Child} rows */
export function table(name, headings, rows) {
  return h(`table.${name}`, null, h("thead", null, h("tr", null, headings.map((text) => h("th", { scope: "col" }, text)))), h("tbody", null, rows));
}

let toastTimer = 0;

/** @param {string} text @param {boolean} failed */
function toast(text, failed) {
  const el = document.getElementById("toast");
  el?.replaceChildren(h(`p.${failed ? "bad" : "plain"}`, null, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => el?.replaceChildren(), failed ? 12_000 : 3000);
}

/**
 * Makes a handler that runs one action at a time and says how it went.
 * @param {(event: Event, el: HTMLElement) => Promise<string | void>} run returns what to say
 * @returns {(event: Event) => Promise<void>}
 */
export function action(run) {
  return async (event) => {
    event.preventDefault();
    const el = event.currentTarget;
    if (!(el instanceof HTMLElement) || el.ariaBusy) return;
    el.ariaBusy = "true";
    try {
      const said = await run(event, el);
      if (said) toast(said, false);
    } catch (error) {
      toast(sentence(error), true);
    } finally {
      el.ariaBusy = null;
    }
  };
}

/** A button that changes something. @param {Page} page @param {string} label @param {() => Promise<string | void>} run @param {string} [name] for a screen reader */
export function button(page, label, run, name) {
  return h("button", { type: "button", "aria-label": name, disabled: Boolean(page.visitor.read_only), onclick: action(run) }, label);
}

/** Pauses or resumes one agent, or with no name all. @param {Page} page @param {string} name @param {boolean} paused */
export function brake(page, name, paused) {
  const verb = paused ? "Resume" : "Pause";
  const run = async () => {
    await page.call(`BrakeService.${verb}`, { name });
    return `${verb}d ${name || "all agents"}.`;
  };
  return button(page, name ? verb : `${verb} all`, run, `${verb} ${name || "all"}`);
}

/** The one text field of a form. @param {HTMLElement} form */
export function field(form) {
  return /** @type {HTMLInputElement} */ (form.querySelector("input, textarea"));
}
