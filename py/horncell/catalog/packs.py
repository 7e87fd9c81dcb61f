"""The rule packs of each mesh, kept in step with their files.

Policy packs are loaded into the gateway's Prolog. Cell packs are only read here, and judged in the cell host.
"""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from pathlib import Path

from horncell.batteries.installs import Installs
from horncell.batteries.pack import Pack, key_of, with_needs
from horncell.bridge import prolog
from horncell.catalog.mesh import Mesh
from horncell.cells.ops import Forget, Op
from horncell.cells.owners import OPERATOR
from horncell.cells.service import Cells
from horncell.errors import HorncellError
from horncell.stamps import Stamp, at_rest, stamp
from horncell.system import Service, System, log

SHIPPED = prolog.SOURCES / "rules"
KEEP = "INSERT INTO packs VALUES (?, ?) ON CONFLICT (path) DO UPDATE SET source = excluded.source"
DEEPEST_FOLDER = 4  # Enough for CHECKOUT/modules/CATEGORY/ID.
LARGEST_PACK = 16 << 20
DEEPEST_TERM = 1_000
PROBLEMS_SHOWN = 5

Listing = list[tuple[Path, bool, Stamp]]  # With whether the file is in a subfolder.


@dataclass(slots=True)
class Entry:
    """What is known of one of the operator's files."""

    path: Path
    stamp: Stamp | None = None
    good: Pack | None = None  # The version in force.
    waiting: Pack | None = None  # A newer cell pack, which is not admitted so far.
    problem: str = ""
    ignored: bool = False  # It is not a pack.
    may_be_policy: bool = False

    @property
    def is_missed(self) -> bool:
        """Whether policy that it may hold is in force in no version."""
        return self.may_be_policy and not (self.good and self.good.kind == "policy")


