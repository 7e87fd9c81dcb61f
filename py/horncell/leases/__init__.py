"""Leases: one plan, judged once and run for each frame, under a budget held in escrow."""
