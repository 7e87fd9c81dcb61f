"""The rule packs of each mesh, kept in step with their files."""

from pathlib import Path

from horncell.bridge import prolog
from horncell.catalog.mesh import Mesh
from horncell.system import Service, System, log

SHIPPED = prolog.SOURCES / "rules"
KEEP = "INSERT INTO packs VALUES (?, ?) ON CONFLICT (path) DO UPDATE SET source = excluded.source"


class Packs(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._seen: dict[Path, tuple[int, int]] = {}
        self._problems: dict[Path, str] = {}
        self._in_force: dict[str, list[tuple[Path, tuple[int, int]]]] = {}

    def files(self, mesh: Mesh) -> dict[str, Path]:
        """By id, the operator's first. One of theirs replaces a shipped pack of the same name."""
        files: dict[str, Path] = {}
        for folder in (*map(Path, mesh.sources.rules), self.system.home.rules, SHIPPED):
            for path in [folder] if folder.is_file() else sorted(folder.glob("[!.]*.pl")):
                files.setdefault(path.stem, path)
        return files

    async def refresh(self, mesh: Mesh) -> None:
        files = [(path, _stamp(path)) for path in self.files(mesh).values()]
        if files == self._in_force.get(mesh.id):
            return
        for path, stamp in files:
            if self._seen.get(path) != stamp:
                await self._load(path)
                self._seen[path] = stamp
        self._in_force[mesh.id] = files
        prolog.tell("packs", "use_packs", mesh.id, [str(path) for path, _ in files])
        for stale in [name for name in mesh.problems if name.startswith("rules/")]:
            del mesh.problems[stale]
        mesh.problems |= {
            f"rules/{path.name}": self._problems[path] for path, _ in files if path in self._problems
        }
        mesh.changed()

    def forget(self, mesh: Mesh) -> None:
        self._in_force.pop(mesh.id, None)
        prolog.tell("packs", "use_packs", mesh.id, [])

    async def _load(self, path: Path) -> None:
        try:
            source = path.read_text("utf-8-sig")
            problems = prolog.ask("packs", "load_pack", str(path), source)
        except (OSError, UnicodeError) as error:
            problems = [f"{path}: {error}"]
        if not problems:
            self._problems.pop(path, None)
            if path.parent != SHIPPED:
                await self.system.db.execute(KEEP, str(path), source)
            return
        good = await self.system.db.one("SELECT source FROM packs WHERE path = ?", str(path))
        if good and path not in self._seen:
            prolog.ask("packs", "load_pack", str(path), good[0])
        standing = "The last good version stays in force." if good else "The pack is not in force."
        self._problems[path] = f"{'; '.join(problems[:5])}. {standing}"
        log.warning("%s", self._problems[path])


def _stamp(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError:  # An editor is replacing it, or it is a dangling link.
        return 0, 0
    return status.st_mtime_ns, status.st_size
