"""`signal.*`: digital signal processing. Frequencies are fractions of the sample rate unless it is given."""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from horncell.errors import invalid
from horncell.lazy import np, scipy
from horncell.numerics.arguments import Count, Pair, Series, check_size, spellings
from horncell.numerics.arrays import Array
from horncell.numerics.peaks import prominences
from horncell.numerics.results import Result
from horncell.numerics.tools import numeric
from horncell.tool import doc

SIGNAL = "scipy.signal"
DIRECT_TAPS = 200  # Up to here a direct convolution is the quicker one, and it is exact on whole numbers.
KEPT_LENGTH = 8192  # The longest taper that is kept for the next call.
ROUNDING = 1e-14  # A peak this much weaker than the strongest is an artefact of float64.
Positive = Annotated[float, msgspec.Meta(gt=0)]
Band = Literal["lowpass", "highpass", "bandpass", "bandstop"]
Mode = Literal["full", "same", "valid"]


class Sampled(Series):
    sample_rate: Annotated[Positive, doc("In Hz. Without it, frequencies are fractions of it.")] = 1.0

    def fraction(self, name: str) -> float:
        """The frequency in the argument `name`, as a fraction of the sample rate."""
        if not 1e-9 < (getattr(self, name) or 0) / self.sample_rate < 0.5:
            raise invalid(
                f"This filter needs `{name}`, above 0 and below {self.sample_rate / 2:g}, half the sample "
                "rate. Give `sample_rate` for frequencies in Hz."
            )
        return float(getattr(self, name) / self.sample_rate)


def _convolved(a: Array, b: Array) -> Any:
    """The choice rests on the sizes alone, so the same numbers always give the same bits."""
    return np.convolve(a, b) if min(len(a), len(b)) <= DIRECT_TAPS else scipy.signal.oaconvolve(a, b)


class Fir(Sampled):
    type: Band = "lowpass"
    cutoff: float | None = None
    low: float | None = None
    high: float | None = None
    num_taps: Annotated[int, doc("Odd.", ge=3, le=100_001)] = 51
    causal: Annotated[bool, doc("Use past samples only, which delays the output.")] = False

    def work(self, *sizes: int) -> int:
        return 60 * (sizes[0] + self.num_taps)


@numeric("signal.filter", SIGNAL)
def fir(args: Fir, x: Array) -> Result:
    """FIR low-pass, high-pass or band-pass of an audio or sensor waveform: remove noise or frequencies."""
    if not args.num_taps % 2:
        raise invalid("`num_taps` must be odd, so that the delay is a whole number of samples.")
    edges = tuple(map(args.fraction, ("low", "high") if args.type.startswith("band") else ("cutoff",)))
    if edges[1:] and edges[0] >= edges[1]:
        raise invalid("`low` must be below `high`.")
    half = args.num_taps // 2
    ahead = 0 if args.causal else half
    values = _convolved(x, _taps(args.num_taps, edges, args.type))[ahead : ahead + len(x)]
    figures = {"delay_samples": half - ahead, "look_ahead_samples": ahead, "valid_from": 2 * half - ahead}
    return Result(figures, {"values": values}, aligned=True)


@lru_cache(32)
def _taps(count: int, edges: tuple[float, ...], band: str) -> Any:
    return scipy.signal.firwin(count, edges, pass_zero=band, fs=1)


class Iir(Sampled, kw_only=True):
    type: Literal[
        "lowpass", "highpass", "bandpass", "notch", "allpass", "peaking", "lowshelf", "highshelf"
    ] = "lowpass"
    cutoff: float
    q: Annotated[float, msgspec.Meta(ge=1e-3, le=1e4)] = 0.5**0.5
    gain_db: Annotated[float, msgspec.Meta(ge=-120, le=120)] = 0.0
    stages: Annotated[int, msgspec.Meta(ge=1, le=32)] = 1

    def work(self, *sizes: int) -> int:
        return (20 + 10 * self.stages) * sizes[0]


@numeric("signal.iir", SIGNAL)
def iir(args: Iir, x: Array) -> Result:
    """Biquad IIR filter on a signal: notch out mains hum, equalize, shelve, low-pass or high-pass."""
    section = _biquad(args.type, args.fraction("cutoff"), args.q, args.gain_db)
    for _ in range(args.stages):
        x = scipy.signal.lfilter(section[:3], section[3:], x)
    return Result({}, {"values": x}, aligned=True)


@lru_cache(256)
def _biquad(kind: str, cutoff: float, q: float, gain_db: float) -> Any:
    """An analog prototype, by powers of s, through the bilinear transform that keeps `cutoff` in place."""
    gain = 10 ** (gain_db / 40)
    poles, shelf = [1, 1 / q, 1], np.array([1, gain**0.5 / q, gain])
    prototype = {
        "lowpass": ([1], poles),
        "highpass": ([1, 0, 0], poles),
        "bandpass": ([1 / q, 0], poles),
        "notch": ([1, 0, 1], poles),
        "allpass": ([1, -1 / q, 1], poles),
        "peaking": ([1, gain / q, 1], [1, 1 / (gain * q), 1]),
        "lowshelf": (gain * shelf, shelf[::-1]),
        "highshelf": (gain * shelf[::-1], shelf),
    }[kind]
    zeros, poles, scale = scipy.signal.tf2zpk(*prototype)
    digital = scipy.signal.bilinear_zpk(zeros, poles, scale, 0.5 / np.tan(np.pi * cutoff))
    return scipy.signal.zpk2sos(*digital)[0]


