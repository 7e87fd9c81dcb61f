"""reactor.*: a cell's rules as HTTP endpoints."""

from typing import Annotated

from horncell.call import Context, Json
from horncell.cells.ops import Query
from horncell.cells.owners import owner_of
from horncell.cells.service import Cells
from horncell.errors import HorncellError, invalid
from horncell.reactor import endpoints
from horncell.reactor.contract import Contract, parameters_of
from horncell.tool import Args, doc, tool

MOST_ANSWERS = 100_000

Slug = Annotated[str, doc("The endpoint is /apps/SLUG.api.", pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$")]


class Expose(Args):
    rule: Annotated[str, doc("A predicate's name.", pattern=r"^[a-z][A-Za-z0-9_]{0,99}(/[0-9]{1,4})?$")]
    modes: Annotated[
        str | list[str],
        doc("One for each argument, as in `+order:atom, -total:number`: + input, - output, ? either."),
    ]
    namespace: str = "default"
    slug: Slug | None = None
    limit: Annotated[int, doc("The most answers to one request.", ge=1, le=MOST_ANSWERS)] = 1_000


class Remove(Args):
    slug: Slug


@tool("reactor.expose", effect="write")
async def expose(ctx: Context, args: Expose) -> Json:
    """Publish a Prolog rule as an HTTP API endpoint, with typed inputs and outputs."""
    name, _, arity = args.rule.strip().partition("/")
    contract = Contract(args.namespace, name, parameters_of(args.modes), args.limit)
    count = len(contract.parameters)
    if arity and int(arity) != count:
        raise invalid(f"{args.rule} needs {arity} modes, and there are {count}.")
    owner, defined = owner_of(ctx.caller, args.namespace), Query(f"current_predicate({name}/Arity)")
    arities = [
        row["Arity"] for row in (await ctx.system[Cells].query(owner, args.namespace, defined)).results
    ]
    if count not in arities:
        others = " and ".join(f"{name}/{other}" for other in sorted(arities))
        advice = f"It has {others}; give one mode for each argument." if others else "Add the rule first."
        raise HorncellError(
            "unknown_predicate", f"The cell {args.namespace!r} has no {name}/{count}. {advice}"
        )
    slug = (args.slug or name).strip()
    await endpoints.keep(ctx.system.db, ctx.caller.account, slug, contract)
    return _described(ctx, slug, contract)


@tool("reactor.list", effect="read")
async def list_(ctx: Context, args: Args) -> Json:
    """List the rules that this account serves as HTTP endpoints."""
    contracts = await endpoints.every(ctx.system.db, ctx.caller.account)
    return {"endpoints": [_described(ctx, *each) for each in contracts.items()]}


@tool("reactor.remove", effect="write")
async def remove(ctx: Context, args: Remove) -> Json:
    """Stop serving an HTTP endpoint. Its rule stays in the cell."""
    await endpoints.drop(ctx.system.db, ctx.caller.account, args.slug)
    return {"removed": args.slug}


def _described(ctx: Context, slug: str, contract: Contract) -> Json:
    server = f"/servers/{ctx.caller.server}" if ctx.caller.server else ""
    path = f"{server}/{endpoints.PREFIX}{slug}{endpoints.SUFFIX}"
    return {
        "slug": slug,
        "path": path,
        "url": ctx.system.url + path,
        "namespace": contract.namespace,
        "rule": f"{contract.rule}/{len(contract.parameters)}",
        "modes": contract.modes,
        "limit": contract.limit,
    }
