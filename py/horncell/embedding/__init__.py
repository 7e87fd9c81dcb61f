"""Text as vectors, from a small local model. `horncell.embedding.service.Embedder` is the way in."""
