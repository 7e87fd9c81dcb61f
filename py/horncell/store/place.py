"""Which store a home uses, and the keys that the homes of one shared store have in common."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from horncell.errors import HorncellError
from horncell.home import Home
from horncell.store.formats import migrate
from horncell.store.sqlite import SQLite
from horncell.store.transaction import Transaction, Writing

SQLITE, POSTGRES = "sqlite:///", ("postgresql://", "postgres://")
PRESENT = (
    "(NOT pg_try_advisory_xact_lock_shared(hashtextextended(id, 0)))"  # On PostgreSQL, of a row of `nodes`.
)


@dataclass(frozen=True, repr=False)  # The URL may hold a password.
class Place:
    url: str

    @classmethod
    def of(cls, home: Home, url: str | None) -> "Place":
        """The store that `--store` names, or else the one that the home was last served from."""
        if not url and (note := home.path / "store").exists():
            url = note.read_text().strip()
        if not url:
            return cls(f"{SQLITE}{home.path / 'horncell.db'}")
        if url.startswith(SQLITE):
            return cls(f"{SQLITE}{Path(url.removeprefix(SQLITE)).resolve()}")
        if not url.startswith(POSTGRES):
            message = (
                "--store takes a URL such as postgresql://HOST/DATABASE or sqlite:////var/lib/horncell.db"
            )
            raise HorncellError("invalid_config", message)
        return cls(url)

    @property
    def shared(self) -> bool:
        """Whether servers of other homes may be using it."""
        return self.url.startswith(POSTGRES)

    def note_in(self, home: Home) -> None:
        """Have the home's later commands use this store."""
        if self.url == f"{SQLITE}{home.path / 'horncell.db'}":
            (home.path / "store").unlink(missing_ok=True)
        else:
            home.save(home.path / "store", self.url.encode())

    def connect(self, *, lazy: bool = False) -> Transaction:
        """A `lazy` connection is made at its first use, and so waits for a PostgreSQL that restarts."""
        with self._opening():
            if self.shared:
                from horncell.store.postgres import Postgres

                return Postgres(self.url, lazy=lazy)
            return SQLite(Path(self.url.removeprefix(SQLITE)))

    def prepared(self) -> Transaction:
        """A connection to the store, which is created or brought to the present format."""
        tx = self.connect()
        with self._opening():
            tx.writing(lambda: migrate(tx), Writing())
        return tx

    def share_keys(self, home: Home, tx: Transaction) -> None:
        """Give the store the keys that it lacks, and the home the store's. A key made later is agreed on."""

        def agree(name: str, key: bytes) -> bytes:
            with closing(self.connect()) as later, self._opening():
                return later.writing(lambda: _pooled(later, {name: key}), Writing(alone=False))[name]

        own = home.keys()
        with self._opening():
            pooled = tx.writing(lambda: _pooled(tx, own), Writing())
        for name, key in pooled.items():
            if own.get(name, key) != key:
                home.save(home.path / "keys" / "replaced" / f"{name}.{time.time():.0f}", own[name])
            if own.get(name) != key:
                home.save(home.path / "keys" / name, key)
        home.agree = agree
        home.secret("signing")  # So that `verify` trusts what another replica signs later.

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except HorncellError:
            raise
        except Exception as error:  # Each back end has errors of its own.
            named = "PostgreSQL store" if self.shared else f"store {self.url.removeprefix(SQLITE)}"
            raise HorncellError("store_error", f"Cannot open the {named}: {error}") from error


def _pooled(tx: Transaction, keys: dict[str, bytes]) -> dict[str, bytes]:
    tx.insert("secrets", list(keys.items()), "ON CONFLICT DO NOTHING")
    return dict(tx.rows("SELECT name, secret FROM secrets"))
