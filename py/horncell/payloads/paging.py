"""Whether an object around an array says that it is one page of several."""

import re
from itertools import islice
from typing import Any

from horncell.payloads.paths import WRAPPER_KEYS, arrays_in, tables_in

# Names are compared in lower case, with letters only.
_NEXT = re.compile(
    r"(odata)?next(page)?(cursor|token|link|ur[il]|offset|marker|recordsurl)?|(next)?continuation(token)?"
    r"|lastevaluatedkey|has(more|next)(page|pages|results|data|items)?|more(results|records|available)?"
    r"|(is)?(truncated|partial)|incomplete(results)?"
)
_FINISHED = re.compile(r"done|islast(page)?")
_TOTAL = re.compile(
    r"(odata|total)count|total(size|results|items|records|rows|elements|hits)?|count|numfound"
)
_PAGES = re.compile(r"totalpages|pages|pagecount|numpages|lastpage")
_PAGING = re.compile(r"meta|(response)?metadata|pag(e|ing|ination|einfo)|links|info|cursors?")
_THING = re.compile(r"(?!request|query|search|trace|scroll)(\w*id|currency|subtotal|tax)")
_VAGUE = frozenset({"total", "count", "done", "pages"})  # An invoice has a total too, and a task can be done.


def says_more(value: Any) -> bool:
    if not isinstance(value, dict) or not (arrays := arrays_in(value)):
        return False
    tables = tables_in(value)
    keys, items = (tables or arrays)[0]
    counts = len(items), sum(len(items) for _, items in tables)
    for key in keys:
        fields = _fields(value)
        own = _VAGUE if not tables or any(_THING.fullmatch(_name(name)) for name in value) else ()
        if any(_says_more(name, field, counts) for name, field in fields.items() if name not in own):
            return True
        value = value[key]
    return False


def remarks(value: Any) -> dict[str, Any]:
    """The plain values that stand around an object's rows, by their names in lower-case letters."""
    found: dict[str, Any] = {}
    arrays = (tables_in(value) or arrays_in(value)) if isinstance(value, dict) else []
    for key in arrays[0][0] if arrays else ():
        found |= {name: field for name, field in _fields(value).items() if not isinstance(field, dict | list)}
        value = value[key]
    return found


def _name(key: str) -> str:
    return re.sub(r"[^a-z]", "", key[:60].lower())


def _fields(wrapper: dict[str, Any]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, field in islice(wrapper.items(), WRAPPER_KEYS):
        nested = isinstance(field, dict) and _PAGING.fullmatch(_name(key))
        fields |= _fields(field) if nested else {_name(key): field}
    return fields


def _says_more(name: str, field: Any, counts: tuple[int, int]) -> bool:
    """`counts` are those of the longest array and of all the arrays of records."""
    if _NEXT.fullmatch(name):
        return bool(field) and not isinstance(field, list) and field != "false"
    if _FINISHED.fullmatch(name):
        return field is False
    if isinstance(field, dict):  # As Elasticsearch gives its total.
        field = field.get("value")
    if isinstance(field, str) and re.fullmatch(r"[0-9]{1,18}", field):
        field = int(field)
    if type(field) is not int:
        return False
    if _TOTAL.fullmatch(name):
        return field > counts[0] and field != counts[1]
    return field > 1 and bool(_PAGES.fullmatch(name))
