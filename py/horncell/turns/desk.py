"""Does what one turn's Prolog asks for, and notes it in the trail. `pl/turns/desk.pl` lists the requests."""

import time
from typing import Any

import msgspec
from msgspec.structs import replace

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.cells.service import Cells
from horncell.errors import HorncellError, invalid
from horncell.events import Events
from horncell.flows import steps
from horncell.flows.checks import Cleared, check
from horncell.flows.plan import INPUT, Node
from horncell.flows.service import Flows
from horncell.models.asking import compact
from horncell.payloads.bindings import Keys, bindings_in, compiled
from horncell.payloads.outline import abridged
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.work import compute
from horncell.turns import digests, prompts
from horncell.turns.cards import card_of, signature

EARLIER_LETTERS = 400  # Of an earlier answer, as a model is told of it.
CALL_BYTES = 300  # Of a call's arguments, likewise.
ERROR_LETTERS = 1_000
MOST_FACTS = 10_000
BRIEF_BYTES = 32_000
# The profile, the gate and the checks of a model's query go on from these, and read every value of a digest.
BEFORE_LONG_STEPS = frozenset({"turn.digest", "turn.query", "gate.passed", "questions.read"})
GOAL_WEIGHT = 100  # A letter of the goal comes with its token, and is read at every step.


