// Charts of points, each `{label, value}`. They are laid out by CSS, so their text is never stretched.

import { h, svg } from "./dom.js";
import { compact, count } from "./format.js";

const COLOURS = 6; // As many as the style sheet has.
const MOST_LABELS = 6;

const said = ({ label, value }) => `${label}: ${count(value)}`;
const percent = (share) => `${100 * share}%`;

/** Round ticks that take in zero and all the values, and each value's share of the way up. */
function scale(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = Math.max((high - low || 1) / 4, values.every(Number.isInteger) ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const last = Math.max(Math.ceil(high / step), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, place) => (first + place) * step);
  return { ticks, up: (value) => (value / step - first) / (last - first) };
}

function plot(name, points, colour, mark, overlay) {
  const { ticks, up } = scale(points.map((point) => point.value));
  const every = Math.ceil(points.length / MOST_LABELS);
  const labelled = (place) => (points.length - 1 - place) % every === 0;
  const slot = (point, place) =>
    h(
      "div.slot",
      { title: said(point) },
      mark(point.value, up),
      labelled(place) && h("span", { style: { maxWidth: percent(every) } }, point.label),
    );
  return h(
    `div.plot.colour-${colour}`,
    { role: "img", "aria-label": `${name}. ${points.map(said).join("; ")}` },
    ticks.map((tick) => h("div.tick", { style: { bottom: percent(up(tick)) } }, h("span", compact(tick)))),
    overlay?.(up),
    points.map(slot),
  );
}

export const columnChart = (name, points, colour = 0) =>
  plot(name, points, colour, (value, up) =>
    h("i.column", {
      style: { bottom: percent(up(Math.min(0, value))), height: percent(Math.abs(up(value) - up(0))) },
    }),
  );

export const lineChart = (name, points) =>
  plot(
    name,
    points,
    0,
    (value, up) => h("i.point", { style: { bottom: percent(up(value)) } }),
    (up) =>
      svg(
        "svg",
        { viewBox: `0 0 ${points.length} 1`, preserveAspectRatio: "none" },
        svg("polyline", {
          points: points.map(({ value }, place) => `${place + 0.5},${1 - up(value)}`).join(" "),
        }),
      ),
  );

export const meter = (share, colour = 0) =>
  h(
    `span.meter.colour-${colour}`,
    h("i", { style: { width: percent(Math.max(0, Math.min(1, share || 0))) } }),
  );

export function ranking(points, colour = 0) {
  const most = Math.max(...points.map((point) => point.value));
  return h(
    "div.ranking",
    points.map(({ label, value }) => [
      h("span", { title: label }, label),
      meter(value / most, colour),
      h("b", count(value)),
    ]),
  );
}

/** The smallest shares beyond the colours are drawn as one. */
export function pieChart(points) {
  const sum = (some) => some.reduce((total, point) => total + point.value, 0);
  const sorted = points.toSorted((a, b) => b.value - a.value);
  const rest = sorted.length > COLOURS ? sorted.splice(COLOURS - 1) : [];
  const shares = rest.length ? [...sorted, { label: `${rest.length} others`, value: sum(rest) }] : sorted;
  const whole = sum(points) || 1;
  const arc = (point, place) =>
    svg(`circle.colour-${place}`, {
      r: 40,
      pathLength: 100,
      "stroke-dasharray": `${(100 * point.value) / whole} 100`,
      "stroke-dashoffset": (-100 * sum(shares.slice(0, place))) / whole,
    });
  return h(
    "div.pie",
    svg("svg", { viewBox: "-50 -50 100 100", "aria-hidden": "true" }, shares.map(arc)),
    h(
      "ul",
      shares.map((point, place) =>
        h(`li.colour-${place}`, h("span", point.label), h("b", count(point.value))),
      ),
    ),
  );
}
