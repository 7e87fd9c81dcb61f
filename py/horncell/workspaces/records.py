"""What a workspace is made of, as it is logged and stored."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from horncell.call import Caller, Json
from horncell.ids import moment
from horncell.tool import Args, Effect, doc
from horncell.visibility import sees

Status = Literal["pending", "running", "completed", "failed", "blocked", "cancelled", "expired"]
OPEN = ("pending", "running")
COMPACTED = "workspace.compacted"  # It stands in for itself and every event before it.
MOST_CREDITS = 10**15
LONGEST_TEXT = 20_000
MOST_NAMES = 200

Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w .-]{0,63}\Z")]
Names = Annotated[
    list[Annotated[str, msgspec.Meta(min_length=1, max_length=200)]], msgspec.Meta(max_length=MOST_NAMES)
]
Credits = Annotated[int, msgspec.Meta(ge=0, le=MOST_CREDITS)]
Classes = list[Literal["card", "national_id", "email", "phone", "address", "birth_date"]]


class Envelope(Args, omit_defaults=True):
    """Limits, as `Caller.limits` holds them."""

    ceiling: Effect | None = None
    destructive: bool = True
    integrations: Names | None = None
    tools: Annotated[Names, doc("Only these, such as 'crm.*'.")] | None = None
    without: Annotated[Names, doc("Never these.")] = []
    redact: Classes = []
    redact_text: Classes = []


class Persona(Args):
    mission: Annotated[str, doc("What it is for.", min_length=1, max_length=LONGEST_TEXT)]
    budget: Annotated[Credits, doc("The credits that it may spend in all.")]
    capabilities: Annotated[Names, doc("Types that it can produce by itself, or any labels.")] = []
    envelope: Envelope = msgspec.field(default_factory=Envelope)
    capacity: Annotated[int, doc("Tasks at once.", ge=1, le=10_000)] = 1
    price: Annotated[Credits, doc("What a completed task costs, beside its calls.")] = 0


class Requires(Args, omit_defaults=True):
    tools: Names = []
    integrations: Names = []
    capabilities: Annotated[Names, doc("Types to produce, or labels.")] = []


class Terms(Args, omit_defaults=True):
    """A task as it is submitted."""

    goal: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=LONGEST_TEXT)]
    input: Annotated[Any, doc("Data or arguments for the winner.")] = None
    requires: Requires | None = None
    prefers: Annotated[Names, doc("Capabilities that count but are not required.")] = []
    given: Annotated[Names, doc("Types that the task starts from.")] = []
    budget: Annotated[Credits, doc("The most that the winner may spend on it.")] | None = None
    priority: Annotated[int, doc("Higher goes first.", ge=-1_000_000, le=1_000_000)] = 0
    deadline_seconds: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | None = None
    after: Annotated[Names, doc("Ids of tasks that must complete first.")] = []
    strategy: Name | None = None
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    attempts: Annotated[int, doc("How many winners may be lost.", ge=1, le=100)] = 3
    repeatable: Annotated[bool, doc("Its side effects are safe to repeat.")] = False


class Origin(msgspec.Struct, frozen=True):
    """The rights of who enrolled an agent or submitted a task. Other members see only the account."""

    account: str
    mesh: str
    limits: tuple[Json, ...]

    @classmethod
    def of(cls, caller: Caller) -> "Origin":
        return cls(caller.account, caller.mesh, caller.limits)


class Head(msgspec.Struct, kw_only=True):
    id: str = ""
    name: str = ""
    account: str = ""
    server: str = ""
    created: float = 0
    strategy: str = ""
    members: list[str] = []
    seq: int = 0
    tasks: dict[str, int] = {}  # How many have each status.

    def admits(self, caller: Caller) -> bool:
        within = not caller.agent or caller.agent.startswith(f"{self.topic('')}.")
        return within and sees(caller.server, self.server) and caller.account in (self.account, *self.members)

    def label(self, caller: Caller) -> str:
        return self.name if caller.account == self.account else f"{self.account}/{self.name}"

    def topic(self, agent: str) -> str:
        return f"workspaces.{self.id}.{agent}" if agent else f"workspaces.{self.id}"

    def view(self, caller: Caller) -> Json:
        return {
            "workspace": self.label(caller),
            "id": self.id,
            "owner": self.account,
            "members": self.members,
            "strategy": self.strategy,
            "created_at": moment(self.created),
            "seq": self.seq,
            "tasks": {status: count for status, count in self.tasks.items() if count},
        }


class Agent(msgspec.Struct, kw_only=True, gc=False):
    name: str
    origin: Origin
    resident: bool
    persona: Persona
    lease_seconds: float
    joined: int
    last: int = 0  # Its latest event.
    here: bool = True
    load: int = 0
    held: int = 0
    spent: int = 0
    completed: int = 0
    failed: int = 0
    calls: int = 0  # What the calls of its completed tasks cost.

    @property
    def credits(self) -> int:
        return self.persona.budget - self.spent - self.held

    def view(self) -> Json:
        counts = ("load", "credits", "held", "spent", "completed", "failed")
        return {
            "agent": self.name,
            "account": self.origin.account,
            "resident": self.resident,
            "presence": "here" if self.here else "away",
            "persona": msgspec.to_builtins(self.persona),
            **{name: getattr(self, name) for name in counts},
        }


class Task(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True, gc=False):
    id: str
    seq: int
    origin: Origin
    terms: Terms
    submitted: float
    likely: list[str] = []  # The tools that a search found for its goal.
    status: Status = "pending"
    winner: str | None = None
    lease: int = 0  # The event that awarded it, until that is settled.
    node: str = ""  # The process in which a resident works on it.
    held: int = 0
    price: int = 0
    attempts: int = 0
    writes: int = 0
    spent: int = 0
    auction: int = 0  # The event of its last auction.
    degraded: list[str] = []
    result: Any = None
    error: Json | None = None
    ended: float | None = None

    @property
    def deadline(self) -> float | None:
        return self.terms.deadline_seconds and self.submitted + self.terms.deadline_seconds

    def allowances(self) -> tuple[str, str]:
        """Of its present lease: the one that pays for the winner's calls, and the one that counts writes."""
        return f"{self.id}/{self.lease}", f"{self.id}/{self.lease}/writes"

    def summary(self) -> Json:
        return {
            "task_id": self.id,
            "goal": self.terms.goal,
            "status": self.status,
            "winner": self.winner,
            "account": self.origin.account,
            "attempts": self.attempts,
            "held": self.held,
            "spent": self.spent,
            "submitted_at": moment(self.submitted),
            **({"ended_at": moment(self.ended)} if self.ended else {}),
            **({"error": self.error} if self.error else {}),
        }

    def view(self) -> Json:
        return self.summary() | {"terms": msgspec.to_builtins(self.terms), "result": self.result}

    def award(self) -> Json:
        """What its winner is told."""
        terms = self.terms
        return {
            "task_id": self.id,
            "lease": self.lease,
            "goal": terms.goal,
            "input": terms.input,
            "after": terms.after,
            "credits": self.held - self.price,
            "attempt": self.attempts,
            "deadline": self.deadline,
        }


class Event(msgspec.Struct, omit_defaults=True, gc=False):
    seq: int
    at: float
    type: str
    data: Json
    task_id: str = ""
    agent: str = ""
    previous: int = 0  # The agent's event before this one, by which it can tell that it missed some.

    def view(self) -> Json:
        shown: Json = msgspec.to_builtins(replace(self, data={}) if self.type == COMPACTED else self)
        shown["data"].pop("origin", None)
        return shown
