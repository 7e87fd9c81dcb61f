"""Calls that outlive their request: promoted, held for approval, or named by an idempotency key."""
