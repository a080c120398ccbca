// Talks to the server, and keeps the token.

import { keep, recall } from "./kept.js";

export class Failure extends Error {
  /** @param {string} message @param {number} status 0 if no answer came */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Says that the server is away or busy, rather than that it refused. @param {unknown} error */
export function isPassing(error) {
  return error instanceof Failure && [0, 429, 500, 502, 503, 504].includes(error.status);
}

/** The token lives in this tab alone. @param {string} token */
export function keepToken(token) {
  keep("token", token);
}

export function hasToken() {
  return Boolean(recall("token"));
}

let underWay = new AbortController();

/** Fails each request that still waits for its answer. */
export function giveUp() {
  underWay.abort();
  underWay = new AbortController();
}

/** @returns {never} */
function noAnswer() {
  throw new Failure("the server does not answer", 0);
}

/** @param {string} path @param {Record<string, string>} query @param {RequestInit} [init] */
async function request(path, query, init) {
  const token = String(recall("token") ?? "").replace(/[^!-~]/g, "?"); // Other characters make fetch throw.
  const options = { signal: underWay.signal, ...init, headers: { Authorization: `Bearer ${token}` } };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, options).catch(noAnswer);
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new Failure(body.error ?? `the server answered ${response.status}`, response.status);
}

/** @param {string} workspace @returns {Get} */
export function getter(workspace) {
  return async (path, query) => {
    const response = await request(path, { ...query, workspace });
    return response.json().catch(noAnswer);
  };
}

/** @param {string} workspace @returns {Call} */
export function caller(workspace) {
  return async (rpc, body = {}) => {
    const response = await request(`call/${rpc}`, { workspace }, { method: "POST", body: JSON.stringify(body) });
    return response.json().catch(noAnswer);
  };
}

/**
 * Calls beat whenever the bus may have changed, and at least every two seconds. It only ends by throwing.
 * @param {string} workspace
 * @param {AbortSignal} stop
 * @param {(event: Beat) => void} beat
 */
export async function follow(workspace, stop, beat) {
  const { body } = await request("events", { workspace }, { signal: AbortSignal.any([stop, underWay.signal]) });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const chunk = await reader?.read().catch(noAnswer);
    if (!chunk?.value) throw new Failure("the connection was lost", 0);
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.error) throw new Failure(event.error, 503);
      beat(event);
    }
  }
}
