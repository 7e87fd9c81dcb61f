"""Memory: journals in cells, recall by meaning, and context rendered within a budget."""
