"""Frames against plain Python."""

import math
import operator
import statistics
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from horncell.frames import aggregates, reshape, specs
from horncell.frames.conditions import matches
from horncell.frames.expressions import evaluate
from horncell.readers.records import column_of, frame_of

WHOLE = st.integers(-(2**63), 2**63 - 1)
KEY = st.none() | st.integers(0, 3)
MONEY = st.integers(-(10**13), 10**13).map(lambda cents: cents / 100)


def grouped(pairs, op):
    """Each group's values beside its aggregate."""
    frame = frame_of([{"k": k, "v": v} for k, v in pairs])
    result = specs.group(frame, "k", {"v": op}).rows()
    assert [k for k, _ in result] == sorted({k for k, _ in pairs}, key=lambda k: (k is None, k))
    return [([v for k, v in pairs if k == key and v is not None], found) for key, found in result]


@given(st.lists(st.tuples(KEY, st.none() | WHOLE)) | st.lists(st.tuples(KEY, MONEY)))
def test_whole_numbers_and_money_are_exact(pairs):
    for values, found in grouped(pairs, "sum"):
        exact = sum(Fraction(str(v)) for v in values)
        assert found == (exact if isinstance(found, int) else float(exact))
    for values, found in grouped(pairs, "mean"):
        assert found == (float(sum(Fraction(str(v)) for v in values) / len(values)) if values else None)


@given(st.lists(st.tuples(KEY, st.none() | st.floats(-1e100, 1e100))))
def test_float_sums_are_accurate_in_any_order(pairs):
    pairs = [*pairs, (0, math.pi)]
    for (values, found), (_, again) in zip(grouped(pairs, "sum"), grouped(pairs[::-1], "sum"), strict=True):
        assert found == again == pytest.approx(math.fsum(values), rel=3e-16, abs=0)


@given(st.lists(st.tuples(KEY, st.integers(10**12, 10**12 + 999).map(lambda n: n / 8))))
def test_spread(pairs):
    for values, found in grouped(pairs, "std"):
        assert found == (pytest.approx(statistics.stdev(values), rel=1e-12) if values[1:] else None)


def test_large_float_sums_equal_fsum_whatever_the_chunks():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"k": random.integers(0, 5, 300_000), "v": random.normal(size=300_000)})
    expected = [(k, math.fsum(frame.filter(k=k)["v"])) for k in range(5)]
    for data in (frame, pl.concat([frame[777:], frame[:777]], rechunk=False)):
        assert specs.group(data, "k", {"v": "sum"}).rows() == expected


def test_both_engines_give_the_same_groups(monkeypatch):
    random, rows = np.random.default_rng(0), 250_000
    wide = random.normal(size=rows) * 10.0 ** random.integers(-200, 100, rows)
    frame = pl.DataFrame({"k": random.integers(0, 50, rows), "v": random.normal(size=rows), "wide": wide})
    frame = frame.with_columns(pl.when(pl.col("v") < 1).then("v"), big=pl.col("k") * 2**56)
    wanted = {"v": [*aggregates.OPS], "wide": "sum", "big": "sum"}
    streamed = specs.group(frame, "k", wanted)
    monkeypatch.setattr(aggregates, "STREAMED_ROWS", rows)
    assert streamed.equals(specs.group(frame, "k", wanted))


@given(st.lists(st.tuples(WHOLE, WHOLE), min_size=1), st.sampled_from(["+", "-", "*", "/", "//", "%"]))
def test_arithmetic(pairs, sign):
    op = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod"}[sign]
    expected = [getattr(operator, op)(a, b) if b or sign in "+-*" else None for a, b in pairs]
    assert evaluate(frame_of([{"a": a, "b": b} for a, b in pairs]), f"a {sign} b").to_list() == expected


@given(
    st.lists(st.none() | WHOLE), WHOLE, st.sampled_from(["eq", "ne", "lt", "le", "gt", "ge"]), st.booleans()
)
def test_comparisons_of_numbers_and_clean_text(values, pivot, op, as_text):
    frame = column_of("v", [str(v) if as_text and v is not None else v for v in values]).to_frame()
    expected = [op == "ne" if v is None else getattr(operator, op)(v, pivot) for v in values]
    assert matches(frame, [{"field": "v", "op": op, "value": pivot}]).to_list() == expected


@given(st.lists(KEY, min_size=1), st.booleans(), st.none() | st.integers(0, 3))
def test_sort_is_stable_with_nulls_last(values, desc, limit):
    values = values + [None] * 400
    expected = sorted(
        range(len(values)), key=lambda i: (values[i] is None, (values[i] or 0) * (1 - 2 * desc))
    )
    assert (
        specs.sorted_rows(column_of("v", values).to_frame(), "v", desc, limit).to_list() == expected[:limit]
    )


@given(st.lists(KEY), st.lists(KEY))
def test_left_join(ours, theirs):
    left, right = (column_of("k", keys).to_frame().with_row_index("n") for keys in (ours, theirs))
    rows, _ = reshape.join(left, right, [("k", "k")], "left", "_right")
    partners = [[j for j, other in enumerate(theirs) if key is not None and key == other] for key in ours]
    assert rows.rows() == [(i, ours[i], j) for i, found in enumerate(partners) for j in found or [None]]
