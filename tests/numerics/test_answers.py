"""Known answers: worked by hand, given by a formula, or published."""

import math

import numpy as np
import pytest
from scipy import signal

N = np.arange(1000)
ANSCOMBE = {
    "x": [10, 8, 13, 9, 11, 14, 6, 4, 12, 7, 5],
    "y": [8.04, 6.95, 7.58, 8.81, 8.33, 9.96, 7.24, 4.26, 10.84, 4.82, 5.68],
}
SQUARES = [1, 4, 9, 16]


def tone(cycles, amplitude=1.0):
    return amplitude * np.sin(2 * np.pi * cycles * N / len(N))


def close(actual, expected):
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(close, actual, expected))
    exact = expected is None or isinstance(expected, str)
    return actual == (expected if exact else pytest.approx(expected, rel=1e-4, abs=1e-9))


def window(op, size, values, data=SQUARES):
    return "math.window", {"data": data, "op": op, "window": size}, {"values": values}


CASES = [
    ("math.describe", {"payload": [2, 4, 4, 4, 5, 5, 7, 9]},
     {"count": 8, "mean": 5, "median": 4.5, "std": (32 / 7) ** 0.5, "sum": 40, "p75": 5.5, "rms": 29**0.5}),
    ("math.describe", {"data": [0.1] * 3}, {"std": 0}),
    ("math.describe", {"data": [7]}, {"std": None, "median": 7}),
    window("moving_avg", 2, [None, 2.5, 6.5, 12.5]),
    window("moving_avg", 2, [None, 5e16, 1.5, 2.5], [1e17, 1, 2, 3]),
    window("moving_sum", 3, [None, None, 14, 29]),
    window("moving_var", 2, [None, 4.5, 12.5, 24.5]),
    window("moving_var", 2, [None, 5e17, 0.5, 0], [1e9, 1, 2, 2]),
    window("moving_std", 4, [None, None, None, 43**0.5]),
    window("moving_min", 2, [None, 1, 4, 9]),
    window("moving_max", 2, [None, 4, 9, 16]),
    window("moving_median", 3, [None, None, 4, 9]),
    window("zscore_rolling", 2, [None, *[0.5**0.5] * 3]),
    window("cumsum", None, [1, 5, 14, 30]),
    window("diff", None, [None, 3, 5, 7]),
    window("diff", 9, [None] * 4),
    window("pct_change", 2, [None, None, 8, 3]),
    window("pct_change", 1, [None, None, -2], [0, 1, -1]),
    window("log_return", 2, [None, None, math.log(9), math.log(4)]),
    window("lag", 1, [None, 1, 4, 9]),
    window("ewma", 3, [1, 2.5, 5.75, 10.875]),
    ("math.normalize", {"values": [2, None, 4, 10]}, {"values": [0, None, 0.25, 1], "missing_count": 1}),
    ("math.normalize", {"data": [1, 2, 3], "method": "zscore"}, {"values": [-1, 0, 1]}),
    ("math.normalize", {"data": [5, 5]}, {"values": [0, 0], "scale": 0}),
    ("math.rank", {"data": [30, 10, 30], "ascending": False}, {"values": [1.5, 3, 1.5]}),
    ("math.outliers", {"data": [None, 1, 2, 3, 4, 100]},
     {"outlier_indices": [5], "outlier_values": [100], "upper": 7}),
    ("math.outliers", {"data": [0.1] * 3, "method": "zscore"}, {"outlier_count": 0, "outlier_values": []}),
    ("math.correlate", ANSCOMBE, {"pearson": 0.81642, "spearman": 9 / 11}),
    ("math.correlate", {"x": [1, 2], "y": [3, 3]}, {"pearson": None, "spearman": None}),
    ("math.trend", ANSCOMBE, {"slope": 0.50009, "intercept": 3.00009, "r_squared": 0.66654}),
    ("math.trend", {"payload": [{"t": 1.7e9, "v": 1}, {"t": 1.7e9 + 2, "v": 2}], "x_field": "t",
                    "y_field": "v", "forecast": 1}, {"slope": 0.5, "forecast_values": [3]}),
    ("math.trend", {"data": [1, None, 5, 7], "forecast": 1}, {"slope": 2, "forecast_values": [9]}),
    ("math.trend", {"data": SQUARES, "model": "polynomial", "forecast": 1}, {"forecast_values": [25]}),
    ("math.trend", {"data": [3, 6, 12], "model": "exponential", "forecast": 1}, {"forecast_values": [24]}),
    ("math.trend", {"x": [1, math.e], "y": [5, 3], "model": "logarithmic"}, {"equation": "y = 5 - 2 ln(x)"}),
    ("math.interpolate", {"data": SQUARES, "at": [0.5, 9]}, {"values": [2.5, None]}),
    ("math.interpolate", {"data": SQUARES, "at": [0.5], "method": "cubic"}, {"values": [2.25]}),
    ("math.sample", {"data": [None, 7], "n": 2, "replace": True}, {"values": [7, 7], "indices": [1, 1]}),
    ("math.range", {"start": 1, "stop": 1.3, "step": 0.1}, {"values": [1, 1.1, 1.2]}),
    ("math.range", {"stop": -1}, {"values": []}),
    ("math.sequence", {"type": "geometric", "count": 3, "start": 2, "ratio": 3}, {"values": [2, 6, 18]}),
    ("signal.convolve", {"a": [1, 2, 3], "b": [0, 1, 0.5]}, {"values": [0, 1, 2.5, 4, 1.5]}),
    ("signal.correlate", {"a": [0, 0, 0, 1], "b": [0, 1, 0, 0], "normalize": True},
     {"peak_lag": 2, "first_lag": -3}),
    ("signal.correlate", {"a": [1, 2, 3, 4], "mode": "acf"}, {"values": [1, 0.25, -0.3, -0.45]}),
    ("signal.correlate", {"a": [1, 2, 3, 4], "mode": "pacf", "max_lag": 2},
     {"values": [1, 0.25, -0.3625 / 0.9375]}),
    ("signal.peaks", {"data": [0, 2, 0, 1, 0, 3, 0], "height": 2, "sample_rate": 8},
     {"indices": [1, 5], "values": [2, 3], "count": 2, "mean_interval": 0.5, "rate": 2}),
    ("signal.peaks", {"data": [5, 1, 5, 4, 5], "valleys": True, "height": 2}, {"indices": [1], "rate": None}),
    ("signal.spectral", {"data": [0.1] * 7}, {"dominant_frequency": None, "peaks": []}),
    ("signal.spectral", {"data": [1, -1] * 2, "window": "none"},
     {"values": [0, 0, 1], "dominant_frequency": 0.5}),
    ("signal.embed", {"data": [1, 2, 3, 4, 5], "dimension": 2, "stride": 2, "delay": 2},
     {"vectors": [[1, 3], [3, 5]]}),
    ("linalg.pca", {"vectors": [[0, 0], [3, 4], [6, 8]], "k": 1},
     {"scores": [[-5], [0], [5]], "components": [[0.6, 0.8]], "explained_variance_ratio": [1]}),
    ("linalg.pca", {"vectors": [[0, 0, 1], [6, 8, 1]], "k": 1},
     {"scores": [[-5], [5]], "explained_variance": [50]}),
    ("linalg.cluster", {"data": [0, 0, 0, 2, 1e9, 0, 1e9, 2], "columns": 2, "k": 2},
     {"sizes": [2, 2], "inertia": 4}),
    ("linalg.cluster", {"data": [[1], [1], [1]], "k": 2}, {"sizes": [3, 0], "inertia": 0}),
    ("linalg.normalize", {"vector": [3, -4]}, {"vector": [0.6, -0.8], "norm": 5}),
    ("linalg.normalize", {"vector": [3e-200, -1e-200], "ord": 1}, {"vector": [0.75, -0.25]}),
    ("linalg.cosine_sim", {"a": [1, 0], "b": [1, 1]}, {"similarity": 0.5**0.5, "dot": 1}),
    ("linalg.cosine_sim", {"a": [0, 0], "b": [1, 1]}, {"similarity": None}),
    ("linalg.distance", {"a": [0, 0], "b": [3e200, 4e200]}, {"distance": 5e200}),
    ("linalg.distance", {"a": [0, 0], "b": [3, 4], "metric": "manhattan"}, {"distance": 7}),
]  # fmt: skip


