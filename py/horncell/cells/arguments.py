"""The arguments of the logic.* tools."""

from typing import Annotated, Literal

from horncell.call import Json
from horncell.cells.ops import DEFAULT_TAG
from horncell.payloads.refs import Source
from horncell.tool import Args, doc

MOST_ANSWERS = 1_000_000
CONSTRAINT_TAG = "constraint"

Namespace = Annotated[str, doc("The cell, one of this account's.")]
Tag = Annotated[
    str, doc("A label by which logic.forget can remove these again.", pattern=r"^[^\x00-\x1f]{1,200}$")
]
Replace = Annotated[bool, doc("First forget everything with this tag.")]
Facts = Annotated[
    list[Json] | None,
    doc(
        "Each has a `type`: entity {name, attributes}, attribute {entity, attribute, value}, relation "
        "{subject, relation, object}, metric {entity, metric, value}, tag {entity, tag} or context "
        "{key, value}. Any other is {predicate, args}."
    ),
]
Clauses = Annotated[str | list[str] | None, doc("Prolog clauses. Text is in single quotes: 'Acme'.")]


class InCell(Args):
    namespace: Namespace = "default"


class Assert(Source):
    namespace: Namespace = "default"
    facts: Facts = None
    prolog: Clauses = None
    predicate: Annotated[str | None, doc("Load each row of the data as a fact of this name.")] = None
    key: Annotated[str | None, doc("Or load rows as attributes of the entity in this column.")] = None
    columns: Annotated[list[str] | None, doc("The columns to load, in order.")] = None
    tag: Tag = DEFAULT_TAG
    replace: Replace = False
    skip_embedding: Annotated[bool, doc("Has no effect: facts are not embedded.")] = False


class Remember(InCell):
    facts: Facts = None
    statement: Annotated[str | None, doc("Plain language, which needs a language model.")] = None
    tag: Tag = DEFAULT_TAG


class Constrain(InCell):
    prolog: Annotated[
        str | list[str] | None, doc("Rules. One for flux(Name, Detail) refuses writes that make it true.")
    ] = None
    rule: Annotated[str | None, doc("Or a rule in plain language, which needs a language model.")] = None
    tag: Tag = CONSTRAINT_TAG
    replace: Replace = False


class Ask(InCell):
    prolog: Annotated[str | None, doc("A goal, such as `metric('Acme', revenue, R), R > 100`.")] = None
    question: Annotated[str | None, doc("Or plain language, which needs a language model.")] = None
    patterns: Annotated[
        list[Json] | None,
        doc('Or facts with holes: a field left out, or {"var": "X"} to join.'),
    ] = None
    bindings: Annotated[Json, doc("JSON values for variables of the goal.")] = {}
    limit: Annotated[int, doc("The most answers to give.", ge=1, le=MOST_ANSWERS)] = 50
    proof: Annotated[bool, doc("Also give the proof tree of each answer.")] = False
    time_limit: Annotated[float, doc("Seconds of proving, not counting tools.", gt=0)] | None = None
    as_text: Annotated[bool, doc("Give each value as Prolog text.")] = False
    keep: Annotated[bool | None, doc("Stay suspended and give a `cursor`; false releases one.")] = None
    cursor: Annotated[str | None, doc("Go on from an earlier reply, in place of a goal.")] = None


class Forgetting(InCell):
    handles: list[str] = []
    tag: str | None = None
    pattern: Annotated[str | Json | None, doc("The facts that match, as in `attribute(acme, _, _)`.")] = None
    limit: Annotated[int, doc("Only so many of those, the earliest.", ge=1)] | None = None
    predicate: Annotated[str | None, doc("Every clause of `name/arity`.")] = None
    all: Annotated[bool, doc("Empty the cell.")] = False


class Reflect(InCell):
    entity: Annotated[str | int | None, doc("Only the facts that mention this.")] = None
    summary_only: bool = False
    limit: Annotated[int, doc("The most clauses to list.", ge=1, le=MOST_ANSWERS)] = 100


class Tabulate(InCell):
    types: Annotated[list[Literal["attribute", "metric", "relation", "tag"]], doc("The facts to show.")] = []
    entities: list[str | int] | None = None
    columns: list[str] | None = None
    query: Annotated[str | None, doc("Or a goal, whose variables are the columns.")] = None


class Export(InCell):
    tag: Annotated[str | None, doc("Only the clauses with this tag.")] = None


class Import(Source):
    namespace: Namespace = "default"
    prolog: Annotated[str | None, doc("What logic.export gave, or any Prolog text.")] = None
    replace: Annotated[bool, doc("First empty the cell.")] = False


class Batch(InCell, kw_only=True):
    ops: Annotated[
        list[Json],
        doc(
            "Each has `op` (assert, constrain, forget or query) and the arguments of that tool.", min_length=1
        ),
    ]
