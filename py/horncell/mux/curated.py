"""Common servers that `horncell upstream add NAME` knows: what each is for, and its entry."""

from typing import Any

CURATED: dict[str, tuple[str, dict[str, Any]]] = {
    "filesystem": (
        "Files in the folders named after it",
        {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem"]},
    ),
    "memory": (
        "A knowledge graph",
        {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-memory"]},
    ),
    "git": ("Git repositories", {"command": "uvx", "args": ["mcp-server-git"]}),
    "fetch": ("Web pages as Markdown", {"command": "uvx", "args": ["mcp-server-fetch"]}),
    "time": ("Time zones", {"command": "uvx", "args": ["mcp-server-time"]}),
    "playwright": ("A browser", {"command": "npx", "args": ["-y", "@playwright/mcp@latest"]}),
    "github": (
        "GitHub, with the token in GITHUB_TOKEN",
        {"url": "https://api.githubcopilot.com/mcp/", "headers": {"Authorization": "Bearer ${GITHUB_TOKEN}"}},
    ),
    "linear": ("Linear, after a login", {"url": "https://mcp.linear.app/mcp"}),
    "notion": ("Notion, after a login", {"url": "https://mcp.notion.com/mcp"}),
}
