"""Fetching a model from the Hugging Face hub without ever holding up the gateway."""

import asyncio
import threading
import time
from collections.abc import Callable
from pathlib import Path

from horncell.embedding.encoder import FILES, TOKENIZER

CONTACT_SECONDS = 2
DOWNLOAD_SECONDS = 20


class Download:
    """One attempt. It runs on a daemon thread, since a hanging one must not keep the process alive."""

    def __init__(self, model: str, folder: Path) -> None:
        self.failure: str | None = None
        self.failed_at = 0.0
        self._loop = asyncio.get_running_loop()
        self.ended = asyncio.Event()
        self.given_up = asyncio.Event()  # It has ended, or takes too long to wait for.
        self._timer = self._loop.call_later(DOWNLOAD_SECONDS, self.given_up.set)
        threading.Thread(target=self._run, args=(model, folder), name="model-download", daemon=True).start()

    def _run(self, model: str, folder: Path) -> None:
        try:
            from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

            # A download retries for a long while. This request does not, so an absent hub shows at once.
            self._tell(self._allow, CONTACT_SECONDS)
            commit = get_hf_file_metadata(hf_hub_url(model, TOKENIZER), timeout=DOWNLOAD_SECONDS).commit_hash
            self._tell(self._allow, DOWNLOAD_SECONDS)
            for name in FILES:
                hf_hub_download(model, name, revision=commit, local_dir=folder)
        except Exception as error:  # The hub's client raises the errors of several libraries.
            self.failed_at = time.monotonic()
            self.failure = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        self._tell(self._end)

    def _tell(self, action: Callable[..., None], *args: float) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(action, *args)

    def _allow(self, seconds: float) -> None:
        self._timer.cancel()
        self._timer = self._loop.call_later(seconds, self.given_up.set)

    def _end(self) -> None:
        self._timer.cancel()
        self.given_up.set()
        self.ended.set()
