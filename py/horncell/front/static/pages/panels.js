// Smart panels. Evaluating one is charged, so it happens when it is opened and on request, never by itself.

import { columnChart, lineChart, meter, pieChart } from "../charts.js";
import { h, refill } from "../dom.js";
import { count, plural, text } from "../format.js";
import { call, showsOwn } from "../gateway.js";
import { action, live } from "../live.js";
import {
  block,
  card,
  code,
  columnsOf,
  empty,
  field,
  folded,
  note,
  problem,
  records,
  row,
  select,
  status,
  tabs,
  tile,
} from "../widgets.js";

const titleOf = (panel) => text(panel.props.title ?? panel.id);

export function panels(chosen) {
  const list = live(
    () => call("smart_panel.list"),
    ({ panels: all }) => {
      if (!all.length)
        return card(
          "",
          empty(
            "No panels yet",
            code("smart_panel.publish"),
            " defines tables, metrics, charts and forms as facts.",
          ),
        );
      return [
        tabs(
          "panels",
          all.map((each) => [each.id, titleOf(each)]),
          chosen,
        ),
        !chosen &&
          card(
            "",
            empty("Choose a panel", "Its goals are proved when you open it, and are charged like any query."),
          ),
      ];
    },
  );
  return [list, chosen && opened(chosen)];
}

function opened(id) {
  const element = h("div.live", h("p.loading", "Loading…"));
  const page = { id, values: {}, evaluate, asked: 0 };
  async function evaluate() {
    const turn = ++page.asked;
    const again = h("button", { id: "refresh", onclick: evaluate }, "Refresh");
    const draw = ({ parts, values, _dg: { credits } }) => {
      page.values = values;
      return [
        drawn(
          parts.find((part) => part.id === id),
          { ...page, parts },
        ),
        row(
          again,
          note(
            `Evaluated at ${new Date().toLocaleTimeString()}, for ${plural(credits.charged + (credits.nested ?? 0), "credit")}.`,
          ),
        ),
      ];
    };
    const content = await call("smart_panel.render", { id, values: page.values }).then(draw, (error) =>
      problem(error, again),
    );
    if (turn === page.asked) refill(element, content);
  }
  evaluate();
  return element;
}

function drawn(part, page) {
  const inner = () =>
    page.parts.filter((each) => each.props.parent === part.id).map((each) => drawn(each, page));
  if (part.kind === "dashboard") return h("div.dashboard", inner());
  if (part.kind === "form") return card(titleOf(part), h("div.row.form", inner()));
  if (part.kind === "button") return button(part, page);
  if (part.input) {
    const cut = part.partial && note("Only the first choices are offered.");
    return [control(part, page), cut, part.error && problem(part.error)];
  }
  const rows = part.rows ?? [];
  const figure = FIGURES.get(part.kind) ?? FIGURES.get("table");
  const body =
    part.kind === "text"
      ? h("p.prose", text(part.props.text))
      : rows.length
        ? figure(part, rows)
        : !part.error && note("No rows.");
  const shown = card(
    [
      titleOf(part),
      part.partial && status("partial", "incomplete"),
      part.error && part.rows && status("partial", "stored rows"),
    ],
    part.error && problem(part.error),
    body,
  );
  shown.classList.toggle("small", ["metric", "gauge"].includes(part.kind));
  return shown;
}

/** The columns that the props `label` and `value` name: by default the first, and the last. */
function axes({ props }, rows) {
  const names = columnsOf(rows);
  return [props.label ?? names[0], props.value ?? names.at(-1)].map(text);
}

function chart(draw, least = -Infinity) {
  return (part, rows) => {
    const [label, value] = axes(part, rows);
    const points = rows.map((each) => ({ label: text(each[label]), value: each[value] }));
    if (points.every((point) => Number.isFinite(point.value) && point.value >= least))
      return draw(titleOf(part), points, part.props);
    return [
      problem({ message: `The column ${value} has values that this kind of panel cannot draw.` }),
      records(part.id, rows),
    ];
  };
}

const single = (draw) => (part, rows) => [
  draw(part, rows),
  rows.length > 1 && note(`The first of ${rows.length} answers.`),
];

const FIGURES = new Map(
  Object.entries({
    table: (part, rows) =>
      records(part.id, rows, Array.isArray(part.props.columns) ? part.props.columns.map(text) : undefined),
    list: (part, rows) =>
      h(
        "ul",
        rows.map((each) => h("li", text(each[axes(part, rows)[0]]))),
      ),
    metric: single((part, rows) => {
      const value = rows[0][axes(part, rows)[1]];
      return tile("", typeof value === "number" ? count(value) : text(value), text(part.props.unit));
    }),
    gauge: single(
      chart((_, [{ value }], { max = 100, unit }) => [
        tile("", count(value), `of ${text(max)} ${text(unit)}`),
        meter(value / max),
      ]),
    ),
    bar_chart: chart((title, points) => columnChart(title, points)),
    line_chart: chart(lineChart),
    pie_chart: chart((_, points) => pieChart(points), 0),
  }),
);

/** A field outside a form is a filter, which takes effect at once. */
function control(part, page) {
  const [id, current] = [`field ${part.id}`, page.values[part.input]];
  const inForm = page.parts.some((each) => each.id === part.props.parent && each.kind === "form");
  const taking =
    (read) =>
    ({ target }) => {
      page.values[part.input] = read(target);
      if (!inForm) page.evaluate();
    };
  if (part.kind === "dropdown") {
    const rows = part.rows ?? [];
    const choices = [
      ...new Set(
        Array.isArray(part.props.options)
          ? part.props.options
          : rows.map((each) => each[axes(part, rows)[1]]),
      ),
    ];
    const options = [
      ["", inForm ? "Choose…" : "Any"],
      ...choices.map((each) => [JSON.stringify(each), text(each)]),
    ];
    const onchange = taking(({ value }) =>
      value ? choices.find((each) => JSON.stringify(each) === value) : null,
    );
    return field(titleOf(part), select({ id, onchange }, options, JSON.stringify(current)));
  }
  const numeric = part.kind === "number_input";
  const onchange = taking(({ value }) => (value === "" ? null : numeric ? Number(value) : value));
  return field(
    titleOf(part),
    h("input", { id, type: numeric ? "number" : "text", step: numeric && "any", value: current, onchange }),
  );
}

/** Any token of the account can publish a button under any title, so it says what it calls. */
function button(part, page) {
  if (!part.trigger) return problem({ message: `The button ${part.id} has no field_trigger.` });
  const press = async () => {
    await call("smart_panel.press", { id: page.id, button: part.id, values: page.values });
    await page.evaluate();
    return `${text(part.trigger.tool)} has run.`;
  };
  const pressable = Object.assign(action("button.primary", `press ${part.id}`, titleOf(part), press), {
    disabled: !showsOwn(),
  });
  return [
    pressable,
    folded(`trigger ${part.id}`, ["Calls ", code(part.trigger.tool)], block(part.trigger.args)),
  ];
}
