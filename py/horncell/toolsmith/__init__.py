"""HTTP APIs as integration tools, from contracts that are declared or imported from OpenAPI."""
