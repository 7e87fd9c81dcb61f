"""Plain language for a cell. What the model writes goes through the same tool that a caller would use."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, TypeVar

from horncell.call import Context, Json
from horncell.cells.facts import FIELDS
from horncell.errors import HorncellError, exceeded, invalid
from horncell.models import faithful
from horncell.models.asking import Brief, asked, compact
from horncell.models.schemas import TEXT, list_of, record
from horncell.models.service import Models
from horncell.models.settings import HOW
from horncell.payloads.outline import abridged

T = TypeVar("T")
SPEAKER = "user"  # The name for "I" and "we".
LONGEST_TEXT = 4_000
MOST_FACTS = 40  # From one statement.
PREDICATES, SAMPLED, SHOWN = 40, 200, 16  # In a cell's digest: predicates, clauses read, and clauses shown.
_THINGS = {"entity", "subject", "object", "value", "name"}  # The fields of a fact that are no predicate.

_FIELD_TYPES: dict[tuple[str, str], Json] = {("metric", "value"): {"type": "number"}}
_FACT = [
    record(
        type={"type": "string", "const": kind}, **{f: _FIELD_TYPES.get((kind, f), TEXT) for f in FIELDS[kind]}
    )
    for kind in ("relation", "metric", "attribute", "tag")
]
_CELL = """Predicates: metric/3, relation/3, attribute/3
Such as:
metric(ada, age, 36).
relation(ada, manages, tom).
attribute(tom, city, 'New York').
"""
_WORDS = "In use: metric age, relation manages, attribute city\n"
REMEMBER = Brief(
    "logic",
    "Write the facts that the statement gives, and no others. A relation links two things, a metric is a "
    "number, an attribute is any other value, and a tag is a label. Reuse the words in use where they fit. "
    f"New names are lower_case, and the speaker is {SPEAKER}.",
    [
        (
            f"{_WORDS}Names: tom\nStatement: Tom is 41 and he manages Eve.",
            {
                "facts": [
                    {"type": "metric", "entity": "tom", "metric": "age", "value": 41},
                    {"type": "relation", "subject": "tom", "relation": "manages", "object": "eve"},
                ]
            },
        ),
        (
            f"{_WORDS}Statement: Eve lives in Lima.",
            {"facts": [{"type": "attribute", "entity": "eve", "attribute": "city", "value": "Lima"}]},
        ),
        (
            f"{_WORDS}Statement: Max has a salary of 900.",
            {"facts": [{"type": "metric", "entity": "max", "metric": "salary", "value": 900}]},
        ),
    ],
    max_tokens=1500,
)
QUERY = Brief(
    "logic",
    "Write the question as one SWI-Prolog goal over the cell's predicates, with a variable for what is "
    "asked. Write a name as the cell does, never with a bare capital. "
    "reachable(From, Relation, To) follows a chain of a relation.",
    [
        (f"{_CELL}Question: {question}", {"prolog": goal})
        for question, goal in [
            ("Who manages Tom?", "relation(Who, manages, tom)"),
            ("Where does Tom live?", "attribute(tom, city, City)"),
            ("How many people does Ada manage?", "aggregate_all(count, relation(ada, manages, _), Count)"),
            ("Which people are older than 30?", "metric(Person, age, Age), Age > 30"),
        ]
    ],
    max_tokens=300,
)
CONSTRAIN = Brief(
    "logic",
    "Write the rule as SWI-Prolog clauses over the cell's predicates. A definition gets a predicate of its "
    "own. What must never happen is flux(name, X) :- Body, where Body is true of an X that breaks the rule.",
    [
        (f"{_CELL}Rule: {rule}", {"prolog": clause})
        for rule, clause in [
            ("A senior is anyone older than 60.", "senior(X) :- metric(X, age, Age), Age > 60."),
            ("Age must be at least 18.", "flux(too_young, X) :- metric(X, age, Age), Age < 18."),
            ("An age can never exceed 120.", "flux(too_old, X) :- metric(X, age, Age), Age > 120."),
            ("Someone is a boss if they manage anyone.", "boss(X) :- relation(X, manages, _)."),
            ("Nobody may manage themselves.", "flux(own_manager, X) :- relation(X, manages, X)."),
        ]
    ],
)


class _Cell(NamedTuple):
    """What a model is told of a cell, from its first clauses."""

    predicates: list[str]
    facts: list[Json]  # One for each predicate, and each name of a relation, metric or attribute.
    rules: list[str]
    names: list[str]  # Of things that the text mentions.
    others: list[str]  # Of the other entities, which a model is apt to copy from the examples.

    def examples(self) -> str:
        shown = "".join(f"{abridged(clause, 300)}\n" for clause in [*map(_clause, self.facts), *self.rules])
        return f"Predicates: {', '.join(self.predicates) or 'none yet'}\n" + f"Such as:\n{shown}" * bool(
            shown
        )

    def vocabulary(self) -> str:
        """With no whole fact, since a small model would copy it."""
        used = [f"{row[0]} {row[2]}"[:100] for row in map(_row, self.facts) if row[0] in FIELDS and row[2:]]
        return f"In use: {', '.join(used) or 'nothing'}\n" + f"Names: {', '.join(self.names)}\n" * bool(
            self.names
        )


async def prolog_first(text: str, as_prolog: Awaitable[T], as_words: Callable[[], Awaitable[T]]) -> T:
    """Text that Prolog can read, or that was plainly meant for it, never goes to a model."""
    try:
        return await as_prolog
    except HorncellError as error:
        unreadable = str(error.details.get("reason", "")).startswith("syntax error")
        if not unreadable or re.search(r":-|-->|^\s*[a-z]\w*\(", text):
            raise
    return await as_words()


async def remembered(ctx: Context, statement: str, args: Json) -> Json:
    """The reply of logic.remember for the statement's facts, with those facts."""
    cell = await _cell_for(ctx, args, statement, "facts")

    async def use(output: Json) -> Json:
        if not output["facts"]:
            raise HorncellError("unanswerable", "The model finds no fact in the statement. Give `facts`.")
        faults = [
            ", ".join(await faithful.unsaid(f"{statement} {SPEAKER}", _things(fact)))
            for fact in output["facts"]
        ]
        if not (facts := [fact for fact, fault in zip(output["facts"], faults, strict=True) if not fault]):
            raise invalid(f"The statement does not say {faults[0]}. Give only the facts that it states.")
        prolog = "\n".join(map(_clause, facts))
        await faithful.check(statement, prolog)
        stored = await ctx.result("logic.remember", args | {"facts": facts})
        if dropped := [fault for fault in faults if fault]:
            ctx.degrade(
                f"left out the model's facts about what the statement does not say: {', '.join(dropped)}"
            )
        return stored | {"facts": facts, "prolog": prolog}

    schema = record(facts=list_of({"anyOf": _FACT}, MOST_FACTS))
    return await asked(ctx, REMEMBER, f"{cell.vocabulary()}Statement: {statement}", schema, use)


