"""Numbers in any of their forms as a float64 array, in which NaN stands for a missing one."""

from __future__ import annotations

import binascii
import math
from typing import TYPE_CHECKING, Any

import msgspec

from horncell.errors import HorncellError, invalid
from horncell.frames.columns import NAMES_SHOWN, column, numbers
from horncell.lazy import np, pl
from horncell.numerics.arguments import Series, Vectors, check_size
from horncell.numerics.packed import Packed
from horncell.payloads.holding import is_ref
from horncell.readers.records import check_width, values_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
else:
    Array = Any

AT_ONCE = 20_000  # Numbers of a list converted between two chances for another thread to run.


def given_for(args: Series, operand: str) -> tuple[Any, bool]:
    """What the call gives for an operand, and whether that is base64. Plain numbers come before those."""
    plain = [getattr(args, operand), *((args.payload, args.cache_ref) if operand == "data" else ())]
    if (found := [each for each in plain if each is not None])[1:]:
        raise invalid("Give the numbers once: as `data`, `payload` or `cache_ref`.")
    if found:
        return found[0], False
    encoded = getattr(args, f"{operand}_b64")
    return encoded, encoded is not None and not is_ref(encoded)


def inline(given: Any, args: Series, encoded: bool = False) -> Array | None:
    """The numbers in `given`, or None if it is a ref, records or anything else that is read as a table."""
    if encoded:
        array = _unpacked(Packed(_decoded(given), "<f4" if args.dtype == "float32" else "<f8"))
    elif isinstance(given, np.ndarray):
        array = given
    elif isinstance(given, Packed) or (isinstance(given, dict) and given.keys() >= {"packed", "dtype"}):
        array = _unpacked(given)
    elif not isinstance(given, list) or (array := _listed(given)) is None:  # type: ignore[assignment]
        return None
    check_size(array.size, "The input has")
    return shaped(array, args)


def shaped(array: Array, args: Series) -> Array:
    """A flat list cut into the vectors that the call asks for, in one layout so that sums have one order."""
    if isinstance(args, Vectors) and args.columns and array.ndim == 1:
        if len(array) % args.columns:
            raise invalid(f"{len(array):,} numbers do not make whole vectors of {args.columns:,} `columns`.")
        array = array.reshape(-1, args.columns)
    return np.asfortranarray(array, np.float64)


def _decoded(text: str) -> bytes:
    step = AT_ONCE * 16  # Whole groups of four characters.
    try:
        parts = (text[start : start + step] for start in range(0, len(text), step))
        return b"".join([binascii.a2b_base64(part, strict_mode=True) for part in parts])
    except ValueError as error:
        raise invalid(f"The numbers are not standard base64, padded and on one line: {error}.") from error


def _unpacked(given: Any) -> Array:
    try:
        packed = given if isinstance(given, Packed) else msgspec.convert(given, Packed)
        if np.dtype(packed.dtype).kind not in "fiu" or len(packed.shape) not in (1, 2):
            raise ValueError("they are neither a series nor a matrix of real numbers")
        return np.asarray(packed.array())
    except (TypeError, ValueError) as error:
        raise invalid(f"The bytes cannot be read as numbers: {error}. Check `dtype`.") from error


def _listed(items: list[Any]) -> Array | None:
    nested = bool(items) and isinstance(items[0], list)
    kind: Any = list[list[float | None]] if nested else list[float | None]
    step = AT_ONCE // (len(items[0]) or 1) + 1 if nested else AT_ONCE
    try:
        parts = (msgspec.convert(items[at : at + step], kind) for at in range(0, len(items) or 1, step))
        return np.concatenate([np.array(part, np.float64) for part in parts])
    except msgspec.ValidationError:
        return None
    except ValueError as error:
        raise invalid("The vectors differ in length. Give each the same count of numbers.") from error


def table_of(array: Array) -> pl.DataFrame:
    """A series as the column `value`, and a matrix as the columns x0, x1 and so on."""
    return framed({"value": array} if array.ndim == 1 else named("x", array))


def named(prefix: str, matrix: Array) -> dict[str, Array]:
    check_width(matrix.shape[1])
    return {f"{prefix}{place}": matrix[:, place] for place in range(matrix.shape[1])}


def framed(columns: dict[str, Array]) -> pl.DataFrame:
    gaps = {name: array.dtype.kind == "f" and math.isnan(array.sum()) for name, array in columns.items()}
    return pl.DataFrame({name: pl.Series(name, a, nan_to_null=gaps[name]) for name, a in columns.items()})


