import { certificate } from "../certificate.js";
import { h } from "../dom.js";
import { count, text } from "../format.js";
import { call } from "../gateway.js";
import { graph, written } from "../graph.js";
import { live } from "../live.js";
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
  problem,
  split,
  status,
  tag,
} from "../widgets.js";

const MOST_LEARNED = 200;

const standing = (skill) =>
  status(["quarantined", "deprioritized", "surviving"].find((state) => skill[state]) ?? "unproven");

export function skills(kind, id) {
  const load = () =>
    Promise.all([
      call("skills.list"),
      call("library.list", { limit: MOST_LEARNED }),
      kind === "saved" && call("skills.get", { skill_id: id }),
    ]);
  return live(load, ([saved, learned, flow]) => {
    const entry = (of, skill, ...shown) =>
      item(["skills", of, skill.skill_id], skill.skill_id === id, ...shown);
    const list = [
      h("h2", "Saved flows"),
      saved.total
        ? items(
            "saved",
            saved.skills.map((each) =>
              entry("saved", each, text(each.name), tag(each.effect), text(each.description)),
            ),
          )
        : note("None yet. ", code("flow.into"), " keeps one with ", code("save_as_skill"), "."),
      h("h2", "Learned"),
      learned.total
        ? items(
            "learned",
            learned.skills.map((each) =>
              entry(
                "learned",
                each,
                text(each.summary),
                standing(each),
                `${each.posterior[0]} confirmed`,
                `${each.posterior[1]} falsified`,
              ),
            ),
          )
        : note("None yet. ", code("horncell sleep"), " learns them from turns that a model answered."),
      learned.total > MOST_LEARNED &&
        note(`These are the newest ${MOST_LEARNED} of ${count(learned.total)}.`),
    ];
    const lesson = learned.skills.find((each) => each.skill_id === id);
    const hint = card(
      "",
      empty(
        "Choose a skill",
        "A saved flow is a tool. A learned skill answers a kind of goal with no model.",
      ),
    );
    return split("skills", id, list, flow ? savedFlow(flow) : lesson ? learnedSkill(lesson) : hint);
  });
}

const savedFlow = (skill) => [
  card(
    [code(skill.tool_name), tag(`version ${skill.version}`)],
    h("p.prose", text(skill.description)),
    facts({
      Effect: skill.effect,
      Inputs:
        Object.keys(skill.input_schema.properties ?? {})
          .map(text)
          .join(", ") || "none",
    }),
    h("div.canvas", { tabindex: 0 }, graph(written(skill.plan))),
    folded("plan", "The plan", block(skill.plan)),
  ),
  skill.ctc_id && certificate(skill.ctc_id),
];

const learnedSkill = (skill) =>
  card(
    [text(skill.summary), standing(skill)],
    facts({
      Confirmed: count(skill.posterior[0]),
      Falsified: count(skill.posterior[1]),
      Category: text(skill.category),
      Scope: text(skill.provenance.scope),
      "Learned in": text(skill.environment) || null,
    }),
    skill.quarantined && problem({ message: skill.quarantine_reason ?? "It is quarantined." }),
    skill.recipe && block(skill.recipe),
    skill.evidence.length > 0 && folded("evidence", "Evidence", block(skill.evidence)),
    skill.expectation && folded("expectation", "What it replays", block(skill.expectation)),
  );
