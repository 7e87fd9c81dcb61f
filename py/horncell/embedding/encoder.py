"""A sentence-embedding model in ONNX form, run on the CPU."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from horncell.bridge.install import installed_once
from horncell.lazy import np

if TYPE_CHECKING:
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[np.float32]"
TOKENIZER = "tokenizer.json"
WEIGHTS = "onnx/model_quantized.onnx"
FILES = (TOKENIZER, WEIGHTS)
PROVIDERS = ["CPUExecutionProvider"]
LEAST_MAPPED = 1_000_000  # Bytes of a tensor.
MOST_TOKENS = 128  # The length that MiniLM was trained on. The rest of a text is not read.

# Read when onnxruntime is first imported. Otherwise it makes a device id and reports to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


class Encoder:
    """A loaded model. Any number of threads may use it at once."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(_mapped(folder), options, PROVIDERS)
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


def _mapped(folder: Path) -> Path:
    """A copy of the model with its largest tensors in a file of their own, which the runtime maps.

    Half of the model is a row for each word that it knows, and only the rows in use then take memory.
    """
    import onnxruntime

    def write(copy: Path) -> None:
        copy.mkdir(parents=True, exist_ok=True)
        options, setting = onnxruntime.SessionOptions(), "session.optimized_model_external_initializers"
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.optimized_model_filepath = str(copy / "model.onnx")
        options.add_session_config_entry(f"{setting}_file_name", "tensors")
        options.add_session_config_entry(f"{setting}_min_size_in_bytes", str(LEAST_MAPPED))
        onnxruntime.InferenceSession(folder / WEIGHTS, options, PROVIDERS)

    return installed_once(f"mapped-models/{identity(folder)}-{onnxruntime.__version__}", write) / "model.onnx"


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
