"""Reshaping, analysing, drawing and exporting a table from a goal in words."""
