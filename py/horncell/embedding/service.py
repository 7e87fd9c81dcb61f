"""The embedding model as a service: fetched once, loaded while in use, its vectors kept in the store."""

from __future__ import annotations

import asyncio
import ctypes
import hashlib
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from horncell.config import Settings, section
from horncell.embedding.download import Download
from horncell.embedding.encoder import FILES, Encoder, Vectors, identity
from horncell.errors import HorncellError
from horncell.home import cache_folder
from horncell.lazy import np
from horncell.store.database import Transaction
from horncell.system import Service, System

T = TypeVar("T")
RETRY_SECONDS = 60
IDLE_SECONDS = 30
DAY = 86_400
KEPT_DAYS = 30
TEXTS_PER_BATCH = 32
WORKERS = min(4, os.cpu_count() or 1)


@section("search")
class SearchSettings(Settings, frozen=True):
    embeddings: bool = True
    model: Annotated[str, msgspec.Meta(min_length=1)] = "Xenova/all-MiniLM-L6-v2"  # On the hub, or a folder.


class NoModelError(HorncellError):
    """The model cannot be used just now. The message is a clause that says why."""

    def __init__(self, why: str) -> None:
        super().__init__("model_unavailable", why)


class Embedder(Service):
    """Every method that needs the model raises `NoModelError` at once when it cannot be had."""

    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._download: Download | None = None
        self._identity = ""
        self._encoder: Encoder | None = None
        self._loading = asyncio.Lock()
        self._workers = asyncio.Semaphore(WORKERS)
        self._broken: tuple[float, str] | None = None  # When loading failed, and why.
        self._used_at: float | None = None  # When a query last needed the loaded model.

    async def start(self) -> None:
        if self.system.serving:
            self.system.every(IDLE_SECONDS / 4, self._unload_if_idle)

    def folder(self) -> Path:
        """Where the model's files are. If they are missing, this begins to fetch them."""
        settings = self.system.config[SearchSettings]
        if not settings.embeddings:
            raise NoModelError("embeddings are switched off in [search] of horncell.toml")
        if self._broken and time.monotonic() < self._broken[0] + RETRY_SECONDS:
            raise NoModelError(self._broken[1])
        model = settings.model
        local = model.startswith((".", "~")) or Path(model).is_absolute()
        if local:
            folder = self.system.home.path / os.path.expanduser(model)  # noqa: PTH111 (Path's may raise.)
        else:
            folder = cache_folder() / "models" / model.replace("/", "--")
        if all(os.path.isfile(folder / name) for name in FILES):  # noqa: PTH113 (Path's may raise.)
            return folder
        if local:
            raise NoModelError(f"the folder that [search] model names lacks {' or '.join(FILES)}")
        last = self._download
        if not last or (last.ended.is_set() and time.monotonic() > last.failed_at + RETRY_SECONDS):
            last = self._download = Download(model, folder)
        if last.failure:
            raise NoModelError(f"the embedding model {model} could not be downloaded ({last.failure})")
        raise NoModelError(f"the embedding model {model} is still being downloaded")

    async def fetch(self, *, patiently: bool = False) -> None:
        """Wait for the model's files: while the hub answers promptly or, `patiently`, to the end."""
        try:
            self.folder()
        except NoModelError:
            if self._download:
                await (self._download.ended if patiently else self._download.given_up).wait()
            self.folder()

    async def run(self, work: Callable[[Encoder], T]) -> T:
        """`work(encoder)` on a thread, for texts that are not worth storing, such as queries."""
        self._used_at = time.monotonic()
        return await asyncio.to_thread(work, await self._load())

    async def store(self, texts: Sequence[str]) -> list[bytes]:
        """The stored form of each text's vector. The model is loaded only if some text is new."""
        folder = self.folder()
        model = self._identity = self._identity or await self._opening(identity, folder)
        digests, known, stale = await self.system.db.read(lambda tx: _look_up(tx, model, texts))
        if stale:
            await self.system.db.write(
                lambda tx: _keep(tx, model, {digest: known[digest] for digest in stale})
            )
        new = [pair for pair in dict(zip(digests, texts, strict=True)).items() if pair[0] not in known]

        async def embed(encoder: Encoder, batch: list[tuple[str, str]]) -> None:
            async with self._workers:
                made = await asyncio.to_thread(lambda: {key: _packed(encoder.vector(t)) for key, t in batch})
            await self.system.db.write(lambda tx: _keep(tx, model, made))
            known.update(made)

        if new:
            batches = [new[start : start + TEXTS_PER_BATCH] for start in range(0, len(new), TEXTS_PER_BATCH)]
            encoder = await self._load()
            await asyncio.gather(*(embed(encoder, batch) for batch in batches))
            del encoder
            await self.system.db.execute(
                "DELETE FROM vectors WHERE used_at < ?", time.time() - KEPT_DAYS * DAY
            )
            await self._unload_if_idle()
        return [known[digest] for digest in digests]

    async def _load(self) -> Encoder:
        async with self._loading:
            if not self._encoder:
                self._encoder = await self._opening(Encoder, self.folder())
                await _trim()
            return self._encoder

    async def _opening(self, read: Callable[[Path], T], folder: Path) -> T:
        try:
            return await asyncio.to_thread(read, folder)
        except Exception as error:  # Neither onnxruntime nor tokenizers has a narrower base class.
            why = f"the embedding model does not load ({type(error).__name__}); delete or replace {folder}"
            self._broken, self._identity = (time.monotonic(), why), ""
            raise NoModelError(why) from error

    async def _unload_if_idle(self) -> None:
        if self._encoder and (self._used_at is None or time.monotonic() > self._used_at + IDLE_SECONDS):
            self._encoder = None
            await _trim()


async def _trim() -> None:
    """glibc keeps freed pages unless it is asked."""
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):
        await asyncio.to_thread(trim, 0)


def unpacked(stored: Sequence[bytes]) -> Vectors:
    """What `Embedder.store` returned, as a matrix with a unit row for each text."""
    return np.frombuffer(b"".join(stored), "<f2").reshape(len(stored), -1).astype(np.float32)


def _packed(vector: Vectors) -> bytes:
    return vector.astype("<f2").tobytes()


def _look_up(
    tx: Transaction, model: str, texts: Sequence[str]
) -> tuple[list[str], dict[str, bytes], list[str]]:
    """The texts' digests, the vectors stored under them, and those whose last use is a day old."""
    digests = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
    sql = "SELECT digest, vector, used_at FROM vectors WHERE model = ? AND digest IN ({})"
    rows = tx.rows_for(sql, digests, model)
    yesterday = time.time() - DAY
    stale = [digest for digest, _, used_at in rows if used_at < yesterday]
    return digests, {digest: vector for digest, vector, _ in rows}, stale


def _keep(tx: Transaction, model: str, vectors: dict[str, bytes]) -> None:
    tx.insert(
        "vectors (model, digest, vector, used_at)",
        [(model, digest, vector, time.time()) for digest, vector in vectors.items()],
        "ON CONFLICT (model, digest) DO UPDATE SET used_at = excluded.used_at",
    )
