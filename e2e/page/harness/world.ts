// A world is what one case runs in: a machine, perhaps a hub, and a browser.

import { userInfo } from "node:os";
import type { TestContext } from "node:test";
import type { Browser, BrowserContextOptions, Page } from "playwright-core";
import { Agent } from "../../mcp/agent.ts";
import { Machine } from "../../mcp/machine.ts";
import type { Hub } from "./hub.ts";
import { Server } from "./server.ts";

let workspaces = 0;

export class World {
  readonly m: Machine;
  readonly hub: Hub | undefined;
  /** Its name on the hub. */
  readonly workspace = `shop-${process.pid}-${++workspaces}`;
  /** Any script error, breach of the security policy or request to another site. */
  readonly faults: string[] = [];
  private readonly t: TestContext;
  private readonly browser: Browser;
  private ui: Server | undefined;

  private constructor(t: TestContext, m: Machine, browser: Browser, hub?: Hub) {
    this.t = t;
    this.m = m;
    this.browser = browser;
    this.hub = hub;
  }

  static async start(t: TestContext, browser: Browser, hub?: Hub): Promise<World> {
    const w = new World(t, await Machine.start(t), browser, hub);
    await hub?.link(w.m, w.workspace);
    return w;
  }

  /** Starts another machine, which on a hub is linked to the same workspace unless another is named. */
  async machine(workspace = this.workspace): Promise<Machine> {
    const m = await Machine.start(this.t);
    await this.hub?.link(m, workspace);
    return m;
  }

  /** Links a second machine that has the first one's host name and path, as clones of a container do. */
  async twin(): Promise<void> {
    const twin = await Machine.start(this.t);
    twin.env.COORD_WORKSPACE = this.m.dir;
    this.m.defer(async () => {
      await twin.coord("daemon", "stop");
      delete twin.env.COORD_WORKSPACE;
    });
    await this.hub?.link(twin, this.workspace);
  }

  /** Returns what serves the page: the hub, or a "coord ui" that starts at the first call. */
  async server(): Promise<Server> {
    if (this.hub) return this.hub.server;
    this.ui ??= await this.serve("ui", "--no-open");
    return this.ui;
  }

  /** Runs a server until the case ends. */
  async serve(...args: string[]): Promise<Server> {
    const server = await Server.start(this.m, ...args);
    this.m.defer(() => server.stop());
    return server;
  }

  /** Opens the page as the person, or on a hub with another token. Place is as in "view=tasks&task=…". */
  async open(place = "", options: BrowserContextOptions & { token?: string } = {}): Promise<Page> {
    const { url } = await this.server();
    const { token = this.hub?.personToken, ...context } = options;
    const entry = this.hub ? `${url}/ui/#token=${token}&workspace=${this.workspace}` : url;
    return this.visit(`${entry}&${place}`, context);
  }

  async visit(url: string, options: BrowserContextOptions = {}): Promise<Page> {
    const page = await this.browser.newPage({ ignoreHTTPSErrors: true, ...options });
    this.m.defer(() => page.close());
    page.setDefaultTimeout(Number(process.env.PATIENCE_MS ?? 90_000));
    page.on("pageerror", (error) => this.faults.push(error.message));
    page.on("console", (line) => {
      if (!line.text().includes("Failed to load resource")) this.faults.push(line.text());
    });
    page.on("request", (request) => {
      if (new URL(request.url()).origin !== new URL(url).origin) this.faults.push(request.url());
    });
    await page.goto(url);
    return page;
  }

  async json(...args: string[]): Promise<any> {
    return JSON.parse(await this.m.coord("--json", ...args));
  }

  /** Returns the person's name. */
  async person(): Promise<string> {
    await this.m.coord("read", "--peek"); // A person can get mail once they have used the bus.
    return this.hub?.person ?? userInfo().username;
  }

  /**
   * Starts a bridge. That makes this process its editor, and so every later command on the machine the agent's:
   * open the page first.
   */
  async agent(name: string, m = this.m): Promise<Agent> {
    const agent = await Agent.overStdio(m, "2025-11-25", { COORD_AGENT: name }, "core");
    await agent.call("join", { agentId: name });
    return agent;
  }
}
