import { h } from "../dom.js";
import { text } from "../format.js";
import { operate, view } from "../gateway.js";
import { action, live } from "../live.js";
import { block, card, code, empty, facts, field, note, select, table, when } from "../widgets.js";

const MOST_SHOWN = 50;
const SPANS = [
  ["", "This call only"],
  ["3600", "This tool, for an hour"],
  ["28800", "This tool, for 8 hours"],
];

/** All the held calls for the operator; for anyone else, their own. */
export async function waiting() {
  if (view.session.operator) return operate("operator.approvals");
  return { approvals: (await operate("tasks.list", { status: "held", limit: 1000 })).tasks, grants: [] };
}

export const approvals = () =>
  live(waiting, ({ approvals: held, grants }) => [
    !held.length &&
      card(
        "",
        empty(
          "Nothing is waiting",
          "A call that policy holds, such as one that deletes, waits here for a decision.",
        ),
      ),
    held.length > 0 && (view.session.operator ? held.slice(0, MOST_SHOWN).map(decision) : own(held)),
    view.session.operator &&
      held.length > MOST_SHOWN &&
      note(`These are the oldest ${MOST_SHOWN} of ${held.length}.`),
    grants.length > 0 &&
      card(
        "Standing grants",
        table("grants", grants, [
          ["Tool", (grant) => code(grant.tool)],
          ["Account", (grant) => grant.account],
          ["Where", (grant) => (Object.keys(grant.where).length ? code(grant.where) : "Any arguments")],
          ["Ends", (grant) => when(grant.expires_at)],
          [
            "",
            (grant) => action("button", grant.id, "Revoke", () => decide("operator.deny", { id: grant.id })),
            "number",
          ],
        ]),
      ),
  ]);

const decide = async (tool, args) => (await operate(tool, args)).message;

function decision({ id, account, tool, args, reasons, expires_at }) {
  const span = select({ id: `span ${id}` }, SPANS, "");
  const reason = h("input", { id: `reason ${id}`, placeholder: "Optional" });
  const approve = () => decide("operator.approve", { id, seconds: Number(span.value) || undefined });
  const deny = () => decide("operator.deny", { id, reason: reason.value });
  return card(
    [code(tool), h("small", "Expires ", when(expires_at))],
    reasons.map((each) =>
      h("p", text(each.message), " ", h("small", text(`Rule ${each.rule} in ${each.pack}.`))),
    ),
    h("div.whole", block(args)),
    facts({ Account: account, Call: code(id) }),
    h(
      "div.choices",
      h("div.row", field("Let pass", span), action("button.primary", `approve ${id}`, "Approve", approve)),
      h("div.row", field("Reason", reason), action("button.danger", `deny ${id}`, "Deny", deny)),
    ),
  );
}

const own = (held) =>
  card(
    "Your calls that wait",
    note(
      "Only the operator can decide: run ",
      code("horncell approve"),
      ", or sign in with the token from ",
      code("horncell token --admin"),
      ".",
    ),
    table("held", held, [
      ["Tool", (task) => code(task.tool)],
      ["Call", (task) => code(task.task_ref)],
      ["Made", (task) => when(task.created_at)],
      ["Expires", (task) => when(task.expires_at)],
    ]),
  );
