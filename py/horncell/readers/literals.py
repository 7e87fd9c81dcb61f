"""Python's `repr` of lists, tuples and dicts, rewritten as JSON.

`ast.literal_eval` takes about a hundred times the text's size in memory, so it sees only single strings.
"""

import ast
import datetime
import decimal
import re

import msgspec

from horncell.readers.records import plain

_ATOM = re.compile(
    r"""('(?>(?:[^'\\\n]++|\\.)*)'?|"(?>(?:[^"\\\n]++|\\.)*)"?"""
    r"""|b'(?>(?:[^'\\\n]++|\\.)*)'?|b"(?>(?:[^"\\\n]++|\\.)*)"?"""
    r"""|Decimal\('-?\d{1,60}(?:\.\d{1,60})?'\)|UUID\('[0-9a-f-]{36}'\)"""
    r"""|datetime\.(?:date|time|datetime)\([\d, ]{4,40}(?:tzinfo=datetime\.timezone\.utc)?\))"""
)
_SPELLINGS = {
    "None": "null",
    "True": "true",
    "False": "false",
    "nan": "NaN",
    "inf": "Infinity",
    ",)": "]",
    "(": "[",
    ")": "]",
}


def json_of_literal(text: str) -> str:
    """The same value as JSON. Anything else gives a `ValueError`, or text that is not JSON."""
    if "\0" in text:
        raise ValueError("not a Python literal")
    parts = _ATOM.split(text)
    between = "\0".join(parts[::2])
    for python, json in _SPELLINGS.items():
        between = between.replace(python, json)
    parts[::2] = between.split("\0")
    atoms = {atom: _json_of_atom(atom) for atom in set(parts[1::2])}
    parts[1::2] = map(atoms.__getitem__, parts[1::2])
    return "".join(parts)


def _json_of_atom(atom: str) -> str:
    if len(atom) > 1 and atom[0] == atom[-1] == "'" and atom.isprintable() and not re.search(r'["\\]', atom):
        return f'"{atom[1:-1]}"'
    maker, _, inside = atom[:-1].partition("(")
    try:
        if maker in ("Decimal", "UUID"):
            value = decimal.Decimal(inside[1:-1]) if maker == "Decimal" else inside[1:-1]
        elif maker.startswith("datetime."):
            zone = {"tzinfo": datetime.UTC} if "tzinfo" in inside else {}
            value = getattr(datetime, maker.partition(".")[2])(*map(int, re.findall(r"\d+", inside)), **zone)
        else:
            value = ast.literal_eval(atom)
    except (SyntaxError, TypeError, OverflowError) as error:
        raise ValueError("not a Python literal") from error
    return msgspec.json.encode(plain(value)).decode()
