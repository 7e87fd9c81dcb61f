"""How values compare and sort, for conditions, expressions, joins and extremes alike."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence

from horncell.errors import invalid
from horncell.frames.columns import (
    bad_cell,
    definite,
    kind_of,
    magnitude,
    numbered,
    numbers,
    read_numbers,
    scalars,
    trimmed,
    without_nan,
)
from horncell.frames.dates import dates, looks_dated, read_dates
from horncell.lazy import pl
from horncell.readers.records import EXACT_FLOAT

ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_FORMATTED = re.compile(
    r"[-+(]?([$€£¥] ?-?\d[\d,.]*|\d[\d,.]* ?[$€£¥%]|\d+(,\d{3})+(\.\d+)?|\d[\d.]*,\d\d?)\)?"
)
_LOCAL_DATE = re.compile(r"\d\d?/\d\d?/\d\d|\d\d?[-.]\d\d?[-.]\d{4}|\d{4}/\d\d?/\d")
_PERIOD = re.compile(r"\d{4}(-\d\d)?")


def compare(left: pl.Series, op: str, right: pl.Series) -> pl.Series:
    """`eq` takes null for a value like any other; the orderings give null for it."""
    left, right = alike(left, right, ordered=op in ORDERINGS)
    if op in ORDERINGS:
        return ORDERINGS[op](_to_period(left, right), _to_period(right, left))  # type: ignore[no-any-return]
    return left.eq_missing(right) if left.has_nulls() or right.has_nulls() else left == right


def _to_period(values: pl.Series, other: pl.Series) -> pl.Series:
    """Dates as their years or months, beside a constant such as 2024-06, which stands for all of June."""
    period = other[0] if other.dtype == pl.String and len(other) == 1 and not other.name else None
    cut = period and _PERIOD.fullmatch(period) and looks_dated(values)
    return values.str.head(len(period)) if period and cut else values


def among(values: pl.Series, choices: pl.Series) -> pl.Series:
    values, choices = alike(values, choices)
    return values.is_in(choices.implode(), nulls_equal=True)


def alike(left: pl.Series, right: pl.Series, *, ordered: bool = False) -> tuple[pl.Series, pl.Series]:
    """Two columns in one type, or an error where a cell of one cannot be compared with the other."""
    left, right = without_nan(scalars(left)), without_nan(scalars(right))
    kinds = {kind_of(left), kind_of(right)}
    if "null" in kinds:
        dtype = next((side.dtype for side in (left, right) if side.dtype != pl.Null), pl.Int64)
        return left.cast(dtype), right.cast(dtype)
    if kinds == {"text"}:
        return _texts_alike(left, right, ordered)
    if kinds == {"number"}:
        return _numbers_alike(left, right)
    if "date" in kinds:
        return _dates_alike(dates(left, purpose=_against(right)), dates(right, purpose=_against(left)))
    if "number" in kinds:
        return _numbers_alike(numbers(left, _against(right)), numbers(right, _against(left)))
    return booleans(left, _against(right)), booleans(right, _against(left))


def _against(other: pl.Series) -> str:
    named = f"column {other.name!r}" if other.name else ", ".join(map(repr, other.head(3)))[:80]
    return f", so it cannot be compared with {named}"


def booleans(values: pl.Series, purpose: str = "") -> pl.Series:
    """A column as booleans; the texts `true` and `false` count, in any case."""
    values = scalars(values)
    if kind_of(values) in ("boolean", "null"):
        return values.cast(pl.Boolean)
    words = trimmed(values.cast(pl.String)).str.to_lowercase()
    if (bad := ~words.is_in(["true", "false"])).any():
        raise bad_cell(values, bad, f"is not true or false{purpose}.")
    return words == "true"


def truth(values: pl.Series) -> pl.Series:
    """Where a column that is used as a condition holds."""
    return definite(booleans(values, "; compare it with something"))


def _numbers_alike(left: pl.Series, right: pl.Series) -> tuple[pl.Series, pl.Series]:
    if left.dtype == right.dtype:
        return left, right
    floats, whole = (left, right) if left.dtype == pl.Float64 else (right, left)
    exact = floats.dtype != pl.Float64 or (
        magnitude(whole) > EXACT_FLOAT and magnitude(floats) < 2**127 and (floats == floats.floor()).all()
    )
    dtype = pl.Int128 if exact else pl.Float64
    return left.cast(dtype), right.cast(dtype)


def _dates_alike(left: pl.Series, right: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A date without a time stands for its whole day."""
    return (left, right) if left.dtype == right.dtype else (left.cast(pl.Date), right.cast(pl.Date))


