// Signing in, the frame around the pages, and which page shows.

import { fill, h, svg } from "./dom.js";
import { count, fromNow, text } from "./format.js";
import { gateway, listen, operate, session, showsOwn, token, view } from "./gateway.js";
import { live, refresh } from "./live.js";
import { approvals, waiting } from "./pages/approvals.js";
import { catalog } from "./pages/catalog.js";
import { cells } from "./pages/cells.js";
import { overview } from "./pages/overview.js";
import { panels } from "./pages/panels.js";
import { runs } from "./pages/runs.js";
import { schedules } from "./pages/schedules.js";
import { skills } from "./pages/skills.js";
import { usage } from "./pages/usage.js";
import { workspaces } from "./pages/workspaces.js";
import { address, code, empty, field, note, problem, select } from "./widgets.js";

// Each has a title, a function from the rest of the address to its content, and the path of its icon.
const PAGES = new Map(
  Object.entries({
    overview: ["Overview", overview, "M1 8h3l2-5 4 10 2-5h3"],
    catalog: ["Catalog", catalog, "M5 3h9M5 8h9M5 13h9M2 3h.1M2 8h.1M2 13h.1"],
    runs: ["Runs", runs, "M4 2l9 6-9 6z"],
    approvals: ["Approvals", approvals, "M8 1l6 2v5c0 3-3 6-6 7-3-1-6-4-6-7V3zM5.5 8l2 2 3-4"],
    usage: ["Usage", usage, "M3 14V9M8 14V2M13 14V6"],
    cells: ["Cells", cells, "M8 1l6 3.5v7L8 15l-6-3.5v-7z"],
    workspaces: ["Workspaces", workspaces, "M2 5h12v9H2zM5 5V2h6v3"],
    skills: ["Skills", skills, "M9 1L3 9h5l-1 6 6-8H8z"],
    schedules: ["Schedules", schedules, "M8 1.5a6.5 6.5 0 100 13 6.5 6.5 0 000-13M8 5v3l2 2"],
    panels: ["Panels", panels, "M2 2h12v12H2zM2 6h12M7 6v8"],
  }),
);
const THEMES = [
  ["", "System"],
  ["light", "Light"],
  ["dark", "Dark"],
];
const WITH_TOKEN = "#token=";
const CLOCK_MS = 30_000;

let signedIn = null; // Its abort ends all that the frame listens to.

const brand = () => h("div.brand", h("img", { src: "console/icon.svg", alt: "" }), "horncell");

function setTheme(theme) {
  localStorage.setItem("theme", (document.documentElement.dataset.theme = theme));
}

/** Move a link's token out of the address. A browser sends the fragment to no server. */
function takeToken() {
  if (!location.hash.startsWith(WITH_TOKEN)) return false;
  token.set(location.hash.slice(WITH_TOKEN.length));
  history.replaceState(null, "", location.pathname);
  return true;
}

async function enter() {
  signedIn?.abort();
  Object.assign(view, { account: "", sources: "", counted: false });
  try {
    view.session = await session();
  } catch (error) {
    return signIn(token.get() || error.code !== "unauthorized" ? error : null);
  }
  view.account = view.session.account;
  // A server that `horncell stdio` started has no sources but its clients'.
  if (!view.session.has_sources) view.sources = view.session.sources[0]?.server ?? "";
  signedIn = new AbortController();
  frame(signedIn.signal);
}

function signIn(error) {
  signedIn?.abort();
  if (error?.code !== "unreachable") token.set("");
  const input = h("input", { type: "password", required: true, autocomplete: "off", placeholder: "hc_…" });
  const onsubmit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    enter();
  };
  document.title = "Sign in · horncell";
  fill(
    document.body,
    h(
      "main.sign-in",
      h(
        "form.card",
        { onsubmit },
        brand(),
        h("h1", "Sign in"),
        error && problem(error),
        field("Token", input),
        h("button.primary", "Sign in"),
        note(
          code("horncell token"),
          " prints a token that sees its own account. ",
          code("horncell token --admin"),
          " prints the operator's, which sees every account and can approve calls. This tab keeps it until it closes.",
        ),
      ),
    ),
  );
  input.focus();
}

