"""logic.*: facts, rules and queries in the caller's cells."""

import asyncio
from typing import Any

from msgspec.structs import asdict, replace

from horncell.call import Context, Json
from horncell.cells.arguments import (
    MOST_ANSWERS,
    Ask,
    Assert,
    Batch,
    Constrain,
    Export,
    Forgetting,
    Import,
    Reflect,
    Remember,
    Tabulate,
)
from horncell.cells.facts import TableFacts, TypedFacts, pattern_of, typed_fact
from horncell.cells.ops import AddClauses, AddRows, Answers, Changed, Forget, Op, Query, handle_of
from horncell.cells.owners import OPERATOR, access_of
from horncell.cells.service import Cells
from horncell.cells.tabulate import tabulated, tabulation
from horncell.cells.text import sections_of
from horncell.errors import HorncellError, did_you_mean, exceeded, invalid
from horncell.models import clauses
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.work import compute
from horncell.readers.records import frame_of
from horncell.tool import Args, parser_of, tool

MOST_PLAIN_ANSWERS = 10_000  # More are held as a frame, which is quicker to screen and outline.
MOST_OPS = 1_000
MOST_HANDLES = 1_000  # Listed in one reply.

RULE_SYNONYMS = {"raw": "prolog"}
GOAL_SYNONYMS = {"query": "prolog", "goal": "prolog"}
BATCH_OPS = {
    "assert": parser_of(Assert),
    "assert_raw": parser_of(Assert),
    "constrain": parser_of(Constrain, RULE_SYNONYMS | {"rule": "prolog"}),
    "assert_rule": parser_of(Constrain, RULE_SYNONYMS | {"rule": "prolog"}),
    "forget": parser_of(Forgetting),
    "query": parser_of(Ask, GOAL_SYNONYMS | {"question": "prolog"}),
}


@tool("logic.assert", effect="write")
async def assert_(ctx: Context, args: Assert) -> Json:
    """Store facts in a persistent Prolog knowledge base: typed facts, clauses, or the rows of a ref."""
    outcomes = await _write(ctx, args.namespace, await _ops_of(ctx, args))
    return _outcome_of(args, outcomes)


@tool("logic.remember", effect="write")
async def remember(ctx: Context, args: Remember) -> Json:
    """Remember facts for later queries, and get a handle for each."""
    if args.facts is None:
        if not args.statement:
            raise invalid("Give `facts`, or a `statement` in plain language.")
        return await clauses.remembered(ctx, args.statement, _but(args, "statement"))
    [added] = await _write(ctx, args.namespace, [AddRows(TypedFacts(args.facts), args.tag)])
    handles = list(map(handle_of, added.clauses)) if added.count <= MOST_HANDLES else [added.handle]
    return {
        "handles": handles,
        "count": added.count,
        "message": f"Remembered {added.count} facts.",
        **_cautions([added]),
    }


@tool("logic.constrain", effect="write", synonyms=RULE_SYNONYMS)
async def constrain(ctx: Context, args: Constrain) -> Json:
    """Add Prolog rules or constraints to a knowledge base. They are judged first, and certified."""
    if (args.prolog is None) == (args.rule is None):
        raise invalid("Give either `prolog`, clauses, or a `rule` in plain language.")
    if (rule := args.rule) is not None:
        as_prolog = constrain(ctx, replace(args, prolog=[rule], rule=None))
        return await clauses.prolog_first(
            rule, as_prolog, lambda: clauses.constrained(ctx, rule, _but(args, "rule"))
        )
    outcomes = await _write(ctx, args.namespace, await _ops_of(ctx, args))
    return _outcome_of(args, outcomes)


@tool("logic.forget", effect="write")
async def forget(ctx: Context, args: Forgetting) -> Json:
    """Retract facts and rules by handle, tag, pattern or predicate."""
    outcomes = await _write(ctx, args.namespace, await _ops_of(ctx, args))
    return _outcome_of(args, outcomes)


@tool("logic.query", effect="read", synonyms=GOAL_SYNONYMS)
async def query(ctx: Context, args: Ask) -> Json | Payload:
    """Prove a Prolog goal, or match patterns, against stored facts and rules. Built in: reachable(From, To),
    path(From, To, Nodes) and neighbors(Node, Next) over relations, and call_tool(Name, Args, Result).
    """
    if (question := args.question) is not None:
        if args.prolog is not None or args.patterns:
            raise invalid("Give one of `prolog`, `patterns` and `question`.")
        as_prolog = query(ctx, replace(args, prolog=question, question=None))
        return await clauses.prolog_first(question, as_prolog, lambda: _answer(ctx, question, args))
    cells = ctx.system[Cells]
    if args.cursor is None:
        answers = await cells.query(ctx, args.namespace, _query_of(args))
    elif args.keep is False:
        cells.release(ctx.caller.account, args.cursor)
        return {"released": True}
    else:
        answers = await cells.more(ctx, args.cursor)
    data, notes = _answered(answers)
    partial = answers.partial or answers.truncated
    if len(answers.results) > MOST_PLAIN_ANSWERS and answers.results[0] and answers.proofs is None:
        rows = await asyncio.to_thread(frame_of, answers.results)
        return Payload(rows=rows, rows_key="results", extra=notes, partial=partial)
    return Payload(value=data, extra=notes, partial=partial)


