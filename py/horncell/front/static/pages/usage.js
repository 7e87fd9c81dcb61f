import { columnChart, ranking } from "../charts.js";
import { fill, h } from "../dom.js";
import { compact, count, duration, text } from "../format.js";
import { call, operate, view } from "../gateway.js";
import { live } from "../live.js";
import { card, code, empty, field, note, row, select, table, tile, tiles } from "../widgets.js";

const DAY_MS = 86_400_000;
const PERIODS = [7, 30, 90].map((days) => [String(days), `${days} days`]);
const RANKED = 8;

export function usage() {
  const body = h("div.stack");
  const period = select({ onchange: show }, PERIODS, "30");
  const whose = select(
    { onchange: show },
    [
      ["", view.account],
      ["all", "All accounts"],
    ],
    "",
  );

  function show() {
    const [days, all] = [Number(period.value), Boolean(whose.value)];
    const summed = (by) => (all ? operate : call)("lumen.usage", { by, days, all_accounts: all });
    fill(
      body,
      live(
        () => Promise.all(["day", "tool", ...(all ? ["account"] : [])].map(summed)),
        (sums) => draw(days, ...sums),
      ),
    );
  }

  show();
  return [row(field("Period", period), view.session.operator && field("Of", whose)), body];
}

export function totals(sums, days) {
  const share =
    sums.tokens_fetched > 0 &&
    `${Math.floor((1000 * sums.tokens_saved) / sums.tokens_fetched) / 10}% of what was fetched`;
  return tiles(
    tile("Calls", count(sums.calls), `in ${days} days`),
    tile("Credits spent", count(sums.credits), `${count(sums.llm_credits)} on models`),
    tile("Tokens saved", compact(sums.tokens_saved), share || "nothing fetched yet"),
    tile("Failed or refused", count(sums.failures), `${duration(sums.mean_ms)} a call on average`),
  );
}

export function dailyCharts(records, days) {
  const byDay = new Map(records.map((record) => [record.day, record]));
  const dates = Array.from(
    { length: days },
    (_, place) => new Date(Date.now() - (days - 1 - place) * DAY_MS),
  );
  const chart = (title, key, colour) =>
    card(
      title,
      columnChart(
        title,
        dates.map((date) => ({
          label: date.toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" }),
          value: byDay.get(date.toISOString().slice(0, 10))?.[key] ?? 0,
        })),
        colour,
      ),
    );
  return h(
    "div.pair",
    chart("Credits spent a day", "credits", 1),
    chart("Tokens saved a day", "tokens_saved", 0),
  );
}

function draw(days, daily, byTool, byAccount) {
  if (!daily.totals.calls)
    return card("", empty("No calls in this period", "Looking at the console is free, and is not counted."));
  const ranked = (sums, key) => sums.records.toSorted((a, b) => b[key] - a[key]);
  const top = (key) =>
    ranked(byTool, key)
      .slice(0, RANKED)
      .filter((each) => each[key] > 0)
      .map((each) => ({ label: text(each.tool), value: each[key] }));
  const figures = (name, heading, sums) =>
    card(
      `By ${name}`,
      table(name, ranked(sums, "credits"), [
        [heading, (each) => code(each[name])],
        ...Object.entries({
          Calls: "calls",
          Failed: "failures",
          Credits: "credits",
          "Tokens fetched": "tokens_fetched",
          "Tokens sent": "tokens_sent",
        }).map(([heading, key]) => [heading, (each) => count(each[key]), "number"]),
        ["Mean", (each) => duration(each.mean_ms), "number"],
      ]),
    );
  return [
    totals(daily.totals, days),
    dailyCharts(daily.records, days),
    h(
      "div.pair",
      card("Most credits", ranking(top("credits"), 1)),
      card("Most tokens saved", ranking(top("tokens_saved"))),
    ),
    byAccount && figures("account", "Account", byAccount),
    figures("tool", "Tool", byTool),
    note(
      "Days are in UTC. Tokens saved are those that tools fetched, less those that clients were sent, at four bytes a token.",
    ),
  ];
}
