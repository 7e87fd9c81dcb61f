"""The placeholders in a payload: finding them, and exchanging them for others."""

import hashlib
import json

from msgspec import UNSET

from horncell.lazy import pl
from horncell.payloads.payload import Payload
from horncell.payloads.redaction.classes import CLASSES
from horncell.payloads.redaction.placeholders import PLACEHOLDER, placeholder

_SPELLED = ("value", "text", "extra", "blocks")


def marks_in(payload: Payload) -> set[str]:
    found = set(PLACEHOLDER.findall(_spelled(payload)))
    if payload.rows is not None:
        for texts in (pl.Series(payload.rows.columns, dtype=pl.String), *_marked(payload.rows).values()):
            found.update(texts.str.extract_all(PLACEHOLDER.pattern).explode().drop_nulls().unique())
    return found


def rekeyed(payload: Payload, secret: bytes, name: str) -> Payload:
    """`payload` with placeholders that equal no others, so that no guess at a real value can be tested."""
    key = hashlib.blake2b(name.encode(), key=secret).digest()
    # A class reads only part of its text, such as the digits, so the old placeholder goes into the key.
    fresh = {
        mark: placeholder(hashlib.blake2b(mark.encode(), key=key).digest(), CLASSES[mark[1:-18]], "")
        for mark in marks_in(payload)
    }
    if not fresh:
        return payload

    def exchanged(text: str) -> str:
        return PLACEHOLDER.sub(lambda found: fresh[found[0]], text)

    changes = json.loads(exchanged(_spelled(payload)))
    if (rows := payload.rows) is not None:
        marked, old, new = _marked(rows), [*fresh], [*fresh.values()]
        changes["rows"] = pl.DataFrame(
            (marked[c.name].str.replace_many(old, new).cast(c.dtype) if c.name in marked else c).alias(
                exchanged(c.name)
            )
            for c in rows
        )
    return payload.changed(**changes)


def _spelled(payload: Payload) -> str:
    parts = {name: getattr(payload, name) for name in _SPELLED}
    return json.dumps({name: part for name, part in parts.items() if part is not UNSET})  # It keeps NaN.


def _marked(rows: "pl.DataFrame") -> "dict[str, pl.Series]":
    """As text, the columns that hold a placeholder."""
    texts = {c.name: c.alias("").cast(pl.String) for c in rows if c.dtype in (pl.String, pl.Binary)}
    return {name: text for name, text in texts.items() if text.str.contains(PLACEHOLDER.pattern).any()}
