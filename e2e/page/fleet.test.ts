import assert from "node:assert/strict";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { checkView } from "./harness/check.ts";
import { setUpFleet } from "./harness/fleet.ts";
import { scenario } from "./harness/scenario.ts";
import { answer, assertInViewAndFocused, button, follow, go, press, sees } from "./harness/steps.ts";
import type { World } from "./harness/world.ts";

const fleet = async (w: World) => (await w.json("fleet", "list")).agents;

/** Waits until the open agent has a status. */
const hasStatus = (page: Page, status: string) => sees(page, status, ".opened .facts .state");

scenario("an agent is created, stopped, restarted, handed over and deleted", async (w) => {
  await setUpFleet(w.m);
  const page = await w.open("view=fleet");
  await sees(page, "The fleet has no agent yet");
  await checkView(page, "fleet-empty");

  await follow(page, "New agent");
  await assertInViewAndFocused(page.locator(".opened"));
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("Role").selectOption("stranger");
  await sees(page, /coord fleet trust stranger/, ".opened");
  await button(page, "Create agent").and(page.locator("[aria-disabled]")).waitFor();
  await page.getByLabel("Role").selectOption("coder");
  await go(page, "Tasks");
  await page.goBack();
  await page.reload();
  await press(page, "Create agent");
  await hasStatus(page, "idle");
  await sees(page, "<b>coder</b> is ready", ".screen");

  await press(page, "Stop");
  await hasStatus(page, "stopped");
  await press(page, "Restart");
  await hasStatus(page, "idle");

  await page.getByLabel("To the role").selectOption("spare");
  await press(page, "Hand over");
  await answer(page, "Hand over");
  await sees(page, "<b>spare</b> is ready", ".screen");
  assert.equal((await fleet(w))[0].role, "spare");

  await hasStatus(page, "idle");
  await press(page, "Delete");
  await answer(page, "Delete");
  await sees(page, "The fleet has no agent yet");
  assert.deepEqual(await fleet(w), []);
}, { only: "daemon" });

scenario("an agent that has taken up work since it was shown is not deleted", async (w) => {
  await setUpFleet(w.m);
  await w.m.coord("fleet", "create", "ada");
  const page = await w.open("view=fleet&agent=ada");
  await hasStatus(page, "idle");
  await press(page, "Delete");
  await w.m.coord("task", "send", "ada", "Add paging");
  await hasStatus(page, "busy");
  await answer(page, "Delete");
  await sees(page, /changed since you saw it.*busy/, "#toast");
  assert.equal((await fleet(w)).length, 1);
}, { only: "daemon" });

scenario("conflicts and limits show on the fleet's agents", async (w) => {
  const { m } = w;
  await setUpFleet(m);
  await m.coord("fleet", "create", "ada", "--spec", "Add cursor paging to every list in the API, and keep the old parameters working");
  await m.coord("fleet", "create", "bob-with-a-long-name", "--spec", "Meet a limit");
  for (const { name, worktree } of await fleet(w)) {
    m.write(join(worktree, "shop.go"), `package ${name}\n`);
    await m.coord("--as", name, "reserve", `api/${name}/**`, `docs/${name}.md`);
  }
  await m.coord("conflicts").catch(() => {}); // It exits with 1 if there are any.

  const page = await w.open("view=fleet");
  await sees(page, "conflicts with bob-with-a-long-name", ".members");
  await sees(page, /^limited$/, ".members");
  assert.equal(await page.locator(".members").getByText(/usage limit/).count(), 1);
  await follow(page.locator(".members"), "ada");
  await assertInViewAndFocused(page.locator(".opened"));
  await sees(page, "shop.go", ".opened");
  await sees(page, "prompt", ".opened li");
  assert.equal(await page.getByLabel("To the role").inputValue(), "spare", "the first role that can start");
  await checkView(page, "fleet-crowded");

  await follow(page.locator(".members"), "bob-with-a-long-name");
  await press(page, "Resume bob-with-a-long-name");
  await sees(page, "Resumed bob-with-a-long-name.", "#toast");
}, { only: "daemon" });

scenario("a reservation is freed, but not one that was made since", async (w) => {
  const asAnn = (...args: string[]) => w.m.coord("--as", "ann", ...args);
  const reserved = async () => (await w.json("reservations")).reservations.map((held: { path: string }) => held.path);
  await w.m.coord("join", "ann");
  await asAnn("reserve", "api/**", "docs/**");
  const page = await w.open("view=fleet");

  await press(page, "Free api/** of ann");
  await asAnn("release", "api/**");
  await asAnn("reserve", "api/**");
  await answer(page, "Free");
  await sees(page, /changed since you saw it/, "#toast");
  assert.deepEqual((await reserved()).toSorted(), ["api/**", "docs/**"]);

  await press(page, "Free docs/** of ann");
  await answer(page, "Free");
  await sees(page, "Freed docs/**.", "#toast");
  assert.deepEqual(await reserved(), ["api/**"]);
});

scenario("a linked machine's page finds a renamed agent, and stops it while the reservations cannot be read", async (w) => {
  await setUpFleet(w.m);
  await w.m.coord("fleet", "create", "ada");
  await w.m.coord("--as", "ada", "rename", "adele");
  const page = await w.visit(`${(await w.serve("ui", "--no-open")).url}&view=fleet`);
  await sees(page, "now called adele", ".members");

  // A daemon answers so once it has given up waiting for its hub.
  await page.route("**/ReservationService.*", (route) => route.fulfill({ status: 503, json: { error: "the hub is away" } }));
  await follow(page.locator(".members"), "ada");
  await sees(page, "The hub is away");
  await press(page, "Stop");
  await hasStatus(page, "stopped");
}, { only: "hub", chromiumOnly: true });

scenario("a hub says where the fleet is run", async (w) => {
  const page = await w.open("view=fleet");
  await sees(page, /run "coord ui" on the machine/);
  assert.equal(await page.getByRole("link", { name: "New agent" }).count(), 0);
}, { only: "hub" });
