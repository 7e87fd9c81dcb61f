"""Workspaces: a log of tasks and agents, and an arbiter that awards each task by auction."""