@tool("logic.batch", effect="write")
async def batch(ctx: Context, args: Batch) -> Payload:
    """Assert, forget and query in one atomic step. Each op sees those before it."""
    if len(args.ops) > MOST_OPS:
        raise exceeded("batch_ops", f"A batch has at most {MOST_OPS:,} ops. One assert can hold many facts.")
    steps = [_batch_step(place, op) for place, op in enumerate(args.ops)]
    groups = [await _ops_of(ctx, step) for step in steps]
    outcomes = await _write(ctx, args.namespace, [op for group in groups for op in group])
    rest = iter(outcomes)
    results = [_outcome_of(step, [next(rest) for _ in ops]) for step, ops in zip(steps, groups, strict=True)]
    return Payload(value={"results": results}, partial=any(result.get("partial") for result in results))


@tool("logic.reflect", effect="read")
async def reflect(ctx: Context, args: Reflect) -> Payload:
    """Show what a knowledge base holds, or all that it knows about one entity."""
    about = [] if args.entity is None else [args.entity]
    summary, found = await ctx.system[Cells].reflect(
        ctx, args.namespace, about, 0 if args.summary_only else args.limit
    )
    total = sum(summary.values())
    data: Json = {"summary": summary}
    if not args.summary_only:
        data["facts"] = [
            {**typed_fact(c.predicate, c.args), "handle": c.handle} for c in found if c.predicate
        ]
        data["rules"] = [{"prolog": c.text, "handle": c.handle} for c in found if not c.predicate]
    truncated = not args.summary_only and len(found) < total
    notes = {"total": total, **({"entity": args.entity} if about else {}), "truncated": truncated}
    return Payload(value=data, extra=notes, partial=truncated)


@tool("logic.tabulate", effect="read")
async def tabulate(ctx: Context, args: Tabulate) -> Payload:
    """Turn stored facts into a table, a row for each entity and a column for each attribute or metric."""
    if args.query is not None:
        asked = Query(args.query, limit=MOST_ANSWERS)
    else:
        asked = tabulation(args.types or ["attribute", "metric"], args.entities, MOST_ANSWERS)
    answers = await ctx.system[Cells].query(ctx, args.namespace, asked)
    records = answers.results
    if args.query is None:
        records = await compute(len(records) * 100, tabulated, records, args.columns)
    return Payload(value=records, partial=answers.partial or answers.truncated)


@tool("logic.worlds", effect="read")
async def worlds(ctx: Context, args: Args) -> Json:
    """List this account's knowledge base namespaces, with how many facts and rules each holds."""
    heads = await ctx.system[Cells].namespaces(ctx.caller.account)
    if ctx.caller.operator:
        theirs = await ctx.system[Cells].namespaces(OPERATOR)
        heads |= {name: head for name, head in theirs.items() if access_of(ctx.caller, name) == "operators"}
    listed = [
        {"name": name, "fact_count": head.facts, "rule_count": head.rules, "version": head.version}
        for name, head in heads.items()
    ]
    return {"namespaces": listed}


@tool("logic.export", effect="read")
async def export(ctx: Context, args: Export) -> Payload:
    """Export a knowledge base as Prolog text, which logic.import or swipl can load."""
    whole = await ctx.system[Cells].export(ctx, args.namespace, args.tag)
    return Payload(value={"prolog": whole.text}, extra={"count": whole.count, "version": whole.version})


@tool("logic.import", effect="write")
async def import_(ctx: Context, args: Import) -> Json:
    """Load Prolog text, or the ref of a logic.export, into a knowledge base. Order and tags are kept."""
    text = args.prolog
    if text is None:
        payload = await ctx.system[Refs].load(ctx, args)
        data = payload.json()
        text = data.get("prolog") if isinstance(data, dict) else payload.text or data
    if not isinstance(text, str):
        raise invalid("The data is neither Prolog text nor the result of logic.export.")
    ops: list[Op] = [Forget(everything=True)] * args.replace
    sections = await compute(len(text), sections_of, text)
    outcomes = await _write(ctx, args.namespace, [*ops, *sections])
    return {"count": sum(added.count for added in outcomes[len(ops) :]), **_cautions(outcomes)}


async def _answer(ctx: Context, question: str, args: Ask) -> Payload:
    goal, envelope = await clauses.queried(ctx, question, _but(args, "question"))
    ctx.dg |= {key: envelope[key] for key in envelope.keys() & {"ctc"}}
    answers = await ctx.system[Refs].get(ctx, envelope["cache_ref"])
    return answers.noting(extra=answers.extra | {"prolog": goal})


def _but(args: Remember | Constrain | Ask, name: str) -> Json:
    """The other arguments, for the call that runs what a model wrote."""
    return {key: value for key, value in asdict(args).items() if key != name and value is not None}


