"""A leased plan, ready to run on frames: its steps pass arrays to each other, and nothing else runs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import Any

import msgspec
from msgspec.structs import replace

from horncell.call import Json
from horncell.errors import HorncellError, did_you_mean, exceeded, invalid
from horncell.flows.plan import INPUT, Node, Plan
from horncell.lazy import np
from horncell.numerics import arrays
from horncell.numerics.arguments import CARRIAGE, Series
from horncell.numerics.results import Result
from horncell.numerics.running import crunched, imported
from horncell.numerics.tools import KERNELS, reading_work
from horncell.payloads.bindings import Binding, bindings_in, filled
from horncell.payloads.digest import Digest
from horncell.payloads.paths import value_at
from horncell.tool import BUILTIN

MAX_STEPS = 64
MAX_DEFINITION_BYTES = 1 << 20
MAX_FRAME_NUMBERS = 262_144  # In the inputs of a frame, and in the result of each step.
OPERANDS = frozenset({"data", "b", "x"})
OF_TABLES = ("field", "path", "b_field", "x_field")
_PLAIN = Series()


class Definition(msgspec.Struct):
    """All that a frame's result depends on, beside the frame."""

    plan: list[Json]
    input_data: Json
    outputs: list[str]


class Step:
    def __init__(self, node: Node) -> None:
        self.id, self.tool = node.id, node.tool
        synonyms = {**BUILTIN[node.tool].synonyms, "payload": "data", "cache_ref": "data"}
        args = {synonyms.get(name, name): value for name, value in node.args.items()}
        if len(args) < len(node.args) or not args.keys().isdisjoint(OF_TABLES):
            raise invalid("A leased step takes its numbers once, as an array: it has no `field` or `path`.")
        self._bound = {name: value for name, value in args.items() if any(bindings_in(value))}
        self._fixed = {name: value for name, value in args.items() if name not in self._bound}
        self._kernel, self._parse = KERNELS[node.tool], BUILTIN[node.tool].parse
        settled = self._bound.keys() <= OPERANDS  # Then the arguments are parsed once, for all frames.
        self._args = self._parse(self._fixed | dict.fromkeys(self._bound)) if settled else None

    async def run(self, known: dict[str, Any]) -> Result:
        given, operands = {}, []
        for name, template in self._bound.items():
            whole = name in OPERANDS and isinstance(template, Binding)
            given[name] = _value(known, template) if whole else filled(template, partial(_json, known))
        args = replace(self._args, **given) if self._args else self._parse(self._fixed | given)
        for operand in args.operands:
            numbers, encoded = arrays.given_for(args, operand)
            if numbers is not None or operand == "data":
                if (array := arrays.inline(numbers, args, encoded)) is None:
                    raise invalid(
                        f"`{operand}` must be an array of numbers. A lease reads no refs or records."
                    )
                operands.append(array)
        work = args.work(*(array.size for array in operands))
        result = await crunched(work, self._kernel.apply, args, operands)
        _check_size(sum(array.size for array in result.lists.values()), "The result has")
        return result


