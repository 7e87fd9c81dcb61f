import { meter } from "../charts.js";
import { h } from "../dom.js";
import { count, plural, text, words } from "../format.js";
import { call } from "../gateway.js";
import { live } from "../live.js";
import {
  block,
  card,
  code,
  empty,
  facts,
  folded,
  link,
  note,
  problem,
  row,
  status,
  table,
  tabs,
  tag,
  when,
} from "../widgets.js";

const AXES = ["fit", "capability", "cost", "risk", "load", "confidence"];

export function workspaces(chosen, task_id) {
  async function load() {
    const { workspaces: all } = await call("workspace.list");
    const workspace = chosen ?? all[0]?.id;
    return Promise.all([
      all,
      workspace && call("workspace.overview", { workspace, limit: 50 }),
      task_id && call("workspace.task", { workspace, task_id, explain: true }),
    ]);
  }
  return live(load, ([all, shown, task]) => {
    if (!shown)
      return card(
        "",
        empty(
          "No workspaces yet",
          "Agents compete for tasks in one. Make it with ",
          code("horncell workspace create NAME"),
          ".",
        ),
      );
    const names = all.map((each) => [each.id, text(each.workspace)]);
    return [tabs("workspaces", names, shown.id), task && award(task), tasks(shown), agents(shown)];
  });
}

const tasks = ({ id, tasks: counts, newest }) =>
  card(
    ["Tasks", ...Object.entries(counts).map(([state, number]) => status(state, `${count(number)} ${state}`))],
    newest.length
      ? table("tasks", newest, [
          ["Goal", (task) => link(["workspaces", id, task.task_id], text(task.goal))],
          ["State", (task) => status(task.status)],
          ["Winner", (task) => text(task.winner)],
          ["Spent", (task) => count(task.spent ?? 0), "number"],
          ["Submitted", (task) => when(task.submitted_at), "number"],
        ])
      : empty("No tasks yet", code("horncell workspace submit"), " puts one up for auction."),
  );

const agents = ({ agents: all, strategy }) =>
  card(
    ["Agents", tag(words(strategy))],
    all.length
      ? table("agents", all, [
          ["Agent", (each) => [h("strong", text(each.agent)), h("small", text(each.persona.mission))]],
          ["Runs", (each) => (each.resident ? "in the gateway" : ["outside ", status(each.presence)])],
          ["Load", (each) => `${each.load} of ${each.persona.capacity}`, "number"],
          ["Completed", (each) => count(each.completed), "number"],
          ["Failed", (each) => count(each.failed), "number"],
          ["Credits left", (each) => `${count(each.credits)} of ${count(each.persona.budget)}`, "number"],
        ])
      : empty("No agents yet", code("horncell workspace join"), " enrols one."),
  );

function award({ goal, status: state, winner, spent, attempts, result, error, auction }) {
  const { strategy, bids = [], excluded = [] } = auction ?? {};
  const score = (axis) => [
    axis,
    (bid) => [bid[axis].toFixed(2), meter(bid[axis], axis === "total" ? 0 : 1)],
    "score",
  ];
  return card(
    [text(goal), status(state)],
    facts({
      Winner: winner && text(winner),
      Strategy: strategy && words(strategy),
      Spent: plural(spent ?? 0, "credit"),
      Attempts: attempts,
    }),
    error && problem(error),
    bids.length > 0 && [
      table("bids", bids, [
        ["Bid of", (bid) => row(h("strong", text(bid.agent)), bid.agent === winner && status("won"))],
        ...["total", ...AXES].map(score),
        ["Estimate", (bid) => count(bid.estimate), "number"],
      ]),
      note("On every axis more is better, and the total is their weighted mean."),
    ],
    excluded.length > 0 &&
      table("excluded", excluded, [
        ["Excluded", (each) => h("strong", text(each.agent))],
        ["For", (each) => tag(words(each.reason))],
        ["Because", (each) => text(each.detail)],
      ]),
    result?.turn_id && note(link(["runs", String(result.turn_id)], "See its turn")),
    result != null && folded("result", "The result", block(result)),
  );
}
