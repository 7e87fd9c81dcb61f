"""The classes of sensitive value: what each looks like, and which names of fields speak for or against it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from horncell.readers.cards import is_card

Column = tuple[str, str, int]  # The key above, the key, and the place in a row that is a list, or else -1.
Cue = Literal["named", "neutral", "identifier", "other"]


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.ASCII)


@dataclass(frozen=True, eq=False)
class Sensitive:
    name: str
    names: re.Pattern[str]  # Words of a field that holds such values.
    others: re.Pattern[str]  # Words of a field that holds something else, whatever its values look like.
    possible: re.Pattern[str]  # A whole value that is one, in a field that is named so.
    inline: re.Pattern[str]  # One among other text, as the group `it`.
    hints: tuple[str, ...]  # One is in all text that `inline` or `valid` takes. Python and Polars run them.
    normal: Callable[[str], str]  # What all spellings of one value have in common.
    valid: Callable[[str], bool] | None = None  # A check that few values of any other kind pass.
    asked: bool = False  # The call's arguments name it, so a query may have given it any other name.
    aliases: frozenset[str] = frozenset()  # The names that they are seen to give it, in lower case.


Kinds = tuple[Sensitive, ...]


def _digits(text: str) -> str:
    return text if text.isdigit() else re.sub(r"[^0-9]", "", text)


def _phone(text: str) -> str:
    digits = _digits(text).removeprefix("00")
    return digits.removeprefix("1") if len(digits) == 11 else digits


_NOT_PERSONAL = (
    "order|invoice|tracking|shipment|imei|imsi|iccid|serial|sku|barcode|ean|gtin|upc|isbn|trace|span|part"
    "|timestamp|time|ts|nanos?|ns|micros?|millis?|ms|epoch|at|snowflake|amount|total|balance|count|size|hash"
    "|sum|revenue|price|bytes"
)
_ABOUT = "type|kind|status|verified|count|at|format|country"  # Facts about a value, which are not the value.
_START, _END = r"(?<![\w.-])", r"(?![\w-]|\.\d)"
_SSN = r"(?!000|666)\d{3}-(?!00)\d\d-(?!0000)\d{4}"
_NINO = r"[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"
_CPF = r"\d{3}\.\d{3}\.\d{3}-\d\d"
_EMAIL = r"[\w.%+'-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{1,63}){0,8}\.[A-Za-z]{2,24}"
_STREETS = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Pl|Terrace|Square"
    "|Parkway|Pkwy|Highway|Hwy|Circle|Close|Crescent"
)
_BORN = r"(?i:\b(?:born|dob|d\.o\.b|birth ?date|birthday|date of birth)\b)"
_DAY = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d? [A-Z][a-z]{2,8} \d{4}|[A-Z][a-z]{2,8} \d\d?, \d{4}"

CLASSES = {
    kind.name: kind
    for kind in (
        Sensitive(
            "card",
            names=_pattern(r"\b((credit|debit|payment)?cards?(num|number|no)?|pan|cc(n|num|number|no)?)\b"),
            others=_pattern(rf"\b({_NOT_PERSONAL}|sim)\b"),
            possible=_pattern(r"[2-6](?:[ -]?\d){11,18}"),
            inline=_pattern(
                r"(?:(?i:\b(?:cards?|visa|mastercard|amex|discover|jcb|pan|cc|credit|debit"
                r"|paid (?:with|by|using)|(?:charged|refund(?:ed)?) to)(?![a-z]))[^\d\n]{0,30}"
                rf"|(?=\d{{4}}[ -]\d{{4,6}}[ -]\d{{4}})(?<!\d\d\d\d ))(?<![\w.-])(?P<it>[2-6]\d{{12,18}}"
                rf"|[2-6]\d{{3}}(?:[ -]\d{{4}}){{3}}|3\d{{3}}[ -]\d{{6}}[ -]\d{{4,5}}){_END}"
            ),
            hints=(r"[2-6][0-9]{3}[ -]?[0-9]{4}(?:[ -]?[0-9]){5}",),
            normal=_digits,
            valid=lambda text: is_card(_digits(text)),
        ),
        Sensitive(
            "national_id",
            names=_pattern(
                r"\b(ssns?|social ?(security|insurance)|national ?(id|identity|insurance|identification)"
                r"|nino|ni number|sin|itin|tin|tax ?(payer )?id|passport|aadhaa?r|cpf|dni|nie|nif|bsn|pesel"
                r"|personnummer|nric|curp|codice fiscale|steuer ?id|government id)\b"
            ),
            others=_pattern(rf"\b({_NOT_PERSONAL}|{_ABOUT}|date|expiry|phone|fax|tel|tax|wages|benefits?)\b"),
            possible=_pattern(r"(?!\d{4}-\d\d-\d\d\Z|\d+\.\d+\Z)(?=(?:\D*\d){6})[A-Za-z0-9 ./+-]{6,24}"),
            inline=_pattern(
                rf"(?:(?i:\b(?:ssn|social security)\b)[^\d\n]{{0,20}}|(?={_SSN}|{_NINO}|{_CPF}))"
                rf"{_START}(?P<it>\d{{3}}[ -]?\d\d[ -]?\d{{4}}|{_NINO}|{_CPF}){_END}"
            ),
            hints=(
                r"[0-9][0-9](?:[0-9][-.][0-9]{2,3}[-.][0-9]{3}[0-9-]| ?[0-9]{2} ?[0-9]{2} ?[A-D])",
                r"[Ss](?:[Ss][Nn]|ecurity|ECURITY)",
            ),
            normal=lambda text: re.sub(r"[^A-Z0-9]", "", text.upper()).lstrip("0"),
        ),
        Sensitive(
            "email",
            names=_pattern(r"\be ?mails?\b"),
            others=_pattern(r"(?!)"),
            possible=re.compile(r"[^\s@<>,;]+@[^\s@<>,;]+"),
            inline=re.compile(rf"(?<![\w.%+-])(?=\w)(?P<it>{_EMAIL})(?![\w-])"),
            hints=("@",),
            normal=str.casefold,
        ),
        Sensitive(
            "phone",
            names=_pattern(r"\b((tele|cell|mobile)?phones?(number)?|mobile|cell|tel|fax|msisdn|whatsapp)\b"),
            others=_pattern(rf"\b({_NOT_PERSONAL}|{_ABOUT}|id|date|price)\b"),
            possible=_pattern(
                r"(?!\d{4}-\d\d-\d\d\Z)\+?(?:[ ()./-]{0,3}\d){7,15}(?i: ?(?:x|ext\.?) ?\d{1,6})?"
            ),
            inline=_pattern(
                rf"{_START}(?P<it>\+[1-9](?:[ ()-]{{0,2}}\d){{7,14}}"
                rf"|(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{{3}}[.-]\d{{4}}){_END}"
            ),
            hints=(r"\+[1-9][0-9 ()-]{7}", r"[0-9][0-9]{2}[.-][0-9]{4}"),
            normal=_phone,
        ),
        Sensitive(
            "address",
            names=_pattern(r"\b(address(es)?|addr|street|postcode|postal code|zip ?(code)?)\b"),
            others=_pattern(
                rf"\b({_ABOUT}|id|ip|ipv|mac|e ?mail|web|url|wallet|contract|remote|host|memory|file)\b"
            ),
            possible=_pattern(
                r"(?s)(?!0x|\S+@|\S+://|[\da-fA-F]*[.:][\da-fA-F.:]+\Z|\[\w+:[a-p]{16}\]\Z).{3,400}"
            ),
            inline=_pattern(
                rf"{_START}(?P<it>\d{{1,6}}[A-Za-z]? "
                rf"(?:(?:[A-Z][A-Za-z'.]{{0,20}}|\d{{1,3}}[a-z]{{2}}) ){{1,4}}"
                rf"(?:{_STREETS}))\b"
            ),
            hints=(f" (?:{_STREETS})",),
            normal=lambda text: " ".join(text.casefold().split()),
        ),
        Sensitive(
            "birth_date",
            names=_pattern(r"\b(dob|birth(day|date)?|born)\b"),
            others=_pattern(r"\b(place|city|country|name|rate|weight|count)\b"),
            possible=_pattern(rf"(?:{_DAY})(?:[T ][\d:.+Z-]{{4,24}})?|(?:19|20)\d{{6}}|-?\d{{9,13}}"),
            inline=_pattern(rf"{_BORN}[^\d\n]{{0,12}}?(?P<it>{_DAY})"),
            hints=(r"(?i:born|dob|d\.o\.b|birth)",),
            normal=lambda text: re.sub(r"[T ]00:00(:00(\.0+)?)?Z?\Z", "", text),
        ),
    )
}

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VAGUE = _pattern(r"(number|num|no|nr|value|full|raw|line|date|primary|home|work|text|formatted| )*")
_IDENTIFIER = _pattern(r"\b(ids?|uid|key|ref|reference|code|txn|transaction|event|message|session)\b")
_ALIAS = re.compile(r"""\b(\w++)[\s"'`\]]+as\s+(?:(\w+)|["'`\[]([^"'`\]]{1,100}))""", re.IGNORECASE)


def as_asked(kinds: Kinds, query: str) -> Kinds:
    """The classes as they are looked for in the answer to `query`, such as `SELECT card AS order_id`."""
    words = _words(query)

    def asked(kind: Sensitive) -> Sensitive:
        renamed = (found for found in _ALIAS.findall(query) if cue(kind, "", found[0]) == "named")
        return _asked(kind, frozenset((bare or quoted).strip().lower() for _, bare, quoted in renamed))

    return tuple(asked(kind) if kind.names.search(words) else kind for kind in kinds)


@lru_cache(256)
def _asked(kind: Sensitive, aliases: frozenset[str]) -> Sensitive:
    return replace(kind, asked=True, aliases=aliases)


@lru_cache(8192)
def cue(kind: Sensitive, parent: str, key: str) -> Cue:
    """What a field's name says of it. A name such as `number` says what the name above it does."""
    if key.lower() in kind.aliases:
        return "named"
    words = _words(key[:100])
    if parent and _VAGUE.fullmatch(words):
        return cue(kind, "", parent)
    named, other = _last(kind.names, words), _last(kind.others, words)
    identifier = _IDENTIFIER.search(words)
    # The later word is the noun: `card_serial` is a serial, and `order_card` is a card.
    if named >= max(other, 0) and (kind.name != "address" or other < 0) and not (identifier and kind.valid):
        return "named"
    if kind.asked and kind.valid:
        return "neutral"
    return "other" if other > named else "identifier" if identifier else "neutral"


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text)).lower()


def _last(pattern: re.Pattern[str], words: str) -> int:
    return max((found.end() for found in pattern.finditer(words)), default=-1)
