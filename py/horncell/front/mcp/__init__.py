"""The server side of MCP. `dispatch` answers messages on any transport; `endpoint` is streamable HTTP."""
