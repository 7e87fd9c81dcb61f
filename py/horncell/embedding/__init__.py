"""Text as vectors, from a small local model. `horncell.embedding.service.Embedder` is the way in."""

import os

# Read when NumPy is first imported. OpenBLAS's workers spin between products, taking a core from other calls.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
