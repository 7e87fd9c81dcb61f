"""What the home keeps of upstreams: the operator's own entries, and OAuth tokens."""

import fcntl
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from horncell.call import Json
from horncell.home import Home
from horncell.mux.variables import misconfigured

MAX_FILE_BYTES = 64 << 20  # Claude Code keeps its history in the same file as its servers.
MAX_LENIENT = 1 << 20  # Characters. A longer file must be plain JSON.


def added_file(home: Home) -> Path:
    return home.path / "upstreams.json"


def read_document(path: Path) -> Json:
    """A JSON file that may have comments and trailing commas."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
        data = path.read_bytes()
        document = _loads(data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise misconfigured(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        reason = str(error).replace("<string>:", "line ")
        raise misconfigured(f"{path} is not JSON in UTF-8: {reason}.") from error
    if not isinstance(document, dict):
        raise misconfigured(f'{path} must hold an object like {{"mcpServers": {{"NAME": {{...}}}}}}.')
    return document


def _loads(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        if len(text) > MAX_LENIENT:
            raise
        import json5  # A hundred times slower, so only for the files that need it.

        return json5.loads(text)


def runs(fields: Any) -> bool:
    """Whether an entry names a server, and does not just amend another entry."""
    return isinstance(fields, dict) and not fields.keys().isdisjoint(
        ("command", "url", "serverUrl", "httpUrl")
    )


def edit_added(home: Home, change: Callable[[Json], None]) -> None:
    """Let `change` edit the operator's entries by name. One process edits at a time."""
    path = added_file(home)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        document = read_document(path) if path.exists() else {}
        change(document.setdefault("mcpServers", {}))
        save(home, path, document)


def tokens_file(home: Home, url: str, account: str = "") -> Path:
    """Tokens belong to an address, so an entry that is pointed elsewhere does not take them along."""
    server = hashlib.sha256(url.encode()).hexdigest()[:32]
    return tokens_folder(home) / f"{server}-{quote(account, safe='')}.json"


def tokens_folder(home: Home) -> Path:
    return home.path / "keys" / "upstreams"


def logins(home: Home, url: str) -> dict[str, float]:
    """When each account logged in to `url`. The empty name is the login that all others share."""
    shared = tokens_file(home, url)
    files = shared.parent.glob(f"{shared.stem}*.json")
    return {
        unquote(file.stem.removeprefix(shared.stem)): read_document(file).get("login", 0) for file in files
    }


def forget_logins(home: Home, url: str) -> None:
    for account in logins(home, url):
        tokens_file(home, url, account).unlink(missing_ok=True)


def save(home: Home, path: Path, document: Json) -> None:
    home.save(path, json.dumps(document, indent=2).encode())
