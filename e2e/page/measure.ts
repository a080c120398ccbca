// The browser's side of bench/page.go. Each line on stdin gets a number on stdout:
//
//   load N       opens the page with nothing cached; ms until it has painted N agents
//   expect TEXT  starts to watch for the text; 0
//   seen         when that text was painted, in ms since the epoch

import { createInterface } from "node:readline";
import type { Page } from "playwright-core";
import { launch } from "./harness/browser.ts";

/** Runs in the page. A task queued from a frame's callback runs once that frame is painted. */
function watch({ agents, text }: { agents: number; text: string }): void {
  const painted = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (document.querySelectorAll("tr.agent").length < agents || !document.querySelector("main")?.textContent.includes(text)) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve({ sinceLoad: performance.now(), at: Date.now() })));
    });
    observer.observe(document, { subtree: true, childList: true, characterData: true });
  });
  Object.assign(window, { painted });
}

const browser = await launch();
let page: Page = await browser.newPage();
for await (const line of createInterface(process.stdin)) {
  const [command, ...rest] = line.split(" ");
  if (command === "load") {
    await page.close();
    page = await browser.newPage();
    await page.addInitScript(watch, { agents: Number(rest[0]), text: "" });
    await page.goto(process.argv[2]);
    console.log(await page.evaluate("painted.then((p) => p.sinceLoad)"));
  } else if (command === "expect") {
    await page.evaluate(watch, { agents: 0, text: rest.join(" ") });
    console.log(0);
  } else {
    console.log(await page.evaluate("painted.then((p) => p.at)"));
  }
}
await browser.close();
