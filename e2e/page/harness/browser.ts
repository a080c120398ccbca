// Starts the browsers that are installed: the one that CHROMIUM or FIREFOX names, or else the one on PATH.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium, firefox } from "playwright-core";

export type BrowserName = "chromium" | "firefox";

function find(variable: string, ...programs: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = programs.flatMap((program) => folders.map((folder) => join(folder, program))).find(existsSync);
  return process.env[variable] ?? onPath ?? assert.fail(`no ${programs[0]} is on PATH; run make e2e, or name one in ${variable}`);
}

export function launch(name: BrowserName = "chromium"): Promise<Browser> {
  if (name === "chromium") {
    return chromium.launch({ executablePath: find("CHROMIUM", "chromium"), args: ["--disable-gpu", "--disable-quic"] });
  }
  // This channel drives an ordinary Firefox, over WebDriver BiDi. Playwright 1.66 sends a command that Firefox lacks up to 157.
  return firefox.launch({ channel: "moz-firefox", executablePath: find("FIREFOX", "firefox", "firefox-esr") });
}
