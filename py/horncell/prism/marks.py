"""The Vega-Lite specification of a design that `pl/prism/charts.pl` chose.

The data goes in under the fixed names x, y and series, so no column name is read as a path or an expression.
"""

from __future__ import annotations

import re
import textwrap

from horncell.call import Json
from horncell.errors import invalid
from horncell.frames.columns import column, finite, numbers, texts
from horncell.frames.dates import dates
from horncell.lazy import np, pl
from horncell.readers.records import records_of

MOST_POINTS = 4_000
MOST_LABELS = 40
MARKED_POINTS = 60  # A line with no more has a dot at each.
BINS = 20
LETTER = 7  # Pixels.
TICKS = 6  # On an axis of time.
DAY = 86_400_000  # Milliseconds.
LONGEST_LABEL = 200
BLANK = "(blank)"
_UNWRITABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # XML has no way to hold these.
_STYLE = {
    "mark": {"aria": False},  # Vega-Lite would write the axes' titles into an expression, barely escaped.
    "view": {"stroke": None},
    "title": {"anchor": "start", "fontSize": 15, "subtitleColor": "#555", "offset": 12},
    "axis": {"labelFontSize": 11, "titleFontSize": 12, "gridColor": "#e6e6e6", "labelLimit": 200},
}


def points_of(frame: pl.DataFrame, design: Json) -> tuple[pl.DataFrame, list[str]]:
    """What is drawn, and a note for each way in which that is less than the table."""
    x = _along(column(frame, design["x"]), design["axis"]).alias("x")
    parts = []
    for name in design["y"]:
        series = _labels(column(frame, design["series"])) if design["series"] else pl.lit(_label(name))
        parts.append(pl.DataFrame([x, _measure(column(frame, name)).alias("y")]).with_columns(series=series))
    every = pl.concat(parts) if parts else x.to_frame()
    points = every.drop_nulls()
    notes = [f"{every.height - points.height:,} with no value left out"] * (points.height < every.height)
    if points.is_empty():
        raise invalid("There is nothing to draw: no row has values in the chart's columns.")
    if design["form"] == "histogram":
        try:
            counts, edges = np.histogram(points["x"].to_numpy(), min(BINS, points["x"].n_unique()))
        except ValueError as error:
            raise invalid(
                f"The values of {design['x']} are too large for their spread to be binned."
            ) from error
        return pl.DataFrame({"x": edges[:-1], "end": edges[1:], "y": counts}), notes
    if design["form"] == "pie" and (points["y"] < 0).any():
        raise invalid("A pie cannot show negative values. Ask for a bar chart.")
    if design["axis"] == "category" and (labels := points["x"].n_unique()) > MOST_LABELS:
        sizes = points.group_by("x", maintain_order=True).agg(pl.col("y").abs().max())
        largest = sizes.sort("y", descending=True, maintain_order=True).head(MOST_LABELS)
        points = largest.select("x").join(points, "x", maintain_order="left_right")
        notes.append(f"the {MOST_LABELS} largest of {labels:,}")
    if points.height > MOST_POINTS:
        kept = _thinned(points, design["form"])
        return kept, [*notes, f"{kept.height:,} of {points.height:,} points"]
    return points, notes