def series_in(table: pl.DataFrame, field: str | None) -> Array:
    """The column named, or else the one that the table leaves no doubt about."""
    if field is None and table.width:
        numeric = _numeric(table)
        choices = [name for name in ("value", "magnitude") if name in numeric] or numeric or table.columns
        if len(choices) > 1:
            raise invalid(f"Name the column with `field`: {', '.join(choices[:NAMES_SHOWN])}.")
        field = choices[0]
    check_size(table.height, "The input has")
    return _floats(column(table, field or "value"))


def matrix_in(table: pl.DataFrame, field: str | list[str] | None) -> Array:
    """The columns named or all of them, or else one column in which each cell is a vector."""
    if not field and len(numeric := _numeric(table)) not in (0, table.width):
        raise invalid(
            f"Name the columns with `field`. These hold numbers: {', '.join(numeric[:NAMES_SHOWN])}."
        )
    chosen = [column(table, name) for name in ([field] if isinstance(field, str) else field or table.columns)]
    check_size(table.height * len(chosen), "The input has")
    if len(chosen) == 1 and (chosen[0].dtype == pl.Binary or chosen[0].dtype.is_nested()):
        if (array := _listed(values_of(chosen[0]))) is None:
            raise invalid(f"Column {chosen[0].name!r} must hold a list of numbers in every row.")
        check_size(array.size, "The input has")
        return np.asfortranarray(array)
    return _floats(chosen[0]) if len(chosen) == 1 else np.array([_floats(each) for each in chosen]).T


def _numeric(table: pl.DataFrame) -> list[str]:
    return [name for name, kind in table.schema.items() if kind.is_numeric()]


def _floats(values: pl.Series) -> Array:
    if not values.dtype.is_float():
        values = numbers(values)
    return values.cast(pl.Float64).to_numpy()


class Operands(msgspec.Struct):
    """A call's numbers, with no gaps left."""

    arrays: list[Array]
    missing: int = 0
    kept: Array | None = None  # For each place of the first operand, whether it stayed.

    def places(self) -> Array:
        """The index that each number of the first operand had in the input."""
        if self.kept is None:
            return np.arange(len(self.arrays[0]), dtype=np.float64)
        return np.flatnonzero(self.kept).astype(np.float64)


def complete(arrays: list[Array], args: Series) -> Operands:
    """The operands, checked, with their missing numbers treated as the call says."""
    for array in arrays:
        if not array.size:
            raise HorncellError("empty_input", "There are no numbers to work on: the input is empty.")
        if array.ndim > 1 and not isinstance(args, Vectors):
            raise invalid("The tool takes one series, and this is a matrix. Pick a column with `field`.")
    if isinstance(args, Vectors):
        arrays = [array.reshape(len(array), -1) for array in arrays]
    if args.paired and len({len(array) for array in arrays}) > 1:
        raise invalid(
            f"The series must be of one length, and have {len(arrays[0]):,} and {len(arrays[1]):,}."
        )
    if all(math.isfinite(array.sum()) for array in arrays):
        return Operands(arrays)
    for array in arrays:
        if (infinite := np.isinf(array)).any():
            place = np.argwhere(infinite)[0][0]
            raise HorncellError(
                "not_finite", f"The number at index {place} is infinite. Filter it out first."
            )
    return _filled(arrays, args)


def _filled(arrays: list[Array], args: Series) -> Operands:
    gaps = [np.isnan(array) for array in arrays]
    if not (count := int(sum(gap.sum() for gap in gaps))):
        return Operands(arrays)
    if args.missing == "refuse":
        place = next(np.argwhere(gap)[0][0] for gap in gaps if gap.any())
        raise HorncellError(
            "missing_values",
            f"{count:,} of the numbers are null or NaN, the first at index {place}. "
            'Say what to do with them: `missing` is "skip", "interpolate" or "zero".',
        )
    if args.missing == "zero":
        return Operands([np.nan_to_num(array) for array in arrays], count)
    if args.missing == "interpolate":
        return Operands([np.apply_along_axis(_bridged, 0, array) for array in arrays], count)
    kept: list[Any] = [~gap.reshape(len(gap), -1).any(axis=1) for gap in gaps]
    if args.paired:
        kept = [np.logical_and.reduce(kept)] * len(kept)
    return Operands([_some(array[rows]) for array, rows in zip(arrays, kept, strict=True)], count, kept[0])


def _bridged(series: Array) -> Array:
    known = _some(np.flatnonzero(~np.isnan(series)))
    return np.interp(np.arange(len(series)), known, series[known])


def _some(array: Array) -> Array:
    if not array.size:
        raise HorncellError("empty_input", "There are no numbers to work on: all are null or NaN.")
    return array
