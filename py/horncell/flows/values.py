"""What a binding stands for, and how that reaches the step."""

from dataclasses import replace
from typing import Any

from horncell.bridge import prolog
from horncell.call import Context, Json, Reply
from horncell.errors import HorncellError, exceeded, invalid
from horncell.flows.checks import Cleared
from horncell.flows.plan import INPUT, Node
from horncell.payloads.bindings import Binding, Keys, bindings_in, escaped, filled
from horncell.payloads.holding import is_ref
from horncell.payloads.paths import value_at
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.rendering import written
from horncell.payloads.work import compute
from horncell.readers.records import records_of

MAX_BOUND_BYTES = 128 * 2**20
PATHED = ("frame.", "data.")  # Their `path` picks a part of their data.
TEMPLATES = {"data.map": "args"}  # Arguments that their tool reads for bindings of its own.


async def output_of(ctx: Context, reply: Reply) -> Payload:
    """The whole of a step's result, never its shape."""
    if reply.payload:
        data = reply.payload.noting(ref=reply.dg.get("cache_ref", ""), result=None)
        data.partial |= "execution_result" in reply.body and "partial" in reply.body
        return data
    body = reply.body
    if "_answer_from" in body:
        return (await ctx.system[Refs].held(ctx.caller, body["cache_ref"])).payload
    data = Payload(value=body, partial=body.get("partial") is True, blocks=reply.blocks)
    if "task_ref" not in reply.dg:
        return data
    keys = body.keys() - {"partial", "notes"}  # A task keeps only the body that its payload was sent as.
    if keys == {"text"}:
        return data.changed(value=Payload().value, text=body["text"])
    key = "records" if keys == {"records", "count"} else "value" if keys == {"value"} else None
    return data.changed(value=body[key]) if key else data


def part_of(data: Payload, path: Keys) -> Payload:
    """What `path` leads to in the data, or else in the reply that shows it, such as `records` or `count`."""
    if not path:
        return data
    first, rest = path[0], path[1:]
    if isinstance(data.value, dict) and (first in data.value or ".".join(path) in data.value):
        value = value_at(data.value, path if first in data.value else [".".join(path)])
    elif first in data.extra:
        value = value_at(data.extra[first], rest)
    elif first in data.lists:
        value = value_at(data.listed(first), rest)
    elif first == "text" and data.text is not None and not rest:
        value = data.text
    elif first in ("result", "cache_ref", _wrapping_key(data)):
        return part_of(data, rest)
    elif first == "partial" and not rest:
        return Payload(value=data.partial)
    elif first in ("count", "record_count") and data.is_table and not rest:
        value = len(data.value if data.rows is None else data.rows)
    elif data.rows is not None and first.isdecimal() and int(first[:18]) < data.rows.height:
        value = value_at(records_of(data.rows.slice(int(first), 1))[0], rest)
    else:
        value = value_at(data.json(), path)
    kept = {"screened": data.screened, "redacted": data.redacted, "integration": data.integration}
    return Payload(value=value, partial=data.partial, **kept)  # type: ignore[arg-type]


def _wrapping_key(data: Payload) -> str:
    return "records" if data.is_table else data.under or ("" if isinstance(data.value, dict) else "value")


