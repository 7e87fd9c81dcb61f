"""A sentence-embedding model in ONNX form, run on the CPU."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from horncell.lazy import np

if TYPE_CHECKING:
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"
TOKENIZER = "tokenizer.json"
WEIGHTS = "onnx/model_quantized.onnx"
FILES = (TOKENIZER, WEIGHTS)
MOST_TOKENS = 128  # The length that MiniLM was trained on. The rest of a text is not read.


class Encoder:
    """A loaded model. Any number of threads may use it at once."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(folder / WEIGHTS, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]

    def tokens(self, text: str) -> Vectors:
        """One row for each token of `text`, in its context.

        Texts are never batched: an int8 model scales by the whole batch, so a vector would depend on its
        neighbours.
        """
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        rows: Vectors = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        return rows

    def vector(self, text: str) -> Vectors:
        return unit(self.tokens(text).mean(axis=0))


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def identity(folder: Path) -> str:
    """A digest of the model in `folder`, so that vectors of different models never mix."""
    digest = hashlib.sha256(str(MOST_TOKENS).encode())
    for name in FILES:
        with (folder / name).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]