class Program:
    """Its plan has been validated, and each of its tools found leasable."""

    def __init__(self, definition: Definition, plan: Plan) -> None:
        self.text = msgspec.json.encode(definition).decode()
        if len(self.text) > MAX_DEFINITION_BYTES:
            message = f"A leased plan and its `input_data` take at most {MAX_DEFINITION_BYTES >> 20} MB."
            raise exceeded("lease_bytes", message)
        self.digest = sha256(self.text.encode()).hexdigest()
        self.inputs = [name for name in plan.inputs if name not in definition.input_data]
        self._constants = {name: _input(value, _PLAIN) for name, value in definition.input_data.items()}
        self._steps = []
        for node in plan.nodes:
            try:
                self._steps.append(Step(node))
            except HorncellError as error:
                raise at_step(node.id, error) from error
        names = [step.id for step in self._steps]
        self.outputs = definition.outputs or names[-1:]
        for name in set(self.outputs).difference(names):
            raise invalid(f"`outputs` names {name[:80]!r}, which is no step.{did_you_mean(name, names)}")

    @classmethod
    async def of(cls, definition: Definition, plan: Plan) -> Program:
        await imported(*(library for node in plan.nodes for library in KERNELS[node.tool].libraries))
        return cls(definition, plan)

    async def read(self, frame: Series, named: Json) -> Json:
        """A frame's inputs by name. The numbers of `frame` are the one input that `named` leaves open."""
        numbers, encoded = arrays.given_for(frame, "data")
        left = [name for name in self.inputs if name not in named]
        if named.keys() - self.inputs or len(left) != (numbers is not None):
            raise invalid(
                f"A frame of this lease has the inputs: {', '.join(self.inputs) or 'none'}. "
                "Give them in `input_data`; one of them may be `data` instead."
            )

        def read() -> Json:
            inputs = {name: _input(value, _PLAIN) for name, value in named.items()}
            return inputs | {name: _input(numbers, frame, encoded) for name in left}

        inputs = await crunched(sum(map(reading_work, [numbers, *named.values()])), read)
        _check_size(sum(map(np.size, inputs.values())), "The frame has")
        return inputs

    async def run(self, inputs: Json) -> dict[str, Result]:
        known: dict[str, Any] = {INPUT: self._constants | inputs}
        for step in self._steps:
            try:
                known[step.id] = await step.run(known)
            except HorncellError as error:
                raise at_step(step.id, error) from error
        return {name: known[name] for name in self.outputs}

    def hash(self, number: int, inputs: Json, results: dict[str, Result]) -> bytes:
        """Of the definition, the frame's number, its inputs and its results."""
        digest = Digest()
        digest.part(b"P", b"%b %d" % (self.digest.encode(), number))
        for name in self.inputs:
            _feed(digest, inputs[name])
        for result in results.values():
            digest.part(b"R", msgspec.json.encode(result.figures))
            for array in result.lists.values():
                _feed(digest, array)
        return bytes.fromhex(digest.hex())


def shown(node: Node) -> tuple[Json, Sequence[str]]:
    """The arguments that policy can judge once for all frames, and the names of the others."""
    synonyms = BUILTIN[node.tool].synonyms if node.tool in KERNELS else {}
    literal = {
        name: value
        for name, value in node.args.items()
        if synonyms.get(name, name) not in CARRIAGE and not any(bindings_in(value))
    }
    return literal, [name for name in node.args if name not in literal]


def at_step(step: str, error: HorncellError) -> HorncellError:
    return HorncellError(error.code, f"Step {step}: {error.message}", **error.details, step=step)


def _check_size(count: int, what: str) -> None:
    if count > MAX_FRAME_NUMBERS:
        message = f"{what} {count:,} numbers, and in a lease the most is {MAX_FRAME_NUMBERS:,}."
        raise exceeded("frame_numbers", f"{message} flow.into takes more.")


def _input(value: Any, frame: Series, encoded: bool = False) -> Any:
    if not encoded and isinstance(value, str | int | float):
        return value
    if (array := arrays.inline(value, frame, encoded)) is None:
        raise invalid("An input of a lease is a number, text, or an array of numbers.")
    return array


def _feed(digest: Digest, value: Any) -> None:
    if not isinstance(value, np.ndarray):
        digest.part(b"j", msgspec.json.encode(value))
        return
    gaps = np.isnan(value)
    numbers = np.where(gaps, np.nan, value) if gaps.any() else value  # NaN has many spellings.
    digest.part(b"s", msgspec.json.encode(value.shape))
    digest.part(b"f", np.ascontiguousarray(numbers, "<f8").ravel())


def _value(known: dict[str, Any], binding: Binding) -> Any:
    """What a binding stands for. A whole list stays an array."""
    source, path = known[binding.source], binding.path
    if binding.source != INPUT:
        if path in ((), ("cache_ref",)):
            return source.main()
        source = source.figures | source.lists
    if len(path) == 1 and path[0] in source:
        return source[path[0]]
    try:
        value = value_at(source, path[:1])
        return value_at(_as_json(value), path[1:]) if path[1:] else value
    except HorncellError as error:
        raise invalid(f"{binding.spelling}: {error.message.replace('`path`', 'It')}") from error


def _json(known: dict[str, Any], binding: Binding) -> Any:
    return _as_json(_value(known, binding))


def _as_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value
