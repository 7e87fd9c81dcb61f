"""batteries.*: ready-made rule packs for the caller's cells."""

import asyncio
from typing import Annotated

from horncell.batteries.installs import Installs
from horncell.batteries.pack import Pack, key_of
from horncell.call import Context, Json
from horncell.catalog.lexical import Lexicon, terms
from horncell.catalog.mesh import Meshes
from horncell.catalog.packs import Packs
from horncell.cells.arguments import InCell, Namespace
from horncell.errors import HorncellError, did_you_mean, invalid
from horncell.payloads.work import compute
from horncell.tool import Args, doc, tool


class Search(Args):
    query: Annotated[str, doc("What the rules should do. Leave it out to list all.", max_length=2_000)] = ""
    category: str | None = None
    tags: Annotated[list[str], doc("More words to search for.", max_length=100)] = []
    limit: Annotated[int, doc("The most packs to give.", ge=1)] = 100


class Describe(Args):
    id: str
    include_rules: bool = False


class Install(Args):
    ids: Annotated[list[str], doc("As batteries.search gives them.", min_length=1)]
    namespace: Namespace = "default"


class Remove(Args):
    id: str
    namespace: Namespace = "default"


@tool("batteries.search", effect="read")
async def search(ctx: Context, args: Search) -> Json:
    """Find ready-made Prolog rule packs, such as role-based access, critical path or parts costing."""
    packs = [pack for pack in (await _available(ctx)).values() if args.category in (None, pack.category)]
    packs.sort(key=lambda pack: pack.key)
    if packs and (words := " ".join([args.query, *args.tags]).strip()):
        packs = await compute(sum(len(pack.source) for pack in packs) * 100, _ranked, packs, words)
    return {"results": [_summary(pack) for pack in packs[: args.limit]], "total": len(packs)}


@tool("batteries.describe", effect="read")
async def describe(ctx: Context, args: Describe) -> Json:
    """Show a rule pack's predicates, the facts that it reads, and any problem with its file."""
    pack = _find(ctx, args.id, await _available(ctx))
    manifest = {
        key: [{field: text for field, text in entry.items() if field != "id"} for entry in entries]
        for key, entries in pack.survey["manifest"].items()
    }
    optional = {
        "fact_schema": manifest["inputs"],
        "needs": manifest["needs"],
        "problem": ctx.system[Packs].problems(ctx.system[Meshes].of(ctx.caller)).get(pack.key),
        "rules": args.include_rules and pack.source,
    }
    details = {"description": pack.description, "predicate_docs": manifest["exports"]}
    return _summary(pack) | details | {key: value for key, value in optional.items() if value}


@tool("batteries.install_many", effect="write")
async def install_many(ctx: Context, args: Install) -> Json:
    """Install rule packs, and those that they require, into a knowledge base: all of them or none."""
    available = await _available(ctx)
    wanted = [_find(ctx, name, available) for name in args.ids]
    done = await ctx.system[Installs].install(ctx, args.namespace, wanted, available)
    problems = ctx.system[Packs].problems(ctx.system[Meshes].of(ctx.caller))
    for problem in filter(None, (problems.get(key_of(each["id"])) for each in done)):
        ctx.degrade(problem)
    return {"installed": done, "installed_count": len(done)}


@tool("batteries.installed", effect="read")
async def installed(ctx: Context, args: InCell) -> Json:
    """List the rule packs that a knowledge base has, and whether each is up to date."""
    listed = await ctx.system[Installs].installed(ctx.caller, args.namespace, await _available(ctx))
    return {"batteries": listed, "count": len(listed)}


@tool("batteries.remove", effect="write")
async def remove(ctx: Context, args: Remove) -> Json:
    """Uninstall a rule pack. Other clauses of the same predicates stay."""
    count = await ctx.system[Installs].remove(ctx, args.namespace, args.id, await _available(ctx))
    return {"removed": args.id, "retracted": count}


async def _available(ctx: Context) -> dict[str, Pack]:
    """As the files are at this moment, since a pack is often installed right after it is saved."""
    packs, mesh = ctx.system[Packs], ctx.system[Meshes].of(ctx.caller)
    await asyncio.shield(ctx.system.spawn(packs.refresh(mesh)))
    return packs.batteries(mesh)


def _find(ctx: Context, name: str, available: dict[str, Pack]) -> Pack:
    packs, mesh, key = ctx.system[Packs], ctx.system[Meshes].of(ctx.caller), key_of(name)
    if key in available:
        return available[key]
    if key in map(key_of, packs.files(mesh)):
        raise invalid(f"{name} is a policy pack. It is in force without being installed.")
    if problem := packs.problems(mesh).get(key):
        raise HorncellError("rule_refused", problem)
    hint = did_you_mean(name, [pack.id for pack in available.values()])
    raise HorncellError(
        "unknown_battery", f"There is no pack {name[:80]!r}.{hint} batteries.search lists them."
    )


def _summary(pack: Pack) -> Json:
    return {
        "id": pack.id,
        "version": pack.version,
        **({"category": pack.category} if pack.category else {}),
        "description": " ".join(pack.description.partition("\n\n")[0].split())[:300],
        "predicates": pack.predicates,
        "requires": pack.requires,
    }


def _ranked(packs: list[Pack], words: str) -> list[Pack]:
    def text(pack: Pack) -> str:
        docs = [export["doc"] for export in pack.survey["manifest"]["exports"]]
        return " ".join([pack.id, pack.id, pack.category or "", pack.description, *pack.predicates, *docs])

    scores = Lexicon(terms(text(pack)) for pack in packs).scores(words)
    return [
        pack for score, pack in sorted(zip(-scores, packs, strict=True), key=lambda pair: pair[0]) if score
    ]
