"""Sums that never wrap and never depend on the order of addition.

A column is cut into parts that Polars can add up without rounding, so threads and chunks cannot change a
bit of the result:

- Whole numbers are added in 64 bits where no sum can outgrow them, and otherwise in 128.
- Floats that are all short decimals (money) are added as whole numbers of their last digit.
- Other floats are split into slices of so few bits that every partial sum of a slice is a float.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import cast

from horncell.errors import HorncellError, exceeded, invalid
from horncell.frames.columns import magnitude, narrow, only
from horncell.lazy import np, pl
from horncell.readers.records import EXACT_FLOAT, column_of, plain

MAX_PLACES = 9  # The most digits after the point that count as a short decimal.
MAX_SLICES = 6  # Beyond this, each group's values are handed to `math.fsum`.
SAMPLE = 256
BLOCK = 16_384  # Values that stay in the processor's cache between passes.


@dataclass(frozen=True, slots=True)
class Plan:
    """An aggregate as Polars reductions: each part is a column and a method of `pl.Expr`, by name."""

    parts: list[tuple[pl.Series, str | Callable[[pl.Expr], pl.Expr]]]
    finish: Callable[..., pl.Series] = lambda reduced: reduced  # Takes one reduced column for each part.


def whole_type(bound: int | float) -> type[pl.DataType]:
    """The type that holds whole numbers up to `bound`."""
    if bound >= 2**127:
        raise exceeded("integer_bits", "A whole number could pass 127 bits. Multiply by 1.0 to use floats.")
    return pl.Int64 if bound < 2**63 else pl.Int128


def too_large(name: str) -> HorncellError:
    return invalid(f"The result for {name!r} is too large for a floating-point number.")


def total(values: pl.Series, *, mean: bool = False) -> Plan:
    """The sum, or the mean, of a column of finite numbers."""
    parts: list[tuple[pl.Series, str | Callable[[pl.Expr], pl.Expr]]] = [(values, "count")] if mean else []
    top = magnitude(values)
    decimal = _decimal(values, top) if values.dtype == pl.Float64 else (values, 1)
    if decimal is None:
        inner = _floats(values, top)
        if not mean:
            return inner
        return Plan(parts + inner.parts, lambda count, *sums: divide(inner.finish(*sums), count))
    whole, scale = decimal
    bound = (top * scale + 1) * len(values)
    if whole.dtype != pl.Float64 or bound >= EXACT_FLOAT:
        whole = whole.cast(whole_type(bound))
    parts.append((whole, "sum"))
    if mean:
        return Plan(parts, lambda count, sums: divide(sums, count.cast(pl.Int64) * scale))
    if values.dtype == pl.Float64:
        return Plan(parts, lambda sums: divide(sums, pl.Series([scale])))
    return Plan(parts, narrow)


def decimal_total(values: pl.Series, *, mean: bool = False) -> Plan:
    """The same of a column of decimals. A sum that a float would round is text."""
    units, places = values.to_physical(), cast("pl.Decimal", values.dtype).scale
    whole_type(max(magnitude(units), 10**places) * len(units))
    if mean:
        unit = pl.Series([10**places], dtype=pl.Int128)
        return Plan(
            [(units, "sum"), (units, "count")], lambda sums, n: divide(sums, n.cast(pl.Int128) * unit)
        )
    return Plan(
        [(units, "sum")], lambda sums: column_of("", [plain(Decimal(f"{n}e-{places}")) for n in sums])
    )


def divide(top: pl.Series, bottom: pl.Series) -> pl.Series:
    """Correctly rounded quotients; null where `bottom` is 0.

    Polars multiplies by the reciprocal of a constant, which makes 3 / 10 into 0.30000000000000004.
    """
    if any(side.dtype.is_integer() and magnitude(side) > EXACT_FLOAT for side in (top, bottom)):
        pairs = np.broadcast(*(np.array(side.to_list(), object) for side in (top, bottom)))
        return pl.Series(top.name, [a / b if b and a is not None else None for a, b in pairs], pl.Float64)
    with np.errstate(all="ignore"):
        quotients = _array(top) / _array(only(bottom, bottom != 0))
    return pl.Series(top.name, quotients, nan_to_null=True)


def _array(values: pl.Series) -> np.ndarray:
    return values.cast(pl.Float64).to_numpy()


def _without_nulls(floats: pl.Series) -> np.ndarray:
    return (floats.fill_null(0.0) if floats.has_nulls() else floats).to_numpy()


def _decimal(values: pl.Series, top: float) -> tuple[pl.Series, int] | None:
    """The values in units of their last digit, and the units in 1, if all have at most 15 digits."""
    array = _without_nulls(values)
    sample = array[:: len(array) // SAMPLE + 1]
    for places in range(MAX_PLACES + 1):
        scale = 10**places
        if top * scale >= 1e15:
            break
        if (np.rint(sample * scale) / scale == sample).all():
            units = np.empty_like(array)
            for start in range(0, len(array), BLOCK):
                part, out = array[start : start + BLOCK], units[start : start + BLOCK]
                misfits = np.rint(part * scale, out=out) / scale != part
                if misfits.any():
                    sample = part[misfits][:SAMPLE]
                    break
            else:
                return pl.Series(units), scale
    return None


def _floats(values: pl.Series, top: float) -> Plan:
    bits = 52 - len(values).bit_length()
    array = _without_nulls(values)
    sizes = (np.abs(array[start : start + BLOCK]) for start in range(0, len(array), BLOCK))
    least = min(part.min() or part.min(initial=top, where=part > 0) for part in sizes)
    high, low = math.frexp(top)[1], math.frexp(least)[1] - 53
    if high - low > MAX_SLICES * bits or high > 900 or low < -900:
        return Plan([(values, lambda part: part.drop_nulls().implode())], _fsums(values.name))
    shifts = [math.ldexp(1.5, unit + 52) for unit in range(high - bits, low, -bits)]
    return Plan([(values, partial(_slice_sum, shifts, place)) for place in range(len(shifts) + 1)], _add_up)


def _slice_sum(shifts: list[float], place: int, rest: pl.Expr) -> pl.Expr:
    """Adding a shift and taking it off again rounds away the bits of the later slices."""
    for shift in shifts[:place]:
        rest = rest - (rest + shift - shift)
    return (rest + shifts[place] - shifts[place] if place < len(shifts) else rest).sum()


def _add_up(first: pl.Series, *others: pl.Series) -> pl.Series:
    """The slices' sums added, with what each addition rounds away carried along (Knuth's two-sum)."""
    running, lost = first.to_numpy(), 0.0
    for other in others:
        before, addend = running, other.to_numpy()
        running = before + addend
        taken = running - before
        lost = lost + ((before - (running - taken)) + (addend - taken))
    return pl.Series(running + lost)


def _fsums(name: str) -> Callable[[pl.Series], pl.Series]:
    def finish(groups: pl.Series) -> pl.Series:
        try:
            return pl.Series([math.fsum(group) for group in groups.to_list()], dtype=pl.Float64)
        except OverflowError as error:
            raise too_large(name) from error

    return finish
