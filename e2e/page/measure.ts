// The browser's side of bench/page.go. Each line on stdin gets a number on stdout:
//
//   load N       opens the page with nothing cached; ms until it has painted N agents
//   expect TEXT  starts to watch for the text; 0
//   seen         when that text was painted, in ms since the epoch
//   turn         goes to the next view; 0
//   heap         the bytes that the scripts and the document hold on the Overview, after a collection
//   nodes        the nodes that are alive then, also those outside the document

import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import type { Page } from "playwright-core";
import { launch } from "./harness/browser.ts";
import { go } from "./harness/steps.ts";

/** A browser that has just closed one profile and made another is busy with that for a while. */
const restTime = 1000;

/** Runs in the page. A task queued from a frame's callback runs once that frame is painted. */
function watch({ agents, text }: { agents: number; text: string }): void {
  const isShown = () =>
    document.querySelectorAll("tr.agent").length >= agents && document.querySelector("main")?.textContent.includes(text);
  const painted = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!isShown()) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve({ sinceLoad: performance.now(), at: Date.now() })));
    });
    observer.observe(document, { subtree: true, childList: true, characterData: true });
  });
  Object.assign(window, { painted });
}

async function memory(): Promise<{ heap: number; nodes: number }> {
  await go(page, "Overview");
  const devTools = await page.context().newCDPSession(page);
  await devTools.send("HeapProfiler.collectGarbage");
  const { usedSize, embedderHeapUsedSize } = await devTools.send("Runtime.getHeapUsage");
  const { nodes } = await devTools.send("Memory.getDOMCounters");
  await devTools.detach();
  return { heap: usedSize + embedderHeapUsedSize, nodes };
}

const commands: Record<string, (argument: string) => Promise<number>> = {
  async load(agents) {
    await page.close();
    page = await browser.newPage();
    await page.addInitScript(watch, { agents: Number(agents), text: "" });
    await pause(restTime);
    await page.goto(process.argv[2]);
    return page.evaluate("painted.then((p) => p.sinceLoad)");
  },
  async expect(text) {
    await page.evaluate(watch, { agents: 0, text });
    return 0;
  },
  seen: () => page.evaluate("painted.then((p) => p.at)"),
  async turn() {
    await page.evaluate(() => {
      const next = document.querySelector(".tabs [aria-current] + a") ?? document.querySelector(".tabs a");
      location.hash = next?.getAttribute("href") ?? "";
    });
    return 0;
  },
  heap: async () => (await memory()).heap,
  nodes: async () => (await memory()).nodes,
};

const browser = await launch();
let page: Page = await browser.newPage();
for await (const line of createInterface(process.stdin)) {
  const [command, ...rest] = line.split(" ");
  console.log(await commands[command](rest.join(" ")));
}
await browser.close();
