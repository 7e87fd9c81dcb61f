"""An agent, and the doors that it has to the game. Each asks the kernel, whoever knocks."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar, cast

from msgspec import Meta
from msgspec.structs import asdict, replace

from horncell.accounting.allowances import Allowances
from horncell.accounting.ledger import refused
from horncell.arc.frames import frame_of, move_of
from horncell.arc.player import Player, Step
from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.errors import HorncellError, invalid
from horncell.tool import Args, parser_of
from horncell.wake.reference import REFERENCE_HASH

STEP = "arc.step"
LONGEST_TEXT = 4_000
A = TypeVar("A", bound=Args)
Role = Literal["explorer", "theorist", "tester", "solver"]
Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]


class Order(Args):
    role: Role
    actions: Annotated[int, Meta(ge=0)] = 0
    brief: Text = ""
    hypothesis: str = ""


class Proposal(Args):
    claim: Text
    refuted_by: Text
    mover: str = ""
    target: str = ""


class Memory(Args):
    text: Text


def parsed(kind: type[A], args: Json) -> A:
    return cast(A, parser_of(kind)(args))


@dataclass
class Table:
    """What the agents of one play share."""

    player: Player
    session: str  # No agent is told it, so none can step but through `Agent.step`.
    journal: str
    modelled: set[str]  # The roles that a model plays.
    skills: list[str]  # The summaries of those that were recalled.
    stopped: HorncellError | None  # Why the play cannot go on, whichever agent's call met that.
    agents: list[Agent] = field(default_factory=list)
    hypotheses: dict[str, Json] = field(default_factory=dict)  # Of every level, by id.
    memories: list[Json] = field(default_factory=list)
    model_calls: int = 0


@dataclass
class Agent:
    table: Table
    ctx: Context  # Its caller carries this agent's grant and every grant above it.
    role: str
    grants: tuple[str, ...]
    granted: int
    parent: Agent | None = None
    brief: str = ""
    hypothesis: Json = field(default_factory=dict)
    actions: int = 0  # Its own, without its subagents'.
    report: str = ""
    refusals: list[Json] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.number, self.level = len(self.table.agents), self.table.player.frame.levels
        self.limits: Json = self.ask_kernel("role_limits")
        self.table.agents.append(self)

    @property
    def depth(self) -> int:
        return len(self.grants) - 1

    @property
    def cleared(self) -> bool:
        """Whether the level that it was spawned in has been cleared."""
        return self.table.player.frame.levels > self.level

    def ask_kernel(self, question: str, *inputs: Any) -> Any:
        return prolog.ask("roles", question, self.ctx.caller.mesh, self.role, *inputs)

    def require(self, question: str, *inputs: Any) -> None:
        if (verdict := self.ask_kernel(question, *inputs)) != "allow":
            raise refused("policy_denied", verdict)

    async def left(self) -> int:
        return min([await self.ctx.system[Allowances].left(grant) for grant in self.grants])

    async def status(self) -> Json:
        player = self.table.player
        frame = player.frame
        return {
            "levels": frame.levels,
            "state": frame.state,
            "spent": player.spent,
            "left": await self.left(),
        }

    async def step(self, args: Json) -> Step:
        if (table := self.table).stopped:
            raise table.stopped
        aimed: Json = {name: args[name] for name in ("action", "x", "y") if name in args}
        reply = await self.ctx.result(STEP, aimed | {"session": table.session, "head": False}, self.limits)
        self.actions += 1
        return await asyncio.to_thread(table.player.saw, move_of(aimed), frame_of(reply), self.number)

    async def remember(self, args: Json) -> Json:
        self.require("use_verdict", "remember")
        text, table = parsed(Memory, args).text, self.table
        if table.modelled:  # Only a model reads the journal. The other agents share the player's mind.
            await self.ctx.result("attention.remember", {"text": text, "journal": table.journal})
        table.memories.append({"agent": self.number, "action": len(table.player.steps), "text": text})
        return {"remembered": True}

    async def hypothesize(self, args: Json) -> Json:
        self.require("use_verdict", "hypothesize")
        return self.keep(self.table.player.ask("hypotheses", "propose", asdict(parsed(Proposal, args))))

    def keep(self, outcome: Json) -> Json:
        """Record a hypothesis as pl/wake/hypotheses.pl gives it, or raise its refusal."""
        if "refusal" in outcome:
            raise invalid(outcome["refusal"])
        if outcome:
            self.table.hypotheses[outcome["id"]] = outcome | {"level": self.table.player.frame.levels + 1}
        return outcome

    def as_json(self) -> Json:
        return {
            "role": self.role,
            "parent": self.parent and self.parent.number,
            "model": self.role in self.table.modelled,
            "reference": REFERENCE_HASH,
            "granted": self.granted,
            "actions": self.actions,
            "hypothesis": self.hypothesis.get("id"),
            "report": self.report,
            "refusals": self.refusals,
        }


def under_grant(ctx: Context, grant: str) -> Context:
    """A context in which each step draws on `grant` too. Limits are only ever added."""
    limit = {"allowance": grant, "counting": [STEP]}
    return replace(ctx, caller=replace(ctx.caller, limits=(*ctx.caller.limits, limit)))
