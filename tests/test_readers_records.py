"""Records survive the trip to a frame and back, and text is read as data only when it is data."""

import datetime
import decimal
import json
import math
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from horncell.errors import HorncellError
from horncell.readers.records import frame_of, member, records_of
from horncell.readers.text import read_text


def parse_text(text):
    """The frame or the value in the text, or None."""
    found = read_text(text)
    return found and (found.value if found.rows is None else found.rows)


ROOT = Path(__file__).parent.parent
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
values = st.recursive(
    scalars, lambda x: st.lists(x, max_size=3) | st.dictionaries(st.text(), x, max_size=3), max_leaves=5
)
records = st.lists(st.dictionaries(st.sampled_from(["a", "b", "", "*", "^a$"]), values), max_size=5)


@given(records)
def test_any_records_come_back(rows):
    keys = {key: None for row in rows for key in row}
    back = records_of(frame_of(rows))
    assert back == [keys | row for row in rows]
    for row, again in zip(rows, back, strict=True):
        assert all(isinstance(value, bool) == isinstance(again[key], bool) for key, value in row.items())


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ([1, 2.5], pl.Float64),
        ([2**63, 1], pl.Int128),
        ([2**200, 1], pl.Binary),
        ([2**53 + 1, 0.5], pl.Binary),
        ([1, "1", True], pl.Binary),
        (["007", "2024-01-02T03:04:05+05:30"], pl.String),
        ([1] * 50_000 + ["late"], pl.Binary),
        ([None] * 50_000 + [0.5], pl.Float64),
    ],
    ids=range(8),
)
def test_a_column_gets_a_type_that_holds_every_value(column, kind):
    rows = [{"x": value} for value in column]
    frame = frame_of(rows)
    assert frame["x"].dtype == kind
    assert records_of(frame) == rows


def test_what_json_has_no_number_for_leaves_as_text():
    frame = frame_of([{"x": math.nan, "y": {"z": [math.inf]}}, {"x": -math.inf, "y": None}])
    assert records_of(frame) == [{"x": "NaN", "y": {"z": ["Infinity"]}}, {"x": "-Infinity", "y": None}]


def test_typed_columns_leave_as_json():
    row = {
        "at": datetime.datetime(2024, 1, 2, 3, 4, 5, tzinfo=datetime.UTC),
        "on": datetime.date(2024, 1, 2),
        "price": decimal.Decimal("1.10"),
        "exact": decimal.Decimal("0.12345678901234567890123"),
        "nested": {"on": [datetime.date(2024, 1, 2)]},
    }
    assert records_of(pl.DataFrame([row])) == [
        {
            "at": "2024-01-02T03:04:05Z",
            "on": "2024-01-02",
            "price": 1.1,
            "exact": "0.12345678901234567890123",
            "nested": {"on": ["2024-01-02"]},
        }
    ]


def test_a_member_of_ragged_objects_is_typed():
    column = frame_of([{"o": {"n": 1}}, {"o": {}}, {"o": [2]}])["o"]
    assert member(column, "n").to_list() == [1, None, None]
    assert member(column, -1).to_list() == [None, None, 2]


def test_records_that_share_no_keys_are_refused_by_name():
    with pytest.raises(HorncellError) as refused:
        frame_of([{f"k{n}": n} for n in range(10_000)])
    assert refused.value.details == {"limit": "absent_cells"}


@given(records.filter(bool))
def test_each_spelling_of_records_is_read(rows):
    lines = "\n".join(json.dumps(row) for row in rows * 2)
    assert parse_text(json.dumps(rows, indent=1)) == rows
    assert parse_text(f"```json\n{json.dumps(rows)}\n```\n") == rows
    assert parse_text(lines) == rows * 2
    assert parse_text(str(rows)) == rows


def test_what_database_drivers_print_is_read():
    row = {
        "d": decimal.Decimal("1.50"),
        "on": datetime.date(2024, 1, 2),
        "t": (1,),
        "s": "None",
        "i": math.inf,
    }
    assert parse_text(str([row])) == [{"d": 1.5, "on": "2024-01-02", "t": [1], "s": "None", "i": math.inf}]


@pytest.mark.parametrize(
    "text",
    [
        "name,amount\nAnn,1.5\nBob,2\n",
        "name\tamount\r\nAnn\t1.5\r\nBob\t2",
        "```csv\nname;amount\nAnn;1,5\nBob;2\n```",
        "Found 2 rows:\n\nname,amount\nAnn,1.5\nBob,2\n",
        '"name","amount"\n"Ann","1.5"\n"Bob","2"\n',
    ],
)
def test_delimited_text_is_a_frame(text):
    assert records_of(parse_text(text)) == [{"name": "Ann", "amount": 1.5}, {"name": "Bob", "amount": 2}]


def test_text_says_what_was_skipped():
    found = read_text("name,amount\nAnn,1\nBob,2\nTotal,3\n")
    assert found.rows.height == 2
    assert "totals on line 4" in found.extra["notes"][0]


def test_an_ambiguous_table_names_the_cause():
    with pytest.raises(HorncellError, match=r"line 2: '01/02/2024' in column 'on' could have its day or"):
        parse_text("name,on\nAnn,01/02/2024\nBob,03/04/2024\n")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "42",
        "Hello, world\nGoodbye, moon\nSee you, sun\n",
        "Dear Ann,\n\nthanks, it came.\nYours,\nBob\n",
        "2024-01-01 10:00:00,123 INFO up\n2024-01-01 10:00:01,456 INFO down\n",
        "INFO\tserver\tstarted\nINFO\tserver\tready\nWARN\tdisk\tlow\n",
        "[INFO] started, pid 1\n[INFO] ready, pid 1\n",
        "[FILE] a.csv\n[DIR] b\n",
        "[1] see also\n",
        "import a,b\nx,y = 1,2\nprint(x,y)\n",
        "\tmov\teax,1\n\tmov\tebx,2\n\tint\t80\n",
        "     1\tfirst line\n     2\tsecond line\n",
        "a{color:red;margin:0}\nb{color:blue;margin:1}\n",
        "[__import__('os').getcwd()]",
        "```python\nname,amount\nAnn,1\n```",
        "```\n[1]\n```\nand\n```\n[2]\n```",
    ],
)
def test_prose_logs_and_code_are_not_data(text):
    assert parse_text(text) is None


def test_no_source_file_or_page_of_this_project_is_data():
    files = [
        path
        for pattern in ("py/**/*.py", "kernel/*.pl", "docs/*.md", "LICENSE")
        for path in ROOT.glob(pattern)
    ]
    assert [path for path in files if parse_text(path.read_text()) is not None] == []


@pytest.mark.parametrize(
    "text",
    [
        "[" * 10**6,
        "[1," * 10**5,
        "['" + "\\'" * 10**5,
        "[" + "9" * 10**5 + "]",
        '["\\ud800", NaN]',
        " " * 10**6,
        "," * 10**6,
    ],
    ids=range(7),
)
def test_hostile_text_is_not_data(text):
    assert parse_text(text) is None


def test_one_very_wide_row_is_refused_by_name():
    with pytest.raises(HorncellError) as refused:
        parse_text("a,b\n" + "1,2\n" * 50_000 + "," * 10_000)
    assert refused.value.details == {"limit": "table_cells"}
