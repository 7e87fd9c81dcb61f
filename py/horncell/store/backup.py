"""A backup: one zip file with the home's settings and keys, and its store as SQLite, whatever it was in."""

import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from horncell.errors import HorncellError, invalid
from horncell.home import Home
from horncell.store.place import PRESENT, SQLITE, Place
from horncell.store.transaction import Transaction, Writing

STORE = "horncell.db"
KEPT = ("horncell.toml", "upstreams.json", "rules", "apis", "keys")  # Of the home.
NOT_COPIED = {"formats", "nodes", "secrets"}  # Keys travel as files.

Progress = Callable[[str, int], None]  # A table, and how many more of its rows were copied.
Amend = Callable[[Transaction], object]  # Changes the restored rows, before anyone can see them.


def back_up(home: Home, place: Place, file: Path, progress: Progress) -> None:
    """Write `file` from one snapshot of the store. Servers go on meanwhile."""
    if not place.shared and not Path(place.url.removeprefix(SQLITE)).exists():
        raise invalid(f"{home.path} has no store to back up. Name the right --home or --store.")
    with _scratch(file.parent) as (folder, copy), closing(place.prepared()) as source:
        with closing(copy.prepared()) as target, _naming(source, target):
            source.reading(lambda: target.writing(lambda: _copy(source, target, progress), Writing()))
        if place.shared:
            place.share_keys(home, source)  # After the snapshot, so that all of it has its keys.
        (draft := folder / "draft").touch(mode=0o600)
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as out:
            out.write(folder / STORE, STORE)
            for path in _files(home):
                out.write(path, path.relative_to(home.path))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(file)


def check(file: Path) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            fault = archive.testzip() or STORE not in archive.namelist()
    except Exception as error:  # zipfile and zlib have several.
        raise invalid(f"{file} is not a whole backup of horncell: {error}.") from error
    if fault:
        raise invalid(f"{file} is not a whole backup of horncell: a part is damaged or missing.")


def restore(
    home: Home, place: Place, file: Path, progress: Progress, amend: Amend, *, replace: bool
) -> Path | None:
    """Make the home and its store what `file` holds. What was there is saved first, at the path given."""
    with _scratch(home.path) as (folder, copy):
        with zipfile.ZipFile(file) as archive:
            archive.extractall(folder)
        unpacked, before = Home(folder), None
        with closing(copy.prepared()) as source, closing(place.prepared()) as target, _naming(source, target):
            if target.one("SELECT 1 FROM accounts LIMIT 1") or _differ(home, unpacked):
                if not replace:
                    message = "The home or its store is in use. --replace overwrites both, after a backup."
                    raise HorncellError("conflict", message)
                target.reading(lambda: _refuse_if_served(place, target))
                before = home.path / time.strftime("before-restore-%Y%m%d-%H%M%S.zip")
                back_up(home, place, before, lambda table, rows: None)

            def fill() -> None:
                _refuse_if_served(place, target)
                for table in {*target.tables()} & {*source.tables()} - {"formats"}:
                    target.execute(f"DELETE FROM {table}")
                _copy(source, target, progress)
                amend(target)
                target.insert("secrets", list(unpacked.keys().items()) if place.shared else [])

            target.writing(fill, Writing())
        for path in list(_files(home)):
            path.unlink()
        for path in _files(unpacked):
            home.save(home.path / path.relative_to(unpacked.path), path.read_bytes())
    place.note_in(home)
    return before


def _copy(source: Transaction, target: Transaction, progress: Progress) -> None:
    for table in sorted({*source.tables()} & {*target.tables()} - NOT_COPIED):
        for rows in source.batches(f"SELECT * FROM {table}"):
            target.insert(table, rows)
            progress(table, len(rows))


def _refuse_if_served(place: Place, tx: Transaction) -> None:
    if place.shared and (live := len(tx.rows(f"SELECT id FROM nodes WHERE {PRESENT}"))):
        raise HorncellError("conflict", f"Other processes use the store ({live}). Stop them first.")


def _files(home: Home) -> Iterator[Path]:
    for name in KEPT:
        yield from (path for path in (home.path / name, *(home.path / name).rglob("*")) if path.is_file())


def _differ(home: Home, unpacked: Home) -> bool:
    """Whether the home has a file that the backup would change or drop."""
    twins = ((path, unpacked.path / path.relative_to(home.path)) for path in _files(home))
    return any(not twin.is_file() or twin.read_bytes() != path.read_bytes() for path, twin in twins)


@contextmanager
def _scratch(parent: Path) -> Iterator[tuple[Path, Place]]:
    """A folder, and a store in it."""
    folder = None
    try:
        folder = Path(tempfile.mkdtemp(dir=parent)).resolve()
        yield folder, Place(f"{SQLITE}{folder / STORE}")
    except OSError as error:
        raise HorncellError("store_error", f"{error.filename or parent}: {error.strerror}.") from error
    finally:
        if folder:
            shutil.rmtree(folder)


@contextmanager
def _naming(*stores: Transaction) -> Iterator[None]:
    try:
        yield
    except tuple(store.Error for store in stores) as error:
        raise HorncellError("store_error", f"The store could not be copied: {error}") from error
