// A plan as a graph, left to right. A step is `{id, tool, needs, state, caption}`, and needs only earlier ones.

import { svg } from "./dom.js";
import { clipped, text } from "./format.js";
import { toneOf } from "./widgets.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, EDGE] = [158, 66, 36, 18, 2];

/** Each step's corner: one column right of all that it needs, as level with them as there is room for. */
function layout(steps) {
  const places = new Map();
  const taken = new Set();
  for (const step of steps) {
    const earlier = [...new Set(step.needs)].map((id) => places.get(id)).filter(Boolean);
    const column = Math.max(-1, ...earlier.map((place) => place.column)) + 1;
    let level = earlier.length ? Math.min(...earlier.map((place) => place.level)) : 0;
    // Its edges run along the level of their source, which must be kept free of later steps.
    for (const from of earlier) {
      for (let between = from.column + 1; between < column; between++) taken.add(`${between},${from.level}`);
    }
    while (taken.has(`${column},${level}`)) level++;
    taken.add(`${column},${level}`);
    const [x, y] = [EDGE + column * (WIDTH + ACROSS), EDGE + level * (HEIGHT + DOWN)];
    places.set(step.id, { column, level, x, y, earlier });
  }
  return places;
}

function edge(from, to) {
  const [start, end, bend] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2, to.x - ACROSS / 2];
  const line = `M${from.x + WIDTH},${start}H${to.x - ACROSS}C${bend},${start} ${bend - 4},${end} ${to.x - 2},${end}`;
  return svg("path.edge", { d: `${line}m-5,-4l5,4l-5,4` });
}

function node(step, { x, y }) {
  const line = (kind, y, content, most) => svg(`text.${kind}`, { x: 12, y }, clipped(text(content), most));
  return svg(
    `g.node.${step.state ? toneOf(step.state) : "plain"}`,
    { transform: `translate(${x},${y})` },
    svg("title", text(`${step.id}: ${step.tool}`)),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: 9 }),
    svg("circle", { cx: WIDTH - 13, cy: 15, r: 4 }),
    line("name", 20, step.id, 16),
    line("tool", 38, step.tool || "condition", 19),
    line("caption", 55, step.caption ?? step.state ?? "", 25),
  );
}

export function graph(steps) {
  const places = layout(steps);
  const all = [...places.values()];
  const width = Math.max(...all.map((place) => place.x)) + WIDTH + EDGE;
  const height = Math.max(...all.map((place) => place.y)) + HEIGHT + EDGE;
  const label = `A plan of ${steps.length} steps`;
  return svg(
    "svg.graph",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": label,
      style: { maxWidth: `${width}px`, minWidth: `${width * 0.75}px` },
    },
    all.map((to) => to.earlier.map((from) => edge(from, to))),
    steps.map((step) => node(step, places.get(step.id))),
  );
}

/** The steps of a plan as it is written, with what each `needs` read from its bindings and `after`. */
export function written(plan) {
  const ids = new Map();
  return plan.map((step, place) => {
    const id = String(step.id ?? `step_${step.step ?? place + 1}`);
    const bound = [...JSON.stringify(step).matchAll(/(?<!\$)\$\{?([\w-]+)/g)].map((found) => found[1]);
    const needs = [...bound, ...[step.after ?? []].flat()].map((name) => ids.get(name));
    ids.set(id, id).set(step.output ?? id, id);
    return { ...step, id, tool: step.tool ?? step.type, needs };
  });
}
