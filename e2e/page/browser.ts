// Starts the Chromium that CHROMIUM names, or else the one on PATH.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

export function launch(): Promise<Browser> {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
  const executablePath = process.env.CHROMIUM ?? onPath ?? assert.fail("no chromium is on PATH; run make e2e, or name one in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
