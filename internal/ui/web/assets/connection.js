// Follows one workspace, and knows how current the page is.

import * as api from "./api.js";
import { sentence } from "./format.js";
import { here, route } from "./route.js";

/** The server beats every two seconds. After this many milliseconds without a beat the page says so. */
const silence = 4500;

/** After this many it takes the connection for dead. */
const patience = 15_000;

const shortestPause = 250;
const longestPause = 3000;

export class Connection {
  /** @type {Visitor | undefined} */
  visitor;
  /** @type {Overview | undefined} */
  overview;
  /** @type {Message[]} */
  latest = [];
  workspace = "";
  /** Trouble says why what is shown may be out of date. */
  trouble = "";
  /** Refused is the server's advice, if it has refused the token. */
  refused = "";
  /** When the server last spoke. */
  heardAt = 0;

  #changed;
  #run = new AbortController();
  #pause = shortestPause;
  /** @type {number[]} */
  #timers = [];

  /** @param {() => void} changed is called when any of the above may have changed, or the bus has */
  constructor(changed) {
    this.#changed = changed;
  }

  /** Says that the address names another workspace than the one that is followed. */
  get isAstray() {
    return (route().get("workspace") ?? this.workspace) !== this.workspace;
  }

  /** Follows the workspace of the address, until it is called again or the token is refused. */
  async start() {
    this.#run.abort();
    this.#run = new AbortController();
    const { signal } = this.#run;
    if (this.isAstray) this.overview = undefined;
    while (!signal.aborted) {
      await this.#follow(signal).catch((error) => signal.aborted || this.#fail(error));
      await new Promise((resolve) => setTimeout(resolve, this.#pause));
      this.#pause = Math.min(this.#pause * 2, longestPause);
    }
  }

  signOut() {
    api.keepToken("");
    history.replaceState(null, "", here({ workspace: "" }));
    void this.start();
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    this.#expectBeat();
    const visitor = await api.getter("")("visitor");
    signal.throwIfAborted();
    this.visitor = visitor;
    this.refused = "";
    this.#settleWorkspace(visitor);
    await api.follow(this.workspace, signal, (beat) => this.#hear(beat));
  }

  /** The order of a hub's workspaces changes, so the choice goes into the address. @param {Visitor} visitor */
  #settleWorkspace(visitor) {
    const workspace = route().get("workspace") || this.workspace || visitor.workspaces[0];
    if (!workspace) throw new Error('this token opens no workspace yet; run "coord hub link" in a repository');
    this.workspace = workspace;
    if (visitor.hub) history.replaceState(null, "", here({ workspace }));
  }

  /** @param {Beat} beat */
  #hear(beat) {
    this.overview = beat.overview ?? this.overview;
    this.latest = beat.latest?.messages ?? this.latest;
    this.trouble = "";
    this.heardAt = Date.now();
    this.#pause = shortestPause;
    this.#expectBeat();
    this.#changed();
  }

  #expectBeat() {
    const notice = () => {
      this.trouble ||= "The server is silent.";
      this.#changed();
    };
    this.#timers.forEach(clearTimeout);
    this.#timers = [setTimeout(notice, silence), setTimeout(api.giveUp, patience)];
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#timers.forEach(clearTimeout);
    if (error instanceof api.Failure && error.status === 401) {
      this.#run.abort();
      this.refused = sentence(error);
      this.overview = undefined;
      this.workspace = "";
    } else {
      this.trouble = sentence(error);
    }
    this.#changed();
  }
}
