"""A cell as one Prolog text. A comment line names the tag of the clauses that follow it."""

import re
from itertools import groupby

from horncell.cells.ops import DEFAULT_TAG, AddClauses, Clause

_MARK = "%% tag: "
_MARKS = re.compile(rf"^{_MARK}([^\x00-\x1f]{{0,200}})\r?\n", re.MULTILINE)


def exported(clauses: list[Clause]) -> str:
    """Declarations come first, as Prolog's loader needs them to."""
    ordered = sorted(clauses, key=lambda clause: clause.kind != "directive")
    return "".join(
        f"{_MARK}{tag}\n" + "".join(f"{clause.text}\n" for clause in tagged)
        for tag, tagged in groupby(ordered, lambda clause: clause.tag)
    )


def sections_of(text: str) -> list[AddClauses]:
    parts = _MARKS.split(text)
    sections, line = [], 1
    for tag, part in zip([DEFAULT_TAG, *parts[1::2]], parts[::2], strict=True):
        if part:
            sections.append(AddClauses(part, tag, first_line=line))
        line += part.count("\n") + 1
    return sections
