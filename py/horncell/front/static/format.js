// Values as text.

// Characters that show as nothing or reorder their neighbours. Whoever approves a call must see them.
const UNSEEN = /(?![\n\t])[\p{Cc}\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}]/gu;
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });
const UNITS = [
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
];

export const visible = (text) => text.replace(UNSEEN, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);
export const json = (value, indent) => visible(JSON.stringify(value, null, indent) ?? "");
export const text = (value) =>
  typeof value === "string" ? visible(value) : value == null ? "" : json(value);
export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: 20 });
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");
export const clipped = (line, most) => (line.length > most ? `${line.slice(0, most - 1)}…` : line);
export const compact = (number) =>
  number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

export function duration(ms) {
  if (ms < 1000) return `${ms < 10 ? ms.toFixed(1) : Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${count(Math.round(ms / 60_000))} min`;
}

export function fromNow(moment) {
  const seconds = (Date.parse(moment) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= length) ?? [];
  return unit
    ? relative.format(Math.round(seconds / length), unit)
    : seconds > 5
      ? "in a moment"
      : "just now";
}
