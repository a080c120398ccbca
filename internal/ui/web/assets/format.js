// Numbers, times and names as a person reads them.

/** A length of time in its largest unit. @param {number} ms */
export function span(ms) {
  const s = Math.max(0, Math.floor(ms / 1000));
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m`;
  return s < 2 * 86_400 ? `${Math.floor(s / 3600)}h` : `${Math.floor(s / 86_400)}d`;
}

/** @param {number} ts */
export function ago(ts) {
  return Date.now() - ts < 5000 ? "now" : `${span(Date.now() - ts)} ago`;
}

/** The time of day. @param {number} ts */
export function clock(ts) {
  return new Date(ts).toTimeString().slice(0, 8);
}

/** Groups digits without Intl, whose first use costs more than the rest of a screen. @param {number} n */
export function number(n) {
  return String(n).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} n @param {string} noun */
export function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {string} word such as "in_progress" */
export function words(word) {
  return word.replaceAll("_", " ");
}

/** @param {string} id a hash or a UUID */
export function short(id) {
  return id.slice(0, 8);
}

/** @param {string} path */
export function lastPart(path) {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** @param {string} text @param {number} limit */
export function clip(text, limit) {
  return text.length > limit ? `${text.slice(0, limit)}…` : text;
}

/** @param {unknown} error */
export function sentence(error) {
  const text = error instanceof Error ? error.message : String(error);
  return `${text.charAt(0).toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;
}

/** Says where a message went. @param {Message} m */
export function destination(m) {
  if (m.kind === "status") return "status";
  return m.to ? `→ ${m.to}` : `#${m.room}`;
}

/** It avoids crypto.randomUUID, which a page over plain HTTP does not have. */
export function randomID() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
