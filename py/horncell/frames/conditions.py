"""Conditions on rows: `{field, op, value}`, groups of them, or an expression."""

from __future__ import annotations

import re
from typing import Any

from msgspec import UNSET

from horncell.call import Json
from horncell.errors import did_you_mean, exceeded, invalid
from horncell.frames.columns import column, definite, only, texts, unknown, without_nan
from horncell.frames.compare import ORDERINGS, compare, truth
from horncell.frames.expressions import Hidden, evaluate, nothing_hidden, one_of
from horncell.frames.functions import holds
from horncell.lazy import pl
from horncell.readers.records import column_of
from horncell.tool import Args, parser_of

MAX_CONDITIONS = 1_000
MAX_DEPTH = 20
NEAR_MISSES, NEAR_VALUES, NEAR_LETTERS = 3, 200, 80  # How far a hint at a mistyped value looks.

Where = list[Json | str] | Json | str
Unmet = list[tuple["pl.Series", str]]  # Columns, each with a text that was looked for in it.

_SPELLINGS = {
    "eq": ("=", "==", "===", "equals", "equal", "is"),
    "gt": (">", "greater_than", "after"),
    "gte": (">=", "ge", "greater_than_or_equal", "at_least"),
    "lt": ("<", "less_than", "before"),
    "lte": ("<=", "le", "less_than_or_equal", "at_most"),
    "in": ("one_of", "is_in"),
    "between": (),
    "contains": ("includes", "has"),
    "icontains": (),
    "starts_with": ("startswith", "begins_with"),
    "ends_with": ("endswith",),
    "like": (),
    "ilike": (),
    "matches": ("regex", "~"),
    "is_null": ("null", "isnull", "missing"),
    "is_empty": ("empty", "is_blank"),
}
_OPS = {spelling: op for op, others in _SPELLINGS.items() for spelling in (op, *others)}
_NEGATIONS = {
    **{f"{prefix}not_{spelling}": op for spelling, op in _OPS.items() for prefix in ("", "is_")},
    **dict.fromkeys(("neq", "ne", "!=", "!==", "<>", "is_not"), "eq"),
    **dict.fromkeys(("notnull", "exists"), "is_null"),
    "nin": "in",
}
_SHOWN = (*_SPELLINGS, "neq", "not_in", "not_null", "not_contains")
_GROUPS = {"any": "any", "or": "any", "any_of": "any", "all": "all", "and": "all", "not": "not"}


class Condition(Args):
    field: str
    op: str = "eq"
    value: Any = UNSET


_condition = parser_of(Condition)


def matches(
    frame: pl.DataFrame, where: Where, hidden: Hidden = nothing_hidden, unmet: Unmet | None = None
) -> pl.Series:
    """For each row, whether `where` holds; never null.

    Conditions are read in order, each on the rows that are still undecided, so one can guard the next.
    `unmet` gains the tests of equality with a text that no row passed.
    """
    return _Matcher(frame, hidden, [] if unmet is None else unmet).test(where, None, 0)


def near_miss(unmet: Unmet) -> str:
    """A sentence on the first text that its column lacks but comes near to, or nothing."""
    for values, text in unmet[:NEAR_MISSES]:
        if not (values == text).any():
            known = values.unique(maintain_order=True).drop_nulls().head(NEAR_VALUES).str.head(NEAR_LETTERS)
            if hint := did_you_mean(text, known):
                return f"No row has {text[:NEAR_LETTERS]!r} in {values.name!r}.{hint}"
    return ""


