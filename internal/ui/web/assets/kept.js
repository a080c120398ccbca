// Keeps small values for as long as this tab lives, also through a reload.

/** Each value is also here, which is all there is if the browser's storage is full. @type {Map<string, any>} */
const values = new Map(Object.entries(sessionStorage).flatMap(parse));

/** @param {[string, string]} entry @returns {[string, unknown][]} */
function parse([name, text]) {
  try {
    return [[name, JSON.parse(text)]];
  } catch {
    return []; // Another page at this origin wrote it.
  }
}

/** @param {string} name */
export function recall(name) {
  return values.get(name);
}

/** @param {string} name @param {unknown} value */
export function keep(name, value) {
  values.set(name, value);
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(name); // A reload must not bring back an earlier value.
  }
}

/** @param {string} name */
export function forget(name) {
  values.delete(name);
  sessionStorage.removeItem(name);
}

/** Returns the rest of each name that starts with prefix. @param {string} prefix */
export function namesAfter(prefix) {
  return [...values.keys()].filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
}
