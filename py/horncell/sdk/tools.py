"""`client.tools.frame.group(by=[...])`: any tool as a method."""

import keyword
import re
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from horncell.sdk.reply import Json

R = TypeVar("R")


def identifier(name: str) -> str:
    """A suite's, tool's or argument's name as Python spells it: `request_approval`, `assert_`, `_2024`."""
    spelt = re.sub(r"\W", "_", name, flags=re.ASCII)
    return f"{spelt}_" if keyword.iskeyword(spelt) else f"_{spelt}" if spelt[:1].isdigit() else spelt


def unescaped(name: str) -> str:
    """The inverse of `identifier`, for a keyword."""
    return name[:-1] if name.endswith("_") and keyword.iskeyword(name[:-1]) else name


def spells(spelling: str, tool: str) -> bool:
    """Whether `spelling` is how `client.tools` writes `tool`."""
    return [*map(identifier, spelling.split(".", 1))] == [*map(identifier, tool.split(".", 1))]


class Suite(Generic[R]):
    def __init__(self, call: Callable[[str, Json], R], name: str) -> None:
        self.__call, self.__name = call, name

    def __getattr__(self, name: str) -> Callable[..., R]:
        return partial(self.__send, f"{self.__name}.{_public(name)}")

    def __send(self, tool: str, /, **args: Any) -> R:
        return self.__call(tool, {unescaped(name): value for name, value in args.items()})


class Tools(Generic[R]):
    def __init__(self, call: Callable[[str, Json], R]) -> None:
        self.__call = call

    def __getattr__(self, name: str) -> Suite[R]:
        return Suite(self.__call, _public(name))


def _public(name: str) -> str:
    """Python and notebooks probe for names such as `__deepcopy__` and `_repr_html_`, which are no tools."""
    if name.startswith("_") and not name[1:2].isdigit():
        raise AttributeError(name)
    return unescaped(name)
