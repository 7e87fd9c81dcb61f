"""Headings, paragraphs and tables as Markdown, HTML or plain text. Whatever is in them stays text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import Literal, NamedTuple

from horncell.lazy import pl
from horncell.payloads.payload import Payload
from horncell.payloads.rendering import cell_text, markdown_text, written
from horncell.readers.records import values_of

Markup = Literal["markdown", "html", "text"]
_STYLE = (
    "body{font:15px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}"
    "table{border-collapse:collapse}th,td{border-bottom:1px solid #ddd;padding:.25rem .75rem;"
    "text-align:left;white-space:pre-wrap}.n{text-align:right;font-variant-numeric:tabular-nums}"
)


class Heading(NamedTuple):
    level: int
    text: str


Part = Heading | str | Payload  # Text is a paragraph, and a payload a table.


def document(parts: Sequence[Part], markup: Markup) -> str:
    if markup != "html":
        return "\n\n".join(map(_markdown if markup == "markdown" else _plain, parts)) + "\n"
    title = next((part.text for part in parts if isinstance(part, Heading)), "Table")
    head = f'<!doctype html>\n<meta charset="utf-8">\n<title>{escape(title)}</title>\n<style>{_STYLE}</style>'
    return "\n".join([head, *map(_html, parts)]) + "\n"


def rounded(frame: pl.DataFrame) -> pl.DataFrame:
    """For a reader: two decimals, or four figures of a number below one."""
    floats = [values for values in frame if values.dtype.is_float()]
    return frame.with_columns(
        each.round(2).zip_with(each.abs() >= 1, each.round_sig_figs(4)) for each in floats
    )


def _markdown(part: Part) -> str:
    if isinstance(part, Heading):
        return f"{'#' * part.level} {markdown_text(part.text)}"
    if isinstance(part, Payload):
        return written(part, "markdown")
    text = markdown_text(part.strip())
    return f"\\{text}" if text.startswith(("#", ">", "- ", "+ ", "--")) else text


def _html(part: Part) -> str:
    if isinstance(part, Heading):
        return f"<h{part.level}>{escape(part.text)}</h{part.level}>"
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>"
    sides = [' class="n"' if kind.is_numeric() else "" for kind in part.table().dtypes]

    def line(tag: str, cells: Sequence[str]) -> str:
        both = zip(sides, cells, strict=True)
        return "<tr>" + "".join(f"<{tag}{side}>{escape(cell)}</{tag}>" for side, cell in both) + "</tr>"

    lines = (line("td" if place else "th", cells) for place, cells in enumerate(_rows(part)))
    return "\n".join(["<table>", *lines, "</table>"])


def _plain(part: Part) -> str:
    if not isinstance(part, Payload):
        return part if isinstance(part, str) else part.text
    rows = [[" ".join(cell.split()) for cell in row] for row in _rows(part)]
    widths = [min(max(map(len, cells)), 40) for cells in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _rows(data: Payload) -> Iterator[Sequence[str]]:
    frame = data.table()
    yield frame.columns
    yield from zip(*(map(cell_text, values_of(values)) for values in frame), strict=True)
