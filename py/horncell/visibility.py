"""What a caller sees of its own account: through a named server, only what was made through that one.

Another server's results passed a different policy. A caller that came through no named server sees all.
"""

SEEN = "account = ? AND ? IN ('', server)"  # An SQL condition. It takes the caller's account and server.


def sees(viewer: str, maker: str) -> bool:
    """`SEEN` for what is kept in memory. Both are named servers, or empty."""
    return viewer in ("", maker)


def namespace_through(server: str, namespace: str) -> str:
    """The cell that holds a built-in namespace for the callers of one named server."""
    return f"{namespace}:{server}" if server else namespace
