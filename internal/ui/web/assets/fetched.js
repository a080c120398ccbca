// Fetches what takes git or the disk, such as a diff, without holding up the rest of the view.

import { isPassing } from "./api.js";
import { h } from "./dom.js";
import { empty, failed } from "./parts.js";
import { redraw } from "./redraw.js";

/** An answer that has not been drawn for so many milliseconds is forgotten. */
const keepingTime = 60_000;

/** An answer that the server was too busy or away for is asked for again after so many milliseconds. */
const retryTime = 1500;

/** @typedef {Fetched<any> & {version?: string, drawnAt: number, retryAt: number}} Entry */

/** @type {Map<string, Entry>} */
const answers = new Map();

/**
 * Returns the latest answer of a name, and fetches a new one when the version has changed, or the server was away.
 * The view is drawn again when that comes.
 * @template T
 * @param {Page} page
 * @param {string} name
 * @param {() => Promise<T>} fetchAnswer
 * @param {string} [version]
 * @returns {Fetched<T>}
 */
export function fetched(page, name, fetchAnswer, version = "") {
  const key = `${page.workspace} ${name}`;
  const entry = answers.get(key) ?? newEntry();
  entry.drawnAt = Date.now();
  answers.set(key, entry);

  const isDue = entry.version !== version || Date.now() > entry.retryAt;
  if (isDue && !entry.isLoading) {
    entry.version = version;
    void fill(entry, fetchAnswer);
  }
  return entry;
}

/** Call this after a drawing, which has asked for all the answers that are on the screen. */
export function forgetUndrawn() {
  for (const [key, { drawnAt }] of answers) {
    if (Date.now() - drawnAt > keepingTime) answers.delete(key);
  }
}

/** Returns a version that changes every ten seconds, for an answer that can change with no event. */
export function period() {
  return String(Math.floor(Date.now() / 10_000));
}

function newEntry() {
  /** @type {Entry} */
  const entry = {
    at: 0,
    drawnAt: 0,
    retryAt: Infinity,
    isLoading: false,
    again() {
      entry.version = undefined;
      redraw();
    },
  };
  return entry;
}

/** @param {Entry} entry @param {() => Promise<unknown>} fetchAnswer */
async function fill(entry, fetchAnswer) {
  entry.isLoading = true;
  entry.retryAt = Infinity;
  try {
    entry.value = await fetchAnswer();
    entry.error = undefined;
    entry.at = Date.now();
  } catch (error) {
    entry.value = undefined;
    entry.error = error instanceof Error ? error : new Error(String(error));
    if (isPassing(error)) entry.retryAt = Date.now() + retryTime;
  }
  entry.isLoading = false;
  redraw();
}

/** Stands for an answer that has no value. @param {Fetched<unknown>} entry */
export function placeholder({ error, isLoading, again }) {
  if (!error || isLoading) return empty("Loading…");
  const retry = h("button.link", { type: "button", onclick: again }, "Try again");
  return failed(error, retry);
}
