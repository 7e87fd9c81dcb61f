"""Joins and pivots, whose results can outgrow their inputs and so are measured before they are built."""

from __future__ import annotations

from collections.abc import Sequence

from horncell.errors import exceeded, invalid
from horncell.frames.aggregates import op_named, summarise
from horncell.frames.columns import column, identity, numbered, table, texts, unknown
from horncell.frames.compare import alike
from horncell.frames.functions import choose
from horncell.lazy import pl
from horncell.readers.records import column_of, values_of

JOINS = ("inner", "left", "right", "full", "semi", "anti", "cross")
MAX_CELLS = 50_000_000  # Of a pivot, and of a join that has more rows than its inputs together.
MAX_PIVOT_COLUMNS = 1_000


def join(
    left: pl.DataFrame, right: pl.DataFrame, on: Sequence[tuple[str, str]], how: str, suffix: str
) -> tuple[pl.DataFrame, dict[str, int]]:
    """The joined rows, in the left table's order, and how many rows of each side found no partner."""
    how = how.lower().replace("_", " ").removesuffix(" join").removesuffix(" outer")
    how = "full" if how == "outer" else how
    if how not in JOINS:
        raise unknown("join type", how, JOINS)
    if bool(on) == (how == "cross"):
        raise invalid("A cross join takes no `on`." if on else "Name the key columns to join on in `on`.")
    pairs = [alike(column(left, ours), column(right, theirs)) for ours, theirs in on]
    pairs = pairs or [(pl.zeros(left.height, eager=True), pl.zeros(right.height, eager=True))]
    ours, theirs = (numbered(side) for side in zip(*pairs, strict=True))
    names = ours.columns
    shared = ours.group_by(names).len("a").join(theirs.group_by(names).len("b"), on=names)
    a, b = shared["a"].cast(pl.Int64), shared["b"].cast(pl.Int64)
    alone = {"unmatched_left": left.height - int(a.sum()), "unmatched_right": right.height - int(b.sum())}
    ours, theirs = ours.with_row_index("left"), theirs.with_row_index("right")
    if how in ("semi", "anti"):
        kept = ours.join(shared, on=names, how="semi" if how == "semi" else "anti", maintain_order="left")
        return left[kept["left"]], alone
    height = int((a * b).sum())
    if height > left.height + right.height and height * (left.width + right.width) > MAX_CELLS:
        raise exceeded(
            "join_cells",
            f"This join would make {height:,} rows, over {MAX_CELLS:,} cells, because keys repeat on both "
            "sides. Join on more columns, or group one side first.",
        )
    rows = ours.join(
        theirs,
        on=names,
        how="inner" if how == "cross" else how,  # type: ignore[arg-type]
        maintain_order="right_left" if how == "right" else "left_right",
    )
    return _side_by_side(left, right, rows, on, suffix), alone


def _side_by_side(
    left: pl.DataFrame, right: pl.DataFrame, rows: pl.DataFrame, on: Sequence[tuple[str, str]], suffix: str
) -> pl.DataFrame:
    """A key that has one name on both sides appears once; other names that clash get the suffix."""
    merged = {ours for ours, theirs in on if ours == theirs}
    columns = {values.name: values for values in left.select(pl.all().gather(rows["left"]))}
    added = []
    for values in right.select(pl.all().gather(rows["right"])):
        name = values.name
        if name not in merged or name not in columns:
            added.append(values.alias(name + suffix if name in columns else name))
        elif rows["left"].has_nulls():
            columns[name] = choose(rows["left"].is_null(), values, columns[name]).alias(name)
    return table([*columns.values(), *added])


def pivot(keys: Sequence[pl.Series], across: pl.Series, op: str, values: pl.Series) -> pl.DataFrame:
    """One row for each distinct `keys` and one column for each distinct `across`, both in order."""
    if (width := identity(across).n_unique()) > MAX_PIVOT_COLUMNS:
        raise exceeded(
            "pivot_columns",
            f"{across.name!r} has {width:,} different values, and a pivot has at most "
            f"{MAX_PIVOT_COLUMNS:,} columns. Bucket or filter it, or use frame.group.",
        )
    safe = numbered([*keys, across]).get_columns()
    *groups, labels, cells = summarise(safe, [(f"{op} of {values.name}", op, values)]).get_columns()
    if groups:  # The cells come in key order, so a row of the pivot starts where its keys first appear.
        starts = numbered(groups).select(pl.struct(pl.all()).is_first_distinct()).to_series()
    else:
        starts = pl.int_range(len(cells), eager=True) == 0
    height = int(starts.sum())
    if height * width > MAX_CELLS:
        raise exceeded("pivot_cells", f"This pivot would have over {MAX_CELLS:,} cells. Use frame.group.")
    result = [group.filter(starts).alias(key.name) for group, key in zip(groups, keys, strict=True)]
    places = pl.DataFrame({"label": labels, "row": starts.cum_sum() - 1}).with_row_index("cell")
    heads = summarise([labels], []).to_series()
    parts = places.partition_by("label", as_dict=True)
    nowhere = pl.repeat(None, height, dtype=pl.UInt32, eager=True)
    by_label = {repr(label): part for (label,), part in parts.items()}  # By repr, since NaN is not itself.
    for head, name in zip(heads, texts(heads).fill_null("null"), strict=True):
        part = by_label[repr(head)]
        spread = cells.gather(nowhere.clone().scatter(part["row"], part["cell"])).alias(name)
        result.append(spread.fill_null(0) if op_named(op).startswith("count") else spread)
    return table(result)


def explode(frame: pl.DataFrame, field: str) -> pl.DataFrame:
    """One row for each item in the column. An empty list or a null gives none, and any other value one."""
    cells = values_of(column(frame, field))
    lists = [cell if isinstance(cell, list) else [] if cell is None else [cell] for cell in cells]
    if sum(map(len, lists)) * frame.width > MAX_CELLS:
        raise exceeded("explode_cells", f"Unnesting gives a table of at most {MAX_CELLS:,} cells.")
    rows = pl.Series([row for row, items in enumerate(lists) for _ in items], dtype=pl.UInt32)
    return frame[rows].with_columns(column_of(field, [item for items in lists for item in items]))
