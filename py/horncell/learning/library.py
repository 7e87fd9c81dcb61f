"""Each account's learned skills: `attribute(SkillId, Field, Value)` in its cell `_library`."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from horncell.bridge import prolog
from horncell.call import Json
from horncell.cells.arguments import MOST_ANSWERS
from horncell.cells.ops import AddRows, Forget, Op, Query
from horncell.cells.service import CONFLICTS_PER_WRITE, Cells
from horncell.cells.store import ConflictError
from horncell.errors import HorncellError, exceeded
from horncell.learning.record import now
from horncell.system import Service, System

NAMESPACE = "_library"
MOST_SKILLS = 2_000
IDLE_SECONDS = 600  # After which an account's view is dropped.

Skills = dict[str, Json]  # Records by id. Neither it nor they are edited.
Changes = dict[str, Json | None]  # None deletes.


@dataclass(slots=True)
class _View:
    version: int = 0
    skills: Skills = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)  # Of each skill's facts: its id and their version.
    used: float = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Library(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._views = defaultdict[str, _View](_View)

    async def start(self) -> None:
        self.system.every(IDLE_SECONDS, self._drop_idle)

    async def skills(self, account: str) -> Skills:
        """As of every write acknowledged before now, by any process."""
        view = self._view(account)
        if await self.system[Cells].version(account, NAMESPACE) != view.version:
            async with view.turn:
                await self._catch_up(account, view)
        return view.skills

    async def change(self, account: str, edit: Callable[[Skills], Changes]) -> Changes:
        """Store what `edit` makes of the newest skills. It runs again if another process wrote first."""
        view = self._view(account)
        async with view.turn:
            for _ in range(CONFLICTS_PER_WRITE):
                await self._catch_up(account, view)
                with suppress(ConflictError):
                    await self._write(account, view, changes := edit(view.skills))
                    return changes
                await asyncio.sleep(random.uniform(0, 0.01))
        raise HorncellError("conflict", "Other processes keep writing the library. Nothing changed; retry.")

    async def update(self, account: str, skill_id: str, rule: str, *inputs: Any) -> Json:
        """The skill, after a rule of pl/skills/posteriors.pl has been applied to it."""

        def edit(skills: Skills) -> Changes:
            stamp = {"timestamp": now().isoformat().replace("+00:00", "Z")}
            return {skill_id: ruled(rule, *inputs, find(skills, skill_id)) | stamp}

        return (await self.change(account, edit))[skill_id] or {}

    def _view(self, account: str) -> _View:
        view = self._views[account]
        view.used = time.monotonic()
        return view

    async def _catch_up(self, account: str, view: _View) -> None:
        cells = self.system[Cells]
        while (version := await cells.version(account, NAMESPACE)) != view.version:
            tags = {tag.rpartition("@")[0]: tag for tag in await cells.tags(account, NAMESPACE) if tag}
            new = [skill_id for skill_id, tag in tags.items() if view.tags.get(skill_id) != tag]
            goal = "member(Id, _Ids), findall([_K, _V], attribute(Id, _K, _V), Fields)"
            found = await cells.query(account, NAMESPACE, Query(goal, {"_Ids": new}, MOST_ANSWERS))
            if found.version == version:
                read = {each["Id"]: dict(each["Fields"]) for each in found.results}
                view.skills = {key: read.get(key) or view.skills[key] for key in tags}
                view.version, view.tags = version, tags
                return

    async def _write(self, account: str, view: _View, changes: Changes) -> None:
        skills = {key: skill for key, skill in (view.skills | changes).items() if skill}
        if len(skills) > MOST_SKILLS:
            message = f"A library holds at most {MOST_SKILLS:,} skills. Remove some with library.delete."
            raise exceeded("learned_skills", message)
        tags = {key: f"{key}@{view.version + 1}" for key, skill in changes.items() if skill}
        old = [view.tags[key] for key in changes if key in view.tags]
        ops: list[Op] = [Forget(tags=old)] if old else []
        ops += [AddRows(list(_facts(skills[key])), tag) for key, tag in tags.items()]
        if ops:
            written = await self.system[Cells].write(account, NAMESPACE, ops, view.version)
            view.tags = {key: tags.get(key) or view.tags[key] for key in skills}
            view.version, view.skills = written.version, skills

    async def _drop_idle(self) -> None:
        stale = time.monotonic() - IDLE_SECONDS
        for account in [account for account, view in self._views.items() if view.used < stale]:
            del self._views[account]


def _facts(skill: Json) -> Iterable[list[Any]]:
    yield ["entity", skill["skill_id"]]
    yield from (["attribute", skill["skill_id"], *pair] for pair in skill.items())


def find(skills: Skills, skill_id: str) -> Json:
    if skill_id not in skills:
        raise HorncellError("not_found", f"There is no skill {skill_id[:100]!r}. library.list shows them.")
    return skills[skill_id]


def ruled(rule: str, *inputs: Any) -> Any:
    """The answer of a rule of pl/skills/posteriors.pl."""
    prolog.load("pl/skills/posteriors.pl")
    return prolog.ask("posteriors", rule, *inputs)


def shown(skills: Iterable[Json], game: str = "") -> list[Json]:
    """The records, each saying whether it survives an episode of `game`."""
    records = list(skills)
    counts = [{k: each[k] for k in ("quarantined", "posterior", "posterior_by_game")} for each in records]
    verdicts = ruled("survivals", game, counts)
    return [each | {"surviving": verdict} for each, verdict in zip(records, verdicts, strict=True)]