@pytest.mark.parametrize(("tool", "args", "expected"), CASES, ids=[case[0] for case in CASES])
def test_known_answers(lab, tool, args, expected):
    reply = lab.call(tool, **args)
    assert {key: reply[key] for key in expected if not close(reply[key], expected[key])} == {}


def test_a_histogram(lab):
    reply = lab.call("math.describe", data=[0, 1, 1, 4], bins=2)
    assert reply["histogram"] == {"counts": [3, 1], "edges": [0, 2, 4]}


def values(lab, tool, data, **args):
    return np.array(lab.call(tool, data=data.tolist(), records=False, **args)["values"], float)


def test_a_filter_keeps_one_tone_of_two_in_place_or_delayed(lab):
    mixed, slow = tone(10) + tone(300), tone(10)
    assert values(lab, "signal.filter", mixed, cutoff=0.1)[25:-25] == pytest.approx(slow[25:-25], abs=0.01)
    late = lab.call(
        "signal.filter", data=mixed.tolist(), cutoff=100, sample_rate=1000, causal=True, records=False
    )
    assert (late["delay_samples"], late["look_ahead_samples"], late["valid_from"]) == (25, 0, 50)
    assert late["values"][50:] == pytest.approx(slow[25:-25], abs=0.01)
    band = values(lab, "signal.filter", mixed, type="bandpass", low=0.2, high=0.4, num_taps=301)
    assert band[150:-150] == pytest.approx(tone(300)[150:-150], abs=0.01)


