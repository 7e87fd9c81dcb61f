"""English text as search terms, and BM25 over them."""

from __future__ import annotations

import functools
import importlib.util
import math
import re
import runpy
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

from horncell.embedding.encoder import Vectors
from horncell.lazy import np

if TYPE_CHECKING:
    from numpy.typing import NDArray

K1, B = 1.2, 0.75  # BM25's usual saturation, and its allowance for length.
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where each character is taken for a word.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_DIRECTIONS = {"up", "down", "off", "out", "before", "after", "above", "below"}  # These tell tools apart.


def words(text: str) -> list[str]:
    """The words of prose or of a name in any style: `getHTTPStatus` has three."""
    return _WORD.findall(_HUMP.sub(" ", text))


def meaningful(text: str) -> list[str]:
    """The words that carry meaning, in lower case."""
    ignored = _stop_words()
    return [word for word in map(str.casefold, words(text)) if word not in ignored]


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    import Stemmer

    stemmer = Stemmer.Stemmer("english", 0)  # It cannot be shared between threads.
    return list(stemmer.stemWords(meaningful(text)))


class Lexicon:
    """BM25, as Lucene has it, over a fixed list of documents. Only the `common` ones set its statistics."""

    def __init__(self, documents: Iterable[list[str]], common: NDArray[np.bool_] | None = None) -> None:
        corpus = [document or [""] for document in documents]
        common = np.ones(len(corpus), bool) if common is None else common
        self._common, self._count = common, int(common.sum())
        self._postings: dict[str, tuple[list[int], list[float]]] = {}  # Documents, and its weight in each.
        usual = sum(map(len, compress(corpus, common))) / self._count
        for row, document in enumerate(corpus):
            damping = K1 * (1 - B + B * len(document) / usual)
            for term, count in Counter(document).items():
                rows, weights = self._postings.setdefault(term, ([], []))
                rows.append(row)
                weights.append(count / (count + damping))

    def scores(self, text: str) -> Vectors:
        """A score for each document. A rare term is worth up to 1, however many documents there are."""
        scores = np.zeros(len(self._common), np.float32)
        for term in filter(self._postings.__contains__, dict.fromkeys(terms(text))):
            rows, weights = map(np.array, self._postings[term])
            uses = max(int(self._common[rows].sum()), 1)
            scores[rows] += math.log((self._count + 1) / (uses + 0.5), self._count + 1) * weights
        return scores


@functools.cache
def _stop_words() -> frozenset[str]:
    """Those of bm25s, read without importing it: that would load SciPy, which costs 15 MB."""
    package = importlib.util.find_spec("bm25s")
    assert package and package.origin
    return (
        frozenset(runpy.run_path(str(Path(package.origin).with_name("stopwords.py")))["STOPWORDS_EN_PLUS"])
        - _DIRECTIONS
    )
