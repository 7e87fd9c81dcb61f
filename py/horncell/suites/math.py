"""`math.*`: statistics and transforms of a series of numbers."""

from __future__ import annotations

import math
from typing import Annotated, Any, ClassVar, Literal

import msgspec

from horncell.call import Json
from horncell.errors import exceeded, invalid
from horncell.lazy import np, pl, scipy
from horncell.numerics.arguments import Count, Missing, Numeric, Pair, Sample, Series, check_size, spellings
from horncell.numerics.arrays import Array
from horncell.numerics.curves import AT_ONCE, equation, fitted
from horncell.numerics.results import Result
from horncell.numerics.tools import numeric
from horncell.tool import doc

MAX_SPLINE_POINTS = 250_000  # SciPy keeps the GIL while it solves for all of them.
STRENGTHS = ((0.9, "very strong"), (0.7, "strong"), (0.4, "moderate"), (0.2, "weak"), (0, "negligible"))
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Describe(Sample):
    percentiles: Annotated[
        list[Annotated[float, msgspec.Meta(ge=0, le=100)]], msgspec.Meta(max_length=101)
    ] = msgspec.field(default_factory=lambda: [25.0, 75.0, 95.0])
    bins: Annotated[int, doc("Of a histogram.", ge=1, le=1000)] | None = None
    include_values: bool = False


@numeric("math.describe")
def describe(args: Describe, x: Array) -> Result:
    """Descriptive statistics of a numeric series: standard deviation, median, percentiles, RMS, histogram."""
    low, high, median, *percentiles = np.percentile(x, [0, 100, 50, *args.percentiles])
    mean = x.mean()
    squares = np.square(x - mean).sum() if low < high else 0.0
    figures = {"count": len(x), "mean": mean, "median": median, "min": low, "max": high, "sum": x.sum()}
    figures["std"] = math.sqrt(squares / (len(x) - 1)) if len(x) > 1 else None
    figures["rms"] = math.hypot(mean, math.sqrt(squares / len(x)))
    figures |= {f"p{rank:g}": value for rank, value in zip(args.percentiles, percentiles, strict=True)}
    if args.bins:
        counts, edges = np.histogram(x, np.linspace(low, high, args.bins + 1))
        figures["histogram"] = {"counts": counts, "edges": edges}
    return Result(figures, {"values": x} if args.include_values else {})


class Window(Series, kw_only=True):
    op: Literal[
        "moving_avg", "moving_sum", "moving_std", "moving_var", "moving_min", "moving_max", "moving_median",
        "zscore_rolling", "cumsum", "diff", "pct_change", "log_return", "lag", "ewma",
    ] = "moving_avg"  # fmt: skip
    window: Annotated[Count | None, doc("Points in the window, or how far back to look.")] = None

    def work(self, *sizes: int) -> int:
        return (300 if self.op == "moving_median" else 40) * sizes[0]


@numeric("math.window", "polars")
def window(args: Window, x: Array) -> Result:
    """Moving average and other rolling windows of a series; cumulative sum, difference, percent change."""
    if args.op == "cumsum":
        values = np.cumsum(x)
    elif args.op in ("diff", "pct_change", "log_return", "lag"):
        values = _against_earlier(args.op, x, args.window or 1)
    elif args.window is None:
        raise invalid(f"{args.op} needs `window`, a number of points.")
    elif args.op == "ewma":
        values = pl.Series(x).ewm_mean(span=args.window, adjust=False).to_numpy()
    elif args.window > len(x):
        raise invalid(f"A `window` of {args.window:,} is longer than the {len(x):,} numbers.")
    elif args.op == "zscore_rolling":
        values = _ratio(x - _rolling("mean", x, args.window), _rolling("std", x, args.window))
    else:
        values = _rolling(args.op.removeprefix("moving_").replace("avg", "mean"), x, args.window)
    return Result({"null_count": _gaps(values)}, {"values": values}, aligned=True, gaps=True)


def _gaps(values: Array) -> Any:
    return np.count_nonzero(np.isnan(values))


def _rolling(statistic: str, x: Array, width: int) -> Any:
    if statistic not in ("min", "max", "median"):
        np.square(np.abs([x.min(), x.max()]) * 2) * width  # Polars would overflow in silence.
    full = getattr(pl.Series(x), f"rolling_{statistic}")(width).slice(width - 1)  # Nulls convert slowly.
    return np.concatenate([np.full(width - 1, np.nan), full.to_numpy()])


def _against_earlier(op: str, x: Array, lag: int) -> Array:
    values, now, then = np.full(len(x), np.nan), x[lag:], x[:-lag]
    if op == "lag":
        values[lag:] = then
    elif op == "diff":
        values[lag:] = now - then
    elif op == "pct_change":
        values[lag:] = _ratio(now - then, then)
    else:
        np.log(_ratio(now, then), out=values[lag:], where=(now > 0) & (then > 0))
    return values


