"""Puts a workspace to the rules in pl/workspaces/, and collects their rulings."""

import asyncio
import time
from collections.abc import Iterable
from functools import cache
from itertools import filterfalse
from typing import Any

import msgspec
from msgspec.json import decode, encode

from horncell.accounting.accounts import Accounts
from horncell.bridge import prolog
from horncell.call import Json
from horncell.catalog.mesh import Mesh, Meshes
from horncell.errors import HorncellError
from horncell.payloads.work import compute
from horncell.planning.types import Types, think
from horncell.system import System, log
from horncell.workspaces import journal
from horncell.workspaces.backlog import Backlog, Entry
from horncell.workspaces.batch import Ruling
from horncell.workspaces.fit import Missions
from horncell.workspaces.records import Agent, Origin, Requires, Task
from horncell.workspaces.state import State
from horncell.workspaces.work import mesh_of

BIDS_PER_ROUND = 10_000  # So that commands do not wait behind a long run of auctions.
BYTES_PER_CASE = 1_000  # What the triage of one task counts as, for `compute`.
OFFERS_KEPT = 100_000
SOURCES_SECONDS = 60  # How long after a start a task waits for its sources to be opened.
NOTHING = Requires()


class Arbiter:
    def __init__(self, system: System, state: State, since: float) -> None:
        self._system, self._state, self._since = system, state, since
        self.backlog = Backlog(state)
        self.parked: set[str] = set()  # Tasks whose sources are not open yet.
        self._missions = Missions(system)
        self._offers: dict[bytes, dict[bytes, list[Any]]] = {}  # By need, and by profile.
        self._places: list[int] | None = None  # Of each agent's profile, from 1.
        self._profiles: list[bytes] = []

    def agents_changed(self) -> None:
        self._places = None
        self.backlog.reopen()

    async def rule(self) -> list[Ruling]:
        """What should happen next. Whatever keeps an auction from running blocks its task."""
        ended = await self._triage()
        over, tasks = {ruling.task.id for ruling in ended}, self._state.tasks
        most = max(1, BIDS_PER_ROUND // (len(self._state.agents) + 1))
        if not (entries := [entry for entry in self.backlog.take(most) if entry[1] not in over]):
            return ended
        try:
            return ended + await self._auction(entries)
        except Exception:
            log.exception("An auction in %s failed", self._state.head.id)
            return ended + [_unheld(tasks[name], "horncell's log has the cause.") for _, name in entries]

    async def _triage(self) -> list[Ruling]:
        now, known = time.time(), self._state.tasks
        if not (tasks := self.backlog.take_unseen(now)):
            return []
        earlier = {name for task in tasks for name in task.terms.after}
        statuses: dict[str, str] = {name: known[name].status for name in earlier if name in known}
        if finished := [*earlier - known.keys()]:
            statuses |= await self._system.db.read(lambda tx: journal.statuses(tx, finished))
        cases = (_case(task, statuses) for task in tasks)
        said = await compute(len(tasks) * BYTES_PER_CASE, lambda: _ask("triage", "triage", [*cases], now))
        ended = []
        for task, ruling in zip(tasks, said, strict=True):
            if ruling["ruling"] == "ready":
                self.backlog.line_up((ruling["rank"], task.id))
            elif ruling["ruling"] == "hold":
                self.backlog.hold(task, ruling["tasks"])
            else:
                ended.append(Ruling(task, ruling))
        return ended

    async def _auction(self, entries: list[Entry]) -> list[Ruling]:
        state, opened = self._state, self._system[Meshes].open
        self._enrol()
        rulings, ready = list[Ruling](), list[tuple[Entry, Task, int]]()
        kinds: dict[bytes, int] = {}
        offers: list[Any] = []
        for entry in entries:
            task = state.tasks[entry[1]]
            if task.origin.mesh not in opened and time.time() < self._since + SOURCES_SECONDS:
                self.parked.add(task.id)
                continue
            try:
                if (need := encode(_need(task, state.head.server))) not in kinds:
                    offers.append(await self._offered(mesh_of(self._system, task), need))
                    kinds[need] = len(offers)
                ready.append((entry, task, kinds[need]))
            except HorncellError as error:
                rulings.append(_unheld(task, error.message))
        fits = await self._missions.fits([task.terms.goal for _, task, _ in ready])
        lots = [self._lot(task, kind, fit.scores) for (_, task, kind), fit in zip(ready, fits, strict=True)]
        outcomes = await asyncio.to_thread(self._hold, offers, lots)
        for (entry, task, _), fit, (said, bids) in zip(ready, fits, outcomes, strict=True):
            if said["ruling"] == "wait":
                self.backlog.line_up(entry, frozenset(said["agents"]))
            else:
                rulings.append(Ruling(task, said, bids, fit.degraded))
        return rulings

    def _hold(self, offers: list[Any], lots: list[Json]) -> list[tuple[Json, bytes]]:
        """Each lot's ruling, and its bids as they are stored. It blocks."""
        funds = cache(self._system[Accounts].budget_of)
        agents = [
            _bidder(agent, profile, funds(agent.origin.account))
            for agent, profile in zip(self._state.agents.values(), self._places or (), strict=True)
        ]
        return [
            (said, journal.packed_bids(lot["strategy"], said.pop("bids")) if "bids" in said else b"")
            for said, lot in zip(_ask("auction", "auctions", agents, offers, lots), lots, strict=True)
        ]

    def _lot(self, task: Task, kind: int, fits: list[float]) -> Json:
        terms = task.terms
        return {
            "mesh": task.origin.mesh,
            "kind": kind,
            "strategy": terms.strategy or self._state.head.strategy,
            "budget": terms.budget,
            "threshold": terms.threshold,
            "fits": fits,
        }

    def _enrol(self) -> None:
        """Agents with the same rights and capabilities share a profile, and so an offer."""
        if self._places is None:
            agents, found = self._state.agents.values(), dict[bytes, int]()
            self._places = [found.setdefault(encode(_profile(agent)), len(found) + 1) for agent in agents]
            self._profiles = [*found]
            self._missions.become([agent.persona.mission for agent in agents])

    async def _offered(self, mesh: Mesh, need: bytes) -> list[Any]:
        await self._system.door.open(mesh.sources, mesh.environ)
        await self._system[Types].ready(mesh)
        if len(self._offers) * len(self._profiles) > OFFERS_KEPT:
            self._offers.clear()
        known = self._offers.setdefault(b"%d%s" % (prolog.ask("types", "edition", mesh.id), need), {})
        if new := [*filterfalse(known.__contains__, self._profiles)]:
            made = await think("workspaces/offers", "offers", decode(need), [*map(decode, new)])
            if isinstance(made, str):
                raise HorncellError("invalid_config", f"A rule pack failed: {made}.")
            known.update(zip(new, made, strict=True))
        return [*map(known.get, self._profiles)]


def _ask(module: str, predicate: str, *inputs: Any) -> Any:
    prolog.load(f"pl/workspaces/{module}.pl")
    return prolog.ask(module, predicate, *inputs)


def _unheld(task: Task, why: str) -> Ruling:
    said = {"ruling": "block", "code": "auction_failed", "message": f"The auction could not run. {why}"}
    return Ruling(task, said)


def _case(task: Task, statuses: dict[str, str]) -> Json:
    terms = task.terms
    return {
        "status": task.status,
        "priority": terms.priority,
        "deadline": task.deadline,
        "seq": task.seq,
        "after": [[name, statuses.get(name, "forgotten")] for name in terms.after],
        "attempts": task.attempts,
        "most": terms.attempts,
        "writes": task.writes,
        "repeatable": terms.repeatable,
    }


def _bidder(agent: Agent, profile: int, funds: int | str) -> list[Any]:
    """As pl/workspaces/auction.pl describes an Agent."""
    persona, usual = agent.persona, agent.calls // (agent.completed or 1)
    return [
        agent.name,
        profile,
        agent.here,
        funds,
        persona.capacity,
        persona.price,
        agent.load,
        agent.credits,
        agent.held,
        agent.completed,
        agent.failed,
        usual,
    ]


def _need(task: Task, server: str) -> Json:
    terms, requires = task.terms, task.terms.requires or NOTHING
    wishes = {"prefers": terms.prefers, "given": terms.given, "likely": task.likely}
    return _rights(task.origin) | msgspec.structs.asdict(requires) | wishes | {"server": server}


def _profile(agent: Agent) -> Json:
    own = {"capabilities": agent.persona.capabilities, "envelope": agent.persona.envelope}
    return _rights(agent.origin) | own | {"resident": agent.resident}


def _rights(origin: Origin) -> Json:
    return {"account": origin.account, "mesh": origin.mesh, "limits": _lasting(origin.limits)}


def _lasting(limits: Iterable[Json]) -> list[Json]:
    """Without the names of allowances, which are new each time and bear on no verdict."""
    return [{key: value for key, value in limit.items() if key != "allowance"} for limit in limits]