class Packs(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._entries: dict[Path, Entry] = {}
        self._listings: dict[str, Listing] = {}
        self._refreshing, self._following = asyncio.Lock(), asyncio.Lock()

    def files(self, mesh: Mesh) -> dict[str, Path]:
        """The policy packs in force by id, the operator's first. They replace shipped ones by name."""
        own = self._own(mesh)
        policy = [entry.good.path for entry in own.values() if entry.good and entry.good.kind == "policy"]
        replaced = {key for key, entry in own.items() if entry.good and _replaces_policy(entry.good)}
        shipped = [path for path in _shipped_policy() if key_of(path.stem) not in replaced]
        return {path.stem: path for path in (*policy, *shipped)}

    def batteries(self, mesh: Mesh) -> dict[str, Pack]:
        """The last good version of each cell pack, by key."""
        own = {key: entry.good for key, entry in self._own(mesh).items() if entry.good}
        return _shipped_batteries() | {key: pack for key, pack in own.items() if pack.kind == "cell"}

    def problems(self, mesh: Mesh) -> dict[str, str]:
        """By key."""
        return {key: entry.problem for key, entry in self._own(mesh).items() if entry.problem}

    async def refresh(self, mesh: Mesh) -> None:
        folders = (*map(Path, mesh.sources.rules), self.system.home.rules)
        async with self._refreshing:
            before = self._listings.get(mesh.id)
            listing = await at_rest(lambda: [file for top in folders for file in _files_in(top)], before)
            if listing == before:
                return
            for path, nested, seen in listing:
                entry = self._entries.setdefault(path, Entry(path))
                if entry.stamp != seen:
                    await self._read(path, entry, nested)
                    entry.stamp = seen
            self._listings[mesh.id] = listing
            self._publish(mesh)  # Policy does not wait for the cell host.
            await self._drop({path for path, _, _ in before or ()})
            if any(entry.waiting for entry in self._own(mesh).values()):
                await self._admit(mesh)
                self._publish(mesh)
        following = self.system.spawn(self._follow(mesh))
        if not self.system.serving:
            await following

    def forget(self, mesh: Mesh) -> None:
        self._listings.pop(mesh.id, None)
        prolog.tell("packs", "use_packs", mesh.id, [])
        prolog.tell("packs", "note_broken", mesh.id, [])

    async def _drop(self, paths: set[Path]) -> None:
        """Forget those that no mesh lists now, so that a new file of that name does not bring one back."""
        for path in paths.difference(path for each in self._listings.values() for path, _, _ in each):
            del self._entries[path]
            await self.system.db.execute("DELETE FROM packs WHERE path = ?", str(path))

    def _own(self, mesh: Mesh) -> dict[str, Entry]:
        own: dict[str, Entry] = {}
        for path, _, _ in self._listings.get(mesh.id, ()):
            if not self._entries[path].ignored:
                own.setdefault(key_of(path.stem), self._entries[path])
        return own

    def _publish(self, mesh: Mesh) -> None:
        prolog.tell("packs", "use_packs", mesh.id, [str(path) for path in self.files(mesh).values()])
        broken = [entry.path.name for entry in self._own(mesh).values() if entry.is_missed]
        prolog.tell("packs", "note_broken", mesh.id, broken)
        for stale in [name for name in mesh.problems if name.startswith("rules/")]:
            del mesh.problems[stale]
        first: dict[str, Path] = {}
        for path, _, _ in self._listings[mesh.id]:
            entry = self._entries[path]
            winner = path if entry.ignored else first.setdefault(key_of(path.stem), path)
            if (
                problem := entry.problem
                if winner == path
                else f"{path} is not in force: {winner} has its id."
            ):
                name = f"rules/{path.name}"
                mesh.problems[name] = f"{mesh.problems.get(name, '')} {problem}".strip()
        mesh.changed()

    async def _read(self, path: Path, entry: Entry, nested: bool) -> None:
        entry.waiting, entry.problem, entry.ignored = None, "", False
        try:
            pack, problems = await asyncio.to_thread(_pack_in, path), []
        except UnicodeDecodeError:
            pack, problems = None, [f"{path} is not UTF-8 text. Save it as UTF-8"]
        except (OSError, ValueError) as error:
            pack, problems = None, [f"{path}: {error}"]
        entry.may_be_policy = pack.survey["meant_as_policy"] if pack else not nested
        if entry.stamp is None:
            await self._restore(path, entry, pack)
        if pack and _is_no_pack(pack, nested, entry):
            entry.ignored = True
            if pack.kind == "policy":
                entry.problem = (
                    f"{path} is not in force: a policy pack belongs at the top of its rules folder."
                )
        elif not pack or (problems := _problems_of(pack)):
            _broken(entry, problems)
        elif pack.kind == "cell" and not (entry.good and entry.good.source == pack.source):
            entry.waiting = pack
        else:
            await self._adopt(entry, pack)

    async def _restore(self, path: Path, entry: Entry, current: Pack | None) -> None:
        """Take up the version that was good when the gateway last ran."""
        if not (row := await self.system.db.one("SELECT source FROM packs WHERE path = ?", str(path))):
            return
        if current and current.source == row[0] and current.kind == "cell":
            entry.good = current
        elif not (current and current.source == row[0]):
            earlier = await asyncio.to_thread(Pack.of, path, row[0])
            entry.good = None if _problems_of(earlier) else earlier

    async def _adopt(self, entry: Entry, pack: Pack) -> None:
        if not (entry.good and entry.good.source == pack.source):
            await self.system.db.execute(KEEP, str(pack.path), pack.source)
        entry.good, entry.waiting = pack, None
        entry.problem = "".join(
            f"{warning}. " for warning in pack.survey["warnings"][:PROBLEMS_SHOWN]
        ).strip()

    async def _admit(self, mesh: Mesh) -> None:
        """Judge each waiting pack in an empty cell, beside those that it needs, which are judged first."""
        waiting = {key: entry.waiting for key, entry in self._own(mesh).items() if entry.waiting}
        for pack in with_needs(waiting.values(), waiting):
            together = with_needs([pack], self.batteries(mesh))
            ops: list[Op] = [*(each.clauses() for each in together), Forget(everything=True)]
            try:
                await self.system[Cells].write(OPERATOR, "_packs", ops)
            except HorncellError as error:
                place = f"{pack.path}:{error.details.get('line') or 1}"
                _broken(self._entries[pack.path], [f"{place}: {error.message.rstrip('.')}"])
            else:
                await self._adopt(self._entries[pack.path], pack)

    async def _follow(self, mesh: Mesh) -> None:
        installs = self.system[Installs]
        async with self._following:
            if keys := await installs.keys():
                available = self.batteries(mesh)
                for pack in with_needs(
                    (available[key] for key in sorted(keys & available.keys())), available
                ):
                    await installs.follow(pack, available, mesh.id)


def _is_no_pack(pack: Pack, nested: bool, entry: Entry) -> bool:
    """Tests are none, nor is a file in a subfolder that does not say it is a battery."""
    survey = pack.survey
    if nested:
        return not survey["declared"] and not (entry.good and survey["unreadable"])
    return pack.kind == "tests" and not survey["problems"]


def _problems_of(pack: Pack) -> list[str]:
    """A policy pack that has none is loaded by this."""
    if pack.survey["problems"] or pack.kind != "policy":
        return [*pack.survey["problems"], *pack.survey["unreadable"]]
    return list(prolog.ask("packs", "load_pack", str(pack.path), pack.source))


def _broken(entry: Entry, problems: list[str]) -> None:
    standing = "The last good version stays in force." if entry.good else "The pack is not in force."
    if entry.is_missed:
        standing = "The pack is not in force, so writes to upstreams wait for approval."
    entry.problem = f"{'; '.join(problems[:PROBLEMS_SHOWN])}. {standing}"
    log.warning("%s", entry.problem)


def _replaces_policy(pack: Pack) -> bool:
    """An empty file switches a shipped policy off. A cell pack that happens to have its name does not."""
    return pack.kind == "policy" or not pack.survey["predicates"]


def _pack_in(path: Path) -> Pack:
    if path.stat().st_size > LARGEST_PACK:
        raise ValueError(f"a pack has at most {LARGEST_PACK >> 20} MB; load data with logic.assert")
    source = path.read_text("utf-8-sig")
    for clause in source.split(".\n"):  # Prolog's reader recurses in C, and nothing here catches an overflow.
        if len(clause) > DEEPEST_TERM:
            steps = (1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", clause))
            if max(accumulate(steps), default=0) > DEEPEST_TERM:
                raise ValueError(f"brackets nest at most {DEEPEST_TERM:,} deep")
    return Pack.of(path, source)


@cache
def _shipped_policy() -> list[Path]:
    paths = sorted(SHIPPED.glob("*.pl"))
    for path in paths:
        if problems := prolog.ask("packs", "load_pack", str(path)):
            raise HorncellError("setup_failed", f"A pack that horncell ships is damaged: {problems[0]}")
    return paths


@cache
def _shipped_batteries() -> dict[str, Pack]:
    return {pack.key: pack for pack in map(_pack_in, sorted(SHIPPED.glob("batteries/*.pl")))}


def _files_in(top: Path) -> Iterator[tuple[Path, bool, Stamp]]:
    if top.is_file():
        yield top, False, stamp(top)
    for folder, inner, names in os.walk(top, followlinks=True):
        depth = len(Path(folder).relative_to(top).parts)
        inner[:] = sorted(name for name in inner if not name.startswith(".") and depth < DEEPEST_FOLDER)
        for name in sorted(name for name in names if name.endswith(".pl") and not name.startswith(".")):
            yield (path := Path(folder, name)), depth > 0, stamp(path)
