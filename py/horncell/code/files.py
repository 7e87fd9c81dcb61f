"""Source files: finding them in a folder, and turning one into facts."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from functools import cache
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import msgspec

from horncell.code.python import Python
from horncell.code.script import Script

if TYPE_CHECKING:
    from tree_sitter import Language

LANGUAGES = {
    ".py": "python",
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
}
PASSED_OVER = ("node_modules", "__pycache__", ".*", "*.min.js", "*.d.ts")
LARGEST_FILE = 2 << 20


class _Manifest(msgspec.Struct):
    name: str


def found_in(root: Path, exclude: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """Each source file, with its name in the index. A Python package's own name is part of that."""
    top = root
    while (top / "__init__.py").is_file() and top != top.parent:
        top = top.parent
    for folder, folders, files in os.walk(root):
        here = Path(folder)

        def kept(name: str, here: Path = here) -> bool:
            path = here / name
            names = name, path.relative_to(root).as_posix()
            excluded = any(fnmatch(each, pattern) for each in names for pattern in (*PASSED_OVER, *exclude))
            return not (excluded or path.is_symlink() or (path / "pyvenv.cfg").exists())

        folders[:] = sorted(filter(kept, folders))
        for path in sorted(here / name for name in files if Path(name).suffix in LANGUAGES and kept(name)):
            if path.is_file():
                yield os.fsencode(path.relative_to(top)).decode(errors="replace"), path


def packages_in(root: Path, files: Iterable[Path]) -> list[str]:
    """The names in the package.json files above these, by which a project may import itself."""
    folders = {above for folder in {path.parent for path in files} for above in (folder, *folder.parents)}
    names = []
    for manifest in (folder / "package.json" for folder in folders if folder.is_relative_to(root)):
        with suppress(OSError, msgspec.DecodeError):
            if manifest.is_file() and not manifest.is_symlink():
                names.append(msgspec.json.decode(head_of(manifest), type=_Manifest).name)
    return sorted(names)


def head_of(path: Path) -> bytes:
    """The content, or enough of it to show that it is too large."""
    with path.open("rb") as source:
        return source.read(LARGEST_FILE + 1)


def blob_id(source: bytes) -> str:
    """Git's name for the content, by which a diff says what it applies to."""
    return hashlib.sha1(b"blob %d\0%b" % (len(source), source), usedforsecurity=False).hexdigest()


def facts_of(file: str, source: bytes) -> list[list[Any]]:
    """The first is `code_file/4`."""
    from tree_sitter import Parser

    language = LANGUAGES[PurePosixPath(file).suffix]
    walker = (Python if language == "python" else Script)(file)
    tree = Parser(_grammar(language)).parse(source)
    problem = "it has syntax errors" if tree.root_node.has_error else None
    try:
        walker.visit(tree.root_node)
    except RecursionError:
        problem = "it nests too deeply"
    return [["code_file", file, language, blob_id(source), problem], *_paths(file), *walker.facts]


def _paths(file: str) -> Iterator[list[str]]:
    """The paths by which an import may mean the file, each with the folder that it would start from."""
    parts = PurePosixPath(file).with_suffix("").parts
    for named in [parts, *([parts[:-1]] if parts[-1] in ("__init__", "index") else [])]:
        yield ["code_path", "/" + "/".join(named), "", file]
        for start in range(len(named)):
            yield ["code_path", "/".join(named[start:]), "".join(f"{part}/" for part in named[:start]), file]


@cache
def _grammar(language: str) -> Language:
    from tree_sitter import Language

    if language in ("python", "javascript"):
        return Language(import_module(f"tree_sitter_{language}").language())
    return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
