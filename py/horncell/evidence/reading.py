"""A certificate with those that it is chained to: walking them, and wording them for people."""

import re
from collections import deque
from collections.abc import Iterator
from typing import Any

import msgspec

Json = dict[str, Any]
LABEL_WIDTH = 20
TITLES = {"rule": "rules admitted", "query": "query proved", "chain": "chain of refs", "lease": "lease run"}
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Ancestry:
    """The ids of a certificate's parents, then of theirs, each once. Give it each one that is found."""

    def __init__(self, certificate: Json) -> None:
        self._seen: set[str] = {certificate["id"]}
        self.waiting: deque[str] = deque()
        self.found(certificate)

    def found(self, certificate: Json) -> None:
        fresh = [name for name in dict.fromkeys(certificate["parents"]) if name not in self._seen]
        self._seen.update(fresh)
        self.waiting += fresh

    def __iter__(self) -> Iterator[str]:
        while self.waiting:
            yield self.waiting.popleft()


def headline(certificate: Json) -> str:
    kind = certificate["kind"]
    return f"{certificate['id']}: {TITLES.get(kind, kind)}"


def as_text(certificate: Json) -> str:
    fields = {
        "Account": certificate["account"],
        "Call": f"{certificate['tool']} ({certificate['execution_id']})",
        "Issued": certificate["issued_at"],
        "Expires": certificate["expires_at"] or "never",
        **{name.replace("_", " ").capitalize(): claim for name, claim in certificate["claims"].items()},
        "Chained to": certificate["parents"],
        "Public key": certificate["public_key"],
        "Signature": certificate["signature"],
    }
    lines = (f"  {label + ':':{LABEL_WIDTH}} {_indented(value)}\n" for label, value in fields.items())
    return f"Certificate {headline(certificate)}\n{''.join(lines)}"


def _indented(value: Any) -> str:
    """A caller's text stays in its column, so that it cannot pass for a field or steer a terminal."""
    items = value if isinstance(value, list) else [value]
    text = "\n".join(item if isinstance(item, str) else msgspec.json.encode(item).decode() for item in items)
    shown = printable(text.rstrip("\n")) if items else "none"
    return shown.replace("\n", "\n" + " " * (LABEL_WIDTH + 3))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