def _ratio(top: Array, bottom: Array) -> Any:
    """NaN where the bottom is zero."""
    return np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom != 0)


class Normalize(Sample):
    method: Literal["minmax", "zscore"] = "minmax"


@numeric("math.normalize")
def normalize(args: Normalize, x: Array) -> Result:
    """Rescale a numeric series to the range 0 to 1, or standardize it as z-scores."""
    low, high = x.min(), x.max()
    if low == high:
        return Result({"offset": low, "scale": 0.0}, {"values": np.zeros(len(x))}, aligned=True)
    offset, scale = (low, high - low) if args.method == "minmax" else (x.mean(), x.std(ddof=1))
    return Result({"offset": offset, "scale": scale}, {"values": (x - offset) / scale}, aligned=True)


class Rank(Sample):
    method: Literal["average", "min", "max", "dense", "ordinal"] = "average"
    ascending: bool = True

    def work(self, *sizes: int) -> int:
        return 180 * sizes[0]


@numeric("math.rank", "scipy.stats")
def rank(args: Rank, x: Array) -> Result:
    """Replace each number of a series by its statistical rank, with a rule for ties."""
    ranks = scipy.stats.rankdata(x if args.ascending else -x, args.method)
    return Result({}, {"values": ranks.astype(np.float64, copy=False)}, aligned=True)


class Outliers(Sample):
    method: Literal["iqr", "zscore"] = "iqr"
    k: Annotated[Positive, doc("Interquartile ranges beyond the quartiles.")] = 1.5
    threshold: Annotated[Positive, doc("Standard deviations from the mean.")] = 3.0


@numeric("math.outliers")
def outliers(args: Outliers, x: Array) -> Result:
    """Detect outliers: the anomalous values of a numeric series, by interquartile range or z-score."""
    if args.method == "iqr":
        low, high = np.percentile(x, [25, 75])
        reach = args.k * (high - low)
    else:
        low = high = np.clip(x.mean(), x.min(), x.max())
        reach = args.threshold * x.std(ddof=1) if len(x) > 1 else 0.0
    found = np.flatnonzero((x < low - reach) | (x > high + reach))
    figures = {"outlier_count": len(found), "lower": low - reach, "upper": high + reach}
    return Result(figures, {"outlier_indices": found, "outlier_values": x[found]})


class Correlate(Pair):
    missing: Missing = "skip"
    method: Literal["pearson", "spearman", "both"] = "both"

    def work(self, *sizes: int) -> int:
        return (20 if self.method == "pearson" else 180) * sum(sizes)


@numeric("math.correlate", "scipy.stats", synonyms=spellings("x", y="b"))
def correlate(args: Correlate, x: Array, y: Array | None = None) -> Result:
    """Pearson and Spearman correlation coefficient: how strongly two numeric variables are related."""
    if y is None:
        raise invalid("Give the second series as `b`, or name its column with `b_field`.")
    figures: Json = {"count": len(x)}
    if args.method != "spearman":
        figures["pearson"] = r = _pearson(x, y)
        figures["pearson_interpretation"] = "not defined: a series is constant" if r is None else _worded(r)
    if args.method != "pearson":
        figures["spearman"] = _pearson(scipy.stats.rankdata(x), scipy.stats.rankdata(y))
    return Result(figures)


def _pearson(x: Array, y: Array) -> Any:
    return np.corrcoef(x, y)[0, 1] if np.ptp(x) and np.ptp(y) else None


def _worded(r: float) -> str:
    strength = next(word for least, word in STRENGTHS if abs(r) >= least)
    return f"{strength} {'negative' if r < 0 else 'positive'}"


class Curve(Sample):
    operands: ClassVar[tuple[str, ...]] = ("data", "x")
    x: Annotated[Any, doc("Without it, 0, 1, 2 and so on.")] = None
    x_b64: str | None = None
    x_field: str | None = None


class Trend(Curve):
    model: Literal["linear", "polynomial", "exponential", "logarithmic"] = "linear"
    degree: Annotated[int, msgspec.Meta(ge=1, le=10)] = 2
    forecast: Annotated[int, doc("Points to predict.", ge=0, le=1000)] = 0

    def work(self, *sizes: int) -> int:
        return 60 * sizes[0] * (self.degree if self.model == "polynomial" else 1)


