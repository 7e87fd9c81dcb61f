"""JSON-RPC without MCP's handshake: `/rpc` and `/ws`."""
