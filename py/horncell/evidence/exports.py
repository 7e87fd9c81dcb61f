"""A chain's inputs as JSON that a person can read and edit, and that reads back bit for bit.

A table is `{"columns": {name: type}, "rows": [[...], ...]}`. Other data is under `value`, and text under
`text`. JSON has no NaN, so a value with one is spelled out under `nonfinite`.
"""

from __future__ import annotations

import ast
import json
from typing import Any

import msgspec
from msgspec import UNSET

from horncell.lazy import pl
from horncell.payloads.digest import digest_of, digest_of_value
from horncell.payloads.payload import Payload
from horncell.readers.records import values_of

Json = dict[str, Any]


def needed(payload: Payload, *, text: bool) -> Payload:
    """Only the data, and with `text` also what it was read from."""
    kept = Payload(payload.rows, payload.value, payload.text if text or payload.is_text else None)
    kept.memo["digest"] = digest_of(payload)
    return kept


def input_digest(payload: Payload) -> str:
    """Of all that a step can tell about an input: its data, its columns' types and its text."""
    types = None if payload.rows is None else [*map(str, payload.rows.dtypes)]
    return digest_of_value([digest_of(payload), types, payload.text])


def export_of(certificate: Json, inputs: dict[str, Payload]) -> str:
    """The text of the file, with one row to a line."""
    parts = ",\n".join(f"{_line(ref)}: {{\n{_fields(data)}\n}}" for ref, data in inputs.items())
    signed = msgspec.json.format(_line(certificate), indent=2)
    return f'{{"certificate": {signed},\n"inputs": {{\n{parts}\n}}}}\n'


def payload_of(exported: Any) -> Payload:
    """An input as `export_of` wrote it. Raises ValueError if an edit has left it unreadable."""
    try:
        value = json.loads(exported["nonfinite"]) if "nonfinite" in exported else exported.get("value", UNSET)
        rows = _frame(exported["columns"], exported["rows"]) if "rows" in exported else None
        return Payload(rows, value, exported.get("text"))
    except (
        pl.exceptions.PolarsError,
        AttributeError,
        KeyError,
        OverflowError,
        SyntaxError,
        TypeError,
    ) as error:
        raise ValueError(str(error).partition("\n")[0][:300]) from error


def _line(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _lines(items: Any) -> str:
    return "[\n" + b",\n".join(map(msgspec.json.encode, items)).decode() + "\n]"


def _fields(data: Payload) -> str:
    fields = {} if data.text is None else {"text": _line(data.text)}
    if data.rows is not None:
        fields["columns"] = _line({name: str(kind) for name, kind in data.rows.schema.items()})
        rows = zip(*map(_cells, data.rows), strict=True) if data.rows.width else [()] * data.rows.height
        fields["rows"] = _lines(rows)
    elif data.value is not UNSET:
        try:
            json.dumps(data.value, allow_nan=False)
        except ValueError:
            fields["nonfinite"] = _line(json.dumps(data.value))
        else:
            listed = isinstance(data.value, list)
            fields["value"] = (
                _lines(data.value) if listed else msgspec.json.format(_line(data.value), indent=1)
            )
    return ",\n".join(f'"{name}": {text}' for name, text in fields.items())


def _cells(column: pl.Series) -> list[Any]:
    kind, column = column.dtype, column.alias("")  # Polars takes a name like ^a$ for a pattern.
    if kind == pl.Duration:
        return column.to_physical().to_list()
    if kind == pl.Binary or kind.is_decimal():
        return column.cast(pl.String).to_list()
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return values_of(column)


def _frame(columns: Json, rows: list[list[Any]]) -> pl.DataFrame:
    if any(len(row) != len(columns) for row in rows):
        raise ValueError(f"a row does not have {len(columns)} cells")
    if not columns:
        return pl.DataFrame(height=len(rows))
    cells = zip(*rows, strict=True) if rows else [()] * len(columns)
    kinds = (_type(ast.parse(kind, mode="eval").body) for kind in columns.values())
    return pl.DataFrame(dict(zip(columns, map(_column, cells, kinds), strict=True)))


def _column(cells: tuple[Any, ...], kind: pl.DataType) -> pl.Series:
    if kind.is_float():
        return pl.Series([None if cell is None else float(cell) for cell in cells], dtype=kind)
    if kind.is_integer() or kind in (pl.Boolean, pl.Null):
        return pl.Series(cells, dtype=kind)
    if kind == pl.Duration:
        return pl.Series(cells, dtype=pl.Int64).cast(kind)
    texts = pl.Series(cells, dtype=pl.String)
    if isinstance(kind, pl.Datetime):
        moments = texts.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit=kind.time_unit)
        return moments.dt.replace_time_zone("UTC").cast(kind) if kind.time_zone else moments
    if kind == pl.Date:
        return texts.str.to_date("%Y-%m-%d")
    return texts.str.to_time("%H:%M:%S%.f") if kind == pl.Time else texts.cast(kind)


def _type(node: ast.expr) -> pl.DataType:
    """The type that `str` spelled, such as `Decimal(precision=38, scale=2)`."""
    name, options = (node.func, node.keywords) if isinstance(node, ast.Call) else (node, [])
    kind = getattr(pl.datatypes, name.id, None) if isinstance(name, ast.Name) else None
    if not (isinstance(kind, type) and issubclass(kind, pl.DataType)):
        raise ValueError(f"{ast.unparse(node)[:80]} is not a type of column")
    return kind(**{str(option.arg): ast.literal_eval(option.value) for option in options})
