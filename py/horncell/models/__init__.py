"""Language models: which one serves a task, one call to it, and what that costs."""
