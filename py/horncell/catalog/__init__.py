"""Which tools exist for a caller, under which names, and how to find one."""
