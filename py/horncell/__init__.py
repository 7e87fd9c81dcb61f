"""A self-hosted gateway for agents. Prolog decides, Python does."""

__version__ = "0.1.0"
