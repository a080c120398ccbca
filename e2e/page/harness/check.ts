// Checks what holds for every view: at a phone's width and a laptop's, in both themes, and by keyboard.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";

const screens = [{ width: 390, height: 844 }, { width: 1280, height: 800 }];
const themes = ["light", "dark"] as const;

/** Checks the page as it is now. If SHOTS names a folder, it saves a picture of each look there. */
export async function checkView(page: Page, name: string): Promise<void> {
  // The rules do not depend on the browser, and Firefox's driver cannot change the theme.
  const isChromium = page.context().browser()?.browserType().name() === "chromium";
  if (isChromium) await page.evaluate(axe.source);
  for (const screen of screens) {
    await page.setViewportSize(screen);
    for (const theme of isChromium ? themes : ["firefox" as const]) {
      const look = `${name}-${screen.width}-${theme}`;
      if (theme !== "firefox") await page.emulateMedia({ colorScheme: theme });
      if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, `${look}.png`), fullPage: true, caret: "initial" });
      assert.equal(await page.evaluate(overflow), 0, `${look} is wider than the screen`);
      if (isChromium) assert.deepEqual(await page.evaluate(seriousViolations), [], look);
    }
    assert.deepEqual(await page.evaluate(outOfKeyboardsReach), [], `${name} at ${screen.width} px`);
  }
}

// The functions below run in the page.

function overflow(): number {
  return document.documentElement.scrollWidth - document.documentElement.clientWidth;
}

async function seriousViolations(): Promise<string[]> {
  const checker: typeof axe = Reflect.get(window, "axe");
  const { violations } = await checker.run({ resultTypes: ["violations"], preload: false });
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  return serious.flatMap(({ id, nodes }) => nodes.slice(0, 3).map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}

/** Lists what takes a click, and not the focus. A row may, if a control in it does the same. */
function outOfKeyboardsReach(): string[] {
  const controls = "a[href], button, input, select, textarea, summary";
  const clickable = [...document.querySelectorAll<HTMLElement>("body *")].filter((el) => el.onclick || el.matches(controls));
  const isReached = (el: HTMLElement) => el.tabIndex >= 0 || el.querySelector(controls) || el.closest("[data-roving]");
  return clickable.filter((el) => el.checkVisibility() && !isReached(el)).map((el) => el.outerHTML.slice(0, 200));
}
