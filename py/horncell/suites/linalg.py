"""`linalg.*`: vectors, and sets of them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import msgspec

from horncell.errors import exceeded, invalid
from horncell.lazy import np, scipy
from horncell.numerics.arguments import Pair, Series, Vectors, spellings
from horncell.numerics.arrays import Array
from horncell.numerics.results import Result
from horncell.numerics.tools import numeric
from horncell.tool import doc

MAX_MODEL_NUMBERS = 200_000  # In the components or centroids, which a reply quotes.
PAIRS_AT_ONCE = 250_000  # Of a coordinate and a centroid. SciPy keeps the GIL while it compares them.
SAFE_NORM = 2.0**-400  # Above this, the products that count are far from underflow.
ORDERS = {"l1": 1, "l2": 2, "inf": float("inf"), "max": float("inf")}
METRICS = {"euclidean": 2, "manhattan": 1, "chebyshev": float("inf")}
K = Annotated[int, msgspec.Meta(ge=1, le=1000)]


def _check_k(k: int, most: int, x: Array) -> None:
    if k > most:
        raise invalid(f"`k` is at most {most:,} for {len(x):,} vectors of {x.shape[1]:,} numbers.")
    if k * x.shape[1] > MAX_MODEL_NUMBERS:
        raise exceeded("model_numbers", f"`k` times the dimension is at most {MAX_MODEL_NUMBERS:,}.")


class Pca(Vectors):
    k: Annotated[K, doc("Components to keep.")] = 2

    def work(self, *sizes: int) -> int:
        return sizes[0] * (60 + int(sizes[0] ** 0.5) // 2)  # The shorter side is at most the root.


@numeric("linalg.pca", synonyms=spellings("vectors"))
def pca(args: Pca, x: Array) -> Result:
    """Principal component analysis (PCA): reduce the dimensions of vectors, with the explained variance."""
    _check_k(args.k, min(x.shape), x)
    if not np.ptp(x, axis=0).any():
        raise invalid("The vectors are all the same, so they have no principal components.")
    centred = x - (mean := x.mean(axis=0))
    if len(x) < x.shape[1]:
        _, singular, axes = np.linalg.svd(centred, full_matrices=False)
        squares = singular**2
    else:  # On a tall matrix, LAPACK's own decompositions keep the GIL for as long as they take.
        squares, axes = np.linalg.eigh(centred.T @ centred)
        squares, axes = squares[::-1].clip(0), axes.T[::-1]
    axes, variance = axes[: args.k], squares / (len(x) - 1)
    axes = axes * np.sign(axes[range(args.k), np.abs(axes).argmax(axis=1)])[:, None]  # A sign is arbitrary.
    figures = {
        "explained_variance_ratio": variance[: args.k] / variance.sum(),
        "explained_variance": variance[: args.k],
        "components": axes,
        "mean": mean,
    }
    return Result(figures, {"scores": (axes @ centred.T).T}, aligned=True)


class Cluster(Vectors, kw_only=True):
    k: Annotated[K, doc("Clusters.")]
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    max_iterations: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100

    def work(self, *sizes: int) -> int:
        return (sizes[0] * (10 + self.k) // 2 + 50_000) * (self.max_iterations + self.k)


@numeric("linalg.cluster", "scipy.cluster.vq", "numpy.random", synonyms=spellings("vectors"))
def cluster(args: Cluster, x: Array) -> Result:
    """K-means clustering: partition points or embedding vectors into k clusters of similar ones."""
    _check_k(args.k, len(x), x)
    mean = x.mean(axis=0)
    points = np.subtract(x, mean, order="C")  # Far from zero, SciPy's distances lose their digits.
    centroids = _seeds(points, args.k, np.random.default_rng(args.seed))
    labels, settled, rounds = _nearest(points, centroids)[0], False, 0
    while not settled and rounds < args.max_iterations:
        sizes = np.bincount(labels, minlength=args.k)[:, None]
        sums = np.array([np.bincount(labels, column, args.k) for column in points.T]).T
        centroids = np.where(sizes, sums / sizes, centroids)
        before, labels, rounds = labels, _nearest(points, centroids)[0], rounds + 1
        settled = np.array_equal(before, labels)
    figures = {
        "k": args.k,
        "sizes": np.bincount(labels, minlength=args.k),
        "inertia": np.square(points - centroids[labels]).sum(),
        "centroids": centroids + mean,
        "iterations": rounds,
        "converged": settled,
    }
    return Result(figures, {"labels": labels}, aligned=True)


def _nearest(points: Array, centroids: Array) -> list[Array]:
    """For each point, its nearest centroid and the distance to it."""
    step = PAIRS_AT_ONCE // centroids.size + 1
    parts = [
        scipy.cluster.vq.vq(points[at : at + step], centroids, False) for at in range(0, len(points), step)
    ]
    return [np.concatenate(each) for each in zip(*parts, strict=True)]


def _seeds(points: Array, k: int, chance: Any) -> Array:
    """Greedy k-means++: of a few points drawn by their squared distance from the seeds so far, the best."""
    np.square(np.ptp(points, axis=0)).sum()  # SciPy would overflow in silence.
    seeds = [chance.integers(len(points))]
    far = _nearest(points, points[seeds])[1] ** 2
    while len(seeds) < k:
        drawn = np.searchsorted(reach := np.cumsum(far), chance.random(3) * reach[-1])
        tried = [np.minimum(far, _nearest(points, points[[each]])[1] ** 2) for each in drawn]
        best = np.argmin([each.sum() for each in tried])
        far = tried[best]
        seeds.append(drawn[best])
    return points[seeds]


class Normalize(Series):
    ord: Literal[1, 2, "l1", "l2", "inf", "max"] = 2


@numeric("linalg.normalize", synonyms=spellings("vector"))
def normalize(args: Normalize, x: Array) -> Result:
    """Scale a vector to unit length, and give its norm: L1, L2 or maximum."""
    norm = _norm(x, ORDERS.get(str(args.ord), args.ord))
    if not norm:
        raise invalid("A vector of zeros has no direction, so it cannot be scaled to unit length.")
    return Result({"norm": norm}, {"vector": x / norm}, aligned=True)


def _norm(x: Array, order: Any) -> Any:
    """If squares could be too small or too large, it scales by a power of two, which is exact."""
    with np.errstate(over="ignore"):
        if SAFE_NORM < (norm := np.linalg.norm(x, order)) < 1 / SAFE_NORM:
            return norm
    _, power = np.frexp(np.abs(x).max())
    return np.ldexp(np.linalg.norm(np.ldexp(x, -power), order), power)


def _second(b: Array | None) -> Array:
    if b is None:
        raise invalid("Give the second vector as `b`, or name its column with `b_field`.")
    return b


@numeric("linalg.cosine_sim", synonyms=spellings("a"))
def cosine_sim(args: Pair, a: Array, b: Array | None = None) -> Result:
    """Cosine similarity and dot product of two numeric vectors."""
    first, second = _norm(a, 2), _norm(b := _second(b), 2)
    dot = a @ b
    if not (first and second):
        return Result({"similarity": None, "dot": dot})
    cosine = dot / first / second if min(first, second) > SAFE_NORM else (a / first) @ (b / second)
    return Result({"similarity": np.clip(cosine, -1, 1), "dot": dot})


class Distance(Pair):
    metric: Literal["euclidean", "manhattan", "chebyshev"] = "euclidean"


@numeric("linalg.distance", synonyms=spellings("a"))
def distance(args: Distance, a: Array, b: Array | None = None) -> Result:
    """Euclidean, Manhattan or Chebyshev distance between two numeric vectors."""
    return Result({"distance": _norm(a - _second(b), METRICS[args.metric])})
