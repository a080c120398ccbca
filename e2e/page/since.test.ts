import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { checkView } from "./harness/check.ts";
import { setUpFleet, writeTranscript } from "./harness/fleet.ts";
import { scenario } from "./harness/scenario.ts";
import { follow, go, sees } from "./harness/steps.ts";

const group = (title: string) => `section[aria-label="${title}"]`;
const spentBy = (page: Page, name: string) => page.locator(".spent tr", { hasText: name });

scenario("the digest and the usage of a night are shown", async (w) => {
  const { m } = w;
  await setUpFleet(m);
  const page = await w.open("view=since");
  await sees(page, "Nothing has ended or gone wrong in this while");
  await sees(page, "No tokens were counted in this while");
  if (!w.hub) await checkView(page, "since-empty");

  await m.coord("join", "ann");
  for (const [title, outcome] of [["Read the <i>logs</i>", "done"], ["Migrate the orders", "fail"]]) {
    const { id } = await w.json("task", "send", "ann", title);
    await m.coord("--as", "ann", "task", "claim", id);
    await m.coord("--as", "ann", "task", outcome, id, "The password is missing");
  }
  writeTranscript(m, "ada", "big", [999_000, 2_999_000, 0, 1_998_000]);
  writeTranscript(m, "bob", "small", [499_000, 499_000, 499_000, 499_000, 499_000]);
  await m.coord("fleet", "create", "ada", "--spec", "Crash once");
  await m.coord("fleet", "create", "bob", "--spec", "Meet a limit");

  await sees(page, "Read the <i>logs</i>", group("Finished, with no code to land"));
  await sees(page, "The password is missing", group("Failed or canceled"));
  await sees(page, "ada", group("Crashed"));
  await sees(page, "bob", group("Limited"));
  await spentBy(page, "ada").getByText("6,000,000").waitFor();
  await spentBy(page, "bob").getByText("2,500,000").waitFor();
  await page.waitForFunction(() => document.querySelector<HTMLImageElement>("figure img")?.naturalWidth);
  if (w.hub) {
    await sees(page, /Budgets are set in each machine's checkout/);
  } else {
    await spentBy(page, "ada").getByText("$18.05").waitFor();
    await sees(page, "8,500,000 of 50,000,000 tokens in the last 24 hours");
    await checkView(page, "since-crowded");
  }

  await follow(page, "by model");
  await follow(page, "last hour");
  await spentBy(page, "big").getByText("1,000,000").waitFor();
  await follow(page, "Migrate the orders");
  await sees(page, "The password is missing", ".opened");
});

scenario("the while starts when the person left", async (w) => {
  const page = await w.open();
  await go(page, "Since you left");
  assert.equal(await page.getByRole("link", { name: /since you left,/ }).count(), 0);

  await page.clock.setSystemTime(Date.now() + 3.5 * 3_600_000);
  await go(page, "Overview");
  await go(page, "Since you left");
  await page.locator("[aria-current]", { hasText: "since you left, 3h ago" }).waitFor();
}, { only: "daemon", chromiumOnly: true });