@pytest.mark.parametrize(
    ("kind", "gains"),
    [
        ("lowpass", [1, 0.5**0.5, 0]),
        ("highpass", [0, 0.5**0.5, 1]),
        ("bandpass", [0, 1, 0]),
        ("notch", [1, 0, 1]),
        ("allpass", [1, 1, 1]),
        ("peaking", [1, 10, 1]),
        ("lowshelf", [10, 10**0.5, 1]),
        ("highshelf", [1, 10**0.5, 10]),
    ],
)
def test_a_biquads_gain_at_zero_the_cutoff_and_half_the_rate(lab, kind, gains):
    response = values(lab, "signal.iir", 1.0 * (N == 0), type=kind, cutoff=0.1, gain_db=20)
    assert np.abs(np.fft.rfft(response))[[0, 100, 500]] == pytest.approx(gains, abs=1e-6)


def test_rounding_does_not_show_in_plain_cases(lab):
    assert lab.call("math.describe", data=[1, 2, 3])["std"] == 1
    assert len(lab.call("signal.spectral", data=[0, 1, 0, -1] * 4)["peaks"]) == 1


def test_a_spectrum_gives_the_amplitudes_of_tones(lab):
    mixed = 3 + tone(50, 2) + tone(120, 0.5)
    reply = lab.call("signal.spectral", data=mixed.tolist(), sample_rate=2000, top_peaks=2, head=False)
    assert close(reply["peaks"], [{"freq": 100, "magnitude": 2}, {"freq": 240, "magnitude": 0.5}])
    assert reply["records"][50] == {"index": 50, **reply["peaks"][0]}


def test_envelope_frequency_and_resampling(lab):
    envelope = 1 + tone(3, 0.5)
    assert values(lab, "signal.hilbert", envelope * tone(100)) == pytest.approx(envelope)
    assert values(lab, "signal.hilbert", tone(100), output="frequency")[1:] == pytest.approx(0.1)
    assert values(lab, "signal.resample", tone(10), down=2)[20:-20] == pytest.approx(
        tone(10)[40:-40:2], abs=0.01
    )


def test_prominence_is_scipys(lab):
    steps = np.random.default_rng(0).integers(-2, 3, 1000).cumsum() * 1.0  # With ties and plateaus.
    for least in (1, 3, 8):
        found = lab.call("signal.peaks", data=steps.tolist(), prominence=least, distance=4, records=False)
        assert found["indices"] == signal.find_peaks(steps, prominence=least, distance=4)[0].tolist()


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_modes_are_scipys(lab, mode):
    for sizes in ((5, 2), (2, 5), (4, 4), (301, 250)):
        a, b = (np.random.default_rng(size).normal(size=size) for size in sizes)
        for name in ("convolve", "correlate"):
            ours = values(lab, f"signal.{name}", a, b=b.tolist(), mode=mode)
            assert ours == pytest.approx(getattr(signal, name)(a, b, mode))
