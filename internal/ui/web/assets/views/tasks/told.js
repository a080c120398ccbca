// What a task's author had been told: the context that it worked under, and how that differs today.

import { whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { count, sentence } from "../../format.js";
import { named } from "../../names.js";
import { tag, unknown } from "../../parts.js";
import { redraw } from "../../redraw.js";
import { fetched, period, placeholder } from "../../fetched.js";
import { wholeSnapshot } from "../../snapshot.js";
import { visibleLines } from "../../visible.js";
import { output, part } from "./task.js";

const title = "What its author had been told";

/** So many files are listed. */
const mostListed = 30;

/** The files whose text the person has asked for, of the context that is shown. */
let asked = { hash: "", ids: new Set() };

/** @param {OpenTask} open */
export function told({ page, task }) {
  const hash = task.work?.context_hash;
  const codeNote = task.code_note && h("p.text", null, task.code_note);
  if (!task.work) return codeNote && part(title, null, codeNote);
  if (!hash) return part(title, null, codeNote, unknown("Its context was not recorded."));
  const refusal = whyNot(page, "ContextService.GetSnapshot");
  if (refusal) return part(title, null, codeNote, unknown(sentence(refusal)));
  if (asked.hash !== hash) asked = { hash, ids: new Set() };

  const { work } = task;
  const answer = fetched(page, `told ${task.id} ${hash}`, () => readContext(page, work, hash));
  const found = answer.value;
  const known = found && [resources(page, found.version, found.resources), changesSince(page, found.version)];
  return part(title, null, codeNote, known ?? placeholder(answer), h("small", null, named("Context", hash)));
}

/**
 * Several checkouts of a hub can have the work's host name and path. Any that has had this hash will do.
 * @param {Page} page @param {NonNullable<Task["work"]>} work @param {string} ref
 */
async function readContext(page, { host, repository }, ref) {
  /** @param {string} checkout */
  const readIn = async (checkout) => {
    const version = { ref, checkout };
    return { version, resources: (await wholeSnapshot(page, version)).resources };
  };
  if (!page.visitor.hub) return readIn("");

  /** @type {{checkouts: Checkout[]}} */
  const { checkouts } = await page.get("checkouts");
  const candidates = checkouts.filter((c) => c.host === host && c.path === repository);
  if (candidates.length === 0) throw new Error(`the hub has no checkout ${host}:${repository}`);
  return Promise.any(candidates.map(({ id }) => readIn(id))).catch(({ errors }) => Promise.reject(errors[0]));
}

/** @param {Page} page @param {ContextVersion} version @param {Resource[]} all */
function resources(page, version, all) {
  const texts = all.filter(({ kind }) => kind === "instruction_file" || kind === "note").slice(0, mostListed);
  const others = all.length - texts.length;
  return [
    texts.length === 0 && h("p.dim", null, "There was no instruction file."),
    texts.map((resource) => text(page, version, resource)),
    others > 0 && h("small", null, `${count(others, "other resource")} not listed (skills, servers and the like)`),
  ];
}

/** @param {Page} page @param {ContextVersion} version @param {Resource} resource */
function text(page, version, { id, source }) {
  const onclick = () => {
    asked.ids.add(id);
    redraw();
  };
  const content = () => {
    const read = () => page.call("ContextService.GetContent", { ...version, id });
    const answer = fetched(page, `text ${version.ref} ${id}`, read);
    if (!answer.value) return placeholder(answer);
    return answer.value.withheld ? unknown(sentence(answer.value.withheld)) : output(source, visibleLines(answer.value.text));
  };
  return h("details.told-file", { key: id },
    h("summary", { onclick }, h("code", null, source)),
    asked.ids.has(id) && content());
}

/**
 * Lists what differs in the main checkout now, of the files that come with a checkout.
 * @param {Page} page
 * @param {ContextVersion} version
 */
function changesSince(page, { ref, checkout }) {
  const compare = () => page.call("ContextService.DiffSnapshots", { checkout, from: ref, brief: true });
  const { value, error } = fetched(page, `since ${ref}`, compare, period());
  if (error) return unknown(`Whether that has changed since is not known. ${sentence(error)}`);

  const changes = value?.changes.filter((change) => !change.local).slice(0, mostListed) ?? [];
  const rows = changes.map(({ id, change, source }) => h("li", { key: id }, tag(change), " ", h("code", null, source)));
  return rows.length > 0 && [h("p.warn", null, "The main checkout now differs:"), h("ul.file-names", null, rows)];
}
