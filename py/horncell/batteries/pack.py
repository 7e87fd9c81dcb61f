"""One version of a pack, as its text describes it."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from horncell.bridge import prolog
from horncell.call import Json
from horncell.cells.ops import AddClauses

TAG = "battery:"
WEIGHTS = "prob_core_iso"  # The pack that reasons over `P::Head` clauses.
MANIFEST = (
    *("battery_module/3", "battery_export/3", "battery_input/6", "battery_needs/4", "battery_fact_shape/4"),
    *("tether_module/3", "tether_export/3"),
)
_HEADER = re.compile(r"(?:[ \t]*(?:%.*)?\n)*")
_BATTERY = re.compile(r"^%+[ \t]*Battery:[ \t]*(\S+)(?:[ \t]+v?(\d\S*))?", re.M)
_FIELD = re.compile(r"^%+[ \t]*(?:Battery|Requires|Exports|License):.*(?:\n%+[ \t]{4,}\S.*)*", re.M)
_REQUIRES = re.compile(r"^%+[ \t]*Requires:((?:.*,[ \t]*\n%+)*.*)", re.M)


def key_of(name: str) -> str:
    """Ids are written with `-` or `_` alike."""
    return name.replace("-", "_")


@dataclass(frozen=True)
class Pack:
    path: Path
    source: str
    header: str
    survey: Json  # See `kernel/survey.pl`.

    @classmethod
    def of(cls, path: Path, source: str) -> "Pack":
        found = _HEADER.match(source)
        header = found[0] if found else ""
        headed = bool(_BATTERY.search(header))
        return cls(path, source, header, prolog.ask("survey", "survey", str(path), source, headed))

    @property
    def kind(self) -> str:
        return str(self.survey["kind"])

    @property
    def key(self) -> str:
        return key_of(self.path.stem)

    @property
    def id(self) -> str:
        """The file's name, as the pack itself spells it."""
        return self._declared[0] if key_of(self._declared[0]) == self.key else self.path.stem

    @property
    def version(self) -> str:
        return self._declared[1] or self.digest[:8]

    @property
    def category(self) -> str | None:
        """As in `modules/CATEGORY/ID/`."""
        folders = self.path.parent.parts[-3:]
        return folders[1] if len(folders) == 3 and folders[0] == "modules" else None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()

    @cached_property
    def description(self) -> str:
        """The comment at the top, without its fields."""
        return re.sub(r"^[ \t]*%+ ?", "", _FIELD.sub("", self.header), flags=re.M).strip()

    @cached_property
    def requires(self) -> list[str]:
        """The header is prose, such as `Requires: combat AND economy in the same namespace (for prices)`."""
        found = _REQUIRES.search(self.header)
        parts = re.split(r",|\s(?:and|AND)\s", re.sub(r"\([^)]*\)?|%", "", found[1])) if found else []
        named = (re.fullmatch(r"\s*([\w-]+)(?:\s+(?:in\s.*|v?\d\S*))?\.?\s*", part) for part in parts)
        return [name[1] for name in named if name and name[1].lower() not in ("nothing", "none")]

    @property
    def predicates(self) -> list[str]:
        """Those that it exports, or else all that it defines."""
        exported = [export["signature"] for export in self.survey["manifest"]["exports"]]
        return exported or [name for name in self.survey["predicates"] if name not in MANIFEST]

    def clauses(self) -> AddClauses:
        return AddClauses(self.source, TAG + self.key, lenient=True, skip=MANIFEST, certify=True)

    def needs(self) -> list[str]:
        """The keys of the packs that go with it."""
        return [*map(key_of, self.requires), *([WEIGHTS] if self.survey["weighted"] else [])]

    @cached_property
    def _declared(self) -> tuple[str, str]:
        for module in self.survey["manifest"]["module"]:
            return module["id"], module["version"]
        found = _BATTERY.search(self.header)
        return (found[1], found[2] or "") if found else ("", "")


def with_needs(wanted: Iterable[Pack], available: Mapping[str, Pack]) -> list[Pack]:
    """Each pack once, after those of its needs that are available."""
    ordered: dict[str, Pack] = {}
    seen: set[str] = set()

    def visit(pack: Pack) -> None:
        if pack.key not in seen:
            seen.add(pack.key)
            for key in filter(available.__contains__, pack.needs()):
                visit(available[key])
            ordered[pack.key] = pack

    for pack in wanted:
        visit(pack)
    return list(ordered.values())
