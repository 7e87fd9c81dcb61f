"""`horncell.toml`. Each section is declared beside the code that reads it, with `@section`."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from horncell.errors import HorncellError, did_you_mean
from horncell.typed import MismatchError, converted


class Settings(msgspec.Struct, forbid_unknown_fields=True, kw_only=True, frozen=True):
    """One section of the file."""


S = TypeVar("S", bound=Settings)
_sections: dict[str, tuple[type[Settings], bool]] = {}


def section(name: str, *, named: bool = False) -> Callable[[type[S]], type[S]]:
    """Declare `[name]`, or with `named` any number of `[name.SOMETHING]`."""

    def declare(kind: type[S]) -> type[S]:
        _sections[name] = kind, named
        return kind

    return declare


class Config:
    """The whole file, checked."""

    def __init__(self, path: Path) -> None:
        try:
            written = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        except (OSError, ValueError) as error:
            raise HorncellError("invalid_config", f"{path} is not readable UTF-8 TOML: {error}") from error
        for name in written.keys() - _sections.keys():
            hint = did_you_mean(name, _sections) or f" The sections are {', '.join(sorted(_sections))}."
            raise HorncellError("invalid_config", f"{path}: there is no section [{name}].{hint}")
        self._values: dict[type[Settings], Any] = {}
        for name, (kind, named) in _sections.items():
            shape = dict[str, kind] if named else kind  # type: ignore[valid-type]
            try:
                self._values[kind] = converted(written.get(name, {}), shape)
            except MismatchError as error:
                raise HorncellError("invalid_config", f"{path}, section [{name}]: {error}") from error

    def __getitem__(self, kind: type[S]) -> S:
        return self._values[kind]  # type: ignore[no-any-return]

    def named(self, kind: type[S]) -> dict[str, S]:
        return self._values[kind]  # type: ignore[no-any-return]
