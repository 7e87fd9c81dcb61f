"""The one error that callers see, and help in wording it."""

import difflib
from collections.abc import Iterable
from typing import Any


class HorncellError(Exception):
    """A failure with a stable code and a message that says what happened and what to do."""

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.details}


def invalid(message: str) -> HorncellError:
    return HorncellError("invalid_arguments", message)


def exceeded(limit: str, message: str) -> HorncellError:
    """A refusal that names the documented limit it met."""
    return HorncellError("limit_exceeded", message, limit=limit)


def nearest(name: str, names: Iterable[str], count: int = 3) -> list[str]:
    """The names that a mistyped `name` most likely meant."""
    folded = {known.casefold(): known for known in names}
    wanted = name.casefold()[:200]
    close = difflib.get_close_matches(wanted, folded, count)
    containing = [known for known in folded if wanted in known]
    return [folded[known] for known in dict.fromkeys(close + containing)][:count]


def did_you_mean(name: str, names: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no name is near."""
    near = nearest(name, names)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
