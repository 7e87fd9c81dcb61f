"""A plan in either dialect, as the nodes of one graph."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, cast

import msgspec

from horncell.call import Json
from horncell.errors import HorncellError, exceeded, invalid
from horncell.flows.routing import Branch, Then, call_of
from horncell.payloads.bindings import Binding, Keys, Scope, bindings_in, compiled
from horncell.tool import Args, parser_of

MAX_NODES = 1_000
INPUT = "input"
ROUTE = "flow.route"
RESERVED = (INPUT, "item", "payload")
Name = Annotated[str, msgspec.Meta(pattern=r"^[\w-]{1,64}$")]


class Step(Args):
    id: Name | int | None = None
    step: int | None = None
    output: Name | None = None
    type: Literal["tool_call", "focus", "conditional"] = "tool_call"
    description: str = ""
    tool: str = ""
    args: Json = {}
    after: list[str | int] | None = None
    when: str | Json | None = None
    allow_partial: bool = False
    if_many: Literal["first", "warn", "fail"] = "first"
    input: Any = None
    source_type: str = ""
    target_type: str = ""
    branches: list[Json] = []
    otherwise: Then | None = msgspec.field(name="else", default=None)


class Routing(Args, kw_only=True):
    payload: Any = None
    cache_ref: str | None = None
    branches: list[Branch]
    otherwise: Then | None = msgspec.field(name="else", default=None)


_step = parser_of(Step, {"tool_name": "tool", "arguments": "args", "depends_on": "after"})
_routing = parser_of(Routing)


@dataclass(slots=True)
class Node:
    """A step, or a part of one, whose id is then `STEP/PART`."""

    id: str
    kind: Literal["call", "value", "join"]  # A value is its `payload`; a join reports on a choice.
    tool: str = ""
    args: Json = field(default_factory=dict)  # A compiled template.
    edges: list[tuple[str, str | int]] = field(default_factory=list)  # See pl/flows/schedule.pl.
    ordered: bool = True
    allow_partial: bool = False
    if_many: str = "first"
    bindings: list[Binding] = field(init=False)

    def __post_init__(self) -> None:
        self.bindings = list(bindings_in(self.args))
        read = [(each.source, "data") for each in self.bindings if each.source != INPUT]
        self.edges = list(dict.fromkeys([*self.edges, *read]))

    @property
    def chooses(self) -> bool:
        """Whether its output says which branch is taken."""
        return self.id.endswith(("/choice", "/when"))


class Plan:
    def __init__(self, steps: list[Json]) -> None:
        self.nodes: list[Node] = []
        self.faults: list[Json] = []  # Of steps that could not be read.
        self._limit(len(steps))
        self._ids = [_id_of(step, place) for place, step in enumerate(steps, 1)]
        self._names = {f"step_{step.get('step', n + 1)}": self._ids[n] for n, step in enumerate(steps)}
        self._names |= {str(s["output"]): self._ids[n] for n, s in enumerate(steps) if s.get("output")}
        self._names |= {name: name for name in self._ids}
        outputs = [step.get("output") for step in steps]
        for name, written in zip(self._ids, steps, strict=True):
            try:
                step = cast(Step, _step(written))
                if taken := {name, step.output}.intersection(RESERVED):
                    raise invalid(f"${taken.pop()} has a meaning of its own. Choose another name.")
                if step.output and (outputs.count(step.output) > 1 or self._names[step.output] != name):
                    raise invalid(f"Another step is also called {step.output}. Choose another `output`.")
                self._add(name, step)
            except HorncellError as error:
                self.faults.append({"step": name, "check": "form", **error.as_json()})
                self.nodes.append(Node(name, "value"))
            self._limit(len(self.nodes))

    @property
    def inputs(self) -> list[str]:
        """The names that it reads from its input."""
        read = (each for node in self.nodes for each in node.bindings)
        return list(dict.fromkeys(each.path[0] for each in read if each.source == INPUT and each.path))

    def _limit(self, count: int) -> None:
        if count > MAX_NODES:
            message = f"A flow has at most {MAX_NODES:,} steps and branches. data.map calls a tool per item."
            raise exceeded("flow_steps", message)

    def _scope(self, name: str, path: Keys) -> tuple[str, Keys] | None:
        if name == INPUT:
            return name, path
        of_result = path[:1] == ("result",)
        known = name in self._names and not name.isdigit()
        if name not in RESERVED and (known or of_result or re.fullmatch(r"step_\d+", name)):
            return self._names.get(name, name), path[of_result:]
        return None

    def _add(self, name: str, step: Step) -> None:
        edges: list[tuple[str, str | int]] = [
            (self._names.get(str(each)) or self._names.get(f"step_{each}", str(each)), "order")
            for each in step.after or ()
        ]
        if step.when is not None:
            self.nodes.append(Node(f"{name}/when", "call", ROUTE, self._test(step.when), edges))
            edges = [(f"{name}/when", 0)]
        tool, args = _call_of(step)
        if tool != ROUTE:
            self._add_call(name, step, tool, compiled(args, self._scope), edges)
        else:
            self._add_route(name, step, cast(Routing, _routing(args)), edges)

    def _add_call(self, name: str, step: Step, tool: str, args: Json, edges: list[Any]) -> None:
        self.nodes.append(
            Node(name, "call", tool, args, edges, step.after is None, step.allow_partial, step.if_many)
        )

    def _test(self, when: str | Json) -> Json:
        """The arguments of a route whose only branch is taken if `when` holds."""
        subject = compiled(when.get("field") if isinstance(when, dict) else when, self._scope)
        if not any(bindings_in(subject)):
            raise invalid('`when` is a binding, or {"field": BINDING, "op": ..., "value": ...}.')
        test = [compiled(when, self._scope) | {"field": "value"}] if isinstance(when, dict) else "$value"
        return {"payload": {"value": subject}, "branches": [{"when": test}]}

    def _add_route(self, name: str, step: Step, route: Routing, edges: list[Any]) -> None:
        """The data, the choice, a node for each branch, and a join."""
        data, choice = f"{name}/input", f"{name}/choice"
        given = route.payload if route.cache_ref is None else route.cache_ref
        self.nodes.append(Node(data, "value", "", {"payload": compiled(given, self._scope)}, edges))
        payload = Binding(data, (), None, "$payload")
        tests = [
            {"when": b.when if isinstance(b.when, str) else compiled(b.when, self._scope), "label": b.label}
            for b in route.branches
        ]
        self.nodes.append(Node(choice, "call", ROUTE, {"payload": payload, "branches": tests}))
        scope: Scope = lambda n, path: (data, path) if n == "payload" else self._scope(n, path)  # noqa: E731
        joined: list[tuple[str, str | int]] = [(choice, "data")]
        for index, then in [*enumerate(branch.then for branch in route.branches), (-1, route.otherwise)]:
            if then is not None:
                tool, args = call_of(then)
                self._add_call(branch_id(name, index), step, tool, compiled(args, scope), [(choice, index)])
                joined.append((branch_id(name, index), "order"))
        self.nodes.append(Node(name, "join", edges=joined))


def branch_id(step: str, branch: int) -> str:
    return f"{step}/{'else' if branch < 0 else branch}"


def _id_of(step: Json, place: int) -> str:
    return str(f"step_{step.get('step', place)}" if step.get("id") is None else step["id"])[:64]


def _call_of(step: Step) -> tuple[str, Json]:
    if step.type == "focus":
        types = {"source_type": step.source_type, "target_type": step.target_type}
        return "prism.focus", {"payload": step.input, **types, **step.args}
    if step.type == "conditional":
        return ROUTE, {"payload": step.input, "branches": step.branches, "else": step.otherwise}
    if not step.tool:
        raise invalid("It names no `tool`. A step is {id, tool, args}.")
    if step.tool == "discovery.perform" and step.args.keys() <= {"tool_name", "args"}:
        inner = step.args.get("tool_name"), step.args.get("args") or {}
        if isinstance(inner[0], str) and "$" not in inner[0] and isinstance(inner[1], dict):
            return inner[0], inner[1]
    return ROUTE if re.search(r"(^|/)flow[._]route(@v?\d+)?$", step.tool) else step.tool, step.args
