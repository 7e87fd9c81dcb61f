"""The home folder: the store, keys, settings and the operator's rule packs."""

import os
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Where downloads live: per user, outside any home."""
    return platformdirs.user_cache_path("horncell")


class Home:
    def __init__(self, path: Path | None = None) -> None:
        self.path = (path or platformdirs.user_data_path("horncell")).expanduser().resolve()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = self.path / "horncell.toml"
        self.rules = self.path / "rules"
        self.agree: Callable[[str, bytes], bytes] = lambda name, key: key  # With the store's other homes.

    def secret(self, name: str, make: Callable[[], bytes] = secrets.token_bytes) -> bytes:
        """The key called `name`, made on first use. Of several processes that race, one wins."""
        path = self.path / "keys" / name
        if not path.exists():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self.path) as draft:
                draft.write(self.agree(name, make()))
                draft.flush()
                os.fsync(draft.fileno())
                try:
                    path.hardlink_to(draft.name)
                except FileExistsError:
                    return path.read_bytes()
        return path.read_bytes()

    def keys(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.path.glob("keys/*") if path.is_file()}

    def save(self, path: Path, content: bytes) -> None:
        """Replace a file of the home at once, readable by its owner alone."""
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self.path, delete=False) as draft:
            draft.write(content)
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(path)
