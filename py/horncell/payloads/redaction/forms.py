"""Redacting every form of a payload alike: its rows or value, its text, its notes and its native result."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable
from typing import Any

from msgspec import UNSET

from horncell.errors import HorncellError
from horncell.payloads.payload import Payload
from horncell.payloads.redaction.screen import Screen, hinted
from horncell.payloads.redaction.texts import delimited, literals
from horncell.payloads.results import LEAD_IN
from horncell.readers.text import read_text

FIELDS_NAMED = 20
_EMBEDDED = re.compile(
    r"^(?P<headings>\|.*\|)\s*\n\|[-:| ]+\|.*(?:\n\|.*)+|^```\w*\r?\n(?>(?:(?!```).*\n)*)```", re.MULTILINE
)
# Code is indented, or begins with a bracket or an assignment; prose has a space after its commas.
_DELIMITED = re.compile(
    r"^(?P<first>(?=\S)[^\n,;\t(=\[{]*+(?P<mark>[,;\t])[^\n(=\[{]*+)(?:\n(?=\S)(?=.*?(?P=mark)).*+)+",
    re.MULTILINE,
)
_NUMBER_CELL = re.compile(r'(?:^|[,;\t])"?[0-9][0-9 -]{8,22}"?(?:[,;\t]|\r?$)', re.MULTILINE)


def screened(screen: Screen, payload: Payload) -> Payload:
    """The payload with placeholders in it, or the same object if it needs none."""
    rows = None if payload.rows is None else screen.frame(payload.rows)
    value = payload.value if payload.value is UNSET else screen.value(payload.value)
    changed = rows is not payload.rows or value is not payload.value
    if not (changed or payload.result or payload.text or payload.blocks or payload.extra):
        return payload
    content = payload.result.get("content") if payload.result else None
    blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else payload.blocks
    parts = [str(b.get("text", "")) for b in blocks if b.get("type") == "text"]
    if payload.text is not None and "\n".join(parts) != payload.text:
        parts = [payload.text]
    if payload.verbatim and payload.is_text:
        shown = [screen.prose(_tables(screen, part)) for part in parts]
    else:
        shown = _texts(screen, parts, changed)
    attached = [text for block in blocks if (text := _attached(block))]
    texts = dict(zip([*parts, *attached], [*shown, *_texts(screen, attached, False)], strict=True))
    extra = _strings(payload.extra, lambda text: screen.prose(text, known=True))
    if not changed and extra == payload.extra and all(old == new for old, new in texts.items()):
        return payload
    if payload.text is not None:
        texts[payload.text] = "\n".join(shown)
    fields = {name: [*found] for name, found in screen.fields.items()}
    return payload.changed(
        rows=rows,
        value=value,
        text=None if payload.text is None else texts[payload.text],
        extra=extra,
        blocks=_strings(payload.blocks, lambda text: texts.get(text, text)),
        result=payload.result and _result(screen, payload, value, texts),
        redacted=merged(payload.redacted, fields),
    )


def merged(*reports: dict[str, list[str]]) -> dict[str, list[str]]:
    return {
        name: [*dict.fromkeys(field[:100] for report in reports for field in report.get(name, ()))][
            :FIELDS_NAMED
        ]
        for name in dict.fromkeys(name for report in reports for name in report)
    }


def _attached(block: dict[str, Any]) -> str:
    resource = block.get("resource")
    return str(resource.get("text", "")) if isinstance(resource, dict) else ""


def _texts(screen: Screen, texts: list[str], changed: bool) -> list[str]:
    """Texts that may each be data or prose. `changed` says that the data read from them had a find."""
    if not texts or not (
        changed or screen.restored or hinted((*screen.records, *screen.text), "\n".join(texts))
    ):
        return texts
    forms = [_form(text) for text in texts]
    coded = iter(
        literals(screen, [t for t, form in zip(texts, forms, strict=True) if form.value is not UNSET])
    )
    return [
        _mixed(screen, text)
        if form.is_text
        else next(coded)
        if form.rows is None
        else delimited(screen, text, form.rows.columns)
        for text, form in zip(texts, forms, strict=True)
    ]


def _mixed(screen: Screen, text: str) -> str:
    """Prose, and the records in it: a Markdown table, fenced data, data after a lead-in."""
    lead = LEAD_IN.match(text)
    if lead and not _form(rest := text[lead.end() :]).is_text:
        shown = _texts(screen, [rest], True)[0]
        return screen.prose(lead[0], known=True) + shown

    def embedded(found: re.Match[str]) -> str:
        if found["headings"]:
            return delimited(screen, found[0], found["headings"].split("|")[1:-1], "|")
        return found[0] if _form(found[0]).is_text else _texts(screen, [found[0]], True)[0]

    return screen.prose(_tables(screen, _EMBEDDED.sub(embedded, text)), known=True)


def _tables(screen: Screen, text: str) -> str:
    """Runs of delimited lines: a table that is ragged, has no header, or stands among other text."""

    def table(found: re.Match[str]) -> str:
        if not _NUMBER_CELL.search(found[0]):
            return found[0]
        first = found["first"]
        names = [] if _NUMBER_CELL.search(first) else first.split(found["mark"])
        return delimited(screen, found[0], [name.strip('\r"') for name in names], found["mark"])

    return _DELIMITED.sub(table, text) if hinted(screen.records, text) else text


def _form(text: str) -> Payload:
    with contextlib.suppress(HorncellError):
        return read_text(text) or Payload(text=text)
    return Payload(text=text)


def _result(screen: Screen, payload: Payload, value: Any, texts: dict[str, str]) -> dict[str, Any]:
    result = dict(payload.result or {})
    structured = result.get("structuredContent", UNSET)
    if structured is payload.value and structured is not UNSET:
        result["structuredContent"] = value
    elif isinstance(structured, dict) and structured.get("result", UNSET) is payload.value is not UNSET:
        result["structuredContent"] = {"result": value}
    elif structured is not UNSET:  # It only repeats the content.
        result["structuredContent"] = _strings(structured, lambda text: texts.get(text, text))
    if "content" in result:
        result["content"] = _strings(result["content"], lambda text: texts.get(text, text))
    if "_meta" in result:
        result["_meta"] = screen.value(result["_meta"])
    return result


def _strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _strings(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
