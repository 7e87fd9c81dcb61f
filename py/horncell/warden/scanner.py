"""Finds the packs' patterns in text, in one pass, after undoing the common disguises."""

import base64
import re
import string
import unicodedata
from functools import lru_cache

from horncell.call import Json
from horncell.errors import HorncellError

GAP = r"(?:[^a-z0-9]|%20|&nbsp;|\\u00[02][0-9a]|</?(?:[biu]|em|br|span|strong)>)+"
SOME_WORDS = rf"{GAP}(?:[a-z0-9]+{GAP}){{0,4}}"
EXCERPT = 160
MOST_DECODED = 200  # Runs of base64 in one text.
LONGEST_DISGUISE = 8  # Characters between Latin letters. More are words of another script.
LOOKALIKES = str.maketrans("аеорсухіѕјԁһοαειρτυνκ", "aeopcyxisjdhoaeiptuvk")  # Cyrillic and Greek.

_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]")
_TAGS = re.compile("[\U000e0020-\U000e007e]{8,}")  # Invisible copies of ASCII. A flag has at most six.
_FOREIGN = re.compile(rb"[\xc2-\xf4][^a-z]{0,4000}[\x80-\xbf]*")
SHORTEST_BASE64 = 28
_BASE64 = rb"[A-Za-z0-9+/]{%d,}" % SHORTEST_BASE64
_DIGITS = (string.ascii_letters + string.digits + "+/").encode()
_AS_ONE_DIGIT = bytes.maketrans(_DIGITS, b"A" * len(_DIGITS))  # A run is then a substring, quickly found.


class Scanner:
    def __init__(self, patterns: tuple[tuple[str, str], ...]) -> None:
        import re2

        options = re2.Options()
        options.log_errors, options.max_mem = False, 64 << 20
        self._signals = [signal for signal, _ in patterns]
        self._sources = [
            pattern.replace(" ... ", SOME_WORDS).replace(" ", GAP).encode() for _, pattern in patterns
        ]
        self._compile = lru_cache(None)(lambda source: re2.compile(source, options))
        self._all = re2.Set.SearchSet(options)
        for signal, source in zip(self._signals, self._sources, strict=True):
            try:
                self._all.Add(source)
            except re2.error as error:
                message = f"A pack's injection_pattern for {signal} is not valid RE2."
                raise HorncellError("policy_denied", message, rule="policy_error") from error
        self._all.Compile()

    def signals(self, data: bytes) -> list[Json]:
        """Each signal in UTF-8 text or JSON, once, with an excerpt of its first match."""
        found: dict[str, bytes] = {}
        text = _undisguised(data, found)
        if b"A" * SHORTEST_BASE64 in data.translate(_AS_ONE_DIGIT):
            text = b"\n".join([*self._decoded(data), text])
        if b"\\" in text:
            text = text.replace(b"\\n", b"\n").replace(b"\\t", b"\t").replace(b"\\r", b"\r")
        for place in sorted(self._all.Match(text) or ()):
            if self._signals[place] not in found:
                found[self._signals[place]] = self._compile(self._sources[place]).search(text)[0]
        return [
            {"signal": name, "excerpt": said[:EXCERPT].decode(errors="ignore")}
            for name, said in found.items()
        ]

    def _decoded(self, data: bytes) -> list[bytes]:
        runs = zip(range(MOST_DECODED), self._compile(_BASE64).finditer(data), strict=False)
        texts = (base64.b64decode(run[0][: len(run[0]) // 4 * 4]) for _, run in runs)
        return [text.lower() for text in texts if text.isascii()]


@lru_cache(16)
def scanner_of(patterns: tuple[tuple[str, str], ...]) -> Scanner:
    return Scanner(patterns)


def _undisguised(data: bytes, found: dict[str, bytes]) -> bytes:
    """Lower-case text, in which only the stretches outside ASCII need more work."""

    def spelled(tags: re.Match[str]) -> str:
        said = "".join(chr(ord(tag) - 0xE0000) for tag in tags[0])
        found.setdefault("hides_text", said.encode())
        return f" {said} "

    def plain(stretch: re.Match[bytes]) -> bytes:
        text = unicodedata.normalize("NFKC", stretch[0].decode())
        if not text.isprintable():
            text = _TAGS.sub(spelled, _INVISIBLE.sub("", text))
        text = text.lower()
        return (text.translate(LOOKALIKES) if len(text) <= LONGEST_DISGUISE else text).encode()

    return data.lower() if data.isascii() else _FOREIGN.sub(plain, data.lower())
