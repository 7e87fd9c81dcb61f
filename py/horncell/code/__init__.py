"""Source code as facts. `rules/batteries/code.pl` says what they mean."""