async def _write(ctx: Context, namespace: str, ops: list[Op]) -> list[Any]:
    return (await ctx.system[Cells].write(ctx, namespace, ops)).outcomes


def _batch_step(place: int, op: Json) -> Any:
    name = str(op.get("op"))
    if name not in BATCH_OPS:
        hint = did_you_mean(name, BATCH_OPS)
        raise invalid(f"ops[{place}] needs an `op`: assert, constrain, forget or query.{hint}")
    if taken := op.keys() & {"namespace", "keep", "cursor"}:
        raise invalid(f"ops[{place}] cannot have `{min(taken)}` inside a batch.")
    try:
        return BATCH_OPS[name]({key: value for key, value in op.items() if key != "op"})
    except HorncellError as error:
        raise invalid(f"ops[{place}]: {error.message}") from error


async def _ops_of(ctx: Context, args: Assert | Constrain | Forgetting | Ask) -> list[Op]:
    if isinstance(args, Ask):
        return [_query_of(args)]
    if isinstance(args, Forgetting):
        pattern = pattern_of(args.pattern) if isinstance(args.pattern, dict) else args.pattern
        op = Forget([] if args.tag is None else [args.tag], args.handles, pattern, args.predicate, args.all)
        if op == Forget([], []):
            raise invalid("Say what to forget: `handles`, `tag`, `pattern`, `predicate` or `all`.")
        if args.limit is not None and op != Forget([], [], pattern):
            raise invalid("`limit` goes with `pattern` alone.")
        op.limit = args.limit
        return [op]
    ops: list[Op] = []
    if isinstance(args, Assert) and args.facts is not None:
        ops.append(AddRows(TypedFacts(args.facts), args.tag))
    if args.prolog is not None:
        ops.append(AddClauses(_joined(args.prolog), args.tag, certify=isinstance(args, Constrain)))
    if isinstance(args, Assert) and (args.cache_ref is not None or args.payload is not None):
        ops.append(await _table_op(ctx, args))
    if not ops:
        raise invalid("Give `facts`, `prolog`, or a `cache_ref` with `predicate` or `key`.")
    return [Forget(tags=[args.tag]), *ops] if args.replace else ops


async def _table_op(ctx: Context, args: Assert) -> AddRows:
    if (args.predicate is None) == (args.key is None):
        raise invalid("Give `predicate` to load each row as one fact, or `key` to load it as attributes.")
    payload = await ctx.system[Refs].load(ctx, args)
    table = await compute(payload, payload.table)
    return AddRows(TableFacts(table, args.predicate, args.key, args.columns), args.tag, payload.partial)


def _joined(texts: str | list[str]) -> str:
    if isinstance(texts, str):
        return texts
    return "\n".join(text if text.rstrip().endswith(".") else f"{text} ." for text in texts)


def _query_of(args: Ask) -> Query:
    if (args.prolog is None) == (not args.patterns):
        raise invalid("Give either `prolog`, a goal, or `patterns`.")
    goal = list(map(pattern_of, args.patterns or ())) if args.prolog is None else args.prolog
    return Query(goal, args.bindings, args.limit, args.proof, args.time_limit, args.as_text, bool(args.keep))


def _answered(answers: Answers) -> tuple[Json, Json]:
    """The data, and the notes that go beside it."""
    data: Json = {"results": answers.results}
    notes: Json = {"total": len(answers.results), "truncated": answers.truncated}
    if answers.proofs is not None:
        data["proofs"] = answers.proofs
    if answers.hint:
        notes["hint"] = answers.hint
    if answers.cursor:
        notes["cursor"] = answers.cursor
    return data, notes


def _outcome_of(args: Assert | Constrain | Forgetting | Ask, outcomes: list[Any]) -> Json:
    if isinstance(args, Ask):
        [answers] = outcomes
        data, notes = _answered(answers)
        partial = {"partial": True} if answers.partial or answers.truncated else {}
        return {**data, **notes, **partial, "certificate": answers.certificate}
    if isinstance(args, Forgetting):
        [gone] = outcomes
        listed = {"handles": list(map(handle_of, gone.removed))} if gone.count <= MOST_HANDLES else {}
        return {"retracted": gone.count, **listed}
    added: list[Changed] = outcomes[args.replace :]
    spans = [change.clauses for change in added if change.clauses]
    body: Json = {"count": sum(change.count for change in added)}
    body["handle"] = handle_of(spans[0][0], spans[-1][-1]) if spans else None
    if args.replace:
        body["retracted"] = outcomes[0].count
    return body | _cautions(added)


def _cautions(changes: list[Changed]) -> Json:
    hint = next(({"hint": change.hint} for change in changes if change.hint), {})
    if not (handles := [change.handle for change in changes if change.repeated]):
        return hint
    warning = (
        "An earlier write added the same clauses. The cell now holds both, so they count twice. "
        "To undo this, give `repeated` to logic.forget as `handles`."
    )
    return {"repeated": handles, "warning": warning, **hint}
