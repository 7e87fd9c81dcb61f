"""How numbers arrive and leave: forms, receipts, refs, gaps and limits."""

import base64
import json

import cbor2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transport_support import request, socket_of

NUMBERS = np.array([3, -1, 4, 1, -5, 9, 2, 6], float)
GOALS = {
    "math.describe": "standard deviation and percentiles of these numbers",
    "math.window": "7 day moving average",
    "math.normalize": "rescale the values between 0 and 1",
    "math.rank": "statistical rank of each number, with ties",
    "math.outliers": "find outliers in the readings",
    "math.correlate": "correlation between two variables",
    "math.trend": "linear regression slope",
    "math.interpolate": "interpolate between points",
    "math.sample": "take a random sample",
    "math.range": "evenly spaced numbers from 0 to 10",
    "math.sequence": "a geometric progression",
    "signal.filter": "low-pass filter a noisy signal",
    "signal.iir": "remove mains hum",
    "signal.spectral": "what is the dominant frequency",
    "signal.hilbert": "amplitude envelope",
    "signal.resample": "change the sample rate",
    "signal.convolve": "convolve with a kernel",
    "signal.correlate": "delay between two signals",
    "signal.peaks": "find the beats in a waveform",
    "signal.embed": "time-delay embedding",
    "linalg.pca": "reduce dimensions",
    "linalg.cluster": "k-means",
    "linalg.normalize": "scale a vector to unit length",
    "linalg.cosine_sim": "cosine similarity",
    "linalg.distance": "distance between two vectors",
    "lease.open": "run a plan on each frame of a sensor stream",
}


def b64(array):
    return base64.b64encode(array.tobytes()).decode()


def over_cbor(ws, method, **args):
    ws.connection.send(cbor2.dumps(request(method, **args)))
    return cbor2.loads(ws.connection.recv(20))["result"]


def receipt(reply):
    return tuple(reply["_dg"]["deterministic_receipt"].values())


def test_the_same_numbers_give_one_receipt_however_they_come(lab):
    listed, tool = NUMBERS.tolist(), "signal.hilbert"
    records = [{"name": "a", "volts": int(number)} for number in listed]
    table = lab.call("frame.slice", payload=records)["_dg"]["cache_ref"]
    series = lab.call("math.describe", data=listed, include_values=True)["_dg"]["cache_ref"]
    forms = [
        {"data": listed},
        {"values": [*map(int, listed)], "records": False, "remove_mean": True, "sample_rate": 1},
        {"data_b64": b64(NUMBERS)},
        {"data_b64": b64(NUMBERS.astype("<f4")), "dtype": "float32"},
        {"data": listed, "data_b64": b64(NUMBERS * 2)},
        {"payload": records},
        {"payload": {"capture": listed}, "path": "capture"},
        {"cache_ref": table, "field": "volts"},
        {"data": series, "head": True},
        {"cache_ref": series, "path": "values"},
    ]
    replies = [lab.call(tool, **form) for form in forms]
    with socket_of(lab) as ws:
        typed = cbor2.CBORTag(86, NUMBERS.tobytes())
        replies += [
            over_cbor(ws, tool, data=typed),
            over_cbor(
                ws,
                "tools/call",
                name=tool,
                arguments={"payload": cbor2.CBORTag(73, NUMBERS.astype(">i2").tobytes())},
            ),
            over_cbor(ws, "discovery.perform", tool_name=tool, args={"values": typed}),
            over_cbor(ws, tool, payload={"capture": typed}, path="capture"),
        ]
    [(_, canonical)] = set(map(receipt, replies))
    assert canonical == "sha256-float64-le-v1"
    nudged = [np.nextafter(listed[0], 9), *listed[1:]]
    assert receipt(lab.call(tool, data=nudged)) != receipt(replies[0])
    assert receipt(lab.call(tool, data=listed, sample_rate=2)) != receipt(replies[0])


def test_a_matrix_and_a_gap_in_each_form(lab):
    matrix = np.random.default_rng(0).normal(size=(40, 3))
    matrix[4, 1] = np.nan
    rows = np.where(np.isnan(matrix), None, matrix).tolist()
    forms = [
        {"vectors": rows},
        {"data_b64": b64(matrix), "columns": 3},
        {"payload": [{"id": "a", "v": row} for row in rows], "field": "v"},
        {"payload": [dict(zip("abc", row, strict=True), id="a") for row in rows], "field": [*"abc"]},
    ]
    replies = [lab.call("linalg.pca", **form, missing="skip") for form in forms]
    with socket_of(lab) as ws:
        for tag, order in ((40, "C"), (1040, "F")):
            typed = cbor2.CBORTag(tag, [[40, 3], cbor2.CBORTag(86, matrix.tobytes(order))])
            replies.append(over_cbor(ws, "linalg.pca", data=typed, missing="skip"))
    assert len(set(map(receipt, replies))) == 1
    assert (replies[0]["scores"][4], replies[0]["missing_count"]) == ([None, None], 1)


def test_records_repeat_the_values_unless_switched_off(lab):
    full, bare = (lab.call("math.window", data=[1, 3], op="diff", records=wanted) for wanted in (True, False))
    assert full["records"] == [{"index": 0, "value": None}, {"index": 1, "value": 2}]
    assert (bare["values"], bare["records"], bare["records_omitted"]) == ([None, 2], [], True)


@pytest.mark.parametrize(
    ("missing", "sums"), [("skip", [1, None, 4]), ("zero", [1, 1, 4]), ("interpolate", [1, 3, 6])]
)
def test_gaps(lab, missing, sums):
    reply = lab.call("math.window", data=[1, None, 3], op="cumsum", missing=missing)
    assert (reply["values"], reply["missing_count"]) == (sums, 1)


