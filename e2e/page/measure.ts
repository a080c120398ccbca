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
import { BareTab } from "./harness/bare.ts";
import { launch } from "./harness/browser.ts";

/** A browser is busy for a while after it has made a profile, and a page after it has left a view. */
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

/** Runs in the page. */
function turn(): void {
  const next = document.querySelector(".tabs [aria-current] + a") ?? document.querySelector(".tabs a");
  location.hash = next?.getAttribute("href") ?? "";
}

/** Runs in the page. */
async function showOverview(): Promise<void> {
  location.hash = document.querySelector(".tabs a")?.getAttribute("href") ?? "";
  while (!document.querySelector('main > [data-key$=" overview"]')) await new Promise(requestAnimationFrame);
}

/** Returns the source of a call, which the page can run. */
function call<A extends unknown[]>(f: (...args: A) => unknown, ...args: A): string {
  return `(${f.toString()})(...${JSON.stringify(args)})`;
}

/** Returns the least of a few counts, since a drawing that follows a collection adds its garbage to one. */
async function afterCollection(count: () => Promise<number>): Promise<number> {
  await tab.evaluate(call(showOverview));
  const counts = [];
  while (counts.length < 3) {
    await pause(restTime);
    await tab.send("HeapProfiler.collectGarbage");
    counts.push(await count());
  }
  return Math.min(...counts);
}

async function heapBytes(): Promise<number> {
  const { usedSize, embedderHeapUsedSize } = await tab.send("Runtime.getHeapUsage");
  return usedSize + embedderHeapUsedSize;
}

async function liveNodes(): Promise<number> {
  const { nodes } = await tab.send("Memory.getDOMCounters");
  return nodes;
}

const commands: Record<string, (argument: string) => Promise<number | undefined>> = {
  async load(agents) {
    await tab.close();
    tab = await BareTab.open(browser);
    await tab.send("Page.enable");
    await tab.send("Page.addScriptToEvaluateOnNewDocument", { source: call(watch, { agents: Number(agents), text: "" }) });
    await pause(restTime);
    await tab.send("Page.navigate", { url: process.argv[2] });
    return tab.evaluate("painted.then((p) => p.sinceLoad)");
  },
  expect: (text) => tab.evaluate(call(watch, { agents: 0, text })),
  seen: () => tab.evaluate("painted.then((p) => p.at)"),
  turn: () => tab.evaluate(call(turn)),
  heap: () => afterCollection(heapBytes),
  nodes: () => afterCollection(liveNodes),
};

const browser = await launch();
let tab = await BareTab.open(browser);
for await (const line of createInterface(process.stdin)) {
  const [command, ...rest] = line.split(" ");
  console.log((await commands[command](rest.join(" "))) ?? 0);
}
await browser.close();