function frame(signal) {
  const main = h("main", { tabindex: -1 });
  const link = h("span.link", "Connecting");
  const pending = live(
    waiting,
    (held) => held.approvals.length > 0 && h("span.badge.warn", held.approvals.length),
  );
  const links = [...PAGES].map(([name, [title, , icon]]) =>
    h(
      "a",
      { href: address([name]) },
      svg("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: icon })),
      title,
      name === "approvals" && pending,
    ),
  );

  function show() {
    const [name, ...rest] = pathOf(location.hash);
    const [title, page] = PAGES.get(name) ?? [
      "Not found",
      () => empty("There is no such page", "Choose one from the menu."),
    ];
    for (const each of links) each.ariaCurrent = each.hash === address([name]) ? "page" : null;
    document.title = `${title} · horncell`;
    const looking = !showsOwn() && h("span.badge.warn", `Reading as ${view.account}`);
    const inside = main.contains(document.activeElement);
    refresh(); // The parts of the page that goes find that out, and end.
    fill(main, h("header.top", h("h1", title), looking, link), page(...rest));
    if (inside) main.focus({ preventScroll: true });
  }

  const skip = h("button.skip", { onclick: () => main.focus() }, "Skip to the page");
  fill(
    document.body,
    skip,
    h("aside", brand(), h("nav", { "aria-label": "Pages" }, links), settings(show)),
    main,
    h("div.toasts", { role: "status" }),
  );
  addEventListener("hashchange", show, { signal });
  gateway.addEventListener("refused", () => signIn({ message: "The token has expired or was revoked." }), {
    signal,
  });
  gateway.addEventListener(
    "link",
    ({ detail: up }) => {
      fill(link, up ? "Live" : "Reconnecting").classList.toggle("up", up);
    },
    { signal },
  );
  listen(signal);
  show();
}

function pathOf(hash) {
  try {
    return (hash.slice(2) || "overview").split("/").map(decodeURIComponent);
  } catch {
    return [hash];
  }
}

function settings(show) {
  const { account, operator, server } = view.session;
  const chooser = (key, label, choices) => {
    const onchange = (event) => {
      view[key] = event.target.value;
      history.replaceState(null, "", address(pathOf(location.hash).slice(0, 1)));
      show();
    };
    return field(label, select({ id: key, onchange }, choices, view[key]));
  };
  const load = () =>
    Promise.all([session(), operator && operate("operator.accounts").catch(() => null)]).then(
      ([now, all]) => [now.sources, now.remaining, all && all.accounts.map((each) => each.account)],
    );
  const draw = ([sources, remaining, accounts]) => [
    accounts &&
      chooser(
        "account",
        "Account",
        accounts.map((name) => [name, name]),
      ),
    (sources.length > 0 || view.sources) &&
      chooser("sources", "Sources", [["", "The server's own"], ...sources.map(described)]),
    h(
      "p.who",
      h("strong", account),
      operator ? " · operator" : "",
      server && ` · ${text(server)}`,
      remaining != null && ` · ${count(remaining)} credits left`,
    ),
  ];
  const onchange = (event) => setTheme(event.target.value);
  return h(
    "footer",
    live(load, draw, "polls"),
    !operator && note("To see every account, sign in with ", code("horncell token --admin"), "."),
    h(
      "div.row",
      select({ "aria-label": "Theme", onchange }, THEMES, localStorage.getItem("theme")),
      token.get() && h("button", { onclick: () => signIn(null) }, "Sign out"),
    ),
  );
}

const described = ({ server, files }) => [
  server,
  files.map((file) => file.split("/").at(-1)).join(", ") || server,
];

setTheme(localStorage.getItem("theme") ?? "");
setInterval(
  () => document.querySelectorAll("time").forEach((each) => fill(each, fromNow(each.dateTime))),
  CLOCK_MS,
);
addEventListener("hashchange", () => takeToken() && enter());
takeToken();
enter();
