"""Questions answered with no model, through agents.orchestrate: `questions FOLDER [DATABASE...] [--show]`.

FOLDER has `tables.jsonl` (`db`, `table`, `columns`, `types`, `rows`) and `questions.jsonl` (`db`, `question`,
`answer`, `ordered`, `single_table`), as made from Spider. An answer is right when its rows match, in any
order of columns. `--show` prints each question that is answered wrongly.
"""

import json
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import permutations
from pathlib import Path
from statistics import median

from harness import Server


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_database(path, tables):
    with closing(sqlite3.connect(path)) as db, db:
        for table in tables:
            columns = zip(table["columns"], table["types"], strict=True)
            declared = ", ".join(f'"{name}" {kind}' for name, kind in columns)
            db.execute(f'CREATE TABLE "{table["table"]}" ({declared})')
            marks = ", ".join("?" * len(table["columns"]))
            db.executemany(f'INSERT INTO "{table["table"]}" VALUES ({marks})', table["rows"])
    return path


def cell(value):
    with suppress(TypeError, ValueError):
        return f"{float(value):.6g}" if float(value) % 1 else str(int(float(value)))
    return str(value)


def same(rows, wanted, ordered):
    arranged = list if ordered else sorted
    expected = arranged(tuple(map(cell, row)) for row in wanted)
    if not rows or not wanted or len(rows[0]) != len(wanted[0]):
        return rows == wanted
    places = permutations(range(len(rows[0])))
    return any(arranged(tuple(cell(row[p]) for p in order) for row in rows) == expected for order in places)


def answered_rows(server, reply):
    records = reply.get("records")
    if records is None or reply.get("record_count", 0) > len(records):
        records = server.call("frame.slice", cache_ref=reply["cache_ref"], head=False)["records"]
    return [list(record.values()) for record in records]


def report(name, tally):
    single, answers = tally["single answered"] / max(tally["single"], 1), max(tally["answered"], 1)
    print(
        f"{name:28} single-table answered {tally['single answered']}/{tally['single']} ({single:.0%}), "
        f"all answered {tally['answered']}/{tally['asked']}, "
        f"right {tally['right']}/{tally['answered']} ({tally['right'] / answers:.1%})"
    )


def main(folder, *options):
    tables, questions = lines(Path(folder, "tables.jsonl")), lines(Path(folder, "questions.jsonl"))
    total, times = Counter(), []
    for db in [name for name in options if name != "--show"] or sorted({each["db"] for each in questions}):
        tally = Counter()
        with tempfile.TemporaryDirectory() as scratch:
            data = write_database(Path(scratch, "data.sqlite"), [t for t in tables if t["db"] == db])
            with Server(Path(scratch, "home"), "--data", data) as server:
                for each in (each for each in questions if each["db"] == db):
                    began = time.perf_counter()
                    reply = server.call("agents.orchestrate", goal=each["question"])
                    times.append(1000 * (time.perf_counter() - began))
                    answered = reply["status"] == "answered"
                    right = answered and same(answered_rows(server, reply), each["answer"], each["ordered"])
                    single = each["single_table"]
                    tally.update(asked=1, answered=answered, right=right, single=single)
                    tally["single answered"] += single and answered
                    if answered and not right and "--show" in options:
                        print(
                            f"  {each['question']}\n    {reply['answer'][:300]!r}\n    {each['answer'][:3]}"
                        )
        report(db, tally)
        total += tally
    report("all", total)
    print(f"Targets: 50% of single-table, 93% right. A turn takes {median(times):.0f} ms (median).")


if __name__ == "__main__":
    main(*sys.argv[1:])
