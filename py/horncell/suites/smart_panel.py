"""smart_panel.*: tables, metrics, charts and forms, defined by facts. `rules/cells/panels.pl` reads them."""

import asyncio
from typing import Annotated, Any, Required, TypedDict

import msgspec

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.cells.ops import AddClauses, Forget, Op, Query
from horncell.cells.service import Cells
from horncell.errors import HorncellError, did_you_mean, exceeded, invalid
from horncell.payloads.payload import Payload
from horncell.tool import Args, doc, tool
from horncell.visibility import namespace_through

NAMESPACE = "_panels"
OUTERMOST = "top_panel(_, Panel)"
MOST_PANELS = 1000  # Outermost ones of an account, and parts of one.
MOST_ROWS = 200


class Source(TypedDict):
    namespace: str
    prolog: str
    variables: list[str]


class Part(TypedDict, total=False):
    id: Required[str]
    kind: Required[str]
    namespace: Required[str]
    props: Required[Json]
    source: Source
    rows: list[Json]
    input: str
    trigger: Json


class Publish(Args):
    name: Annotated[str, doc("It replaces what was published under this name.", min_length=1, max_length=100)]
    prolog: Annotated[
        str,
        doc(
            "Facts: panel(Id, Kind, Namespace), panel_prop(Id, Key, Value), panel_data(Id, Rows),"
            ' panel_source(Id, Namespace, "Goal"), field_input(Id, Name), field_trigger(Id, Tool, Args).'
            " Empty text withdraws them."
        ),
    ]


class Render(Args):
    id: str
    values: Annotated[Json, doc("Of its fields, by their field_input names.")] = {}


class Press(Render, kw_only=True):
    button: str


@tool("smart_panel.publish", effect="write")
async def publish(ctx: Context, args: Publish) -> Json:
    """Publish smart panels for the web console: dashboards, charts and forms defined by Prolog facts."""
    rules, tag = (prolog.SOURCES / "rules" / "cells" / "panels.pl").read_text(), f"panels:{args.name}"
    ops: list[Op] = [Forget(tags=["rules", tag]), AddClauses(rules, "rules")]
    ops += [AddClauses(args.prolog, tag)] if args.prolog.strip() else []
    await ctx.system[Cells].write(ctx.caller.account, _cell_of(ctx), ops)
    panels, _ = await _defined(ctx, OUTERMOST, {})
    return {"panels": [panel["id"] for panel in panels]}


@tool("smart_panel.list", effect="read")
async def listing(ctx: Context, args: Args) -> Json:
    """List this account's smart panels."""
    panels, more = await _defined(ctx, OUTERMOST, {})
    listed = [{key: panel[key] for key in ("id", "kind", "namespace", "props")} for panel in panels]
    return {"panels": listed} | ({"partial": True} if more else {})


@tool("smart_panel.render", effect="read")
async def render(ctx: Context, args: Render) -> Payload:
    """Evaluate a smart panel: it and its parts, each with the rows that its goal gives now."""
    parts, values = await _parts(ctx, args)
    await asyncio.gather(*(_fill(ctx, part, values) for part in parts if "source" in part))
    partial = any(part.get("partial") for part in parts)
    return Payload(value={"id": args.id, "values": values, "parts": parts}, partial=partial)


@tool("smart_panel.press", effect="none")
async def press(ctx: Context, args: Press) -> Json:
    """Press a button of a smart panel's form, which runs its tool on the fields' values."""
    parts, values = await _parts(ctx, args)
    triggers = {part["id"]: part["trigger"] for part in parts if "trigger" in part}
    if args.button not in triggers:
        raise invalid(f"The panel has no button {args.button[:80]!r}.{did_you_mean(args.button, triggers)}")
    plan = [{"id": "pressed", **triggers[args.button]}]
    return await ctx.result("flow.into", {"plan": plan, "input_data": values, "step_outputs": False})


def _cell_of(ctx: Context) -> str:
    """A named server's callers have panels of their own, so they cannot plant a button outside it."""
    return namespace_through(ctx.caller.server, NAMESPACE)


async def _defined(ctx: Context, goal: str, bindings: Json) -> tuple[list[Json], bool]:
    """Each `Panel` of the goal, and whether there are more."""
    cells, where = ctx.system[Cells], (ctx.caller.account, _cell_of(ctx))
    if not await cells.version(*where):
        return [], False
    answers = await cells.query(*where, Query(goal, bindings, MOST_PANELS))
    try:
        return [dict(msgspec.convert(row["Panel"], Part)) for row in answers.results], answers.truncated
    except msgspec.ValidationError as error:
        raise invalid(f"A published panel is malformed: {error}. Publish it again.") from error


async def _parts(ctx: Context, args: Render) -> tuple[list[Json], Json]:
    """The panel and all that it holds, and the values of those fields that have one."""
    parts, more = await _defined(ctx, "panel_part(Top, Panel)", {"Top": args.id})
    if not parts:
        raise HorncellError("not_found", f"There is no panel {args.id[:80]!r}. smart_panel.list has yours.")
    if more:
        raise exceeded("panel_parts", f"A panel has at most {MOST_PANELS:,} parts. Split it.")
    defaults: dict[str, Any] = {
        part["input"]: part["props"].get("default") for part in parts if "input" in part
    }
    if unknown := args.values.keys() - defaults.keys():
        raise invalid(
            f"The panel has no field {min(unknown)[:80]!r}. It has: {', '.join(defaults) or 'none'}."
        )
    return parts, {name: value for name, value in (defaults | args.values).items() if value is not None}


async def _fill(ctx: Context, part: Json, values: Json) -> None:
    """A field's own goal lists its choices, so the values do not narrow it."""
    source = part["source"]
    bound = () if "input" in part else values.keys() & source["variables"]
    query = {"namespace": source["namespace"], "prolog": source["prolog"], "limit": MOST_ROWS, "head": False}
    query["bindings"] = {name: values[name] for name in bound}
    reply = await ctx.call("logic.query", query, {"ceiling": "read"})
    if reply.error:
        part["error"] = {"code": reply.error.code, "message": reply.error.message}
    else:
        part |= {"rows": reply.body["results"], "ctc_id": reply.dg["ctc"]["id"]}
        part |= {"partial": True} if reply.body.get("partial") else {}
