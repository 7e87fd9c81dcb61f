"""CSV as people save it gives the clean file's rows, or a message with the line, the value and the fix."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from horncell.errors import HorncellError
from horncell.readers.records import records_of
from horncell.readers.settings import TableSettings
from horncell.readers.tables import Table

CLEAN = [
    {"name": "Ann", "city": "Oslo", "amount": 1234.5, "day": "2024-01-31"},
    {"name": "Bob", "city": "Rome", "amount": -20, "day": "2024-02-03"},
]
HEADER = "name,city,amount,day\n"
BODY = "Ann,Oslo,1234.5,2024-01-31\nBob,Rome,-20,2024-02-03\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("csv") / "t.csv"

    def read(text, /, **given):
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        payload = Table("t", path, "").read(TableSettings(**given))
        return records_of(payload.rows), " ".join(payload.extra.get("notes", ()))

    return read


@pytest.fixture(scope="module")
def column(read):
    def column(cells, name="x", separator=";", **given):
        lines = [f"k{separator}{name}"] + [f'r{separator}"{cell}"' for cell in cells]
        return [row[name] for row in read("\n".join(lines), **given)[0]]

    return column


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (HEADER + BODY, ""),
        ("\ufeff" + (HEADER + BODY).replace("\n", "\r\n"), ""),
        ((HEADER + BODY).replace("\n", "\r"), ""),
        ((HEADER + BODY).replace(",", "\t"), ""),
        ((HEADER + BODY).replace(",", "|"), ""),
        ((HEADER + BODY).replace(",", " , ").replace("Ann", '"Ann"').replace("Rome", '"Rome"'), ""),
        ((HEADER + BODY).replace("\n", ",\n") + ",,,,\n", ""),
        (HEADER + BODY.replace("\n", ",\n"), ""),
        ("sep=;\n" + (HEADER + BODY).replace(",", ";"), ""),
        (
            "name;city;amount;day\nAnn;Oslo;1.234,50 €;31.01.2024\nBob;Rome;-20,00 €;03.02.2024\n",
            "Removed '€'",
        ),
        (HEADER + 'Ann,Oslo,"$1,234.50",1/31/2024\nBob,Rome,($20.00),2/3/2024\n', "Read the month first"),
        ("Sales, first quarter\n\n" + HEADER + BODY, "skipped line 1"),
        ("Sales, EUR\n" + (HEADER + BODY).replace(",", ";").replace(".5", ",5"), "skipped line 1"),
        ("Report,,,\nExported:,2024-04-01,,\nBy:,Ann,,\n,,,\n" + HEADER + BODY, "skipped lines 1, 2, 3"),
        ("Who,,What,\n" + HEADER + BODY, "skipped line 1"),
        (HEADER + ",-,$,-\n" + BODY, "the row of units on line 2"),
        (HEADER + "# January\n" + BODY, "comments on line 2"),
        (HEADER + BODY + "All,,1214.5,\n", "totals on line 4"),
        (HEADER + ",,EUR,\n" + BODY, "units on line 2"),
        (HEADER + BODY.replace("\nBob", "\n\n  \nBob"), "blank lines 3, 4"),
        (HEADER + BODY.replace("\nBob", f"\n{HEADER}Bob"), "repeated header on line 3"),
        (HEADER + BODY + "Total,,1214.5,\n", "totals on line 4"),
        (HEADER + BODY + "Total sales,,1214.5,\n", "totals on line 4"),
        (HEADER + BODY + ",,1214.5,\n", "totals on line 4"),
        (HEADER + "Total,,1214.5,\n" + BODY, "totals on line 2"),
        (HEADER + BODY + "\nTOTAL:,,1214.50,\nAverage,,607.25,\n", "totals on lines 5, 6"),
        (HEADER + BODY + "\nAll figures are provisional\nSource: ledger, April\n", "footnotes on lines 5, 6"),
    ],
)
def test_the_clean_rows_come_with_a_note_of_what_was_done(read, text, note):
    rows, notes = read(text)
    assert rows == CLEAN
    assert note in notes if note else not notes


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1 234,5", "1\xa0000", "0,5"], [1234.5, 1000, 0.5]),
        (["1'234.50", "12,34,567"], [1234.5, 1234567]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["$1,234", "-$5", "$-6", "$(7)"], [1234, -5, -6, -7]),
        (["12-", "−3", "+4", "１２", ".5", "1E+3"], [-12, -3, 4, 12, 0.5, 1000]),
        (["12,5 %", "7%"], [12.5, 7]),
        (["3 kg", "4 kg"], [3, 4]),
        (["$3", "€4"], ["$3", "€4"]),
        (["0.5", "0.25", "50%"], [0.5, 0.25, "50%"]),
        (["1", "NA", "n/a", "-", "#N/A", ""], [1, None, None, None, None, None]),
        (["1", "pending", "2.5", "#DIV/0!"], [1, "pending", 2.5, "#DIV/0!"]),
        (["1", "-inf"], [1, "-Infinity"]),
        (["02134", "10115"], ["02134", "10115"]),
        (["+4915112345678"], ["+4915112345678"]),
        (["4111111111111111", "378282246310005"], ["4111111111111111", "378282246310005"]),
        (["9007199254740993", "0.5"], [9007199254740993, 0.5]),
        (["123456789012345678901234567890", "1"], [123456789012345678901234567890, 1]),
        (["1.2", "1.10", "1.2.10"], ["1.2", "1.10", "1.2.10"]),
        (["1,2,3", "4,5", "7"], ["1,2,3", "4,5", "7"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["Yes", "yes", "Y", "n", ""], ["Yes", "Yes", "Yes", "No", None]),
        (["Y", "N"], ["Y", "N"]),
        (["30000", "45,000", "50000"], [30000, 45000, 50000]),
        (["NA", "DE", "None"], ["NA", "DE", "None"]),
        (["Cafe\u0301", "a\xa0b"], ["Café", "a b"]),
        (
            ["31 Jan 2024", "Feb 3, 2024", "2024/3/4", "5-Apr-24"],
            ["2024-01-31", "2024-02-03", "2024-03-04", "2024-04-05"],
        ),
        (["1/31/2024 12:05 AM", "2/3/2024 1:05:06 PM"], ["2024-01-31T00:05:00", "2024-02-03T13:05:06"]),
        (["01.02.2024", "2024-03-04", "soon"], ["2024-02-01", "2024-03-04", "soon"]),
        (["2024-01-02 03:04:05+05:30"], ["2024-01-02 03:04:05+05:30"]),
    ],
)
def test_cells_get_their_values(column, cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    ("text", "message", "fix", "expected"),
    [
        ("k;x\na;5\nb;1.234\n", "line 3: '1.234'", {"decimal": ","}, [5, 1234]),
        ("k,x\na,950\nb,12.500\n", "line 3: '12.500'", {"decimal": ","}, [950, 12500]),
        ("k;x\na;2\nb;5000\nc;1,250\n", "line 4: '1,250'", {"decimal": ","}, [2, 5000, 1.25]),
        ('k,x\na,"1,234"\n', "line 2: '1,234'", {"decimal": "."}, [1234]),
        ("k;x\na;1.5\nb;1,5\n", "line 3: '1,5'.*'1.5' on line 2", {"decimal": "."}, [1.5, "1,5"]),
        ("k,x\na,01/02/2024\n", "line 2: '01/02/2024'", {"dates": "mdy"}, ["2024-01-02"]),
        ("k,c,x\na,p,1\nb,q,2\nTotal,,4\n", "line 4: is 'Total'", {"totals": "skip"}, [1, 2]),
        ("k,c,x\na,p,1\nb,q,2\nTotal,r,3\n", "line 4: is 'Total'", {"totals": "keep"}, [1, 2, 3]),
        ("k,x\na,1\nb,2\nTotal Energies,3\n", "line 4", {"totals": "keep"}, [1, 2, 3]),
        ("k,x\na,1\nb,2\n\nk2,y\nc,3\n", "line 5: a second table", {"last_line": 3}, [1, 2]),
        ("g,v,v\nk,x,y\na,1,2\nb,2,3\n", "line 2: this looks like a second row", {"header": 2}, [1, 2]),
        ('k\tx\n"a\t1\nb\t2\n', "line 2: a value opens with a quote", {"quotes": False}, [1, 2]),
        ("k,x\na,1\nMüller,2\n".encode("cp1252"), "line 3: byte 0xfc", {"encoding": "cp1252"}, [1, 2]),
        ("k\tx\na\t1\n".encode("utf-16"), "line 1: byte 0xff", {"encoding": "utf-16"}, [1]),
    ],
)
def test_doubt_is_refused_and_the_named_setting_settles_it(read, text, message, fix, expected):
    with pytest.raises(HorncellError, match=rf"t\.csv, {message}.* {next(iter(fix))} = .*\[tables\.t\]"):
        read(text)
    assert [row["x"] for row in read(text, **fix)[0]] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b,c\n1,2,3\n4,Smith, J,6\n", "line 3: it has 4 fields, but the header has 3"),
        ("a,b,c\n1,x,\n2,y,\n4,Smith, J,\n", "line 4: it has 4 fields"),
        ("a,b\nx,1,5\ny,2,5\n", "line 2: it has 3 fields"),
        ("Ann,10\nBob,20\n", "line 1: this looks like data"),
        ("amount\n1,5\n2,25\n", "check the separator"),
    ],
)
def test_a_broken_file_names_the_cause(read, text, message):
    with pytest.raises(HorncellError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "name,city,n\nShell,Haag,10\nBP,London,25\nTotal,Paris,7\n",
        "name,city,n\nShell,Haag,10\nBP,London,20\nTotal Energies,Paris,30\n",
        "name,n\nShell,10\nTotal,5\nBP,25\n",
        "id,name,n\n1,Shell,10\n2,BP,25\n3,Total,7\n",
        "^a$,*\nx,1\nx,2\ny,n/a\n",
        "name,n\nShell,10\nBP,25\nTotal,7\n",
        "name,n\nShell,10\nBP,25\n,7\n",
        "name,city,n\nAnn,Oslo,1\nBob,Rome,2\nMary Jane Smith,,\n",
        "name,city,n\nAnn,Oslo,1\n\nBob,Rome,2\n\nCy,Bern,NA\n",
        "name,city,n\n#1,Oslo,1\n* star,Rome,2\n# 3,Bern,3\n",
        "id,a,b\n1,1,1\n2,2,5\n3,,\n",
        ",a,b\nx,p,q\ny,r,s\nz,t,u\n",
        "region,2022,2023\nEast,1,2\nWest,3,4\nNorth,5,6\n",
        "name\nAnn\nBob Smith; junior\nTotal\n",
    ],
)
def test_a_real_row_is_never_dropped(read, text):
    assert len(read(text)[0]) == 3


def test_subtotals_go_with_the_grand_total(read):
    rows, _ = read(
        "region,rep,n\nEast,a,1\nEast,b,2\nEast Total,,3\nWest,c,4\nWest,Subtotal,4\nGrand Total,,7\n"
    )
    assert [row["n"] for row in rows] == [1, 2, 4]


def test_details_above_a_table_of_the_same_width_are_skipped(read):
    assert read("Account,123\nPeriod,Jan\n\nname,amount\nx,1\n")[0] == [{"name": "x", "amount": 1}]
    assert read("Title\n\namount\n1\n")[0] == [{"amount": 1}]


def test_one_column_settles_another(read):
    rows, _ = read("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n")
    assert rows == [{"a": 1234, "b": 0.5, "c": "2024-02-01", "d": "2024-02-13"}]


def test_na_in_text_is_null_only_where_the_file_uses_it_so(read):
    rows, notes = read("n,tail,country\nNA,NA,NA\n1,N123,DE\n")
    assert rows[0] == {"n": None, "tail": None, "country": "NA"}
    assert "Kept 'NA' as text" in notes


def test_names_are_distinct(read):
    assert list(read("a,a,,b\n1,2,3,4\n")[0][0]) == ["a", "a_2", "column_3", "b"]
    grouped = read("Region,2023,,2024,\n,Q1,Q2,Q1,Q2\nEast,1,2,3,4\n")[0]
    assert grouped == [{"Region": "East", "2023 Q1": 1, "2023 Q2": 2, "2024 Q1": 3, "2024 Q2": 4}]


def test_settings_override_what_would_be_worked_out(read):
    rows, _ = read("1.10,x,-1\n2.5,y,3\n", header=0, text=("column_1",), missing=("-1",))
    assert rows[0] == {"column_1": "1.10", "column_2": "x", "column_3": None}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("k,n\na,1\nb,2\nc,secret\n", "text on line 4"),
        ("k,n,m\na,1,2\nsecret,3\n", "Fewer fields than the header on line 3"),
        ("k,n\nsecret,1\nSecret,2\n", "differ only in case"),
        ("at\n2024-01-01T10:00:00+05:30\n2024-01-01T09:00:00Z\n", "different UTC offsets"),
        ("secret title\nk,close_date\na,45300\n", "serial dates"),
    ],
)
def test_a_note_warns_without_quoting_the_data(read, text, note):
    notes = read(text)[1]
    assert note in notes
    assert "secret" not in notes.lower()


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]),
    st.sampled_from(["{}", "${}", "{} €", "{}%"]),
    st.sampled_from(["-{}", "({})"]),
)
def test_formatted_amounts_come_back(column, cents, marks, unit, negative):
    def written(amount):
        text = unit.format(f"{abs(amount) / 100:,.2f}".translate(str.maketrans(",.", marks)))
        return negative.format(text) if amount < 0 else text

    assert column(map(written, cents)) == [amount / 100 for amount in cents]


@settings(max_examples=25)
@given(
    st.lists(st.text('ab ,;"\n\té').map("x{}x".format), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([1, 20_000]),
)
def test_quoted_text_comes_back_from_small_and_large_files(read, texts, separator, least):
    rows = [{"n": n, "text": texts[n % len(texts)]} for n in range(max(len(texts), least))]
    writer = csv.DictWriter(file := io.StringIO(), ["n", "text"], delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    assert read(file.getvalue())[0] == rows


def test_a_large_file_counts_lines_as_an_editor_does(read):
    text = "Title\n\nk,n\n" + '"a\nb",1\n' * 20_000
    assert "text on line 40004" in read(text + "c,oops\n")[1]
    assert read(text + '5" nail,2\n6" nail,3\n')[0][-2:] == [
        {"k": '5" nail', "n": 2},
        {"k": '6" nail', "n": 3},
    ]
    with pytest.raises(HorncellError, match="line 40004: it has 3 fields"):
        read(text + "c,1,2\n")