@numeric("math.trend", "numpy.polynomial", synonyms=spellings("y"))
def trend(args: Trend, y: Array, x: Array) -> Result:
    """Fit a regression line or curve to a series by least squares: slope, R squared and extrapolation."""
    logged = {"exponential": y, "logarithmic": x}.get(args.model)
    if logged is not None and logged.min() <= 0:
        raise invalid(f"The {args.model} model needs every {'y' if logged is y else 'x'} to be above zero.")
    along = np.log if args.model == "logarithmic" else np.asarray
    across, back = (np.log, np.exp) if args.model == "exponential" else (np.asarray, np.asarray)
    degree = args.degree if args.model == "polynomial" else 1
    fit = fitted(along(x), across(y), degree)
    coefficients = np.pad(fit.convert().coef, (0, degree))[: degree + 1]
    unexplained = np.square(y - back(fit(along(x)))).sum()
    figures = {
        "count": len(y),
        "equation": equation(args.model, coefficients),
        "coefficients": coefficients,
        "r_squared": 1 - unexplained / (y.var() * len(y)) if np.ptp(y) else None,
    }
    if degree == 1:
        figures |= {"intercept": coefficients[0], "slope": coefficients[1]}
    if args.forecast:
        counted = args.x is None and not (args.x_b64 or args.x_field)
        ahead = x.max() + (1 if counted else np.median(np.diff(np.unique(x)))) * np.arange(
            1, args.forecast + 1
        )
        figures |= {"forecast_x": ahead, "forecast_values": back(fit(along(ahead)))}
    return Result(figures)


class Interpolate(Curve):
    at: Annotated[list[float], doc("The x values wanted.", max_length=100_000)] | None = None
    count: Annotated[Count | None, doc("Or this many, evenly spaced.")] = None
    method: Literal["linear", "cubic", "pchip"] = "linear"

    def work(self, *sizes: int) -> int:
        return 150 * (sizes[0] + (self.count or len(self.at or ())))


@numeric("math.interpolate", "scipy.interpolate", synonyms=spellings("y"))
def interpolate(args: Interpolate, y: Array, x: Array) -> Result:
    """Interpolate between known points of a curve, linearly or by a spline."""
    if (args.at is None) == (args.count is None):
        raise invalid("Give either `at`, the x values wanted, or `count`.")
    if len(x) < 2 or (np.diff(x) <= 0).any():
        raise invalid("Interpolation needs two or more points, in strictly increasing order of x.")
    if args.method != "linear" and len(x) > MAX_SPLINE_POINTS:
        message = f"A spline has at most {MAX_SPLINE_POINTS:,} points. Use a part, or the linear method."
        raise exceeded("spline_points", message)
    at = np.linspace(x[0], x[-1], args.count) if args.count else np.array(args.at, np.float64)
    if args.method == "linear":
        values = np.interp(at, x, y, np.nan, np.nan)
    else:
        kind = "CubicSpline" if args.method == "cubic" else "PchipInterpolator"
        curve = getattr(scipy.interpolate, kind)(x, y, extrapolate=False)
        values = np.concatenate([*map(curve, np.array_split(at, len(at) // AT_ONCE + 1))])
    return Result({"null_count": _gaps(values)}, {"values": values}, gaps=True)


class Draw(Sample, kw_only=True):
    count: Count
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    replace: bool = False

    def work(self, *sizes: int) -> int:
        return 30 * (sizes[0] + self.count)


@numeric("math.sample", "numpy.random", synonyms={"n": "count"})
def sample(args: Draw, x: Array) -> Result:
    """Draw a seeded random sample from a numeric series, or a bootstrap resample."""
    if args.count > len(x) and not args.replace:
        raise invalid(f"There are only {len(x):,} numbers to draw from. Lower `count`, or set `replace`.")
    drawn = np.random.default_rng(args.seed).choice(len(x), args.count, args.replace)
    return Result({}, {"indices": drawn, "values": x[drawn]})


class Range(Numeric, kw_only=True):
    start: float = 0.0
    stop: Annotated[float, doc("Not included.")]
    step: float = 1.0

    @property
    def length(self) -> int:
        if not self.step:
            raise invalid("`step` cannot be zero.")
        steps = min(max((self.stop - self.start) / self.step, 0), 1e18)
        check_size(length := math.ceil(steps * (1 - 1e-12)))  # (1.3 - 1) / 0.1 is a hair over 3.
        return length

    def work(self, *sizes: int) -> int:
        return super().work(self.length)


@numeric("math.range")
def evenly_spaced(args: Range) -> Result:
    """Generate evenly spaced numbers from a start to a stop, by a step."""
    return Result({}, {"values": args.start + args.step * np.arange(args.length, dtype=np.float64)})


class Progression(Numeric, kw_only=True):
    type: Literal["arithmetic", "geometric"] = "arithmetic"
    count: Count
    start: float = 1.0
    step: float = 1.0
    ratio: float = 2.0

    def work(self, *sizes: int) -> int:
        return super().work(self.count)


@numeric("math.sequence")
def sequence(args: Progression) -> Result:
    """Generate the terms of an arithmetic or geometric progression."""
    n = np.arange(args.count, dtype=np.float64)
    values = args.start + args.step * n if args.type == "arithmetic" else args.start * args.ratio**n
    return Result({}, {"values": values})
