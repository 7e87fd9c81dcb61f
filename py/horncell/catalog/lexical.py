"""English text as search terms, and BM25 over them."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterable

from horncell.embedding.encoder import Vectors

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
    """BM25 over a fixed list of documents."""

    def __init__(self, documents: Iterable[list[str]]) -> None:
        import bm25s

        corpus = [document or [""] for document in documents]
        self._bm25 = bm25s.BM25(k1=1.2)
        self._bm25.index(corpus, show_progress=False)
        self._rarest = math.log(1 + len(corpus))

    def scores(self, text: str) -> Vectors:
        """A score for each document. A rare term is worth up to 1, however many documents there are."""
        known = self._bm25.get_tokens_ids(list(dict.fromkeys(terms(text))))
        scores: Vectors = self._bm25.get_scores_from_ids(known) / self._rarest
        return scores


@functools.cache
def _stop_words() -> frozenset[str]:
    from bm25s.stopwords import STOPWORDS_EN_PLUS

    return frozenset(STOPWORDS_EN_PLUS) - _DIRECTIONS
