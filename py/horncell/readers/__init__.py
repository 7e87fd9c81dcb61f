"""Text and files as tables, with nothing misread, coerced or dropped in silence."""
