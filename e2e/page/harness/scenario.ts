// Runs each case against a daemon and against a hub, in each browser. All cases of a process share those.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { Browser } from "playwright-core";
import { type BrowserName, launch } from "./browser.ts";
import { Hub } from "./hub.ts";
import { World } from "./world.ts";

type Backend = "daemon" | "hub";

export interface Options {
  only?: Backend;
  /** It leaves out Firefox, for what only Chromium's driver can do. */
  chromiumOnly?: boolean;
}

const browsers = new Map<BrowserName, Promise<Browser>>();
let hub: Promise<Hub> | undefined;

after(async () => {
  for (const browser of browsers.values()) await (await browser).close();
  await (await hub)?.close();
});

function sharedBrowser(name: BrowserName): Promise<Browser> {
  const browser = browsers.get(name) ?? launch(name);
  browsers.set(name, browser);
  return browser;
}

function sharedHub(): Promise<Hub> {
  hub ??= Hub.start();
  return hub;
}

/** What differs between browsers does not depend on the server, so Firefox meets only one. */
function settings({ only, chromiumOnly }: Options): [Backend, BrowserName][] {
  const backends: Backend[] = only ? [only] : ["daemon", "hub"];
  const all = backends.map((backend): [Backend, BrowserName] => [backend, "chromium"]);
  return chromiumOnly ? all : [...all, [backends[0], "firefox"]];
}

export function scenario(name: string, run: (w: World) => Promise<void>, options: Options = {}): void {
  for (const [backend, browser] of settings(options)) {
    test(`${name} (${backend}, ${browser})`, async (t) => {
      const w = await World.start(t, await sharedBrowser(browser), backend === "hub" ? await sharedHub() : undefined);
      await run(w);
      assert.deepEqual(w.faults, []);
    });
  }
}
