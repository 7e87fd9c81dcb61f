// What the pages are made of.

import { h } from "./dom.js";
import { count, fromNow, json, text, words } from "./format.js";

const MOST_ROWS = 200;
const TONES = {
  good: ["ok", "active", "up", "allow", "done", "completed", "answered", "surviving", "here", "won"],
  warn: [
    "hold",
    "held",
    "waiting",
    "blocked",
    "unknown",
    "interrupted",
    "approval_required",
    "changed",
    "away",
    "partial",
    "degraded",
    "paused",
    "missed",
  ],
  busy: ["running", "working", "started"],
  plain: [
    "pending",
    "finished",
    "skipped",
    "cancelled",
    "none",
    "read",
    "write",
    "unproven",
    "deprioritized",
  ],
};

export const toneOf = (state) => Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "bad";
export const status = (state, label = words(state)) => h(`span.badge.${toneOf(state)}`, label);
export const tag = (label) => h("span.badge.plain", text(label));
export const code = (value) => h("code", text(value));
export const note = (...children) => h("p.note", children);
export const row = (...children) => h("div.row", children);
export const block = (value) =>
  h("pre", { tabindex: 0 }, typeof value === "string" ? text(value) : json(value, 2));

/** The address of a page. It is the only kind of link there is, so data cannot lead anywhere else. */
export const address = (path) => `#/${path.map((part) => encodeURIComponent(part.toWellFormed())).join("/")}`;
export const link = (path, ...children) => h("a", { href: address(path) }, children);

export const when = (moment) =>
  h("time", { datetime: moment, title: new Date(moment).toLocaleString() }, fromNow(moment));

export const card = (title, ...children) => {
  const [name, ...aside] = [title].flat();
  return h("section.card", name && h("header", h("h2", name), h("div.row", aside)), children);
};

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

/** One of the gateway's messages, in which backticks mark code. */
export const message = (said) =>
  text(said)
    .split(/`([^`]+)`/)
    .map((part, place) => (place % 2 ? h("code", part) : part));

export const problem = (error, ...more) =>
  h(
    "div.problem",
    { role: "alert" },
    h("div", error.code && h("small", text(error.code)), h("p", message(error.message))),
    more,
  );

export const tile = (label, value, detail) =>
  h("div.tile", h("span", label), h("strong", value), detail && h("small", detail));

export const tiles = (...children) => h("div.tiles", children);

/** Pairs of a label and a value. Those without a value are left out. */
export const facts = (pairs) =>
  h(
    "dl",
    Object.entries(pairs).map(
      ([label, value]) => value != null && value !== false && h("div", h("dt", label), h("dd", [value])),
    ),
  );

export const folded = (key, summary, ...children) =>
  h("details", { "data-key": key }, h("summary", { "data-key": `${key} summary` }, summary), children);

export const field = (label, control) => h("label.field", h("span", label), control);

export function select(attributes, choices, chosen) {
  return h(
    "select",
    attributes,
    choices.map(([value, label]) => h("option", { value, selected: value === chosen }, label)),
  );
}

/** `columns` has a heading, a function that gives a row's cell, and perhaps a class, for each. */
export function table(key, rows, columns) {
  const cell = (tag, kind, content) => h(kind ? `${tag}.${kind}` : tag, [content]);
  return [
    h(
      "div.scroll",
      { "data-key": key },
      h(
        "table",
        h(
          "thead",
          h(
            "tr",
            columns.map(([heading, , kind]) => cell("th", kind, heading)),
          ),
        ),
        h(
          "tbody",
          rows.slice(0, MOST_ROWS).map((each) =>
            h(
              "tr",
              columns.map(([, of, kind]) => cell("td", kind, of(each))),
            ),
          ),
        ),
      ),
    ),
    rows.length > MOST_ROWS && note(`These are the first ${MOST_ROWS} of ${count(rows.length)}.`),
  ];
}

export const columnsOf = (rows) => [...new Set(rows.flatMap(Object.keys))];

/** A table of any records, with their values as they are. */
export function records(key, rows, names = columnsOf(rows)) {
  const numeric = (name) => rows.some((each) => typeof each[name] === "number");
  const value = (name) => (each) => (Object.hasOwn(each, name) ? text(each[name]) : "");
  return table(
    key,
    rows,
    names.map((name) => [text(name), value(name), numeric(name) && "number"]),
  );
}

/** Links to a page's `[id, title]` choices. */
export const tabs = (page, choices, chosen) =>
  h(
    "nav.tabs",
    { "aria-label": page },
    choices.map(([id, title]) =>
      h("a", { href: address([page, id]), "aria-current": id === chosen && "true" }, title),
    ),
  );

/** A list beside the item that is chosen from it. On a narrow window only one of them shows. */
export const split = (page, chosen, list, detail) =>
  h(
    chosen ? "div.split.chosen" : "div.split",
    h("div.list", list),
    h("div.detail", h("a.back", { href: address([page]) }, "← Back to the list"), detail),
  );

export const items = (key, children) => h("div.items", { "data-key": key }, children);

export const item = (path, current, title, badge, ...details) =>
  h(
    "a.item",
    { href: address(path), "aria-current": current && "true" },
    h("span.line", h("strong", title), badge),
    h(
      "small",
      details.filter(Boolean).map((each) => h("span", each)),
    ),
  );