class _Matcher:
    def __init__(self, frame: pl.DataFrame, hidden: Hidden, unmet: Unmet) -> None:
        self.frame = frame
        self.hidden = hidden
        self.unmet = unmet
        self.tested = 0

    def test(self, where: Any, rows: pl.Series | None, depth: int) -> pl.Series:
        """The answer counts only within `rows`."""
        self.tested += 1
        if self.tested > MAX_CONDITIONS or depth > MAX_DEPTH:
            message = f"A filter has at most {MAX_CONDITIONS:,} conditions, nested {MAX_DEPTH} deep."
            raise exceeded("conditions", f"{message} Use `in` for a list of values.")
        if isinstance(where, str):
            return truth(evaluate(self.frame, where, rows, self.hidden))
        if isinstance(where, list):
            return self.group("all", where, rows, depth)
        if not isinstance(where, dict):
            raise invalid(f"A condition is {{field, op, value}}, not {repr(where)[:80]}.")
        if where.keys() & {"field", "op"} or (len(where) > 1 and "value" in where):
            condition: Any = _condition(where)
            values = column(self.frame, condition.field)
            guarded = only(values, rows) if values.dtype in (pl.String, pl.Binary) else values
            held = _apply(guarded, condition.op, condition.value, self.hidden)
            is_text = type(condition.value) is str and values.dtype == pl.String
            if is_text and _OPS.get(condition.op) == "eq" and not held.any():
                self.unmet.append((values, condition.value))
            return held
        if len(where) != 1:
            return self.group("all", [{key: value} for key, value in where.items()], rows, depth)
        ((key, value),) = where.items()
        if key in _GROUPS and isinstance(value, list | dict):
            return self.group(_GROUPS[key], value if isinstance(value, list) else [value], rows, depth)
        tests = value if isinstance(value, dict) else {"in" if isinstance(value, list) else "eq": value}
        return self.test([{"field": key, "op": op, "value": v} for op, v in tests.items()], rows, depth + 1)

    def group(self, kind: str, members: list[Any], rows: pl.Series | None, depth: int) -> pl.Series:
        undecided = None
        for where in members:
            held = self.test(where, rows, depth + 1)
            still = ~held if kind == "any" else held
            undecided = still if undecided is None else undecided & still
            rows = still if rows is None else rows & still
        if undecided is None:
            undecided = pl.repeat(True, self.frame.height, eager=True)
        return undecided if kind == "all" else ~undecided


def _apply(values: pl.Series, spelling: str, value: Any, hidden: Hidden) -> pl.Series:
    """A negated op holds exactly where its plain op does not, so null cells pass `neq` and `not_in`."""
    name = "_".join(spelling.lower().removeprefix("$").split())
    if (op := _OPS.get(name) or _NEGATIONS.get(name)) is None:
        raise unknown("op", spelling, _SHOWN)
    held = definite(_test(values, op, value, hidden))
    return held if name in _OPS else ~held


def _test(values: pl.Series, op: str, value: Any, hidden: Hidden) -> pl.Series:
    if op in ("is_null", "is_empty"):
        absent = without_nan(values).is_null()
        if op == "is_empty":
            absent |= texts(values).str.strip_chars().is_in(["", "[]", "{}"])
        return ~absent if value is False else absent
    if value is UNSET or (value is None and op != "eq"):
        raise invalid(f"The op {op!r} on {values.name!r} needs a `value`. To find nulls use is_null.")
    if op == "in":
        if not isinstance(value, list):
            raise invalid(f"The op 'in' on {values.name!r} takes a list as its `value`.")
        return one_of(values, value, hidden)
    if op == "between":
        if not isinstance(value, list) or len(value) != 2:
            raise invalid(f"The op 'between' on {values.name!r} takes [low, high] as its `value`.")
        return _test(values, "gte", value[0], hidden) & _test(values, "lte", value[1], hidden)
    if isinstance(value, list | dict) and (values.dtype != pl.Binary or op not in ("eq", "contains")):
        raise invalid(f"The op {op!r} on {values.name!r} takes one value. For several use in, or any.")
    if op == "eq":
        return one_of(values, [value], hidden)
    if op in ORDERINGS:
        return compare(values, op, column_of("", [value]))
    found = holds(values, value) if op == "contains" else _search(texts(values), op, str(value))
    for mark in hidden([value]):
        found |= holds(values, mark)
    return found


def _search(text: pl.Series, op: str, wanted: str) -> pl.Series:
    if op == "icontains":
        return text.str.to_lowercase().str.contains(wanted.lower(), literal=True)
    if op in ("starts_with", "ends_with"):
        return text.str.starts_with(wanted) if op == "starts_with" else text.str.ends_with(wanted)
    if op != "matches":
        parts = (
            {"%": ".*", "_": "."}.get(part) or pl.escape_regex(part) for part in re.split("([%_])", wanted)
        )
        wanted = f"(?s{'i' if op == 'ilike' else ''})^{''.join(parts)}$"
    try:
        return text.str.contains(wanted)  # Rust's regex engine, which takes linear time.
    except pl.exceptions.PolarsError as error:
        raise invalid(f"{wanted[:200]!r} is not a usable regular expression: {str(error)[:300]}") from error
