"""The way into SWI-Prolog, and the only package that imports janus."""