@pytest.mark.parametrize(
    ("tool", "args", "code", "words"),
    [
        ("signal.spectral", {"data": [1, None, 3]}, "missing_values", "index 1"),
        ("math.describe", {"data": []}, "empty_input", "empty"),
        ("math.describe", {"data": [None]}, "empty_input", "null"),
        ("math.describe", {"data_b64": b64(np.array([1, np.inf]))}, "not_finite", "index 1"),
        ("math.describe", {"data": [1e308, 1e308]}, "not_finite", "float64"),
        ("math.window", {"data": [1e308] * 3, "window": 2}, "not_finite", "float64"),
        ("math.sequence", {"type": "geometric", "count": 5000}, "not_finite", "float64"),
        ("math.describe", {"data": [1, "n/a"]}, "invalid_arguments", "n/a"),
        ("math.describe", {"data": [[1, 2], [3, 4]]}, "invalid_arguments", "field"),
        ("math.describe", {"payload": [{"a": 1, "b": 2}]}, "invalid_arguments", "a, b"),
        ("linalg.pca", {"payload": [{"name": "x", "a": 1, "b": 2}]}, "invalid_arguments", "a, b"),
        ("math.describe", {"data_b64": "AAAA"}, "invalid_arguments", "dtype"),
        ("math.describe", {"data_b64": "not base64"}, "invalid_arguments", "base64"),
        ("math.describe", {}, "invalid_arguments", "`data`"),
        ("math.window", {"data": [1, 2], "window": 3}, "invalid_arguments", "longer"),
        ("math.trend", {"x": [1, 1], "y": [1, 2]}, "invalid_arguments", "differ in x"),
        ("math.correlate", {"x": [1, 2], "y": [1]}, "invalid_arguments", "one length"),
        ("signal.filter", {"data": [1], "cutoff": 50}, "invalid_arguments", "sample_rate"),
        ("linalg.pca", {"data": [[1, 2], [3]]}, "invalid_arguments", "length"),
        ("linalg.cluster", {"data": [[1, 2]], "k": 2}, "invalid_arguments", "at most 1"),
        ("math.range", {"stop": 1e300, "step": 1e-300}, "limit_exceeded", "16,000,000"),
        ("signal.resample", {"data": [0] * 2000, "up": 10_000}, "limit_exceeded", "16,000,000"),
        (
            "linalg.cluster",
            {"data": [0] * 70_000, "k": 1000, "max_iterations": 1000},
            "limit_exceeded",
            "minute",
        ),
    ],
)
def test_refusals_name_their_cause(lab, tool, args, code, words):
    error = lab.fail(tool, **args)
    assert (error["code"], words in error["message"]) == (code, True), error


NEEDS = {"window": 2, "cutoff": 0.2, "count": 2, "dimension": 2, "k": 1}
ODD = st.lists(st.none() | st.sampled_from([0, 1, -1, 5e-324, 1e-200, 1e154, 1.7e308, -1.7e308]), max_size=5)


@settings(max_examples=8)
@given(data=ODD)
def test_odd_numbers_give_json_or_a_named_error(lab, data):
    from horncell import suites
    from horncell.numerics.tools import KERNELS
    from horncell.tool import BUILTIN

    suites.load()
    for name in KERNELS:
        taken = (
            BUILTIN[name].parameters - {"window"} if name == "signal.spectral" else BUILTIN[name].parameters
        )
        args = {k: v for k, v in (NEEDS | {"data": data, "b": data[::-1], "stop": 1}).items() if k in taken}
        status, reply = lab.send(name, **args)
        assert status in (200, 400), (name, reply)
        assert '"NaN"' not in json.dumps(reply, allow_nan=False) and "Infinity" not in json.dumps(reply)


def test_large_results_chain_by_ref_and_are_run_again(lab, tmp_path):
    wave = np.sin(2 * np.pi * np.arange(20_000) / 50)
    smooth = lab.call("math.window", data_b64=b64(wave), window=5)
    assert (smooth["record_count"], smooth["null_count"], "values" in smooth) == (20_000, 4, False)
    spectrum = lab.call(
        "signal.spectral", cache_ref=smooth["cache_ref"], missing="interpolate", sample_rate=100
    )
    assert spectrum["dominant_frequency"] == 2
    low = lab.call("frame.filter", cache_ref=spectrum["cache_ref"], where="freq < 10")
    figure = lab.call("math.describe", cache_ref=low["cache_ref"])
    assert figure["count"] == 2000
    certificate = lab.call("ctc.certify", cache_ref=figure["_dg"]["cache_ref"])["id"]
    assert lab.command("verify", certificate).stdout.count(" matches.") == 4


def test_flows_bind_the_lists(lab):
    plan = [
        {"step": 1, "tool": "math.range", "args": {"stop": 5000}},
        {"step": 2, "tool": "math.window", "args": {"data": "$step_1.values", "op": "cumsum"}},
        {"step": 3, "tool": "math.outliers", "args": {"data": "$input.readings"}},
        {
            "step": 4,
            "tool": "signal.convolve",
            "args": {"a": ["$step_2.values.3"], "b": "$step_3.outlier_indices"},
        },
    ]
    run = lab.call("flow.into", plan=plan, input_data={"readings": [1, 2, 3, 4, 100]}, step_outputs=False)
    assert run["execution_result"]["results"]["step_4"]["values"] == [24]


@pytest.mark.parametrize("tool", GOALS)
def test_discovery(lab, tool):
    found = lab.call("discovery.discover", goal=GOALS[tool], limit=2)["results"]
    assert tool in [each["tool_name"] for each in found]
