"""The durable truth. SQL here is written once, for SQLite and PostgreSQL alike."""
