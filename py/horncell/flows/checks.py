"""Puts a plan before pl/flows/validation.pl, as facts."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import msgspec

from horncell.accounting.accounts import Accounts
from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.catalog.mesh import Mesh, Meshes, caller_facts
from horncell.errors import HorncellError
from horncell.flows.plan import INPUT, Node, Plan
from horncell.flows.skills import SUITE, Skills
from horncell.payloads.bindings import Binding, Keys, Text, bindings_in
from horncell.payloads.rendering import inner_schema
from horncell.payloads.work import compute
from horncell.planning.types import Types
from horncell.tool import Effect, Tool

CHECKS = ("cycles", "bindings", "types", "policy", "budget", "credentials")
FAULTS_SHOWN = 50
ABSENT_SHOWN = 10  # Each is compared with the name of every tool.
LITERAL_BYTES = 2048  # Policy sees a longer argument only when its step runs.
BYTES_PER_NODE = 500  # What checking a node counts as, for `compute`.
MOST_KEPT, HEAVIEST_KEPT = 32, 100_000  # Checked plans, and the weight of one.
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


class Cleared(msgspec.Struct):
    """What validation found out about a node."""

    effect: Effect
    held: bool
    refs: list[str]  # The arguments that take a ref.
    needs: list[tuple[int, str | int]]
    pure: bool = False  # It may be computed again.

    @property
    def writes(self) -> bool:
        return self.effect in ("write", "delete")


@dataclass(frozen=True, slots=True)
class Checked:
    """It serves later runs of the same plan too, so no part of it is edited."""

    plan: Plan
    nodes: list[Cleared]
    effect: Effect
    estimate: int
    width: int
    general: bool  # It holds for any inputs of the same JSON types.


_kept: dict[tuple[bytes, bytes], Checked] = {}


async def check(
    ctx: Context,
    steps: list[Json],
    inputs: Json | None,
    unconfirmed: Iterable[str] = (),
    finished: Collection[str] = (),
) -> Checked:
    """The plan, if it may run; with no `inputs`, on any input. Otherwise an error with all its faults."""
    mesh, written = ctx.system[Meshes].of(ctx.caller), msgspec.json.encode(steps)
    weight, guesses = len(steps) * BYTES_PER_NODE + len(written), list(unconfirmed)
    accounts, account = ctx.system[Accounts], ctx.caller.account

    async def judged() -> Checked:
        try:
            return await _judged(ctx, steps, weight, inputs, guesses, finished)
        except HorncellError as error:  # Another replica may have given credits back.
            seen = accounts.balances.get(account)
            if error.code != "insufficient_credits" or await accounts.refresh(account) == seen:
                raise
        return await _judged(ctx, steps, weight, inputs, guesses, finished)

    if f'"{SUITE}'.encode() in written:
        await ctx.system[Skills].catch_up(account)
    if not mesh.steady or finished or weight > HEAVIEST_KEPT:
        return await judged()
    kinds = inputs and {name: _json_types(value) for name, value in inputs.items()}
    setting = [mesh.edition, mesh.problems, caller_facts(ctx.caller), kinds, guesses]
    key = written, msgspec.json.encode(setting)
    balance = accounts.balances.get(account)
    if (kept := _kept.get(key)) and (balance is None or balance >= kept.estimate):
        return kept
    checked = await judged()
    if checked.general:
        if len(_kept) >= MOST_KEPT:
            del _kept[next(iter(_kept))]
        _kept[key] = checked
    return checked


async def _judged(
    ctx: Context,
    steps: list[Json],
    weight: int,
    inputs: Json | None,
    unconfirmed: list[str],
    finished: Collection[str],
) -> Checked:
    prolog.load("pl/flows/validation.pl")
    prolog.load("pl/flows/schedule.pl")
    mesh = ctx.system[Meshes].of(ctx.caller)
    plan = await compute(weight, Plan, steps)
    tools = {name: mesh.find(name, ctx.caller) for name in {node.tool for node in plan.nodes} - {""}}
    for node in plan.nodes:
        node.tool = tool.name if (tool := tools.get(node.tool)) else node.tool
    known = {tool.name: tool for tool in tools.values() if tool}
    typed = {
        node.id: node for node in plan.nodes if node.tool in known and known[node.tool].origin != "builtin"
    }
    if any(each.source in typed for node in typed.values() for each in node.bindings):
        await ctx.system[Types].ready(mesh)
    absent = sorted(name for name, tool in tools.items() if not tool)
    caller = caller_facts(ctx.caller) | {"balance": ctx.system[Accounts].budget_of(ctx.caller.account)}
    flow = {
        "caller": caller | {"depth": ctx.caller.depth + 1},
        "contracts": {name: _contract(tool, mesh) for name, tool in known.items()}
        | {name: _absence(ctx, mesh, name) for name in absent[:ABSENT_SHOWN]},
        "inputs": "any" if inputs is None else list(inputs),
        "unconfirmed": unconfirmed,
    }

    def validated(*, shown: bool) -> Any:
        facts = _Facts(plan, known, inputs or {}, shown=shown)
        nodes = [
            facts.of(node) | {"place": n, "finished": node.id in finished}
            for n, node in enumerate(plan.nodes)
        ]
        return prolog.ask("validation", "validated", flow | {"nodes": nodes})

    def judge() -> Checked:
        """Policy is shown the values of the inputs only if it wants some, so that its answer may be kept."""
        report = validated(shown=False)
        general = not (inputs and (report["faults"] or report["open"]))
        report = report if general else validated(shown=True)
        if faults := plan.faults + report["faults"]:
            raise _refusal(faults)
        cleared = msgspec.convert(report["nodes"], list[Cleared])
        for node, found in zip(plan.nodes, cleared, strict=True):
            found.pure = node.kind != "call" or node.chooses or (node.tool in known and known[node.tool].pure)
        return Checked(plan, cleared, report["effect"], report["estimate"], report["width"], general)

    return await compute(weight, judge)


def input_schema(checked: Checked, mesh: Mesh) -> Json:
    """The inputs of a plan, each described as is the argument that it fills."""
    properties: Json = {name: {} for name in checked.plan.inputs}
    for node in checked.plan.nodes:
        for name, value in node.args.items() if node.tool in mesh.tools else ():
            if _is_input(value) and isinstance(
                own := inner_schema(mesh.tools[node.tool].input_schema, name), dict
            ):
                properties[value.path[0]] = {
                    key: own[key] for key in ("type", "description", "enum") if key in own
                }
    return {"type": "object", "properties": properties, "required": list(properties)}


def _is_input(value: Any) -> bool:
    return isinstance(value, Binding) and value.source == INPUT and len(value.path) == 1 and not value.form


def _refusal(faults: list[Json]) -> HorncellError:
    shown = faults[:FAULTS_SHOWN]
    lines = [f"Step {f['step']}: {f['message']}" if f["step"] else f["message"] for f in shown]
    more = ["There are more."] if faults[len(shown) :] else []
    message = " ".join(["The flow is refused, and no step ran.", *lines, *more])
    return HorncellError(faults[0]["code"], message, faults=shown, outcome="not_run")


def _absence(ctx: Context, mesh: Mesh, name: str) -> Json:
    error = mesh.unknown(name, ctx.caller)
    return {"code": error.code, "message": error.message}


def _contract(tool: Tool, mesh: Mesh) -> Json:
    schema = tool.input_schema
    return {
        "takes": {name: _schema_types(inner_schema(schema, name)) for name in tool.parameters},
        "required": _required(tool),
        "closed": schema.get("additionalProperties") is False
        or (tool.origin == "builtin" and not tool.owner),
        "problem": mesh.problems.get(tool.integration, ""),
    }


def _required(tool: Tool) -> list[str]:
    schema = tool.input_schema
    names = [name for name in _listed(schema.get("required")) if isinstance(name, str)]
    return [n for n in names if not (isinstance(own := inner_schema(schema, n), dict) and "default" in own)]


def _schema_types(schema: Any) -> list[str]:
    """The JSON types that a schema admits; none if it does not say."""
    if not isinstance(schema, dict):
        return []
    if "type" in schema:
        return [kind for kind in _listed(schema["type"]) if isinstance(kind, str)]
    choices = [_schema_types(choice) for choice in _listed(schema.get("anyOf") or schema.get("oneOf"))]
    return [kind for kinds in choices for kind in kinds] if all(choices) else []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class _Facts:
    def __init__(self, plan: Plan, tools: dict[str, Tool], inputs: Json, *, shown: bool) -> None:
        self._tools, self._inputs, self._shown = tools, inputs, shown
        self._sources = {node.id: tools[node.tool] for node in plan.nodes if node.tool in tools}

    def of(self, node: Node) -> Json:
        synonyms = self._tools[node.tool].synonyms if node.tool in self._tools else {}
        written = {synonyms.get(name, name): value for name, value in node.args.items()}
        args = {name: self._given(value) for name, value in written.items()}
        seen = args if self._shown else written
        return {
            "id": node.id,
            "tool": node.tool,
            "edges": node.edges,
            "ordered": node.ordered,
            "literal": {name: value for name, value in seen.items() if _is_short_literal(value)},
            "arguments": [(name, self._types(value)) for name, value in args.items()],
            "inputs": list({each.path[0] for each in node.bindings if each.source == INPUT and each.path}),
            "links": [
                [name, self._sources[value.source].name, [0 if key.isdigit() else key for key in value.path]]
                for name, value in args.items()
                if isinstance(value, Binding) and value.source in self._sources and not value.form
            ],
        }

    def _given(self, value: Any) -> Any:
        """An input is known before the run, so it is judged as a literal is."""
        return self._inputs.get(value.path[0], value) if _is_input(value) else value

    def _types(self, value: Any) -> list[str]:
        if isinstance(value, Text):
            return [] if value.whole else ["string"]
        if not isinstance(value, Binding):
            return _json_types(value)
        if value.form:
            return ["string"]
        source = self._sources.get(value.source)
        return _types_at(source.definition.get("outputSchema"), value.path) if source and value.path else []


def _json_types(value: Any) -> list[str]:
    """None for a ref that is yet to be rendered."""
    return [] if isinstance(value, dict) and "cache_ref" in value else [_TYPES.get(type(value), "null")]


def _types_at(schema: Any, path: Keys) -> list[str]:
    for key in path:
        schema = inner_schema(schema, None if key.lstrip("-").isdigit() else key)
    return _schema_types(schema)


def _is_short_literal(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= LITERAL_BYTES
    if isinstance(value, list | dict):
        return (
            len(value) <= 64
            and not any(bindings_in(value))
            and len(msgspec.json.encode(value)) <= LITERAL_BYTES
        )
    return not isinstance(value, Binding | Text)
