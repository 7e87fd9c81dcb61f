"""Payloads held in memory, by account and ref, for a time and under a cap."""

import re
import time
from collections import Counter, OrderedDict
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import UNSET

from horncell.call import Caller
from horncell.config import Settings, section
from horncell.errors import exceeded
from horncell.payloads.payload import Payload
from horncell.payloads.trails import NOT_PURE, Input, Trail
from horncell.visibility import sees

REF = re.compile(r"rc_[0-9a-f]{16}|del_[0-9a-f]{23}")
ENTRY_BYTES = 2_000  # What holding the smallest payload takes.
OBJECTS_PER_JSON = 6  # Python objects, and the frame made of them, against the JSON that they stand for.
REMEMBERED = 10_000  # How many refs that are gone can still say where they came from.


@section("refs")
class RefSettings(Settings, frozen=True):
    ttl_seconds: Annotated[float, msgspec.Meta(gt=0)] = 600
    max_ttl_seconds: Annotated[float, msgspec.Meta(gt=0)] = 3600
    memory_mb: Annotated[int, msgspec.Meta(ge=1)] = 1024
    deliverables_mb: Annotated[int, msgspec.Meta(ge=1)] = 4096  # For each account.


def is_ref(value: Any) -> bool:
    return isinstance(value, str) and REF.fullmatch(value) is not None


class Origin(msgspec.Struct, omit_defaults=True):
    """The call that made a ref."""

    tool: str
    args: dict[str, Any]  # Abridged where they are long.
    execution_id: str
    inputs: list[str] = []
    server: str = ""
    listed: bool = True  # False for inline data, which is held only so that a chain can be run again.

    def seen_by(self, caller: Caller) -> bool:
        return sees(caller.server, self.server)


class Live(NamedTuple):
    ref: str
    origin: Origin
    created: float
    expires: float
    summary: dict[str, Any]


@dataclass(slots=True)
class Held:
    ref: str
    payload: Payload
    origin: Origin
    created: float
    expires: float
    weight: int = 0
    derived: Trail | None = None

    @property
    def trail(self) -> Trail:
        origin = self.origin
        return self.derived or Trail.starting(
            self.ref, Input(origin.tool, origin.execution_id, NOT_PURE, origin.args)
        )


class Holding:
    """When memory runs short, the account that holds most loses what it used longest ago."""

    def __init__(self, settings: RefSettings) -> None:
        self._cap = settings.memory_mb * 2**20
        self._accounts: dict[str, OrderedDict[str, Held]] = {}
        self._weights: Counter[str] = Counter()
        self._total = 0
        self._gone: OrderedDict[tuple[str, str], tuple[Origin, str]] = OrderedDict()

    def get(self, account: str, ref: str) -> Held | None:
        refs = self._accounts.get(account)
        if not refs or ref not in refs:
            return None
        if refs[ref].expires <= time.time():
            self._drop(account, ref, "has expired")
            return None
        refs.move_to_end(ref)
        return refs[ref]

    def put(self, account: str, held: Held) -> None:
        """Hold `held`, whose ref the account does not hold yet."""
        held.weight = _weight(held.payload) + (held.derived.weight if held.derived else 0)
        if held.weight > self._cap:
            raise exceeded(
                "refs.memory_mb",
                f"The call ran, but its result takes about {held.weight >> 20:,} MB and refs may take "
                f"{self._cap >> 20:,} MB. Ask for less, or raise memory_mb under [refs] in horncell.toml.",
            )
        while self._total + held.weight > self._cap:
            [(heaviest, _)] = self._weights.most_common(1)
            self._drop(
                heaviest, next(iter(self._accounts[heaviest])), "was evicted to make room for newer refs"
            )
        self._accounts.setdefault(account, OrderedDict())[held.ref] = held
        self._weights[account] += held.weight
        self._total += held.weight

    def derive(self, account: str, held: Held, trail: Trail | None) -> None:
        """Say anew how a held ref came about. Room for that is made when the next one is put."""
        more = (trail.weight if trail else 0) - (held.derived.weight if held.derived else 0)
        held.derived = trail
        held.weight += more
        self._weights[account] += more
        self._total += more

    def live(self, account: str) -> list[Held]:
        now = time.time()
        return [held for held in self._accounts.get(account, {}).values() if held.expires > now]

    def fate(self, account: str, ref: str) -> tuple[Origin, str] | None:
        """Where a ref that is no longer held came from, and what became of it."""
        return self._gone.get((account, ref))

    def expired(self) -> list[tuple[str, str]]:
        now = time.time()
        return [
            (name, r) for name, refs in self._accounts.items() for r, h in refs.items() if h.expires <= now
        ]

    def _drop(self, account: str, ref: str, fate: str) -> None:
        held = self._accounts[account].pop(ref)
        self._weights[account] -= held.weight
        self._total -= held.weight
        if not self._accounts[account]:
            del self._accounts[account], self._weights[account]
        self._gone[account, ref] = held.origin, fate
        if len(self._gone) > REMEMBERED:
            self._gone.popitem(last=False)


def _weight(payload: Payload) -> int:
    rows = 0 if payload.rows is None else int(payload.rows.estimated_size())
    value = 0 if payload.value is UNSET else payload.size * OBJECTS_PER_JSON
    blocks = len(msgspec.json.encode(payload.blocks)) if payload.blocks else 0
    return ENTRY_BYTES + rows + value + blocks + len(payload.text or "")
