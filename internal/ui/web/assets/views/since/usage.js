// The tokens that were used in a while, by agent or by model, and the budgets.

import { h } from "../../dom.js";
import { number, sentence, span } from "../../format.js";
import { choice, code, empty, failed, orFailure, panel, table, unknown } from "../../parts.js";
import { here } from "../../route.js";

/** @param {Page} page @param {number} since */
export async function usage(page, since) {
  const by = page.params.get("by") === "model" ? "model" : "agent";
  const choices = h("nav.choices", { "aria-label": "Usage by" },
    ["agent", "model"].map((name) => choice(here({ by: name }), name === by, `by ${name}`)));

  // This call reads what is new in the transcripts, so the chart comes after it.
  const sums = await orFailure(page.call("UsageService.GetUsage", { by, since }));
  if (sums instanceof Error) return panel("Usage", choices, failed(sums));
  /** @type {UsageChart | Error} */
  const chart = await orFailure(page.get("chart", { by, since: String(since), ...screenAndClock() }));
  if (chart instanceof Error) return panel("Usage", choices, failed(chart));

  return h("div.stack", null,
    panel("Usage", choices,
      sums.rows.length === 0 ? empty("No tokens were counted in this while") : figure(by, chart, sums.rows),
      sums.warnings.map((warning) => h("p.note.warn", { key: warning }, sentence(warning)))),
    panel("Budgets", null, h("div.pad", null, budgets(chart.usage.budgets, chart.usage.last_day))));
}

/** Returns the room that the chart has, and the time zone. From 1080 pixels on, it has half of the page. */
function screenAndClock() {
  const page = document.querySelector("main")?.clientWidth ?? innerWidth;
  const width = Math.round(innerWidth < 1080 ? page - 40 : page / 2 - 50);
  return { width: String(width), zone: String(-new Date().getTimezoneOffset()) };
}

/** @param {string} by @param {UsageChart} chart @param {UsageRow[]} rows */
function figure(by, chart, rows) {
  const caption = `Tokens for each ${span(chart.usage.step_ms)}, by ${by}`;
  const colours = new Map(Object.entries(chart.colours));
  return [
    chart.svg && h("figure", null,
      h("img", { src: `data:image/svg+xml,${encodeURIComponent(chart.svg)}`, alt: "A chart of the table below, over time" }),
      h("figcaption", null, h("small", null, caption))),
    table("spent", [by === "model" ? "Model" : "Agent", "Output", "All tokens", "Cost"],
      rows.map((row) => sum(row, colours.get(row.key)))),
  ];
}

/** @param {UsageRow} row @param {string} [colour] */
function sum(row, colour = "transparent") {
  return h("tr", { key: row.key },
    h("th", { scope: "row" }, h("i.mark", { style: `background: ${colour}` }), h("bdi", null, row.key || "unknown")),
    h("td.figure.minor", null, number(row.output)),
    h("td.figure", null, number(row.input + row.output + row.cache_read + row.cache_write)),
    h("td.figure", null, cost(row.cost_usd)));
}

/** @param {number | undefined} dollars */
function cost(dollars) {
  if (dollars === undefined) return h("span.dim", null, "no price");
  return dollars > 0 && dollars < 0.01 ? "<$0.01" : `$${dollars.toFixed(2)}`;
}

/** @param {UsageBudgets | undefined} set @param {number} lastDay */
function budgets(set, lastDay) {
  const used = h("p", null, h("b", null, number(lastDay)), set?.daily ? ` of ${number(set.daily)}` : "", " tokens in the last 24 hours");
  if (!set) return [used, h("p", null, unknown("Budgets are set in each machine's checkout, which a hub does not read."))];
  if (set.error) return [used, h("p", null, unknown(sentence(set.error)))];

  const isSpent = set.daily > 0 && lastDay >= set.daily;
  const meter = { value: lastDay, max: set.daily, low: 0.8 * set.daily, high: 0.999 * set.daily, optimum: 0 };
  return [
    used,
    set.daily > 0 && h("meter", { ...meter, "aria-label": "Share of the daily budget" }),
    isSpent && h("p.bad", null, "The daily budget is spent, so the fleet hands out no task."),
    set.task > 0 && h("p.dim", null, `One task may use ${number(set.task)} tokens.`),
    set.daily + set.task === 0 && h("p.dim", null,
      "No budget is set. Give ", code("max_daily_tokens"), " or ", code("max_task_tokens"), " under ", code("[fleet]"), " in .coord.toml."),
  ];
}