class Spectral(Sampled):
    window: Literal["hann", "hamming", "blackman", "flattop", "rectangular", "none"] = "hann"
    top_peaks: Annotated[int, msgspec.Meta(ge=0, le=100)] = 5
    remove_mean: bool = True

    def work(self, *sizes: int) -> int:
        return 80 * sizes[0]


@numeric("signal.spectral", SIGNAL)
def spectral(args: Spectral, x: Array) -> Result:
    """FFT frequency spectrum of a signal: its dominant frequency and strongest tones or harmonics."""
    if len(x) < 2:
        raise invalid("A spectrum needs at least 2 samples.")
    shape = "boxcar" if args.window in ("rectangular", "none") else args.window
    taper = (_kept_taper if len(x) <= KEPT_LENGTH else _taper)(shape, len(x))
    magnitudes = np.abs(scipy.fft.rfft((_centred(x) if args.remove_mean else x) * taper))
    magnitudes[1 : (len(x) + 1) // 2] *= 2  # All but 0 Hz and half the rate have a mirror image.
    frequencies = np.arange(len(magnitudes)) * args.sample_rate / len(x)
    tops = _strongest(magnitudes, max(args.top_peaks, 1))
    figures = {
        "dominant_frequency": frequencies[tops[0]] if tops else None,
        "peaks": [{"freq": frequencies[top], "magnitude": magnitudes[top]} for top in tops[: args.top_peaks]],
        "resolution": frequencies[1],
    }
    return Result(figures, {"values": magnitudes}, axis={"freq": frequencies}, quantity="magnitude")


def _strongest(magnitudes: Array, most: int) -> list[int]:
    """The places of the highest local maxima, from the highest down. The first bin is none."""
    rising = magnitudes[1:] > magnitudes[:-1]
    rising[:-1] &= ~rising[1:]
    heights = magnitudes[tops := rising.nonzero()[0] + 1]
    if len(tops) > most:
        heights = magnitudes[tops := tops[heights >= np.partition(heights, -most)[-most]]]
    tops = tops[(-heights).argsort(kind="stable")[:most]].tolist()
    return [top for top in tops if magnitudes[top] > ROUNDING * magnitudes[tops[0]]]


def _taper(shape: str, length: int) -> Any:
    weights = scipy.signal.get_window(shape, length)
    return weights / weights.sum()


_kept_taper = lru_cache(32)(_taper)


def _centred(x: Array) -> Any:
    """Less its mean. Rounding leaves nothing of a constant."""
    return x - min(max(x.sum() / len(x), x.min()), x.max())


class Hilbert(Sampled):
    remove_mean: bool = True
    output: Literal["envelope", "phase", "frequency"] = "envelope"

    def work(self, *sizes: int) -> int:
        return 120 * sizes[0]


@numeric("signal.hilbert", SIGNAL)
def hilbert(args: Hilbert, x: Array) -> Result:
    """Hilbert transform: the amplitude envelope, instantaneous phase or frequency of a waveform."""
    analytic = scipy.signal.hilbert(_centred(x) if args.remove_mean else x)
    if args.output != "frequency":
        values = np.abs(analytic) if args.output == "envelope" else np.angle(analytic)
        return Result({}, {"values": values}, aligned=True)
    turns = np.angle(analytic[1:] * analytic[:-1].conj()) / (2 * np.pi)
    return Result({}, {"values": np.append(np.nan, turns * args.sample_rate)}, aligned=True, gaps=True)


class Resample(Series):
    up: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1
    down: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 1

    def work(self, *sizes: int) -> int:
        return 60 * (sizes[0] + sizes[0] * self.up // self.down + 20 * max(self.up, self.down))


@numeric("signal.resample", SIGNAL)
def resample(args: Resample, x: Array) -> Result:
    """Change a signal's sample rate by up/down: upsample, or decimate with anti-aliasing."""
    check_size(len(x) * args.up // args.down)
    return Result({}, {"values": scipy.signal.resample_poly(x, args.up, args.down)})


class Convolve(Pair):
    paired: ClassVar[bool] = False
    mode: Mode = "full"

    def work(self, *sizes: int) -> int:
        return 80 * sum(sizes)


@numeric("signal.convolve", SIGNAL, synonyms=spellings("a"))
def convolve(args: Convolve, a: Array, b: Array | None = None) -> Result:
    """Convolve a signal with a kernel or impulse response."""
    if b is None:
        raise invalid("Give the kernel as `b`.")
    return Result({}, {"values": _convolved(a, b)[_span(args.mode, len(a), len(b))]})


def _span(mode: str, first: int, second: int) -> slice:
    """The part of a full convolution that SciPy's mode of that name keeps."""
    length = {"full": first + second - 1, "same": first, "valid": abs(first - second) + 1}[mode]
    check_size(length)
    start = (first + second - 1 - length) // 2
    return slice(start, start + length)


class Correlate(Convolve):
    mode: Literal["full", "same", "valid", "acf", "pacf"] = "full"  # type: ignore[assignment]
    normalize: bool = False
    max_lag: Annotated[int, msgspec.Meta(ge=0)] | None = None

    def work(self, *sizes: int) -> int:
        lags = min(self.max_lag or 40, sizes[0]) if self.mode == "pacf" else 0
        return 160 * sum(sizes) + lags * (lags + 5000)


@numeric("signal.correlate", SIGNAL, synonyms=spellings("a"))
def correlate(args: Correlate, a: Array, b: Array | None = None) -> Result:
    """Cross-correlation to find the lag or delay between two signals; autocorrelation (ACF, PACF) of one."""
    if args.mode in ("acf", "pacf"):
        if b is not None:
            raise invalid(f"{args.mode} is of one series. Leave `b` out.")
        return Result({"first_lag": 0}, {"values": _autocorrelation(a, args)})
    b = a if b is None else b
    span = _span(args.mode, len(a), len(b))
    start, stop, zero = span.start, span.stop, len(b) - 1
    if args.max_lag is not None:
        start, stop = max(start, zero - args.max_lag), min(stop, zero + args.max_lag + 1)
    values = _convolved(a, b[::-1])[start:stop]
    if args.normalize:
        if not (a.any() and b.any()):
            raise invalid("A signal that is all zeros cannot be normalized.")
        values = values / np.linalg.norm(a) / np.linalg.norm(b)
    return Result({"first_lag": start - zero, "peak_lag": start - zero + values.argmax()}, {"values": values})


def _autocorrelation(x: Array, args: Correlate) -> Any:
    if not np.ptp(x):
        raise invalid("A constant series has no autocorrelation.")
    lags, x = min(40 if args.max_lag is None else args.max_lag, len(x) - 1), x - x.mean()
    if lags <= DIRECT_TAPS:
        sums = np.array([x[lag:] @ x[: len(x) - lag] for lag in range(lags + 1)])
    else:
        sums = _convolved(x, x[::-1])[len(x) - 1 :][: lags + 1]
    acf = sums / sums[0]
    if args.mode == "acf":
        return acf
    pacf, weights = np.ones(lags + 1), np.zeros(0)
    for lag in range(1, lags + 1):  # Durbin and Levinson's recursion.
        pacf[lag] = (acf[lag] - weights @ acf[lag - 1 : 0 : -1]) / (1 - weights @ acf[1:lag])
        weights = np.append(weights - pacf[lag] * weights[::-1], pacf[lag])
    return pacf


class Peaks(Sampled):
    height: float | None = None
    distance: Annotated[Count | None, doc("Fewest samples between two.")] = None
    prominence: Annotated[float, msgspec.Meta(ge=0)] | None = None
    valleys: bool = False

    def work(self, *sizes: int) -> int:
        return (400 if self.prominence else 60) * sizes[0]


@numeric("signal.peaks", SIGNAL)
def peaks(args: Peaks, x: Array) -> Result:
    """Find the peaks or valleys of a waveform (local maxima, pulses, beats) and their rate."""
    sign = -1 if args.valleys else 1
    height = None if args.height is None else sign * args.height
    found, _ = scipy.signal.find_peaks(upright := sign * x, height, distance=args.distance)
    if args.prominence and len(found):
        found = found[prominences(upright, found) >= args.prominence]
    interval = (found[-1] - found[0]) / (len(found) - 1) / args.sample_rate if len(found) > 1 else None
    figures = {"count": len(found), "mean_interval": interval, "rate": interval and 1 / interval}
    return Result(figures, {"indices": found, "values": x[found]})


class Embed(Series, kw_only=True):
    dimension: Annotated[int, msgspec.Meta(ge=1, le=4096)]
    stride: Annotated[Count, doc("Samples from one vector to the next.")] = 1
    delay: Annotated[Count, doc("Samples between a vector's coordinates.")] = 1

    def work(self, *sizes: int) -> int:
        return 20 * sizes[0] * (self.dimension // self.stride + 1) + 20_000 * self.dimension


@numeric("signal.embed")
def embed(args: Embed, x: Array) -> Result:
    """Time-delay (Takens) embedding: cut a signal into sliding windows, as phase-space vectors."""
    if (span := (args.dimension - 1) * args.delay + 1) > len(x):
        raise invalid(f"One vector spans {span:,} samples, and the signal has {len(x):,}.")
    vectors = np.lib.stride_tricks.sliding_window_view(x, span)[:: args.stride, :: args.delay]
    check_size(vectors.size)
    return Result({"n": len(vectors), "dimension": args.dimension}, {"vectors": vectors})
