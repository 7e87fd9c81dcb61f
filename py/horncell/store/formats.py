"""The store's format version, and the migrations that lead to it."""

import re
from pathlib import Path

from horncell.errors import HorncellError
from horncell.store.transaction import Transaction

MIGRATIONS = Path(__file__).parent / "migrations"  # A folder of SQL files for each format version.
FORMAT = max(int(folder.name) for folder in MIGRATIONS.iterdir())


def migrate(tx: Transaction) -> None:
    tx.execute("CREATE TABLE IF NOT EXISTS formats (version BIGINT PRIMARY KEY)")
    [(stored,)] = tx.rows("SELECT coalesce(max(version), 0) FROM formats")
    if stored > FORMAT:
        raise HorncellError(
            "store_error",
            f"The store has format {stored} and this horncell reads up to {FORMAT}. Upgrade horncell.",
        )
    for version in range(stored + 1, FORMAT + 1):
        for script in sorted((MIGRATIONS / str(version)).glob("*.sql")):
            for statement in filter(str.strip, script.read_text().split(";\n")):
                tx.execute(re.sub(r"\bTEXT\b", tx.text, statement))
        tx.execute("INSERT INTO formats VALUES (?)", version)