def specification(points: pl.DataFrame, design: Json, words: Json, width: int, height: int) -> Json:
    """`words` has the `title`, the `notes` below it, and the names of `x`, `y` and `series`."""
    form, axis = design["form"], design["axis"]
    x: Json = {"field": "x", "title": _label(words["x"]), **_scale(axis, points["x"])}
    y: Json = {"field": "y", "type": "quantitative", "title": _label(words["y"])}
    series = {"field": "series", "type": "nominal", "title": _label(words["series"]) or None}
    several = bool(design["series"]) or len(design["y"]) > 1
    mark: Json = {"type": form}
    encoding: Json = {"x": x, "y": y} | ({"color": series} if several else {})
    if axis == "category" and not design["sideways"]:
        x["axis"] = {
            "labelAngle": 0 if (points["x"].unique().str.len_chars() + 1).sum() * LETTER < width else -45
        }
    if form == "bar" and design["sideways"]:
        encoding |= {"x": y, "y": x} | ({"yOffset": {"field": "series"}} if several else {})
        height = max(height, min(points.height * 16, 4 * height))
    elif form == "bar":
        encoding |= {"xOffset": {"field": "series"}} if several else {}
    elif form == "line":
        mark["point"] = points["x"].n_unique() <= MARKED_POINTS
    elif form == "scatter":
        mark, y["scale"] = {"type": "circle", "opacity": 0.6}, {"zero": False}
    elif form == "histogram":
        mark, x["bin"] = {"type": "bar"}, {"binned": True}
        encoding["x2"] = {"field": "end"}
    elif form == "pie":
        colour = {"field": "x", "type": "nominal", "title": x["title"], "sort": None}
        mark, encoding = {"type": "arc", "stroke": "white"}, {"theta": y, "color": colour}
    elif form == "heatmap":
        mark, encoding = {"type": "rect"}, {"x": x, "y": series, "color": y}
    return {
        "title": {
            "text": _label(words["title"]),
            "subtitle": textwrap.wrap(_UNWRITABLE.sub(" ", words["notes"]), width // LETTER, max_lines=6),
        },
        "width": width,
        "height": height,
        "padding": 14,
        "data": {"values": records_of(points)},
        "mark": mark,
        "encoding": encoding,
        "config": _STYLE,
    }


def _scale(axis: str, values: pl.Series) -> Json:
    if axis == "time":
        days = (values % DAY == 0).all()
        few = days and np.ptp(values.to_numpy()) <= TICKS * DAY
        dated = {"format": "%Y-%m-%d" if days else "%Y-%m-%d %H:%M", "tickCount": "day" if few else TICKS}
        return {"type": "temporal", "scale": {"type": "utc"}, "axis": dated}
    if axis == "number":
        return {"type": "quantitative", "scale": {"zero": False}}
    if axis == "category":
        return {"type": "nominal", "sort": None}
    ticks = {"labelAngle": 0, "labelOverlap": True, "labelSeparation": 8}
    return {"type": "ordinal", "axis": ticks | {"ticks": values.n_unique() <= MOST_LABELS}}


def _along(values: pl.Series, axis: str) -> pl.Series:
    if axis == "time":
        return dates(values).cast(pl.Datetime("ms")).dt.epoch("ms")
    if axis == "number":
        return _measure(values)
    return values if axis == "ordered" and values.dtype.is_numeric() else _labels(values)


def _measure(values: pl.Series) -> pl.Series:
    return finite(numbers(values, " to draw").cast(pl.Float64))


def _labels(values: pl.Series) -> pl.Series:
    return texts(values).str.replace_all(_UNWRITABLE.pattern, " ").str.head(LONGEST_LABEL).fill_null(BLANK)


def _label(text: str) -> str:
    return _UNWRITABLE.sub(" ", text)[:LONGEST_LABEL]


def _thinned(points: pl.DataFrame, form: str) -> pl.DataFrame:
    """A seeded sample of a scatter. Of a line, each stretch's highest and lowest, to keep every spike."""
    if form == "scatter":
        return points.sample(MOST_POINTS, seed=0)
    stretch = pl.int_range(pl.len()) * (MOST_POINTS // 2) // pl.len()
    ordered = points.sort("series", "x").with_columns(stretch=stretch).with_row_index("row")
    ends = [pl.col("row").get(pl.col("y").arg_min()), pl.col("row").get(pl.col("y").arg_max()).alias("high")]
    rows = ordered.group_by("series", "stretch").agg(ends)
    return ordered[pl.concat([rows["row"], rows["high"]]).unique().sort()].select(points.columns)
