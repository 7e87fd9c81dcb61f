"""How a ref's data was derived: the pure steps that led to it, and the data that they started from."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, Self

import msgspec

from horncell.payloads.payload import Payload, plain_fields

MAX_STEPS = 500
MAX_ARGUMENT_BYTES = 16 * 2**20  # Of all the steps of one trail, leaving out the data that they load.
_ARGS = attrgetter("args")
STEP_BYTES = 100  # What naming a step in one more trail takes.

# Why a trail goes back no further than an input.
NOT_PURE = "its tool is not pure"
INLINE = "it was given inline"
REDACTED = "it was redacted further on its way into the step"
TOO_LONG = f"the chain behind it passed {MAX_STEPS} steps or {MAX_ARGUMENT_BYTES >> 20} MB of arguments"
SHARED = "another account shared it"


class Input(msgspec.Struct, frozen=True, omit_defaults=True):
    """Data that is taken as given."""

    tool: str
    execution_id: str
    why: str
    args: dict[str, Any] = {}  # Abridged where they are long.


class Step(msgspec.Struct, frozen=True):
    tool: str
    args: str  # JSON, with a ref in place of inline data. As text, its keys keep their order.
    execution_id: str
    inputs: list[str]
    result: str
    receipt: str
    digest: str  # Of the result.
    reads_text: bool


class Trail(msgspec.Struct, frozen=True):
    result: str
    inputs: dict[str, Input]  # By ref.
    steps: list[Step] = []  # Each after those whose results it takes.

    @classmethod
    def starting(cls, ref: str, given: Input) -> Self:
        return cls(ref, {ref: given})

    @property
    def weight(self) -> int:
        return _written(self.steps) + STEP_BYTES * (len(self.steps) + len(self.inputs))

    @property
    def borrowed(self) -> bool:
        """Whether it rests on a deliverable of another account."""
        return any(given.why == SHARED for given in self.inputs.values())


def _written(steps: Iterable[Step]) -> int:
    return sum(map(len, map(_ARGS, steps)))


def extended(earlier: Iterable[Trail], step: Step) -> Trail:
    """The trail of a step's result. A step that was taken before counts once, so a loop adds nothing."""
    inputs: dict[str, Input] = {}
    steps: dict[tuple[str, str], Step] = {}
    for trail in earlier:
        inputs |= trail.inputs
        for each in trail.steps:
            steps.setdefault((each.receipt, each.result), each)
    steps.setdefault((step.receipt, step.result), step)
    if len(steps) <= MAX_STEPS and _written(steps.values()) <= MAX_ARGUMENT_BYTES:
        return Trail(step.result, inputs, [*steps.values()])
    why = SHARED if Trail("", inputs).borrowed else TOO_LONG
    return Trail.starting(step.result, Input(step.tool, step.execution_id, why))


class Loaded(Payload, kw_only=True):
    """An input of the running call, which knows how the call came by it."""

    given: Any  # The argument that held it or named it.
    whole: Payload  # Before `path` was applied.
    trail: Trail | None  # None for inline data.
    altered: bool  # It is no longer what its ref holds.
    as_text: bool

    @classmethod
    def of(cls, payload: Payload, **how: Any) -> Self:
        return cls(*plain_fields(payload), **how)


def loaded_among(inputs: Iterable[Payload]) -> list[Loaded]:
    return [data for data in inputs if isinstance(data, Loaded)]


def naming(value: Any, refs: list[tuple[Any, str]]) -> Any:
    """Arguments in which each of the given things is replaced by the ref paired with it."""
    for given, ref in refs:
        if value is given:
            return ref
    if isinstance(value, dict):
        return {key: naming(item, refs) for key, item in value.items()}
    return [naming(item, refs) for item in value] if isinstance(value, list) else value
