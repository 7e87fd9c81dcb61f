"""Context for a goal: memories and facts, each at the level of detail that the budget allows."""

import heapq
import re
import time
from collections import defaultdict

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.cells.owners import owner_of
from horncell.cells.service import Cells
from horncell.ids import moment
from horncell.memory.journal import Index, Journals, asked, entries

MOST_SEEDS = 60  # Of each of: relevant, pinned and recent memories.
MOST_GOAL_WORDS = 60
FACTS_PER_ENTITY = 40
MOST_FACTS = 2_000
LABEL_WORDS = 8
GIST_FACTS = 5
NAMED, ONE_HOP = 0.9, 0.4  # The relevance of an entity that the goal names, and of one related to it.

# Facts with one of `_Names` among their first arguments, and then those of the entities one relation away.
ABOUT = f"""
    findall(_N-0, member(_N, _Names), _Named),
    findall(_M-1, (current_predicate(relation/3), member(_N, _Names),
                   limit(10, (clause(relation(_N, _, _M), true) ; clause(relation(_M, _, _N), true))),
                   \\+ memberchk(_M, _Names)), _Near0),
    sort(_Near0, _Near), append(_Named, _Near, _All), member(Entity-Hops, _All),
    limit({FACTS_PER_ENTITY + 1}, (current_predicate(Predicate/_A), Predicate \\== memory, _A > 0,
        functor(_H, Predicate, _A), (_I = 1 ; Predicate == relation, _I = 3),
        arg(_I, _H, Entity), clause(_H, true), _H =.. [_|Args]))
"""


async def hydrated(ctx: Context, goal: str, namespace: str, journal: str, budget: int) -> Json:
    index = await ctx.system[Journals].index(ctx, journal)
    relevance, mode = await ctx.system[Journals].recall(ctx, index, goal, None, MOST_SEEDS)
    if mode == "lexical" and not relevance:
        mode = "recency"
    memories = await entries(ctx, journal, list(dict.fromkeys([*relevance, *_unasked(index, mode)])))
    items = [_memory(entry, relevance.get(entry["id"], 0)) for entry in memories]
    items += await _entities(ctx, namespace, goal)
    facts = [
        {
            **item["traits"],
            "id": n,
            "seed_mode": mode,
            "costs": {k: tokens(v) for k, v in item["lines"].items()},
        }
        for n, item in enumerate(items)
    ]
    prolog.load("pl/memory/ladder.pl")
    chosen = prolog.ask("ladder", "rungs", ctx.caller.mesh, facts, budget)
    shown = [(items[each["id"]], each) for each in chosen if each["level"] != "omitted"]
    context = "\n".join(item["lines"][each["level"]] for item, each in shown)
    receipt = {
        "seed_mode": mode,
        "token_budget": budget,
        "tokens": tokens(context) if context else 0,
        "items": [
            item["origin"] | {"level": each["level"], "salience": round(each["salience"], 3)}
            for item, each in shown
        ],
        "omitted": len(chosen) - len(shown),
        "journal_version": index.version,
    }
    return {"context": context, "receipt": receipt}


def tokens(line: str) -> int:
    """An estimate from above, for English, of a line and its end."""
    return len(line.encode()) // 3 + 1


def _unasked(index: Index, mode: str) -> list[str]:
    """The pinned entries, and the newest if nothing was found for the goal."""
    kept = [name for name, entry in index.entries.items() if entry.pinned or mode == "recency"]
    return heapq.nlargest(MOST_SEEDS, kept, lambda name: (index.entries[name].pinned, index.entries[name].at))


def _memory(entry: Json, relevance: float) -> Json:
    text = " ".join(entry["text"].split())
    head = f"[{moment(entry['at'])[:10]} {entry['kind']}] "
    gist = " ".join(str(entry.get("summary") or "").split()) or _cut(text, re.split(r"(?<=[.!?]) ", text)[0])
    label = _cut(gist, " ".join(gist.split()[:LABEL_WORDS]))
    age = max(0.0, time.time() - entry["at"]) / 86400
    traits = {
        "kind": entry["kind"],
        "relevance": relevance,
        "age": age,
        "pinned": entry.get("pinned") is True,
    }
    origin = {"id": entry["id"], "at": moment(entry["at"])}
    return {"origin": origin, "traits": traits, "lines": _ladder(head + label, head + gist, head + text)}


async def _entities(ctx: Context, namespace: str, goal: str) -> list[Json]:
    if not await ctx.system[Cells].version(owner_of(ctx.caller, namespace), namespace):
        return []
    said: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for fact in await asked(ctx, namespace, ABOUT, {"_Names": _names(goal)}, MOST_FACTS):
        said[str(fact["Entity"]), fact["Hops"]].append(_sentence(fact["Predicate"], fact["Args"]))
    items = []
    for (entity, hops), facts in said.items():
        traits = {"kind": "entity", "relevance": ONE_HOP if hops else NAMED, "age": 0, "pinned": False}
        rungs = [_some(facts, most) for most in (1, GIST_FACTS, FACTS_PER_ENTITY)]
        items.append({"origin": {"id": entity}, "traits": traits, "lines": _ladder(*rungs)})
    return items


def _names(goal: str) -> list[str]:
    """The ways in which a cell may spell each run of up to three words."""
    words = re.findall(r"\w+(?:[-.@&]\w+)*", goal)[:MOST_GOAL_WORDS]
    runs = [" ".join(words[start : start + n]) for n in (1, 2, 3) for start in range(len(words) - n + 1)]
    cased = [each for run in runs for each in (run, run.lower(), run.title(), run.upper())]
    return list(dict.fromkeys([*cased, *(run.lower().replace(" ", "_") for run in runs)]))


def _sentence(predicate: str, args: list[object]) -> str:
    said = [" ".join(str(arg).split()) for arg in args]
    if predicate in ("attribute", "metric", "relation") and len(said) == 3:
        return f"{said[0]} {said[1]}{'' if predicate == 'relation' else ':'} {said[2]}"
    return f"{predicate}({', '.join(said)})"


def _some(facts: list[str], most: int) -> str:
    return "[facts] " + "; ".join(facts[:most]) + ("; …" if len(facts) > most else "")


def _cut(whole: str, start: str) -> str:
    return whole if start == whole else f"{start} …"


def _ladder(label: str, gist: str, full: str) -> dict[str, str]:
    """Only the rungs that are shorter than the one above."""
    lines = {"full": full}
    for level, line in (("gist", gist), ("label", label)):
        if len(line) < min(map(len, lines.values())):
            lines[level] = line
    return lines
