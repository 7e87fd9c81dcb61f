// Flows' runs and agents' turns. A turn is stored when it ends, so until then it is known by its events.

import { certificate } from "../certificate.js";
import { h } from "../dom.js";
import { count, duration, plural, text } from "../format.js";
import { call, gateway, showsOwn } from "../gateway.js";
import { graph, written } from "../graph.js";
import { action, live } from "../live.js";
import {
  block,
  card,
  code,
  empty,
  facts,
  folded,
  item,
  items,
  link,
  note,
  problem,
  split,
  status,
  table,
  when,
} from "../widgets.js";

const LISTED = 30;
const STATES = {
  "interstitial.started": "running",
  "interstitial.completed": "done",
  "interstitial.failed": "failed",
};
const heard = new Map(); // The newest turns of the token's own account, by id.

gateway.addEventListener("event", ({ detail: { topic, event, data } }) => {
  if (event === "turn.started") {
    heard.set(data.turn_id, { ...data, status: "running", created_at: new Date().toISOString(), events: [] });
    if (heard.size > LISTED) heard.delete(heard.keys().next().value);
  }
  heard.get(topic.split(".").at(-1))?.events.push({ event, ...data });
});
gateway.addEventListener("link", () => heard.clear());

async function newest() {
  const [flows, stored] = await Promise.all([
    call("console.runs", { limit: LISTED }),
    call("agents.trail", { limit: LISTED }),
  ]);
  const ended = (turn) => /^turn\.(answered|failed)$/.test(turn.events.at(-1).event);
  const oldest = stored.turns.length === LISTED ? stored.turns.at(-1).turn_id : "";
  const unstored = (turn) =>
    !stored.turns.some((each) => each.turn_id === turn.turn_id) && !(ended(turn) && turn.turn_id < oldest);
  const turns = [...stored.turns, ...(showsOwn() ? [...heard.values()].filter(unstored) : [])];
  const born = (each) => idOf(each).split("_")[1]; // Ids sort by time.
  return [...flows.runs, ...turns].sort((a, b) => (born(a) < born(b) ? 1 : -1));
}

const idOf = (each) => each.turn_id ?? each.run_id;

export function runs(chosen) {
  async function load() {
    const all = await newest();
    const id = chosen ?? (all[0] && idOf(all[0]));
    if (!id?.startsWith("turn_")) return [all, id && (await call("console.runs", { run_id: id }))];
    return [all, all.find((each) => idOf(each) === id) ?? (await call("agents.trail", { turn_id: id }))];
  }
  const certificates = new Map(); // So that one stays open while the list changes.
  const signed = (id) => id && (certificates.get(id) ?? certificates.set(id, certificate(id)).get(id));
  return live(load, ([all, shown]) => {
    if (!shown)
      return card(
        "",
        empty(
          "No runs yet",
          "A flow (",
          code("flow.into"),
          ") or a turn (",
          code("horncell ask"),
          ") appears here as it starts.",
        ),
      );
    const list = items(
      "runs",
      all.map((each) => entry(each, idOf(each) === idOf(shown))),
    );
    return split("runs", chosen, list, shown.turn_id ? turn(shown, signed) : run(shown, signed));
  });
}

function entry(each, current) {
  const title = each.goal ?? (each.tools.join(" → ") || "A flow");
  const kind = each.turn_id ? "Turn" : plural(each.step_count, "step");
  return item(
    ["runs", idOf(each)],
    current,
    text(title),
    status(each.status),
    kind,
    each.credits != null && plural(each.credits, "credit"),
    when(each.created_at),
  );
}

const drawn = (steps) => h("div.canvas", { tabindex: 0, "data-key": "graph" }, graph(steps));

