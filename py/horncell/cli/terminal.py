"""Other people's text on the operator's terminal."""


def printable(text: str) -> str:
    """Text that cannot move the cursor or reorder what the operator reads."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
