"""Whether what a model wrote keeps to the words that it was given. A check raises what to tell it."""

import math
import re
from collections.abc import Iterable
from typing import Any

from horncell.errors import invalid

_NUMBER = re.compile(r"\d+(?:\.\d+)?(?:e\d+)?")
_SMALL = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SCALES = {"%": 0.01, "percent": 0.01, "k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "billion": 1e9}


def words_in(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|%", text.casefold())


def unsaid(said: str, values: Iterable[Any]) -> str:
    """The first value, if any, that shares no word with what was said, or has a number not said."""
    words = words_in(said)
    known = _numbers(said) + [place for place, word in enumerate(_SMALL) if word in words]
    known += [
        place for place, month in enumerate(_MONTHS, 1) if any(word.startswith(month) for word in words)
    ]
    for value in values:
        if not all(any(_stands_for(each, number, said) for each in known) for number in _numbers(str(value))):
            return str(value)
        named = isinstance(value, str) and value not in ("true", "false")
        if named and (parts := words_in(value)) and not any(part in said.casefold() for part in parts):
            return str(value)
    return ""


def check_numbers_used(said: str, prolog: str) -> None:
    """Prolog without a number that was said is about something else."""
    used = [float(number) for number in _NUMBER.findall(re.sub(r"(?<=\d)_(?=\d)", "", prolog))]
    for number in _numbers(said):
        if not any(_stands_for(number, each, said) for each in used):
            raise invalid(f"That leaves out the number {number:g}.")


def check_variables(prolog: str, names: Iterable[str]) -> None:
    """A name written with a capital is a variable, which would match anything."""
    variables = {word.casefold(): word for word in re.findall(r"\b[A-Z]\w*", re.sub(r"'[^']*'", "", prolog))}
    for name in names:
        if (variable := variables.get(name.casefold())) and not re.search(
            rf"'{re.escape(name)}'|\b{re.escape(name.lower())}\b", prolog
        ):
            raise invalid(f"{variable} is a variable there. The name is '{name}'.")


def _numbers(text: str) -> list[float]:
    return [float(number) for number in _NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", text))]


def _stands_for(said: float, written: float, text: str) -> bool:
    scales = [1, *(_SCALES[word] for word in words_in(text) if word in _SCALES)]
    return any(math.isclose(written, said * scale) for scale in scales)
