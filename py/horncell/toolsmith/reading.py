"""One API, from its section and the files that it names. It blocks, so run it on a thread."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from horncell.call import Json
from horncell.errors import HorncellError, did_you_mean
from horncell.mux.variables import misconfigured
from horncell.toolsmith.contracts import Api, Operation, checked, operation_of, overlaid
from horncell.toolsmith.documents import Documents
from horncell.toolsmith.openapi import Importer

NAME = re.compile(r"[\w-]{1,200}")
MAX_FILES_DEEP = 5
MAX_TOOLS = 20_000
_KEY_PLACES = ("header", "query", "cookie")


class Reading(NamedTuple):
    api: Api
    operations: dict[str, Operation]
    left_out: dict[str, str]  # Why, by tool.


def read_api(fields: Json, folder: Path, documents: Documents) -> Reading:
    """`fields` are those of `[apis.NAME]`, and `folder` is where their `file` starts."""
    fields, left_out = _layered(fields, folder, documents, MAX_FILES_DEEP)
    api = checked(fields, Api)

    def wanted(name: str) -> bool:
        included = not api.include or any(fnmatchcase(name, pattern) for pattern in api.include)
        return included and not any(fnmatchcase(name, pattern) for pattern in api.exclude)

    operations = {}
    for name in filter(wanted, api.tools):
        if not NAME.fullmatch(name):
            raise misconfigured(f"has the tool {name[:200]!r}. A name has letters, digits, `_` and `-` only")
        try:
            operations[name] = operation_of(api.tools[name])
        except HorncellError as error:
            whole = [other for other, tool in api.tools.items() if "path" in tool]
            left_out.setdefault(name, error.message + ("" if name in whole else did_you_mean(name, whole)))
    if not (operations or left_out):
        raise misconfigured(
            "has no operations" + (" that `include` and `exclude` let in" if api.tools else "")
        )
    if len(operations) > MAX_TOOLS:
        raise misconfigured(
            f"has {len(operations):,} tools, and may have {MAX_TOOLS:,}. Choose some with `include`"
        )
    return Reading(
        api, operations, {n: why for n, why in left_out.items() if wanted(n) and n not in operations}
    )


def _layered(fields: Json, folder: Path, documents: Documents, depth: int) -> tuple[Json, dict[str, str]]:
    if not (name := checked(fields, Api).file):
        return fields, {}
    top = documents.read((folder / Path(name).expanduser()).resolve())
    if not depth or not top.fields:
        raise misconfigured(f"finds no contract or OpenAPI document in {top.file}")
    if top.fields.keys().isdisjoint(("openapi", "swagger")):
        under, left_out = _layered(top.fields, top.file.parent, documents, depth - 1)
    else:
        importer = Importer(documents, top)
        under, left_out = importer.contract(), importer.left_out
    if not fields.get("auth", {}).keys().isdisjoint(_KEY_PLACES):
        under = under | {"auth": {k: v for k, v in under.get("auth", {}).items() if k not in _KEY_PLACES}}
    return overlaid(under, fields), left_out
