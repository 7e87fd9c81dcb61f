"""Signed certificates of what was admitted, proved and run."""
