import { certificate } from "../certificate.js";
import { fill, h } from "../dom.js";
import { count, plural, text } from "../format.js";
import { call, view } from "../gateway.js";
import { live } from "../live.js";
import {
  block,
  card,
  code,
  empty,
  folded,
  item,
  items,
  note,
  problem,
  records,
  row,
  split,
  status,
  tag,
} from "../widgets.js";

const MOST_ANSWERS = 100;
const MOST_CLAUSES = 200;
const OPEN_LEVELS = 4; // Of a proof.

const isOurs = (cell) => cell.name.startsWith("_");

export function cells(chosen) {
  const list = live(
    () => call("logic.worlds"),
    ({ namespaces }) =>
      namespaces.length
        ? items(
            "cells",
            namespaces
              .toSorted((a, b) => isOurs(a) - isOurs(b))
              .map((cell) =>
                item(
                  ["cells", cell.name],
                  cell.name === chosen,
                  text(cell.name),
                  null,
                  plural(cell.fact_count, "fact"),
                  plural(cell.rule_count, "rule"),
                ),
              ),
          )
        : card(
            "",
            empty(
              "No cells yet",
              code("logic.assert"),
              " and ",
              code("logic.constrain"),
              " store facts and rules in one.",
            ),
          ),
  );
  return split(
    "cells",
    chosen,
    list,
    chosen
      ? cell(chosen)
      : card("", empty("Choose a cell", "Ask it a goal, and see the proof of each answer.")),
  );
}

function cell(namespace) {
  const goal = h("textarea", {
    rows: 2,
    required: true,
    spellcheck: "false",
    "aria-label": "Goal",
    placeholder: "A goal, such as reachable(From, To)",
  });
  const button = h("button.primary", "Prove");
  const outcome = h("div.stack", { "aria-live": "polite" });
  async function onsubmit(event) {
    event.preventDefault();
    if (button.disabled) return;
    button.disabled = true;
    const asked = call("logic.query", {
      namespace,
      prolog: goal.value,
      proof: true,
      as_text: true,
      limit: MOST_ANSWERS,
    });
    fill(outcome, await asked.then(answers, problem));
    button.disabled = false;
  }
  const form = h(
    "form",
    { onsubmit },
    goal,
    row(button, note(`Enter proves it. A query is charged to ${view.account}.`)),
  );
  goal.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    form.requestSubmit();
  });
  const suggest = (written) => {
    goal.value = written;
    goal.focus();
  };
  return [
    card(code(namespace), form),
    outcome,
    live(
      () => call("logic.reflect", { namespace, limit: MOST_CLAUSES }),
      (held) => contents(held, suggest),
      "polls",
    ),
  ];
}

function answers({ results, proofs, truncated, partial, _dg }) {
  const title = results.length ? plural(results.length, "answer") : "No";
  const bound = (result) =>
    Object.entries(result)
      .map(([name, value]) => `${name} = ${text(value)}`)
      .join(", ") || "true";
  const proved = (result, place) => {
    const proof = folded(
      `proof ${place}`,
      code(bound(result)),
      h(
        "ul.proof",
        proofs[place].map((each) => tree(each, 1)),
      ),
    );
    proof.open = place === 0;
    return proof;
  };
  return [
    card(
      [title, partial && status("partial", truncated ? "there are more" : "from incomplete data")],
      results.length ? results.map(proved) : note("The goal cannot be proved from this cell."),
    ),
    certificate(_dg.ctc.id),
  ];
}

function tree({ goal, by, clause, premises = [], elided }, level) {
  const line = [
    code(goal),
    " ",
    h(
      `span.badge.${by === "fact" ? "good" : by === "rule" ? "busy" : "plain"}`,
      clause ? `${by} ${clause}` : by,
    ),
    elided && h("small", " shown earlier, or too deep"),
  ];
  if (!premises.length) return h("li", line);
  return h(
    "li",
    h(
      "details",
      { open: level <= OPEN_LEVELS },
      h("summary", line),
      h(
        "ul",
        premises.map((each) => tree(each, level + 1)),
      ),
    ),
  );
}

function contents({ summary, facts, rules, total, truncated }, suggest) {
  if (!total) return card("", empty("This cell is empty"));
  const goalOf = (indicator) =>
    indicator.replace(/\/(\d+)$/, (_, arity) => {
      const variables = Array.from({ length: Number(arity) }, (_, place) =>
        place < 26 ? String.fromCharCode(65 + place) : `V${place}`,
      );
      return variables.length ? `(${variables.join(", ")})` : "";
    });
  return card(
    ["Contents", tag(plural(total, "clause"))],
    row(
      Object.entries(summary).map(([name, clauses]) =>
        h(
          "button.chip",
          { "data-key": name, onclick: () => suggest(goalOf(name)) },
          code(name),
          h("small", count(clauses)),
        ),
      ),
    ),
    rules.length > 0 && block(rules.map((rule) => rule.prolog).join("\n")),
    facts.length > 0 && folded("facts", plural(facts.length, "fact"), records("fact list", facts)),
    truncated && note(`These are the first ${MOST_CLAUSES} clauses.`),
  );
}
