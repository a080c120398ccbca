// Checks what holds for every view: at a phone's width and a laptop's, in both themes, and by keyboard.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";

const screens = [{ width: 390, height: 844 }, { width: 1280, height: 800 }];
const themes = ["light", "dark"] as const;

/** Checks the page as it is now. If SHOTS names a folder, it saves a picture of each look there. */
export async function checkView(page: Page, name: string): Promise<void> {
  // Firefox's driver cannot change the theme, so there only the layout is checked.
  const isChromium = page.context().browser()?.browserType().name() === "chromium";
  if (isChromium) await page.evaluate(axe.source);
  for (const screen of screens) {
    await page.setViewportSize(screen);
    for (const theme of isChromium ? themes : []) await checkLook(page, theme, `${name}-${screen.width}-${theme}`);
    assert.equal(await page.evaluate(overflow), 0, `${name} is wider than ${screen.width} px`);
    assert.deepEqual(await page.evaluate(outOfKeyboardsReach), [], `${name} at ${screen.width} px`);
  }
}

async function checkLook(page: Page, theme: "light" | "dark", look: string): Promise<void> {
  await page.emulateMedia({ colorScheme: theme });
  const folder = process.env.SHOTS;
  if (folder) await page.screenshot({ path: join(folder, `${look}.png`), fullPage: true, caret: "initial" });
  assert.deepEqual(await page.evaluate(seriousViolations), [], look);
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
