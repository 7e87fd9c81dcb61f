"""Which definitions a change touches."""

import difflib
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from horncell.code.files import facts_of
from horncell.errors import invalid


class Span(NamedTuple):
    id: str
    name: str
    first: int
    last: int


class FileChange(NamedTuple):
    file: str
    before: str  # The start of each side's blob id, if the diff gives it.
    after: str
    removed: dict[int, str]  # Lines, by their number before.
    added: dict[int, str]  # By their number after.
    gaps_after: list[int]  # The lines after which something was removed, and nothing added.
    gaps_before: list[int]  # The lines after which something was added, and nothing removed.


def spans_in(facts: Iterable[Sequence[Any]]) -> list[Span]:
    return [Span(fact[1], fact[2], fact[5], fact[6]) for fact in facts if fact[0] == "code_def"]


def diff_of(file: str, before: str, after: str) -> str:
    old, new = (text.replace("\r\n", "\n").split("\n") for text in (before, after))
    return "\n".join(difflib.unified_diff(old, new, f"a/{file}", f"b/{file}", lineterm="")) + "\n"


def changes_in(diff: str) -> list[FileChange]:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    try:
        patches = PatchSet(diff.removeprefix("\ufeff").replace("\r\n", "\n"))
    except UnidiffParseError as error:
        raise invalid(f"`diff` is not a unified diff: {str(error)[:200]}") from error
    if diff.strip() and not patches:
        raise invalid("`diff` is not a unified diff. `git diff` prints one.")
    return list(map(_change, patches))


def touched(file: str, spans: list[Span], lines: Iterable[int], gaps: Iterable[int]) -> set[str]:
    """The innermost definition at each line or gap, and the file itself for one outside them all."""
    narrowest = sorted(spans, key=lambda span: span.last - span.first)
    places = [*((at, at) for at in lines), *((at, at + 1) for at in gaps)]
    found = {
        next((s.id for s in narrowest if s.first <= low and high <= s.last), file) for low, high in places
    }
    return found | {s.id for at in gaps for s in spans if s.last == at}  # Its end may be what was cut.


def defined_in(file: str, lines: dict[int, str]) -> set[str]:
    """The names that some lines of a file define, as far as that shows without the rest."""
    runs: list[list[str]] = []
    for number, text in lines.items():
        runs += [] if number - 1 in lines else [[]]
        runs[-1].append(text)
    texts = [textwrap.dedent("".join(run)) for run in runs]
    texts += [] if file.endswith(".py") else [f"class {{ {text} }}" for text in texts]
    return {span.name for text in texts for span in spans_in(facts_of(file, text.encode()))}


def _change(patch: Any) -> FileChange:
    indexed = next((line.split()[1] for line in patch.patch_info or () if line.startswith("index ")), "..")
    before, _, after = indexed.partition("..")
    change = FileChange(patch.path, before, after, {}, {}, [], [])
    for hunk in patch:
        old, new = hunk.source_start - bool(hunk.source_length), hunk.target_start - bool(hunk.target_length)
        kinds = set[str]()
        for line in [*hunk, None]:
            if line and line.is_removed:
                change.removed[old := old + 1] = line.value
            elif line and line.is_added:
                change.added[new := new + 1] = line.value
            elif not line or line.is_context:
                change.gaps_after.extend([new] * (kinds == {"-"}))
                change.gaps_before.extend([old] * (kinds == {"+"}))
                old, new, kinds = old + 1, new + 1, set()
            if line and line.line_type in "+-" and line.value.strip():
                kinds.add(line.line_type)
    return change
