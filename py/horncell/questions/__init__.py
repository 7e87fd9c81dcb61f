"""What the question grammar in `pl/questions/` needs to know of the data: kinds, values and keys."""
