"""What a numeric tool computes, and its forms as a payload and as JSON."""

from __future__ import annotations

import math
from typing import Any

import msgspec
from msgspec.structs import replace

from horncell.call import Json
from horncell.errors import HorncellError
from horncell.lazy import np
from horncell.numerics.arrays import Array, Operands, framed, named
from horncell.payloads.payload import Payload

# The column that holds a list, if it is not the result's quantity. A matrix has x0, x1 and so on.
COLUMNS = {"indices": "index", "outlier_indices": "index", "labels": "label"}


class Result(msgspec.Struct):
    figures: Json = {}  # Small, and sent even when the lists stay behind a ref. None is "not defined".
    lists: dict[str, Array] = {}  # Of one length, by their keys in the reply.
    aligned: bool = False  # The lists have an item for each place of the input.
    gaps: bool = False  # NaN in the lists is a null that the tool means.
    quantity: str = "value"
    axis: dict[str, Array] = {}  # Columns that only the records and the ref have.

    def finished(self, operands: Operands) -> Result:
        """Itself, checked, and with each number at the place that it had among the missing ones."""
        figures, lists = {key: _plain(figure) for key, figure in self.figures.items()}, dict(self.lists)
        for key, array in lists.items():
            for column in array.T if array.ndim > 1 else [array]:  # NumPy is slow along short rows.
                if np.isinf(column).any() if self.gaps else not np.isfinite(column).all():
                    raise out_of_range()
            if operands.kept is not None and self.aligned:
                lists[key] = np.full((len(operands.kept), *array.shape[1:]), np.nan)
                lists[key][operands.kept] = array
            elif operands.kept is not None and COLUMNS.get(key) == "index":
                lists[key] = np.flatnonzero(operands.kept)[array]
        if operands.missing:
            figures["missing_count"] = operands.missing
        return replace(self, figures=figures, lists=lists)

    def payload(self, *, records: bool) -> Payload:
        if not self.lists:
            return Payload(value=self.figures)
        columns = dict(self.axis)
        lists: dict[str, str | list[str]] = {}
        for key, array in self.lists.items():
            name = COLUMNS.get(key, self.quantity)
            columns |= (own := {name: array} if array.ndim == 1 else named("x", array))
            lists[key] = name if array.ndim == 1 else list(own)
        rows_key = "records" if records else ""
        return Payload(rows=framed(columns), extra=self.figures, lists=lists, rows_key=rows_key)

    def main(self) -> Array | None:
        """The list that another tool takes for its numbers: the last, since places come before values."""
        return next(reversed(self.lists.values()), None)

    def json(self) -> Json:
        """The figures and the lists, without records."""
        return {key: _nulled(array) for key, array in self.lists.items()} | self.figures


def out_of_range() -> HorncellError:
    return HorncellError("not_finite", "The result is beyond what a float64 holds. Scale the numbers down.")


def _nulled(array: Array) -> Any:
    return (np.where(np.isnan(array), None, array) if math.isnan(array.sum()) else array).tolist()  # type: ignore[call-overload]


def _plain(figure: Any) -> Any:
    """A figure in Python's own types."""
    if isinstance(figure, dict):
        return {key: _plain(item) for key, item in figure.items()}
    if isinstance(figure, list):
        return [_plain(item) for item in figure]
    if isinstance(figure, float):
        if not math.isfinite(figure):
            raise out_of_range()
        return float(figure)
    if isinstance(figure, np.ndarray | np.generic):
        if not np.isfinite(figure).all():
            raise out_of_range()
        return figure.tolist()
    return figure
