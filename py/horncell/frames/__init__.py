"""Exact, repeatable work on tables: conditions, expressions, aggregates, joins.

Everything here is a synchronous function of Polars frames and series. Callers' column names never reach
`pl.col`, which would read `*` and `^...$` as patterns.
"""