async def queried(ctx: Context, question: str, args: Json) -> tuple[str, Json]:
    """The goal that ran, and the envelope of its answers."""
    cell = await _cell_for(ctx, args, question, "prolog")

    async def use(output: Json) -> tuple[str, Json]:
        await faithful.check(question, output["prolog"], [*cell.names, *cell.others])
        await ctx.result("logic.query", args | output | {"head": True}, {"tools": ["logic.query"]})
        return output["prolog"], ctx.nested[-1]

    return await asked(ctx, QUERY, f"{cell.examples()}Question: {question}", record(prolog=TEXT), use)


async def constrained(ctx: Context, rule: str, args: Json) -> Json:
    """The reply of logic.constrain for the rule's clauses, with those clauses."""
    cell = await _cell_for(ctx, args, rule, "prolog")

    async def use(output: Json) -> Json:
        if ":-" not in output["prolog"] or "call_tool" in output["prolog"]:
            raise invalid("Write a rule, Head :- Body, that calls no tool.")
        await faithful.check(rule, output["prolog"], [*cell.names, *cell.others])
        added = await ctx.result("logic.constrain", args | output)
        ctx.dg["ctc"] = ctx.nested[-1]["ctc"]
        return added | output

    return await asked(ctx, CONSTRAIN, f"{cell.examples()}Rule: {rule}", record(prolog=TEXT), use)


async def _cell_for(ctx: Context, args: Json, text: str, instead: str) -> _Cell:
    """The cell as the caller may see it. Facts about what the text mentions come first."""
    if not ctx.system[Models].configured(QUERY.task):
        message = f"Plain language needs a language model. Give `{instead}`, or set one. {HOW}"
        raise HorncellError("model_required", message)
    if len(text) > LONGEST_TEXT:
        raise exceeded("logic_text", f"Plain language has at most {LONGEST_TEXT:,} characters. Split it.")
    cell = await ctx.result(
        "logic.reflect", {"namespace": args["namespace"], "limit": SAMPLED, "head": False}
    )
    words = _words(text)

    def mentioned(fact: Json) -> list[str]:
        return [
            t for t in _things(fact) if isinstance(t, str) and t[:1].isalpha() and _words(t[:200]) <= words
        ]

    kinds: dict[str, Json] = {}
    for fact in sorted(cell["facts"], key=lambda fact: not mentioned(fact)):
        row = _row(fact)
        kinds.setdefault(str([row[0], row[2:3]] if "type" in fact else [row[0], len(row)]), fact)
    names = sorted({name for fact in cell["facts"] for name in mentioned(fact)})
    rules = [rule["prolog"] for rule in cell["rules"][: SHOWN // 2]]
    shown = list(kinds.values())[:SHOWN]
    entities = [fact.get(field) for fact in shown for field in ("entity", "subject", "object")]
    others = sorted({each for each in entities if isinstance(each, str)} - {SPEAKER, *names})
    return _Cell(list(cell["summary"])[:PREDICATES], shown, rules, names[:SHOWN], others)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", text.casefold()))


def _things(fact: Json) -> list[Any]:
    return list(fact.get("args") or (value for field, value in fact.items() if field in _THINGS))


def _row(fact: Json) -> list[Any]:
    if "type" in fact:
        return [fact["type"], *(fact[field] for field in FIELDS[fact["type"]])]
    return [fact["predicate"], *fact["args"]]


def _clause(fact: Json) -> str:
    name, *values = map(_term, _row(fact))
    return f"{name}({', '.join(values)})." if values else f"{name}."


def _term(value: Any) -> str:
    if not isinstance(value, str) or value in ("true", "false", "null"):
        return compact(value)
    return (
        value
        if re.fullmatch(r"[a-z]\w*", value, re.ASCII)
        else "'" + compact(value)[1:-1].replace("'", "\\'") + "'"
    )
