"""A learned skill, as it is stored, shown and exchanged."""

import uuid
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from horncell.call import Json
from horncell.errors import exceeded

SKILL_BYTES = 256_000
SUMMARY_CHARACTERS = 1_024  # What a SKILL.md's description may hold.

Count = Annotated[int, Meta(ge=0, le=2**53)]
Posterior = tuple[Count, Count]  # Confirmations and falsifications.
Category = Literal["mechanic", "strategy", "metacognitive", "meta_skill", "heuristic", "invariant"]
SkillId = Annotated[str, Meta(pattern=r"\A[\w.:-]{1,100}\Z")]
Game = Annotated[str, Meta(max_length=200)]


def now() -> datetime:
    return datetime.now(UTC)


class Provenance(Struct):
    scope: Literal["level", "game", "family", "universal"] = "level"
    source: Literal["mined", "imported"] = "imported"


class Record(Struct, kw_only=True):
    skill_id: SkillId = field(default_factory=lambda: str(uuid.uuid4()))
    summary: Annotated[str, Meta(pattern=r"\S", max_length=SUMMARY_CHARACTERS)]
    recipe: str = ""
    evidence: list[str] = []
    posterior: Posterior = (0, 0)
    applicability_conditions: list[str] = []
    parent_hypothesis_ids: list[str] = []
    category: Category = "strategy"
    quarantined: bool = False
    quarantine_reason: str | None = None
    timestamp: datetime = field(default_factory=now)  # Of the last change.
    origin_task: str | None = None
    origin_run_id: str | None = None
    retrieval_labels: list[str] = []
    posterior_by_game: dict[Game, Posterior] = {}
    provenance: Provenance = field(default_factory=Provenance)
    environment: str = ""
    expectation: Json | None = None  # What its environment can replay.
    failures: Count = 0  # Falsifications since the last confirmation.
    deprioritized: bool = False
    front_matter: dict[str, str | dict[str, str]] = {}  # What a SKILL.md said besides. It has no effect.

    def __post_init__(self) -> None:
        self.timestamp = self.timestamp.replace(tzinfo=self.timestamp.tzinfo or UTC).astimezone(UTC)

    def as_json(self) -> Json:
        text = msgspec.json.encode(self)
        if len(text) > SKILL_BYTES:
            raise exceeded("learned_skill_bytes", f"A skill takes at most {SKILL_BYTES:,} bytes as JSON.")
        return msgspec.json.decode(text, type=Json)