def _texts_alike(left: pl.Series, right: pl.Series, ordered: bool) -> tuple[pl.Series, pl.Series]:
    for values, constant in ((left, right), (right, left)):
        if values.name and not constant.name and len(constant) == 1:
            _refuse_other_date(values, constant, ordered)
    if looks_dated(right) and (ordered or looks_dated(left)):
        (first, first_bad), (second, second_bad) = read_dates(left), read_dates(right)
        if not (first_bad.any() or second_bad.any()):
            return _dates_alike(first, second)
        if ordered:  # Raises, naming the cell.
            return dates(left, purpose=_against(right)), dates(right, purpose=_against(left))
    if ordered and any(_has_numbers(side) for side in (left, right) if side.name):
        return _numbers_alike(numbers(left, _against(right)), numbers(right, _against(left)))
    return left, right


def _refuse_other_date(values: pl.Series, constant: pl.Series, ordered: bool) -> None:
    """As text, 12/01/2026 would come before every ISO date, and equal none."""
    text = constant[0] or "0000"
    if _LOCAL_DATE.match(text):
        wrong = ordered or (looks_dated(values) and not (values == text).any())
    else:
        wrong = ordered and not (_PERIOD.fullmatch(text) or looks_dated(constant)) and looks_dated(values)
    if wrong:
        dates(constant, purpose=_against(values))  # Raises, naming the value.


def _has_numbers(text: pl.Series) -> bool:
    found, bad = read_numbers(text)
    _refuse_formatted(text, bad)
    return found.null_count() < len(found)


def _refuse_formatted(text: pl.Series, bad: pl.Series) -> None:
    """As text, $900 would come after $1,200."""
    if bad.any() and _FORMATTED.fullmatch(text[bad.arg_max() or 0].strip()):
        example = "number(replace(replace(x, '$', ''), ',', ''))"
        raise bad_cell(text, bad, f"is a formatted number and has no order. Compute {example} first.")


def ranks(values: pl.Series) -> list[pl.Series]:
    """The keys that put a column in order. In text, the numbers or dates come first, in their own order."""
    values = without_nan(scalars(values))
    if values.dtype != pl.String:
        return [values.cast(pl.Int64) if values.dtype == pl.Null else values]
    if not values.str.contains(r"^\s*[-+.0-9]").any():
        return [values]
    found, bad = read_dates(values) if looks_dated(values) else read_numbers(values)
    if found.null_count() == len(found):
        return [values]
    return [found, values] if bad.any() else [found]


def extremes(values: pl.Series) -> pl.Series:
    """The one key by which a column has a least and a greatest value."""
    values = scalars(values)
    if values.dtype != pl.String:
        return values
    if looks_dated(values):
        return dates(values)
    return numbers(values) if _has_numbers(values) else values


def order(keys: Sequence[tuple[pl.Series, bool]], limit: int | None = None) -> pl.Series:
    """Row numbers in the order of these (column, descending) keys. Nulls come last; ties keep theirs."""
    if not keys:
        raise invalid("Name at least one column to sort by.")
    ranked = []
    for values, descending in keys:
        if (values := scalars(values)).dtype == pl.String:
            sample = values.drop_nulls().head(100)
            if len(sample) and all(_FORMATTED.fullmatch(cell) or cell.isdigit() for cell in sample):
                _has_numbers(values)
        ranked += [(rank, descending) for rank in ranks(values)]
    return _arranged(ranked, limit)


def _arranged(ranked: Sequence[tuple[pl.Series, bool]], limit: int | None = None) -> pl.Series:
    frame = numbered(rank for rank, _ in ranked)
    descending = [down for _, down in ranked]
    if limit is not None and limit * 100 < frame.height:
        names, descending = [*frame.columns, "row"], [*descending, False]
        frame = frame.with_row_index("row").bottom_k(limit, by=names, reverse=descending)
        return frame.sort(names, descending=descending, nulls_last=True)["row"]
    rows = pl.arg_sort_by(frame.columns, descending=descending, nulls_last=True, maintain_order=True)
    return frame.select(rows).to_series().slice(0, limit)
