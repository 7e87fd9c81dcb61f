"""The part of a form that a model is asked to write, as JSON Schema. `pl/questions/forms.pl` checks it."""

from horncell.call import Json

_COLUMN = {"type": "string", "description": "A column, or table.column in a related table"}
_AGG = {"enum": ["count", "count_distinct", "sum", "mean", "min", "max", "median"]}
_BUCKET = {"enum": ["day", "week", "month", "quarter", "year"]}
_OPS = ["eq", "neq", "gt", "gte", "lt", "lte", "between", "in", "not_in", "contains", "is_empty", "not_empty"]
_PLAIN = {"type": ["string", "number", "boolean"]}
_TEST = {"op": {"enum": _OPS}, "value": {"anyOf": [_PLAIN, {"type": "array", "items": _PLAIN}]}}


def _list(description: str, required: list[str], **properties: object) -> Json:
    item = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"type": "array", "description": description, "items": item}


FORM_SCHEMA = {
    "type": "object",
    "properties": {
        "from": {"type": "string", "description": "The table whose rows are listed, counted or summed"},
        "where": _list("All must hold. Dates are YYYY-MM-DD", ["column", "op"], column=_COLUMN, **_TEST),
        "by": _list("Groups", ["column"], column=_COLUMN, bucket=_BUCKET),
        "select": _list("Columns or aggregates; count needs no column", [], agg=_AGG, column=_COLUMN),
        "having": _list("Tests of groups", ["agg", "op", "value"], agg=_AGG, column=_COLUMN, **_TEST),
        "order": _list("Sort keys", ["desc"], agg=_AGG, column=_COLUMN, desc={"type": "boolean"}),
        "limit": {"type": "integer"},
        "distinct": {"type": "boolean"},
    },
    "required": ["from", "select"],
    "additionalProperties": False,
}
