"""Wake: an orchestrator that cannot act has subagents play a game, each within its role and its grant."""