function run(flow, signed) {
  const open = ["running", "waiting"].includes(flow.status);
  const cancel = () => call("runs.cancel", { run_id: flow.run_id }).then(() => "The run is cancelled.");
  const caption = (step) =>
    step.state === "done" && step.credits != null
      ? `${duration(step.duration_ms ?? 0)} · ${plural(step.credits, "credit")}`
      : step.state;
  return [
    card(
      [
        flow.skill_id ? "Run of a skill" : "Run of a flow",
        open && action("button", `cancel ${flow.run_id}`, "Cancel", cancel),
        status(flow.status),
      ],
      facts({
        Cost: plural(flow.credits, "credit"),
        Took: !open && duration(flow.ms),
        Began: when(flow.created_at),
        Run: code(flow.run_id),
      }),
      drawn(flow.steps.map((step) => ({ ...step, caption: caption(step) }))),
      flow.steps
        .filter((step) => step.error && step.state !== "waiting")
        .map((step) => problem({ ...step.error, message: `${step.id}: ${step.error.message}` })),
      flow.steps
        .filter((step) => step.state === "waiting")
        .map((step) =>
          note(
            code(step.id),
            step.task_ref ? [" waits for ", link(["approvals"], "approval"), "."] : " waits for an answer.",
          ),
        ),
      table("steps", flow.steps, [
        ["Step", (step) => text(step.id)],
        ["Tool", (step) => code(step.tool)],
        ["State", (step) => [status(step.state), step.partial && status("partial")]],
        ["Receipt", (step) => step.receipt && h("code", { title: step.receipt }, step.receipt.slice(0, 12))],
        ["Credits", (step) => step.credits != null && count(step.credits), "number"],
      ]),
    ),
    signed(flow.ctc_id),
  ];
}

/** An answer's paragraphs, and its Markdown tables as tables. Nothing else in it is markup. */
const answer = (said) =>
  said.split("\n\n").map((paragraph, place) => {
    const lines = paragraph.trim().split("\n");
    const cellsOf = (line) =>
      line
        .split(/(?<!\\)\|/)
        .slice(1, -1)
        .map((cell) => text(cell.trim().replaceAll("\\|", "|")));
    const [names, , ...rows] = lines.map(cellsOf);
    const tabular =
      /^(\| --- )+\|$/.test(lines[1] ?? "") &&
      lines.every((line) => /^\|.*\|$/.test(line) && cellsOf(line).length === names.length);
    if (!tabular) return h("p.prose", text(paragraph));
    const numeric = (column) => rows.every((cells) => Number.isFinite(Number(cells[column])));
    return table(
      `answer ${place}`,
      rows,
      names.map((name, column) => [name, (cells) => cells[column], numeric(column) && "number"]),
    );
  });

function turn(trail, signed) {
  const told = new Map(trail.events.filter(({ event }) => event in STATES).map((each) => [each.id, each]));
  const calls = [...new Map((trail.calls ?? [...told.values()]).map((each) => [each.id, each])).values()];
  const steps = written(calls.map(({ id, tool, args }) => ({ id, tool, args }))).map((step) => {
    const { event, credits } = told.get(step.id);
    const state = STATES[event] === "running" && trail.status !== "running" ? "interrupted" : STATES[event];
    return {
      ...step,
      state,
      caption: credits == null ? state : plural(credits, "credit"),
    };
  });
  const about = ({ event, ms, ...data }) =>
    Object.entries(data)
      .filter(([, value]) => value != null)
      .map(([key, value]) => `${key}: ${text(value)}`)
      .join(" · ");
  return [
    card(
      [text(trail.goal), status(trail.status)],
      facts({
        "Cost of its calls": trail.credits != null && plural(trail.credits, "credit"),
        Tier: trail.tier,
        "Model calls": trail.model_calls,
        Took: duration(trail.events.at(-1).ms),
        Turn: code(trail.turn_id),
      }),
      steps.length > 0 && drawn(steps),
      trail.reason && problem({ message: trail.reason }),
      trail.status === "answered" && answer(trail.answer.text),
      trail.calls?.length > 0 &&
        folded("calls", "Its calls", block(trail.calls.map(({ id, tool, args }) => ({ id, tool, args })))),
      folded(
        "events",
        plural(trail.events.length, "event"),
        table("event list", trail.events, [
          ["At", (each) => duration(each.ms), "number"],
          ["Event", (each) => code(each.event)],
          ["About", about],
        ]),
      ),
    ),
    signed(trail.ctc),
  ];
}
