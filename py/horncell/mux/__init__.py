"""The client side of MCP: upstream servers, their sessions, and what passes through them.

`service` holds an `upstream` for each of the `entries` of a mesh. An upstream keeps a `slot` for each
party that must not share state with another, a slot keeps one `session` alive, and a session speaks
over a `wire`: `stdio`, `http` or `sse`.
"""
