"""The data files under the paths of `--data`, and a name for each of their tables."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from horncell.readers.formats import format_of
from horncell.stamps import Stamp, stamp

MAX_FILES = 5000
MAX_ENTRIES = 200_000  # Files of any kind and folders, under one path.
MAX_NAME = 60

_IGNORED = re.compile(r"[.~]|(?:node_modules|__pycache__|__MACOSX|site-packages|horncell\.db)$")
_UNSUPPORTED = (".xls", ".xlsb", ".ods", ".numbers")
_UNNAMED_SHEET = re.compile(r"(?:sheet|tabelle|feuil|hoja|foglio|blad|planilha|лист)_?\d*")


def data_files(paths: Sequence[str]) -> tuple[dict[Path, bool], dict[str, str]]:
    """Each file with whether it was named itself, and what is wrong with any path."""
    files: dict[Path, bool] = {}
    problems: dict[str, str] = {}
    for given in map(Path, paths):
        if given.is_dir():
            for path in _walk(given, problems):
                if len(files) >= MAX_FILES:
                    problems[str(given)] = f"Only the first {MAX_FILES:,} data files are served. Name fewer."
                    break
                files.setdefault(path, False)
        elif not given.is_file():
            problems[str(given)] = "There is no such file or folder."
        elif format_of(given) or given.suffix.lower() in ("", ".txt"):
            files[given] = True
        else:
            problems[str(given)] = "Save it as CSV, TSV, JSON, JSON Lines, Parquet, xlsx or SQLite."
    return files, problems


def stamp_of(path: Path) -> Stamp:
    """Changes when the file does, or the write-ahead log that SQLite keeps beside it."""
    log = stamp(Path(f"{path}-wal"))[:3]  # A reader makes an empty one, and touches its change time.
    return stamp(path) + (log if log and log[1] else ())


def table_names(tables: Sequence[tuple[Path, str]]) -> list[str]:
    """A name for each file and sheet or table.

    Tables that would share a name all get a longer one, so that a name never passes to another table
    because a file was added.
    """
    choices = [_choices(path, part) for path, part in tables]
    names = [options.pop(0) for options in choices]
    while clashes := {name for name, count in Counter(names).items() if count > 1}:
        groups = {name: [n for n, other in enumerate(names) if other == name] for name in clashes}
        for group in groups.values():
            while len({choices[n][0] for n in group}) == 1:
                for n in group:
                    del choices[n][0]
            for n in group:
                names[n] = choices[n].pop(0) if len(choices[n]) > 1 else choices[n][0]
    return names


def slug(text: str) -> str:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text).lower())
    return "_".join(words)[:MAX_NAME] or "table"


def stem_of(path: Path) -> str:
    return Path(re.sub(r"(?i)\.(gz|zip)$", "", path.name)).stem


def _choices(path: Path, part: str) -> list[str]:
    """Ever longer names for one table. The last is its alone."""
    full = slug(f"{stem_of(path)} {part}")
    own = slug(part) if part and not _UNNAMED_SHEET.fullmatch(slug(part)) else full
    mark = hashlib.sha256(os.fsencode(f"{path}\0{part}")).hexdigest()[:12]
    return [own, full, slug(f"{path.name} {part}"), f"{slug(path.parent.name)}_{full}", f"{full}_{mark}"]


def _walk(top: Path, problems: dict[str, str]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        problems[error.filename] = f"{error.strerror}."

    entries = 0
    for folder, folders, names in os.walk(top, onerror=unreadable):
        entries += len(folders) + len(names)
        if entries > MAX_ENTRIES:
            problems[str(top)] = (
                f"Only its first {MAX_ENTRIES:,} entries are searched. Name a smaller folder."
            )
            return
        folders[:] = sorted(name for name in folders if not _IGNORED.match(name))
        for path in (Path(folder, name) for name in sorted(names) if not _IGNORED.match(name)):
            if path.suffix.lower() in _UNSUPPORTED:
                problems[str(path)] = "Save it as xlsx or CSV."
            elif format_of(path) and path.is_file():
                yield path
