"""Who may call, and what their calls have cost."""
