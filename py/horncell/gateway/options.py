"""Options of a call, which travel among its arguments."""

from typing import Annotated

import msgspec

from horncell.call import Json
from horncell.errors import invalid
from horncell.tool import Tool


class Options(msgspec.Struct, frozen=True, omit_defaults=True):
    estimate_only: bool = False
    head: bool | None = None
    timeout: Annotated[float, msgspec.Meta(le=1e9)] | None = None
    idempotency_key: Annotated[str, msgspec.Meta(min_length=1, max_length=256)] | None = None


NAMES = frozenset(Options.__struct_fields__)
NONE = Options()


def split_options(tool: Tool, args: Json, given: Json) -> tuple[Json, Options]:
    """The tool's own arguments, and the options. A name that the tool declares is the tool's."""
    if not given and NAMES.isdisjoint(args):
        return args, NONE
    taken = (NAMES & args.keys()) - tool.parameters
    if tool.transparent:  # Answered unchanged, and its schema need not name all that it takes.
        taken -= {"head", "timeout"}
    try:
        options = msgspec.convert({name: args[name] for name in taken} | given, Options)
    except msgspec.ValidationError as error:
        raise invalid(f"{error}.") from error
    return {name: value for name, value in args.items() if name not in taken}, options
