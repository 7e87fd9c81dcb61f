"""The Python side of a turn: what `pl/turns/` asks for, and how its outcome is shown and kept."""
