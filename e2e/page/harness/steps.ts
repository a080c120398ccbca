// What a person does on the page, and sees there.

import assert from "node:assert/strict";
import type { Locator, Page } from "playwright-core";

export function sees(page: Page, text: string | RegExp, within = "body"): Promise<void> {
  return page.locator(within).getByText(text).filter({ visible: true }).first().waitFor();
}

export function button(within: Page | Locator, name: string): Locator {
  return within.getByRole("button", { name, exact: true });
}

/** Waits until the button takes a click, as one that has just appeared does not. */
export function press(within: Page | Locator, name: string): Promise<void> {
  return button(within, name).click();
}

/** Presses a button of the question that an action asks first. */
export function answer(page: Page, name: string): Promise<void> {
  return press(page.getByRole("dialog"), name);
}

export function follow(within: Page | Locator, name: string | RegExp): Promise<void> {
  return within.getByRole("link", { name, exact: true }).first().click();
}

export async function go(page: Page, view: string): Promise<void> {
  const tab = page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: view });
  await tab.click();
  const name = new URLSearchParams((await tab.getAttribute("href"))?.slice(1)).get("view");
  await page.locator(`main > [data-key$=" ${name}"]`).waitFor();
}

/** Moves the mouse to something once that takes a click, and returns where it is. */
export async function aimAt(target: Locator): Promise<{ x: number; y: number }> {
  await target.hover();
  const box = (await target.boundingBox()) ?? assert.fail("it is not on the screen");
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}

/** Clicks where the mouse is, whatever is there by now. */
export async function clickHere(page: Page, clickCount = 1): Promise<void> {
  await page.mouse.down({ clickCount });
  await page.mouse.up({ clickCount });
}

/** Waits until nothing on the page is too new for a click, and no action runs. */
export async function settled(page: Page): Promise<void> {
  await page.evaluate(() => Promise.allSettled(document.getAnimations().map((animation) => animation.finished)).then(() => {}));
  await page.locator("[aria-busy]").waitFor({ state: "detached" });
}

/** Checks that something has the focus or holds it, and that its top is on the screen. */
export async function assertInViewAndFocused(target: Locator): Promise<void> {
  await target.and(target.page().locator(":focus-within")).waitFor();
  const isInView = await target.evaluate((el) => {
    const { top } = el.getBoundingClientRect();
    return top >= document.querySelector(".top")!.getBoundingClientRect().bottom - 1 && top < innerHeight;
  });
  assert.ok(isInView, "its top is not on the screen");
}
