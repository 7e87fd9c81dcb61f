"""Plans: typed interstitials, which do a turn's work, and the one breakout that presents it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal

import msgspec

from horncell.errors import did_you_mean
from horncell.payloads.bindings import Keys, bindings_in, compiled
from horncell.sdk.errors import InvalidError, error_of
from horncell.sdk.reply import Json

INPUT, BREAKOUT = "input", "breakout"
MOST_STEPS = 200
MOST_REROLLS = 10
_FLOW_FIELDS = frozenset({"id", "tool", "args", "after", "allow_partial", "if_many", "description"})


@dataclass(frozen=True)
class Step:
    """In any text of a step, `$ID.result.PATH` binds an earlier step and `$input.NAME` an input.

    With `ground`, the relation claims in its result are checked against that cell.
    """

    kind: ClassVar[str]
    id: str
    _: KW_ONLY
    after: Sequence[str] = ()
    ground: str | None = None
    allow_partial: bool = False
    if_many: Literal["first", "warn", "fail"] = "first"

    def call(self) -> tuple[str, Json]:
        """The tool and the template of its arguments."""
        raise NotImplementedError

    @property
    def sources(self) -> Sequence[str]:
        """The earlier steps whose results it takes whole, beside those that it binds."""
        return ()


@dataclass(frozen=True)
class ToolStep(Step):
    tool: str
    args: Mapping[str, Any] = field(default_factory=dict)

    def call(self) -> tuple[str, Json]:
        return self.tool, dict(self.args)


class Acquire(ToolStep):
    """Call a tool. If a read gives only a first page, its pages are followed to the end."""

    kind = "acquire"


class Transform(ToolStep):
    """Reshape data with a deterministic tool, such as `frame.group`."""

    kind = "transform"


class Logic(ToolStep):
    """Query or change a cell. It keeps its place among the other steps."""

    kind = "logic"


@dataclass(frozen=True)
class Verify(ToolStep):
    """Check earlier results. It fails on `verdict: "block"` or `passed: false`, which blocks their users."""

    kind = "verify"
    tool: str = field(default="warden.scan", kw_only=True)


@dataclass(frozen=True)
class Schedule(ToolStep):
    """Set up future work, once all the steps before it are done."""

    kind = "schedule"
    tool: str = field(default="scheduler.create", kw_only=True)


@dataclass(frozen=True)
class Memory(Step):
    """Recall what the journal and a cell know about `goal`, before any external call."""

    kind = "memory"
    goal: str
    namespace: str = "default"

    def call(self) -> tuple[str, Json]:
        return "logic.hydrate", {"goal": self.goal, "namespace": self.namespace}


@dataclass(frozen=True)
class Diverge(Step):
    """Widen a concept into related ones."""

    kind = "diverge"
    seed: str
    levels: int = 1

    def call(self) -> tuple[str, Json]:
        return "latent.expand", {"seed": self.seed, "levels": self.levels}


@dataclass(frozen=True)
class Synthesize(Step):
    """Have a model draft from digests of the steps in `using`, as text or as JSON that fits `schema`."""

    kind = "synthesize"
    prompt: str
    using: Sequence[str] = ()
    schema: Json | None = None

    def call(self) -> tuple[str, Json]:
        shaped = {"schema": self.schema} if self.schema else {}
        return "inference.invoke", {"task": self.kind, "prompt": self.prompt, **shaped}

    @property
    def sources(self) -> Sequence[str]:
        return self.using


@dataclass(frozen=True)
class Local(Step):
    """Call a Python function here, with `args` as keywords. On a reroll it also gets `critique`."""

    kind = "transform"
    function: Callable[..., Any]
    args: Mapping[str, Any] = field(default_factory=dict)

    def call(self) -> tuple[str, Json]:
        return f"local:{getattr(self.function, '__name__', 'function')}", dict(self.args)


@dataclass(frozen=True)
class Breakout:
    """The answer: `template` filled in, or with a `prompt`, one model pass over digests of `using`.

    If there is no model, the template stands in. With neither, the answer is the last step's result.
    """

    template: str | None = None
    _: KW_ONLY
    prompt: str | None = None
    using: Sequence[str] = ()
    ground: str = "default"


@dataclass(frozen=True)
class Plan:
    goal: str
    steps: Sequence[Step]
    breakout: Breakout = Breakout()
    _: KW_ONLY
    rerolls: int | None = None  # By default, what the gateway's uncertainty profile gives for the goal.
    certificate: str | None = None  # The id of one that must certify exactly these steps.
    written: Sequence[Json] | None = field(default=None, repr=False)  # The steps, as a gateway spelt them.

    def __post_init__(self) -> None:
        if len(self.steps) > MOST_STEPS:
            message = f"A local plan has at most {MOST_STEPS} steps. flow.into runs longer ones."
            raise error_of("limit_exceeded", message, limit="plan_steps")
        if not self.steps:
            raise refused("A plan needs a step.")
        if not 0 <= (self.rerolls or 0) <= MOST_REROLLS:
            raise refused(f"`rerolls` is from 0 to {MOST_REROLLS}.")
        earlier: list[str] = []
        for step in self.steps:
            if not re.fullmatch(r"[\w-]{1,64}", step.id) or step.id in (INPUT, BREAKOUT, *earlier):
                raise refused(f"{step.id[:80]!r} is taken, or is not up to 64 letters, digits, _ and -.")
            _check_known(f"Step {step.id}", self.needs(step), earlier)
            earlier.append(step.id)
        _check_known("The breakout", [*self._bound(self._closing()), *self.breakout.using], earlier)

    @classmethod
    def of(cls, reply: Mapping[str, Any], goal: str = "") -> Plan:
        """The certified plan in a reply of `agents.orchestrate`, or the best in one of `discovery.plan`."""
        steps = reply["plans"][0]["steps"] if reply.get("plans") else reply.get("plan")
        if not steps or not reply.get("ctc"):
            why = reply.get("reason") or reply.get("message") or ""
            raise refused(f"The reply holds no certified plan. {why}".strip())
        return cls(goal, _steps_of(steps), certificate=reply["ctc"]["id"], written=steps)

    def flow(self) -> list[Json]:
        """The steps as `flow.into` takes them."""
        if self.written is not None and _steps_of(self.written) == list(self.steps):
            return list(self.written)
        return [_flow_step(step) for step in self.steps]

    def template(self, written: Any) -> Any:
        return compiled(written, self._scope)

    def needs(self, step: Step) -> list[str]:
        return list(dict.fromkeys([*step.after, *self.reads(step)]))

    def reads(self, step: Step) -> list[str]:
        return [*step.sources, *self._bound(step.call()[1])]

    @property
    def inputs(self) -> set[str]:
        """The names that it reads from its input."""
        bindings = bindings_in(self.template([*(step.call()[1] for step in self.steps), self._closing()]))
        return {each.path[0] for each in bindings if each.source == INPUT and each.path}

    def _closing(self) -> list[str | None]:
        return [self.breakout.template, self.breakout.prompt]

    def _bound(self, written: Any) -> list[str]:
        bindings = list(bindings_in(self.template(written)))
        for each in bindings:
            if each.form not in (None, "json"):
                raise refused(f"{each.spelling}: only flow.into writes data as {each.form}.")
        return [each.source for each in bindings if each.source != INPUT]

    def _scope(self, name: str, path: Keys) -> tuple[str, Keys] | None:
        if name == INPUT:
            return name, path
        of_result = path[:1] == ("result",)
        known = not name.isdigit() and any(step.id == name for step in self.steps)
        return (name, path[of_result:]) if of_result or known else None


def digest(value: Any) -> str:
    """As a certificate's `plan_sha256`."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def refused(message: str) -> InvalidError:
    return InvalidError("invalid_arguments", message, outcome="not_run")


def _check_known(who: str, names: Sequence[str], earlier: list[str]) -> None:
    for name in names:
        if name not in earlier:
            raise refused(
                f"{who} needs {name[:80]!r}, which is no earlier step.{did_you_mean(name, earlier)}"
            )


def _steps_of(written: Sequence[Json]) -> list[Step]:
    steps: list[Step] = []
    for step in written:
        if not {"id", "tool"} <= step.keys() <= _FLOW_FIELDS or step["tool"] == "flow.route":
            raise refused(f"Step {step.get('id')} has a condition or branches, which only flow.into runs.")
        kind = Transform if "payload" in step.get("args", ()) else Acquire
        steps.append(kind(**{key: value for key, value in step.items() if key != "description"}))
    return steps


def _flow_step(step: Step) -> Json:
    tool, args = step.call()
    after = [*step.after, *step.sources]
    options = {"after": after, "allow_partial": step.allow_partial}
    options |= {} if step.if_many == "first" else {"if_many": step.if_many}
    return {"id": step.id, "tool": tool, "args": args} | {key: on for key, on in options.items() if on}