class Desk:
    def __init__(self, ctx: Context, goal: str, topic: str = "", earlier: list[Json] | None = None) -> None:
        ctx = replace(ctx, caller=replace(ctx.caller, operator=False))  # As its calls will be.
        self._ctx, self._goal, self._topic, self._earlier = ctx, goal, topic, earlier or []
        self._mesh = ctx.system[Meshes].of(ctx.caller)
        self._began = time.perf_counter()
        self._lineage: dict[str, dict[str, Json]] = {}  # For each step, those that it rests on, and itself.
        self._seen: dict[str, Json] = {}
        self._told: dict[str, str] = {}  # Each result, as a line of a prompt.
        self._requests = {
            "turn.card": self._card,
            "turn.tables": self._tables,
            "turn.search": self._search,
            "turn.certify": self._certify,
            "turn.run": self._run,
            "turn.digest": self._digest,
            "turn.consult": self._consult,
            "turn.query": self._query,
            "turn.event": self._event,
        }
        self._handed = len(goal) * GOAL_WEIGHT  # Prolog's work grows with all that it has been given.
        self.outputs = {INPUT: Payload(value={})}
        self.calls: list[Json] = []
        self.events: list[Json] = []
        self.model_calls = 0
        self.certificate: Json | None = None
        self.tier = ""

    async def answer(self, name: str, args: Json) -> Any:
        if request := self._requests.get(name):
            return await request(args)
        return msgspec.json.decode(msgspec.json.encode(await self._ctx.result(name, args)))

    def brief(self, name: str, answer: Json) -> bool:
        """Whether Prolog has little to do next, with this answer to the request `name`."""
        self._handed += len(msgspec.json.encode(answer))
        last = self.events[-1]["event"] if name == "turn.event" else name
        return last not in BEFORE_LONG_STEPS and self._handed <= BRIEF_BYTES

    def announce(self, event: str, **data: Any) -> None:
        told = {"ms": round((time.perf_counter() - self._began) * 1000, 1), **data}
        self.events.append({"event": event, **told})
        if self._topic:
            caller = self._ctx.caller
            self._ctx.system[Events].publish(caller.account, caller.server, self._topic, event, told)

    async def _event(self, asked: Json) -> None:
        self.tier = asked["data"]["tier"] if asked["event"] == "turn.routed" else self.tier
        self.announce(asked["event"], **asked["data"])

    async def _query(self, asked: Json) -> Any:
        cells = await self._ctx.system[Cells].namespaces(self._ctx.caller.account)
        if asked["namespace"] not in cells or not card_of(self._ctx, "logic.query"):
            return []
        query = asked | {"limit": MOST_FACTS, "head": False}
        return (await self._ctx.result("logic.query", query, {"ceiling": "read"}))["results"]

    async def _card(self, asked: Json) -> Json | None:
        return card_of(self._ctx, asked["name"])

    async def _tables(self, _: Json) -> bool:
        return any(tool.origin == "table" for tool in self._mesh.standing(self._ctx.caller).offered.values())

    async def _search(self, asked: Json) -> list[Json]:
        offered = self._mesh.standing(self._ctx.caller).offered.values()
        among = {tool.integration for tool in offered if (tool.origin == "builtin") == asked["builtin"]}
        if not (among := among - {"discovery"}):
            return []
        search = {"goal": asked["goal"], "limit": asked["limit"], "integrations": sorted(among)}
        hits = (await self._ctx.result("discovery.discover", search))["results"]
        return [
            card | {"score": hit["score"]} for hit in hits if (card := card_of(self._ctx, hit["tool_name"]))
        ]

    async def _certify(self, asked: Json) -> None:
        ctx, inputs = replace(self._ctx, dg={}), asked["inputs"]
        self.outputs[INPUT] = Payload(value=inputs)
        await ctx.system[Flows].certify(ctx, asked["plan"], goal=self._goal, needed=inputs)
        self.certificate = ctx.dg["ctc"]
        self.announce(
            "plan.certified", ctc=ctx.dg["ctc"]["id"], steps=[step["tool"] for step in asked["plan"]]
        )

    async def _run(self, asked: Json) -> Json:
        step = {key: value for key, value in asked["step"].items() if key != "after"}
        named = {"id": step["id"], "kind": asked["kind"], "tool": step["tool"]}
        call: Json = named | {"args": step["args"], "bound": asked["bound"], "tier": self.tier, "ok": False}
        self.calls.append(call)
        self.announce("interstitial.started", **named)
        before = len(self._ctx.nested)
        try:
            await self._perform(step, asked, call)
        except HorncellError as error:
            call["error"] = {"code": error.code, "message": error.message[:ERROR_LETTERS]}
            self.announce("interstitial.failed", **named, error=call["error"])
            raise HorncellError(**call["error"], ran="execution_id" in call) from error
        self.announce("interstitial.completed", **named, credits=spent(self._ctx.nested[before:]))
        result = {key: call[key] for key in ("effect", "cache_ref", "partial")}
        result["lineage"] = list(self._lineage[step["id"]])
        return result | await self._digest({"id": step["id"], **asked}) if asked["room"] else result

    async def _perform(self, step: Json, asked: Json, call: Json) -> None:
        def scope(name: str, path: Keys) -> tuple[str, Keys] | None:
            return (name, path) if name in self._lineage and name != step["id"] else None

        caller, ceiling = self._ctx.caller, {"ceiling": asked["ceiling"]}
        ctx = replace(self._ctx, caller=replace(caller, limits=(*caller.limits, ceiling)))
        lineage: dict[str, Json] = {}
        if asked["ceiling"] == "read" and "when" not in step and "$" not in compact(step["args"]):
            node, cleared = (
                Node(step["id"], "call", step["tool"], step["args"]),
                Cleared(asked["effect"], False, [], []),
            )
        else:  # It binds or writes, which the chain alone does not check.
            for binding in bindings_in(compiled(step["args"], scope)):
                lineage |= self._lineage[binding.source]
            checked = await check(ctx, [*lineage.values(), step], self.outputs[INPUT].value, finished=lineage)
            if len(checked.nodes) != len(lineage) + 1:
                raise invalid("A turn runs no step that has a condition or branches.")
            # As a call of its own, a held step is joined by that of a repeated turn.
            node, cleared = checked.plan.nodes[-1], replace(checked.nodes[-1], held=False)
        outcome = await steps.perform(ctx, node, cleared, self.outputs)
        record = outcome.record
        call |= {
            key: value for key in ("execution_id", "receipt", "task_ref") if (value := getattr(record, key))
        }
        call["effect"] = cleared.effect
        if not outcome.output:
            raise HorncellError(**record.error or {})
        ref = record.cache_ref or await ctx.system[Refs].mint(replace(ctx, inputs=[]), outcome.output)
        call |= {"ok": True, "cache_ref": ref, "partial": record.partial}
        self.outputs[step["id"]], self._lineage[step["id"]] = outcome.output, lineage | {step["id"]: step}

    async def _digest(self, asked: Json) -> Json:
        name = asked["id"]
        data, step = self.outputs[name], self._lineage[name][name]
        seen = self._seen[name] = await compute(data, digests.digest, data, self._goal, asked["room"])
        made = asked.get("reading") or f"{step['tool']} {compact(abridged(step['args'], CALL_BYTES))}"
        self._told[name] = f"{name} = {made} -> {(shown := digests.shown(seen))}"
        return seen | {"shown": shown}

    async def _consult(self, asked: Json) -> Any:
        withheld = asked["withheld"]
        brief = prompts.Brief(
            self._goal,
            [
                f"Q: {turn['goal']}\nA: {turn['answer']['text'][:EARLIER_LETTERS]}"
                for turn in self._earlier[::-1]
            ],
            asked["notes"],
            {name: self._usage(name, without) for name, *without in asked["tools"]},
            [f"{table['name']}: {digests.described(self._seen[table['id']])}" for table in asked["tables"]]
            + [
                f"{name}: withheld as unsafe" if name in withheld else self._told[name]
                for name in asked["results"]
            ],
            list(map(prompts.fault_line, asked["faults"])),
        )
        task = asked["task"]
        request = {"task": task, "repairs": 0, **prompts.REQUESTS[task](brief, asked)}
        try:
            reply = await self._ctx.result("inference.invoke", request)
        except HorncellError as error:
            self._consulted(task, error.details.get("usage", {}), error=error.message)
            raise
        self._consulted(task, reply["usage"], said=reply["value"])
        return reply["value"]

    def _consulted(self, task: str, usage: Json, **outcome: Any) -> None:
        self.model_calls += usage.get("calls", 0)
        self.announce("model.called", task=task, usage=usage, **outcome)

    def _usage(self, name: str, without: list[str]) -> str:
        if usage := prompts.USAGE.get(name):
            return f"{name} {usage}"
        return signature(self._mesh.tools[name], tuple(without))


def spent(envelopes: list[Json]) -> int:
    """What some calls cost, with the calls that they made."""
    return sum(dg.get("credits", {}).get(part, 0) for dg in envelopes for part in ("charged", "nested"))
