"""`backup` and `restore`."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from horncell.cli.options import HomeOption, Store
from horncell.errors import HorncellError
from horncell.home import Home
from horncell.owner import end, owner_of, owning


def backup(
    file: Annotated[Path, Argument(help="The zip file to write.")],
    home: HomeOption = None,
    store: Store = None,
) -> None:
    """Save the store, keys, settings and rule packs in one file. The server may be running."""
    from horncell.store.backup import back_up
    from horncell.store.place import Place

    place, copied = Home(home), Counter[str]()
    with _showing(copied) as progress:
        back_up(place, Place.of(place, store), file.expanduser(), progress)
    print(f"Saved {copied.total():,} rows to {file}. It holds the home's keys: keep it private.")


def restore(
    file: Annotated[Path, Argument(help="A file from `horncell backup`.")],
    home: HomeOption = None,
    store: Store = None,
    replace: Annotated[
        bool, Option("--replace", help="End the home's server, and overwrite its data.")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Nothing has run since the backup, so go on with its open work.")
    ] = False,
) -> None:
    """Fill a home and its store, SQLite or PostgreSQL, from a backup."""
    from horncell.gateway.restored import end_open_work
    from horncell.store import backup
    from horncell.store.place import Place
    from horncell.store.transaction import Transaction

    def amend(tx: Transaction) -> None:
        ended.update({} if resume else end_open_work(tx))

    place, copied, ended = Home(home), Counter[str](), Counter[str]()
    backup.check(file.expanduser())
    if owner := owner_of(place):
        if not replace:
            raise HorncellError(
                "conflict", "A server runs in this home. --replace ends it and overwrites its data."
            )
        end(place, owner)
    with owning(place, displace=False), _showing(copied) as progress:
        target = Place.of(place, store)
        before = backup.restore(place, target, file.expanduser(), progress, amend, replace=replace)
    print(f"Restored {copied.total():,} rows." + (f" What they replaced is in {before}." if before else ""))
    if counts := ", ".join(f"{what}: {count:,}" for what, count in ended.items() if count):
        print(f"Work that may have run since the backup was ended ({counts}). --resume would go on with it.")
    if owner:
        print("The server was ended. Start it again.")


@contextmanager
def _showing(copied: Counter[str]) -> Iterator[Callable[[str, int], None]]:
    from rich.console import Console

    with Console(stderr=True).status("Copying") as status:

        def progress(table: str, rows: int) -> None:
            copied[table] += rows
            if not copied[table] % 1024 or copied[table] == rows:
                status.update(f"Copying {table}: {copied[table]:,} rows")

        yield progress


COMMANDS = [backup, restore]
