"""The frame tools through a running gateway's /call, beside bare Polars on the same rows."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from harness import Server

ROWS = 1_000_000


def best(*runs, rounds=7):
    """The least milliseconds of each run. They take turns, so that a busy moment costs them alike."""
    times = [[] for _ in runs]
    for _ in range(rounds):
        for run, taken in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            taken.append((time.perf_counter() - start) * 1000)
    return map(min, times)


def sales():
    random = np.random.default_rng(0)
    columns = {
        "few": random.integers(0, 10, ROWS),
        "many": random.integers(0, 100_000, ROWS),
        "units": random.integers(0, 1000, ROWS),
        "money": random.integers(0, 10**7, ROWS) / 100,
        "noise": random.normal(size=ROWS),
    }
    return pl.DataFrame(columns).with_columns(
        few_text=pl.format("stage{}", "few"),
        many_text=pl.format("account{}", "many"),
        day=pl.col("units").cast(pl.Date).cast(pl.String),
    )


def groups(frame, call):
    print(f"{'frame.group':24}{'gateway ms':>12}{'Polars ms':>12}{'ratio':>8}{'allowed ms':>12}")
    for key in ("few", "few_text", "many", "many_text"):
        for field in ("units", "money", "noise"):
            ours, bare = best(
                partial(call, "frame.group", by=[key], agg=[{"field": field, "op": "sum"}]),
                partial(frame.group_by(key).agg, pl.col(field).sum()),
            )
            allowed = 1.5 * bare + 2 if field == "units" else 3 * bare
            print(f"{f'{field} by {key}':24}{ours:12.1f}{bare:12.1f}{ours / bare:8.2f}{allowed:12.1f}")


def others(frame, call):
    names = pl.DataFrame({"few": range(10), "name": list("abcdefghij")})
    month = pl.col("day").str.to_date().dt.truncate("1mo")
    cases = [
        ("frame.filter", {"where": "units > 990"}, lambda: frame.filter(pl.col("units") > 990)),
        ("frame.sort", {"by": "-money", "limit": 10}, lambda: frame.top_k(10, by="money")),
        ("frame.sort", {"by": "many_text"}, lambda: frame.sort("many_text", maintain_order=True)),
        (
            "frame.select",
            {"add": {"x": "units * money"}},
            lambda: frame.with_columns(x=pl.col("units") * pl.col("money")),
        ),
        ("frame.group", {"by": "month(day)"}, lambda: frame.group_by(month).len()),
        (
            "frame.join",
            {"right": names.to_dicts(), "on": "few"},
            lambda: frame.join(names, "few", maintain_order="left"),
        ),
        (
            "frame.pivot",
            {"rows": "day", "columns": "few", "values": "units"},
            lambda: frame.pivot("few", index="day", values="units", aggregate_function="sum"),
        ),
        ("frame.slice", {"limit": 10}, lambda: frame.head(10).to_dicts()),
        ("data.unique", {"by": "few"}, lambda: frame.unique("few", keep="first", maintain_order=True)),
        ("data.aggregate", {"field": "money", "op": "sum"}, lambda: frame["money"].sum()),
    ]
    print(f"\n{f'{frame.height:,} rows':60}{'gateway ms':>12}{'Polars ms':>12}")
    for tool, args, peer in cases:
        ours, bare = best(partial(call, tool, **args), peer, rounds=2)
        print(f"{f'{tool} {args}'[:58]:60}{ours:12.1f}{bare:12.1f}")


def main():
    frame = sales()
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(data := Path(folder) / "sales.parquet")
        with Server(Path(folder) / "home", "--data", data) as server:
            large = partial(server.call, cache_ref=server.call("tables.sales")["_dg"]["cache_ref"])
            small = partial(server.call, cache_ref=large("frame.slice", limit=100)["_dg"]["cache_ref"])
            groups(frame, large)
            others(frame.head(100), small)
            others(frame, large)


main()
