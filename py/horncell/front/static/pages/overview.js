import { h } from "../dom.js";
import { count, duration, plural, text } from "../format.js";
import { call, operate, view } from "../gateway.js";
import { live } from "../live.js";
import { card, code, empty, link, message, status, table, when } from "../widgets.js";
import { dailyCharts, totals } from "./usage.js";

const DAYS = 14;

export function overview() {
  const spent = () => call("lumen.usage", { by: "day", days: DAYS });
  const history = () => call("inspect.execution-history", { limit: 8 });
  return [
    live(spent, (used) => [totals(used.totals, DAYS), dailyCharts(used.records, DAYS)]),
    h(
      "div.pair",
      card(["Sources", link(["catalog"], "Catalog")], live(sources, drawSources, "polls")),
      card(["Latest calls", link(["runs"], "Runs")], live(history, drawCalls)),
    ),
  ];
}

async function sources() {
  const [catalog, known] = await Promise.all([
    call("console.catalog"),
    view.session.operator && operate("upstream.list"),
  ]);
  const found = new Map(
    (known.upstreams ?? []).map((upstream) => [upstream.name, { ...upstream, tools: 0 }]),
  );
  const named = (name) => found.get(name) ?? found.set(name, { name, tools: 0 }).get(name);
  for (const { tool, origin } of catalog.tools) if (origin !== "builtin") named(tool.split(".")[0]).tools++;
  for (const [name, problem] of Object.entries(catalog.problems)) {
    const warden = catalog.tools.find((each) => each.tool === name)?.warden;
    Object.assign(named(name), { problem, warden });
  }
  return [...found.values()];
}

function drawSources(found) {
  if (!found.length) {
    return empty(
      "No sources yet",
      "Serve your MCP servers with ",
      code("--mcp FILE"),
      ", and data files with ",
      code("--data PATH"),
      ".",
    );
  }
  const about = ({ problem, software, revision }) =>
    problem ?? [software, revision && `MCP ${revision}`].filter(Boolean).join(" · ");
  return table("sources", found, [
    ["Source", (each) => [h("strong", text(each.name)), h("small", message(about(each)))], "name"],
    [
      "Offers",
      (each) => each.tools > 0 && link(["catalog", "", `${each.name}.`], plural(each.tools, "tool")),
      "number",
    ],
    [
      "State",
      ({ name, warden, problem, tools }) =>
        warden
          ? link(["catalog", name], status(warden))
          : status(!problem ? "up" : tools ? "degraded" : "down"),
      "number",
    ],
  ]);
}

function drawCalls({ executions }) {
  if (!executions.length) return empty("No calls yet", "They appear here as soon as a client makes one.");
  const timing = (each) => h("small", when(each.started_at), ` · ${duration(each.seconds * 1000)}`);
  return table("calls", executions, [
    ["Tool", (each) => [code(each.tool), timing(each)], "name"],
    ["Outcome", (each) => status(each.status)],
    ["Credits", (each) => count(each.charged), "number"],
  ]);
}
