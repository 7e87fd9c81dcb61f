"""Puts a workspace to the rules in pl/workspaces/, and collects their rulings."""

import asyncio
import time
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec.json import encode

from horncell.accounting.accounts import Accounts
from horncell.bridge import prolog
from horncell.call import Json
from horncell.catalog.mesh import Mesh, Meshes
from horncell.errors import HorncellError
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
        self._places: dict[str, int] | None = None  # Of each agent's profile, from 1.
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
        said = await asyncio.to_thread(
            lambda: _ask("triage", "triage", [_case(t, statuses) for t in tasks], now)
        )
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
        state, places = self._state, self._enrolled()
        rulings, ready = list[Ruling](), list[tuple[Entry, Task, int]]()
        kinds: dict[bytes, int] = {}
        offers: list[list[Any]] = []
        for entry in entries:
            task = state.tasks[entry[1]]
            if (
                task.origin.mesh not in self._system[Meshes].open
                and time.time() < self._since + SOURCES_SECONDS
            ):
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
        accounts = self._system[Accounts]

        def held() -> list[tuple[Json, bytes]]:
            agents = [_bidder(agent, places, accounts) for agent in state.agents.values()]
            said = _ask("auction", "auctions", agents, offers, lots)
            return [
                (each, encode([lot["strategy"], each.pop("bids")]) if "bids" in each else b"")
                for each, lot in zip(said, lots, strict=True)
            ]

        for (entry, task, _), fit, (said, bids) in zip(
            ready, fits, await asyncio.to_thread(held), strict=True
        ):
            if said["ruling"] == "wait":
                self.backlog.line_up(entry, frozenset(said["agents"]))
            else:
                rulings.append(Ruling(task, said, bids, fit.degraded))
        return rulings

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

    def _enrolled(self) -> dict[str, int]:
        """Agents with the same rights and capabilities share a profile, and so an offer."""
        if self._places is None:
            agents, found = self._state.agents, dict[bytes, int]()
            self._places = {
                name: found.setdefault(encode(_profile(agent)), len(found) + 1)
                for name, agent in agents.items()
            }
            self._profiles = [*found]
            self._missions.become([agent.persona.mission for agent in agents.values()])
        return self._places

    async def _offered(self, mesh: Mesh, need: bytes) -> list[list[Any]]:
        await self._system.door.open(mesh.sources, mesh.environ)
        await self._system[Types].ready(mesh)
        if len(self._offers) * len(self._profiles) > OFFERS_KEPT:
            self._offers.clear()
        known = self._offers.setdefault(b"%d%s" % (prolog.ask("types", "edition", mesh.id), need), {})
        if new := [profile for profile in self._profiles if profile not in known]:
            decode = msgspec.json.decode
            made = await think("workspaces/offers", "offers", decode(need), [decode(each) for each in new])
            if isinstance(made, str):
                raise HorncellError("invalid_config", f"A rule pack failed: {made}.")
            known.update(zip(new, made, strict=True))
        return [known[profile] for profile in self._profiles]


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


def _bidder(agent: Agent, places: dict[str, int], accounts: Accounts) -> list[Any]:
    persona, usual = agent.persona, agent.calls // (agent.completed or 1)
    terms = [agent.here, accounts.budget_of(agent.origin.account), persona.capacity, persona.price]
    record = [agent.load, agent.credits, agent.held, agent.completed, agent.failed, usual]
    return [agent.name, places[agent.name], *terms, *record]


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
