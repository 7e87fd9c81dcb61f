"""A goal as the tokens that `pl/planner/requests.pl` reads: words, marks and values in a known notation."""

import contextlib
import datetime
import re
from typing import Any

import msgspec

from horncell.call import Json
from horncell.catalog.lexical import terms
from horncell.planning.contracts import stems

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?i:(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?)\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_NOTATIONS = {
    "quoted": r"""(?<!\w)(?:"[^"]+"|“[^”]+”|`[^`]+`|'(?:[^']|'(?=\w))+?'(?!\w))""",
    "data": r"\[(?:[^\[\]]|\[[^\[\]]{0,500}\]){0,2000}\]|\{(?:[^{}]|\{[^{}]{0,500}\}){0,2000}\}",
    "url": r"(?:https?://|www\.)[^\s<>\"']*[\w/]",
    "email": r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+",
    "path": r"(?<![\w/])(?:~|\.{1,2})?/[\w./-]*\w|[\w/-]{1,200}\.[a-z]{2,4}\b",
    "date": r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::[\d.]*\d)?Z?)?"
    r"|\d{1,2}/\d{1,2}/\d{2,4}"
    rf"|{_MONTH} {_DAY}\b(?:,? \d{{4}})?|{_DAY} (?:of )?{_MONTH}\b(?:,? \d{{4}})?",
    "time": r"\d{1,2}(?::\d\d)? ?(?i:[ap]m)\b|\d{1,2}:\d\d",
    "phone": r"\+\d[\d -]{6,18}\d|\(?\d{3}\)?[ -]\d{3}-\d{4}",
    "number": r"(?<!\w)-?(?:\d{1,3}(?:,\d{3}){1,6}|\d{1,30})(?:\.\d{1,30})?"
    r"(?:(?=[a-z]{1,3}\b)|(?!\w|[-.]\d))",
    "code": r"(?=[\w-]{0,60}\d)\w+(?:-\w+)*",
    "word": r"[^\W_]+",
    "mark": r"[^\s_]|\n",
}
_TOKEN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _NOTATIONS.items()))


def tokens(goal: str) -> list[Json]:
    found = []
    for match in _TOKEN.finditer(goal):
        kind, text = match.lastgroup or "", match[0]
        if kind == "quoted":
            text = text[1:-1]
            inner = _TOKEN.fullmatch(text)
            if inner and inner.lastgroup in ("url", "email", "date", "time", "phone"):
                kind = inner.lastgroup
        found.append(
            {
                "kind": kind,
                "text": text,
                "word": text.casefold() if kind in ("word", "mark") else "",
                "stems": stems(text) if kind != "word" else terms(text.casefold()) or [text.casefold()],
                "capital": text[0].isupper(),
                "value": _value(kind, text),
                "start": match.start(),
                "end": match.end(),
            }
        )
    return found


def _value(kind: str, text: str) -> Any:
    if kind == "number":
        return float(text.replace(",", "")) if "." in text else int(text.replace(",", ""))
    if kind == "data":
        with contextlib.suppress(msgspec.DecodeError):
            return msgspec.json.decode(text)
        return [item.strip(" '\"") for item in text[1:-1].split(",")] if text[0] == "[" else text
    if (
        kind == "date"
        and (month := re.search(_MONTH, text))
        and len(numbers := re.findall(r"\d+", text)) == 2
    ):
        with contextlib.suppress(ValueError):
            number = _MONTHS.index(month[0][:3].lower()) + 1
            return datetime.date(int(numbers[1]), number, int(numbers[0])).isoformat()
    return text
