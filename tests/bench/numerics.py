"""Each numeric tool on a million samples, over CBOR and over a ref, beside the bare library call."""

import sys
import tempfile
import threading
import time

import cbor2
import numpy as np
import polars as pl
from scipy import fft, signal, stats
from scipy.cluster.vq import kmeans2

from harness import Server
from transport_support import request, socket_of

N, ROUNDS = 1_000_000, 5
noise = np.random.default_rng(0).normal
x = np.sin(np.arange(N) * 0.05) + noise(size=N) * 0.2
y = x + noise(size=N)
points = noise(size=(N // 10, 10)) + 6 * (np.arange(N // 10) % 5)[:, None]
kernel, grid = np.hanning(64), np.arange(N, dtype=float)

# The tool, its other arguments, its operands, and what a user would write instead.
CASES = [
    ("math.describe", {}, [x], lambda: (np.percentile(x, [0, 25, 50, 75, 95, 100]), x.mean(), x.std())),
    ("math.window", {"window": 50}, [x], lambda: pl.Series(x).rolling_mean(50)),
    ("math.normalize", {"method": "zscore"}, [x], lambda: stats.zscore(x, ddof=1)),
    ("math.rank", {}, [x], lambda: stats.rankdata(x)),
    ("math.outliers", {}, [x], lambda: np.flatnonzero(np.abs(x) > np.percentile(x, [25, 75])[1] * 4)),
    ("math.correlate", {}, [x, y], lambda: (stats.pearsonr(x, y), stats.spearmanr(x, y))),
    ("math.trend", {}, [x], lambda: np.polynomial.Polynomial.fit(grid, x, 1)),
    ("math.interpolate", {"count": N}, [x], lambda: np.interp(np.linspace(0, N - 1, N), grid, x)),
    ("math.sample", {"count": 1000}, [x], lambda: np.random.default_rng(0).choice(x, 1000, False)),
    ("math.range", {"stop": N}, [], lambda: np.arange(float(N))),
    ("math.sequence", {"count": N}, [], lambda: np.arange(float(N))),
    ("signal.filter", {"cutoff": 0.1}, [x], lambda: np.convolve(x, signal.firwin(51, 0.2), "same")),
    ("signal.iir", {"cutoff": 0.1}, [x], lambda: signal.sosfilt(signal.butter(2, 0.2, output="sos"), x)),
    ("signal.spectral", {}, [x], lambda: np.abs(fft.rfft((x - x.mean()) * signal.get_window("hann", N)))),
    ("signal.hilbert", {}, [x], lambda: np.abs(signal.hilbert(x - x.mean()))),
    ("signal.resample", {"up": 2, "down": 3}, [x], lambda: signal.resample_poly(x, 2, 3)),
    ("signal.convolve", {"b": kernel.tolist()}, [x], lambda: signal.convolve(x, kernel)),
    ("signal.correlate", {}, [x, y], lambda: signal.correlate(x, y)),
    ("signal.peaks", {"distance": 60}, [x], lambda: signal.find_peaks(x, distance=60)),
    ("signal.embed", {"dimension": 3}, [x], lambda: np.lib.stride_tricks.sliding_window_view(x, 3).copy()),
    ("linalg.pca", {}, [points], lambda: np.linalg.svd(points - points.mean(axis=0), full_matrices=False)),
    ("linalg.cluster", {"k": 5}, [points], lambda: kmeans2(points, 5, minit="++", rng=0)),
    ("linalg.normalize", {}, [x], lambda: x / np.linalg.norm(x)),
    ("linalg.cosine_sim", {}, [x, y], lambda: x @ y / np.linalg.norm(x) / np.linalg.norm(y)),
    ("linalg.distance", {}, [x, y], lambda: np.linalg.norm(x - y)),
]


def typed(array):
    numbers = cbor2.CBORTag(86, array.tobytes())
    return numbers if array.ndim == 1 else cbor2.CBORTag(40, [list(array.shape), numbers])


def best_ms(work):
    work()
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times) * 1e3


def sender(ws, tool, **args):
    """The round trip of a call that is already encoded."""
    message = cbor2.dumps(request(tool, **args))

    def send():
        ws.connection.send(message)
        reply = cbor2.loads(ws.connection.recv())
        assert "result" in reply, reply
        return reply["result"]

    return send


def ref_of(ws, array):
    if array.ndim == 1:
        return sender(ws, "math.describe", data=typed(array), include_values=True)()["cache_ref"]
    cut = {"dimension": array.shape[1], "stride": array.shape[1]}
    return sender(ws, "signal.embed", data=typed(array.ravel()), **cut)()["cache_ref"]


def longest_wait_ms(server, work):
    """Of small calls on another connection while `work` runs."""
    heavy, waits = threading.Thread(target=work), []
    with socket_of(server) as ws:
        small = sender(ws, "math.describe", data=[1, 2, 3])
        heavy.start()
        while heavy.is_alive():
            began = time.perf_counter()
            small()
            waits.append(time.perf_counter() - began)
    return max(waits, default=0) * 1e3


with tempfile.TemporaryDirectory() as home, Server(home) as server, socket_of(server) as ws:
    print(f"{N:,} samples; milliseconds, the best of {ROUNDS}. The target is 1.5x the bare call plus 20.")
    print(f"  {'':18} {'bare':>7} {'target':>7} {'ref':>7} {'CBOR':>7}   longest wait of another call")
    carried = cbor2.dumps(request("lease.frame", lease_id="none", data=typed(x)))
    wire = best_ms(lambda: (ws.connection.send(carried), ws.connection.recv()))
    print(f"  {'sending 8 MB alone':42} {wire:7.1f}")
    for tool, args, operands, bare in CASES:
        if not tool.startswith(tuple(sys.argv[1:]) or ""):
            continue
        by_ref, by_cbor = (
            sender(ws, tool, **args, **dict(zip(("data", "b"), map(form, operands), strict=False)))
            for form in (lambda array: ref_of(ws, array), typed)
        )
        base, *ours = map(best_ms, (bare, by_ref, by_cbor))
        cells = "".join(f"{ms:7.1f}{'!' if ms > 1.5 * base + 20 else ' '}" for ms in ours)
        print(
            f"  {tool:18} {base:7.1f} {1.5 * base + 20:7.1f} {cells}  {longest_wait_ms(server, by_ref):5.1f}"
        )
    print("  ! marks a miss.")
