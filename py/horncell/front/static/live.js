// Parts of a page that keep themselves up to date.

import { fill, h, refill } from "./dom.js";
import { gateway, kept, view } from "./gateway.js";
import { problem } from "./widgets.js";

const SOONEST_MS = 500; // Between two loads, however many events come.
const POLL_MS = 4000; // For what no event tells of: other accounts, upstreams and steps under way.
const PASSING = ["unreachable", "http", "overloaded", "unavailable", "store_error"];

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const withoutEnvelopes = (key, value) => (key === "_dg" ? undefined : value);

/** Have every live part load again. */
export function refresh() {
  kept.clear();
  gateway.dispatchEvent(new CustomEvent("refresh"));
}

function nextChange(follows) {
  const over = new AbortController();
  return new Promise((resolve) => {
    gateway.addEventListener("refresh", resolve, over);
    document.addEventListener("visibilitychange", resolve, over);
    if (follows === "events") gateway.addEventListener("event", resolve, over);
    if (follows !== "requests" && !view.counted) setTimeout(resolve, POLL_MS);
  }).finally(() => over.abort());
}

/**
 * An element that shows `draw(await load())` for as long as it is on the page.
 * It `follows` only "requests" to refresh, "polls" too, or also "events".
 * A failed call leaves a row in the ledger, so one that the gateway refused is repeated only on request.
 */
export function live(load, draw, follows = "events") {
  const element = h("div.live", h("p.loading", "Loading…"));
  (async () => {
    let shown;
    do {
      let changed = nextChange(follows);
      if (!document.hidden || shown === undefined) {
        try {
          const data = await load();
          const seen = JSON.stringify(data, withoutEnvelopes);
          if (seen !== shown) refill(element, draw(data));
          if (shown === undefined) keepPlace(element);
          shown = seen;
        } catch (error) {
          if (!error.code) reportError(error);
          fill(element, problem(error, h("button", { onclick: refresh }, "Try again")));
          changed = nextChange(PASSING.includes(error.code) ? "polls" : "requests");
          shown = null;
        }
      }
      await Promise.all([changed, sleep(SOONEST_MS)]);
    } while (element.isConnected);
  })();
  return element;
}

/** Choosing from a list draws the page anew. The list is left as it was: at that item, and with the focus. */
function keepPlace(element) {
  const current = element.querySelector(".item[aria-current]");
  if (!current) return;
  const list = current.parentElement;
  list.scrollTop = current.offsetTop - list.clientHeight / 2;
  if (document.activeElement.matches("main")) current.focus({ preventScroll: true });
}

/** A button that runs `work`, says how it went, and refreshes the page. It keeps the focus by its `key`. */
export function action(spec, key, label, work) {
  const onclick = async (event) => {
    if (event.detail > 1 || button.ariaBusy) return; // A double click, or one while it works.
    button.ariaBusy = true;
    try {
      say(await work());
    } catch (error) {
      say(error.message, "bad");
    }
    button.ariaBusy = null;
    refresh();
  };
  const button = h(spec, { type: "button", "data-key": key, onclick }, label);
  return button;
}

function say(message, tone = "good") {
  const note = h(`p.toast.${tone}`, message);
  document.querySelector(".toasts")?.append(note);
  setTimeout(() => note.remove(), tone === "good" ? 5000 : 15000);
}