class Binder:
    """Fills the arguments of one node."""

    def __init__(self, ctx: Context, node: Node, cleared: Cleared, outputs: dict[str, Payload]) -> None:
        self._ctx, self._node, self._cleared, self._outputs = ctx, node, cleared, outputs
        self._refs: dict[Binding, str] = {}
        self._room: int | None = None  # Counted only where the arguments could pass the limit.
        self.partial = False  # Whether its result is to be marked so.

    async def arguments(self) -> Json:
        args, node = dict(self._node.args), self._node
        if sum(self._outputs[each.source].size for each in node.bindings) > MAX_BOUND_BYTES:
            self._room = MAX_BOUND_BYTES
        for each in node.bindings:
            if each.path == ("cache_ref",) and self._part(each) is self._outputs[each.source]:
                self._refs[each] = await self._ctx.system[Refs].mint(self._ctx, self._outputs[each.source])
        for name, template in node.args.items() if node.bindings else ():
            sizes = [self._outputs[each.source].size for each in bindings_in(template)]
            if isinstance(template, Binding) and self._takes_ref(name) and not template.form:
                template = self._widened(template)
                part = await compute(sum(sizes) if template.path else 0, self._part, template)
                args |= await self._by_ref(name, template, part)
            elif sizes:
                value_of = self._quoted if TEMPLATES.get(node.tool) == name else self._value
                args[name] = await compute(sum(sizes), filled, template, value_of)
        return args

    def _takes_ref(self, name: str) -> bool:
        return name in self._cleared.refs or self._node.kind == "value"

    def _widened(self, binding: Binding) -> Binding:
        """A binding of the only list of a result, such as `values`, is one of the result and its ref."""
        only = tuple(self._outputs[binding.source].lists)
        return replace(binding, path=()) if len(only) == 1 and binding.path == only else binding

    async def _by_ref(self, name: str, binding: Binding, part: Payload) -> Json:
        whole, mint = self._outputs[binding.source], self._ctx.system[Refs].mint
        if is_ref(part.value) and (name == "cache_ref" or binding.source == INPUT):
            return {name: part.value}
        if binding.path and isinstance(part.value, str):  # So that the tool may read a table in it.
            part = Payload(text=part.value, partial=part.partial, integration=part.integration)
        elif whole.ref and name in ("payload", "cache_ref") and self._can_pick(whole, binding.path):
            return {name: await mint(self._ctx, whole), "path": list(binding.path)}
        return {name: await mint(self._ctx, part)}

    def _can_pick(self, whole: Payload, path: Keys) -> bool:
        """Whether the tool can pick the part itself, so that its result's chain reaches the earlier step."""
        direct = len(path) == 1 and isinstance(whole.value, dict) and path[0] in whole.value
        return direct and "path" not in self._node.args and self._node.tool.startswith(PATHED)

    def _quoted(self, binding: Binding) -> Any:
        return escaped(self._value(binding))

    def _value(self, binding: Binding) -> Any:
        if binding in self._refs:
            return self._refs[binding]
        part = self._part(binding)
        if self._room is not None:
            self._room -= part.size
            if self._room < 0:
                message = (
                    f"The bindings of one step put at most {MAX_BOUND_BYTES >> 20} MB into its arguments."
                )
                raise exceeded("bound_bytes", f"{message} Filter the data first.")
        return written(part, binding.form) if binding.form else part.json()

    def _part(self, binding: Binding) -> Payload:
        try:
            part = part_of(self._outputs[binding.source], binding.path)
        except HorncellError as error:
            raise invalid(f"{binding.spelling}: {error.message.replace('`path`', 'It')}") from error
        if self._node.if_many != "first":
            self._check_picks(binding)
        if part.partial:
            picked = any(key.isdecimal() for key in binding.path)
            use = prolog.ask(
                "schedule", "partial_use", self._cleared.effect, picked, self._node.allow_partial
            )
            if use == "refuse":
                raise invalid(
                    f"{binding.spelling} is partial: its source has more than it sent, and this step writes. "
                    'Fetch the rest, or give the step "allow_partial": true.'
                )
            self.partial |= use == "mark"
        return part

    def _check_picks(self, binding: Binding) -> None:
        for place in [place for place, key in enumerate(binding.path) if key.isdecimal()]:
            items = part_of(self._outputs[binding.source], binding.path[:place])
            listed = items.json() if items.rows is None else items.rows
            if isinstance(listed, dict) or len(listed) < 2:
                continue
            said = f"{binding.spelling} takes one of {len(listed):,} items."
            if self._node.if_many == "fail":
                raise invalid(f"{said} Narrow step {binding.source} to one, or give the value itself.")
            self._ctx.degrade(f"{self._node.id}: {said}")
