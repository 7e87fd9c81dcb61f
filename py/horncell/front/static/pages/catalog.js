import { h, refill } from "../dom.js";
import { json, plural, text, words } from "../format.js";
import { call, operate, view } from "../gateway.js";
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
  note,
  split,
  status,
  table,
} from "../widgets.js";

const MOST_LISTED = 500;
const VERDICTS = { allow: "allowed", hold: "needs approval", deny: "denied" };
const kept = { search: "" }; // While one tool after another is opened.

const report = () => (view.session.operator ? operate("warden.report") : { flags: [], tools: [] });
const verdictOf = ({ verdict, warden }) =>
  verdict === "allow" && warden ? status(warden) : status(verdict, VERDICTS[verdict]);

export function catalog(chosen, search) {
  kept.search = search ?? kept.search;
  let redraw = () => {};
  const oninput = (event) => redraw((kept.search = event.target.value));
  const box = h("input", {
    type: "search",
    "aria-label": "Search the tools",
    placeholder: "Search the tools",
    value: kept.search,
    oninput,
  });
  const list = live(
    () => call("console.catalog"),
    (known) => {
      const element = h("div");
      (redraw = () => refill(element, listed(known, chosen)))();
      return element;
    },
    "polls",
  );
  const load = () => Promise.all([call("console.catalog", { tool: chosen }), report()]);
  return split("catalog", chosen, [box, list], chosen ? live(load, detail, "polls") : live(report, findings));
}

function listed({ tools, hidden }, chosen) {
  const terms = kept.search.toLowerCase().split(/\s+/);
  const has = (said) => terms.every((term) => said.toLowerCase().includes(term));
  const rank = (each) => 2 * !has(each.tool) + (each.origin === "builtin");
  const found = tools
    .filter((each) => has(`${each.tool} ${each.description} ${VERDICTS[each.verdict]} ${each.warden ?? ""}`))
    .sort((a, b) => rank(a) - rank(b) || a.tool.localeCompare(b.tool));
  return [
    note(
      plural(found.length, "tool"),
      found.length > MOST_LISTED && `, of which ${MOST_LISTED} are listed`,
      hidden > 0 && ` · policy denies ${hidden}`,
    ),
    found.length > 0 &&
      items(
        "tools",
        found
          .slice(0, MOST_LISTED)
          .map((each) =>
            item(
              ["catalog", each.tool],
              each.tool === chosen,
              text(each.tool),
              (each.warden || each.verdict !== "allow") && verdictOf(each),
              text(each.description),
            ),
          ),
      ),
  ];
}

function detail([tool, warden]) {
  const { description, inputSchema: schema = {} } = tool.definition;
  const parameters = Object.entries(schema?.properties ?? {});
  const required = (name) => Array.isArray(schema.required) && schema.required.includes(name);
  const typeOf = (shape) =>
    shape?.enum ??
    shape?.type ??
    (Array.isArray(shape?.anyOf) ? shape.anyOf.map((each) => each?.type) : "any");
  const finding = warden.tools.find((each) => each.tool === tool.tool);
  return [
    card(
      [code(tool.tool), verdictOf(tool)],
      h("p.prose", text(description)),
      facts({ Effect: tool.effect, Rule: tool.rule ? code(tool.rule) : null }),
      note(
        "This is policy's verdict for an ordinary token, whatever the arguments. A rule that reads them may still hold or deny a call.",
      ),
    ),
    finding && findingCard(finding),
    card(
      "Arguments",
      parameters.length
        ? table("arguments", parameters, [
            ["Name", ([name]) => [code(name), required(name) && h("small", "required")]],
            ["Type", ([, shape]) => [typeOf(shape)].flat().map(text).join(" | ")],
            [
              "Meaning",
              ([, shape]) => [
                text(shape?.description),
                shape?.default != null && h("small", `Default: ${json(shape.default)}`),
              ],
            ],
          ])
        : note("It takes none."),
      folded("definition", "The whole definition", block(tool.definition)),
    ),
  ];
}

function findingCard(finding) {
  const accept = () =>
    operate("warden.accept", { tool: finding.tool }).then(() => `Accepted ${text(finding.tool)}.`);
  return card(
    [h("span", "Warden: ", code(finding.tool)), action("button", finding.tool, "Accept as it is", accept)],
    finding.signals.length > 0 && [
      h("p", "Its definition looks like instructions to an assistant, so its calls wait for approval."),
      signals(finding),
    ],
    Object.entries(finding.changed).map(([part, { accepted, now }]) =>
      h(
        "div.pair",
        h("div", note(`Its ${part} was`), block(accepted)),
        h("div", note("It is now"), block(now)),
      ),
    ),
  );
}

const signals = (found) =>
  h(
    "div.row",
    found.signals.map(({ signal }) => status("flagged", words(signal))),
  );

function findings({ flags, tools }) {
  const clear = (account) => () => operate("warden.accept", { account }).then(() => `Cleared ${account}.`);
  const hint = view.session.operator
    ? "Warden has found nothing in any definition."
    : "The operator also sees Warden's findings here.";
  return [
    flags.length > 0 &&
      card(
        "Warden: clients that have read flagged content",
        table("flags", flags, [
          ["Account", (each) => each.account],
          ["From", (each) => code(each.tool)],
          ["Signals", signals],
          ["", (each) => action("button", each.credential, "Clear", clear(each.account)), "number"],
        ]),
      ),
    tools.map(findingCard),
    card("", empty("Choose a tool", "See its arguments and policy's verdict. ", !tools.length && hint)),
  ];
}
