"""The operators and functions of computed columns. A constant is a series of one cell with no name."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from horncell.errors import exceeded, invalid
from horncell.frames.columns import (
    definite,
    finite,
    kind_of,
    magnitude,
    narrow,
    numbers,
    only,
    read_numbers,
    scalars,
    stretch,
    texts,
)
from horncell.frames.compare import alike, booleans
from horncell.frames.dates import BUCKETS, bucket, dates, looks_dated
from horncell.frames.sums import divide, whole_type
from horncell.lazy import np, pl
from horncell.readers.records import column_of, values_of

MAX_DAYS = 100_000
MAX_TEXT_GROWTH = 256 * 2**20  # The bytes that one step may add to the longest text that it reads.


def height_of(*columns: pl.Series) -> int:
    return next((len(values) for values in columns if len(values) != 1), 1)


def _number(values: pl.Series) -> pl.Series:
    return finite(numbers(values))


def arithmetic(op: str, left: pl.Series, right: pl.Series) -> pl.Series:
    """`op` names a function of `operator`. Whole numbers stay exact, and dividing by zero gives null."""
    for side in map(scalars, (left, right)):
        if kind_of(side) == "date" or (kind_of(side) == "text" and looks_dated(side)):
            raise invalid("A date is no number. Use add_days(date, days) or days_between(start, end).")
    left, right = _number(left), _number(right)
    if op == "truediv":
        return divide(left, right)
    if op in ("floordiv", "mod"):
        right = only(right, right != 0)
    if pl.Float64 in (left.dtype, right.dtype) or (op == "pow" and (right < 0).any()):
        return _on_floats(getattr(operator, op), left, right)
    a, b = magnitude(left), magnitude(right)
    bound = a ** min(b, 128) if op == "pow" else a * b if op == "mul" else a + b
    dtype = whole_type(max(bound, a, b))
    left, right = left.cast(dtype), right.cast(dtype)
    if op == "pow":  # Only 0, 1 and -1 get here with a large exponent, whose parity is then what counts.
        power = pl.lit(right)
        right = pl.select(pl.min_horizontal(power, power % 2 + 128)).to_series()
        return narrow(stretch(left, height_of(left, right)).pow(right.cast(pl.UInt32)))
    return narrow(getattr(operator, op)(left, right))


def _on_floats(function: Callable[..., Any], *columns: pl.Series) -> pl.Series:
    """Apply a NumPy function. Null stays null; NaN and infinity are left for the caller to refuse."""
    inputs = [_number(values).cast(pl.Float64) for values in columns]
    with np.errstate(all="ignore"):
        result = pl.Series(function(*(values.to_numpy() for values in inputs)))
    return reduce(only, (values.is_not_null() for values in inputs if values.has_nulls()), result)


def choose(condition: pl.Series, then: pl.Series, otherwise: pl.Series) -> pl.Series:
    """`then` where the condition holds, and `otherwise` where it is false or null."""
    height = height_of(condition, then, otherwise)
    condition = stretch(definite(booleans(condition)), height)
    if then.dtype != otherwise.dtype:
        kinds = {kind_of(scalars(then)), kind_of(scalars(otherwise))} - {"null"}
        if len(kinds) > 1 or pl.Binary in (then.dtype, otherwise.dtype):
            cells = zip(condition, *(values_of(stretch(v, height)) for v in (then, otherwise)), strict=True)
            return column_of("", [first if holds else second for holds, first, second in cells])
        then, otherwise = alike(then, otherwise)
    return stretch(then, height).zip_with(condition, stretch(otherwise, height))


def _constant(values: pl.Series, kind: type, what: str) -> Any:
    if values.name or len(values) != 1 or type(values[0]) is not kind:
        raise invalid(f"The {what} must be a constant {'whole number' if kind is int else 'text'}.")
    return values[0]


def _round(x: pl.Series, digits: pl.Series | None = None) -> pl.Series:
    """Halves go away from zero, as written: 2.675 gives 2.68, though the nearest float is below it."""
    places = 0 if digits is None else _constant(digits, int, "number of digits")
    if abs(places) > 15:
        raise invalid("round() takes from -15 to 15 digits.")
    x, scale = _number(x), 10 ** abs(places)
    if x.dtype != pl.Float64:
        wide = pl.lit(x.cast(whole_type(magnitude(x) + scale)))
        nearest = (wide.abs() + scale // 2) // scale * scale * wide.sign()
        return x if places >= 0 else narrow(pl.select(nearest).to_series())
    up, down = (np.multiply, np.divide) if places >= 0 else (np.divide, np.multiply)

    def rounded(array: np.ndarray) -> np.ndarray:
        size = np.abs(array)
        units = np.floor(up(size, scale))
        units += size >= down(units + 0.5, scale)
        return np.where(units < 2**52, np.copysign(down(units, scale), array) + 0.0, array)

    return _on_floats(rounded, x)


def _to_whole(method: str, x: pl.Series) -> pl.Series:
    x = _number(x)
    return getattr(x, method)().cast(whole_type(magnitude(x) + 1)) if x.dtype == pl.Float64 else x


def _abs(x: pl.Series) -> pl.Series:
    x = _number(x)
    return x.abs() if x.dtype == pl.Float64 else x.cast(whole_type(magnitude(x))).abs()


def _pick(op: Callable[[Any, Any], pl.Series], first: pl.Series, *others: pl.Series) -> pl.Series:
    for other in others:
        left, right = alike(first, other, ordered=True)
        first = choose(definite(op(left, right)) | right.is_null(), left, right)
    return first


def _coalesce(first: pl.Series, *others: pl.Series) -> pl.Series:
    return reduce(lambda found, other: choose(found.is_not_null(), found, other), others, first)


def _check_growth(added: float) -> None:
    if added > MAX_TEXT_GROWTH:
        raise exceeded("text_growth", f"One step of an expression adds at most {MAX_TEXT_GROWTH:,} bytes.")


def _bytes(text: pl.Series) -> float:
    return int(text.str.len_bytes().cast(pl.Int64).sum())


def _concat(first: pl.Series, *others: pl.Series) -> pl.Series:
    height = height_of(first, *others)
    parts = [stretch(texts(part).fill_null(""), height) for part in (first, *others)]
    sizes = [_bytes(part) for part in parts]
    _check_growth(sum(sizes) - max(sizes))
    return pl.select(pl.concat_str([pl.lit(part) for part in parts])).to_series()


def _replace(x: pl.Series, old: pl.Series, new: pl.Series) -> pl.Series:
    x, before, after = texts(x), _constant(old, str, "text to find"), _constant(new, str, "replacement")
    if not before:
        raise invalid("replace() needs some text to find.")
    _check_growth(int(x.str.count_matches(before, literal=True).cast(pl.Int64).sum()) * len(after.encode()))
    return x.str.replace_all(before, after, literal=True)


def _substr(x: pl.Series, start: pl.Series, length: pl.Series | None = None) -> pl.Series:
    first = _constant(start, int, "start")
    count = 2**31 if length is None else _constant(length, int, "length")
    if not (0 < abs(first) <= 2**31 and 0 <= count <= 2**31):
        raise invalid("substr(x, start, length) counts from 1, or from -1 at the end.")
    return texts(x).str.slice(first - (first > 0), count)


def _split_part(x: pl.Series, separator: pl.Series, place: pl.Series) -> pl.Series:
    index = _constant(place, int, "part")
    if not 0 < abs(index) <= 2**31:
        raise invalid("split_part(x, separator, n) counts from 1, or from -1 at the end.")
    parts = texts(x).str.split(_constant(separator, str, "separator"))
    return parts.list.get(index - (index > 0), null_on_oob=True)


def _length(x: pl.Series) -> pl.Series:
    if x.dtype != pl.Binary:
        return texts(x).str.len_chars().cast(pl.Int64)
    cells = values_of(x)
    return pl.Series([len(v) if isinstance(v, str | list | dict) else None for v in cells], dtype=pl.Int64)


def holds(values: pl.Series, part: Any) -> pl.Series:
    """Whether each text has `part` in it; a list must have it as an item, and an object as a key."""
    wanted = texts(column_of("", [part]))[0]
    found = texts(values).str.contains(wanted, literal=True)
    if values.dtype != pl.Binary:
        return found
    inside = [
        wanted in cell or part in list(cell) if isinstance(cell, list | dict) else None
        for cell in values_of(values)
    ]
    return pl.Series(inside, dtype=pl.Boolean).fill_null(found)


def _zone(zone: pl.Series | None) -> str:
    return "UTC" if zone is None else str(_constant(zone, str, "time zone"))


def _period(unit: str, x: pl.Series, zone: pl.Series | None = None) -> pl.Series:
    return bucket(x, unit, _zone(zone))


def _clock(part: str, x: pl.Series, zone: pl.Series | None = None) -> pl.Series:
    times = dates(x, _zone(zone)).cast(pl.Datetime("us"))
    return getattr(times.dt, part)().cast(pl.Int64)  # type: ignore[no-any-return]


def _elapsed(seconds: int, start: pl.Series, end: pl.Series) -> pl.Series:
    first, last = (dates(side).cast(pl.Datetime("us")).cast(pl.Int64) for side in (start, end))
    return divide(last - first, pl.Series([seconds * 10**6]))


def _add_days(date: pl.Series, days: pl.Series) -> pl.Series:
    days = _number(days)
    if magnitude(days) > MAX_DAYS or (days % 1 != 0).any():
        raise invalid(f"add_days() takes whole days, up to {MAX_DAYS:,}.")
    later = pl.lit(dates(date)) + pl.duration(days=pl.lit(days.cast(pl.Int64)))
    return pl.select(later).to_series()


FUNCTIONS: dict[str, Callable[..., pl.Series]] = {
    "abs": _abs,
    "round": _round,
    "floor": partial(_to_whole, "floor"),
    "ceil": partial(_to_whole, "ceil"),
    "sqrt": lambda x: _on_floats(np.sqrt, x),
    "ln": lambda x: _on_floats(np.log, x),
    "log10": lambda x: _on_floats(np.log10, x),
    "exp": lambda x: _on_floats(np.exp, x),
    "least": partial(_pick, operator.le),
    "greatest": partial(_pick, operator.ge),
    "coalesce": _coalesce,
    "number": _number,
    "number_or_null": lambda x: read_numbers(texts(x))[0],
    "text": texts,
    "concat": _concat,
    "lower": lambda x: texts(x).str.to_lowercase(),
    "upper": lambda x: texts(x).str.to_uppercase(),
    "trim": lambda x: texts(x).str.strip_chars(),
    "len": _length,
    "replace": _replace,
    "substr": _substr,
    "split_part": _split_part,
    "contains": lambda x, part: holds(x, _constant(part, str, "text to find")),
    "starts_with": lambda x, part: texts(x).str.starts_with(_constant(part, str, "prefix")),
    "ends_with": lambda x, part: texts(x).str.ends_with(_constant(part, str, "suffix")),
    **{unit: partial(_period, unit) for unit in BUCKETS},
    "month_of_year": partial(_clock, "month"),
    "weekday": partial(_clock, "weekday"),
    "hour": partial(_clock, "hour"),
    "add_days": _add_days,
    "days_between": partial(_elapsed, 86_400),
    "seconds_between": partial(_elapsed, 1),
}
