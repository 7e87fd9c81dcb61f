"""A function of arrays as a tool: loading its operands, and its receipt."""

from __future__ import annotations

import asyncio
import math
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import asdict

from horncell.call import Context, Json
from horncell.errors import invalid
from horncell.lazy import pl
from horncell.numerics import arrays
from horncell.numerics.arguments import CARRIAGE, Numeric, Series, Vectors, spellings
from horncell.numerics.arrays import Array, Operands
from horncell.numerics.packed import Packed
from horncell.numerics.results import Result
from horncell.numerics.running import LONG_WORK, crunched, imported
from horncell.payloads.digest import Digest, digest_of, digest_of_value, key_of
from horncell.payloads.holding import is_ref
from horncell.payloads.payload import Payload
from horncell.payloads.redaction.classes import CLASSES
from horncell.payloads.refs import Refs, Source
from horncell.payloads.trails import Loaded
from horncell.tool import BUILTIN, Declared

CANONICAL = "sha256-float64-le-v1"
READING_WORK = 20  # For each number read or hashed.
# A measurement that a caller sends is no card number, whatever its digits.
SCREENED = frozenset((place, name) for place in ("records", "text") for name in CLASSES)
Function = TypeVar("Function", bound=Callable[..., Result])


@dataclass(frozen=True, slots=True)
class Operand:
    data: Payload
    field: Any
    array: Array

    def digest(self) -> str:
        data, array = self.data, self.array
        key_of(data, "")  # For the result's trail, which would work it out on the event loop.
        if (key := ("numbers", repr(self.field), array.shape)) not in data.memo:
            same = _is_canonical(data, data.table(), array)
            data.memo[key] = digest_of(data if same else Payload(rows=arrays.table_of(array)))
        return str(data.memo[key])


@dataclass(frozen=True, slots=True)
class Kernel:
    name: str
    function: Callable[..., Result]
    libraries: tuple[str, ...]

    def apply(self, args: Numeric, given: list[Array]) -> Result:
        operands = arrays.complete(given, args) if isinstance(args, Series) else Operands([])
        if args.operands[1:] == ("x",) and len(given) == 1:
            operands.arrays.append(operands.places())
        return self.function(args, *operands.arrays).finished(operands)

    async def run(self, ctx: Context, args: Numeric) -> Payload:
        await imported("polars", *self.libraries)
        loaded = await _operands(ctx, args) if isinstance(args, Series) else []
        work = args.work(*(each.array.size for each in loaded))
        hashing = [crunched(min(each.array.size * READING_WORK, LONG_WORK), each.digest) for each in loaded]
        (payload, outcome), digests = await asyncio.gather(  # Hashing can take as long as the work itself.
            crunched(work, self._payload, args, loaded), asyncio.gather(*hashing)
        )
        digest = Digest()
        digest.value([self.name, parameters(args), digests, outcome])
        ctx.dg["deterministic_receipt"] = {"fingerprint": digest.hex(), "canonical": CANONICAL}
        ctx.args = {name: _brief(given) for name, given in ctx.args.items()}  # The ref's origin quotes them.
        return payload if loaded else payload.noting(screened=SCREENED)

    def _payload(self, args: Numeric, loaded: list[Operand]) -> tuple[Payload, list[str]]:
        """The result, and the digests of its lists and its figures."""
        payload = self.apply(args, [each.array for each in loaded]).payload(records=args.records)
        key_of(payload.measured(), "")  # Worked out here, on the thread.
        return payload, [digest_of(payload), digest_of_value(payload.extra)]


KERNELS: dict[str, Kernel] = {}


def numeric(
    name: str, *libraries: str, synonyms: Mapping[str, str] | None = None
) -> Callable[[Function], Function]:
    """Declare `def f(args: SomeNumeric, *operands) -> Result` as a pure tool that needs `libraries`."""

    def declare(function: Function) -> Function:
        kind = typing.get_type_hints(function)["args"]
        names = {**spellings("values"), **(synonyms or {})} if kind.operands else {}
        kernel = KERNELS[name] = Kernel(name, function, ("numpy", *libraries))
        BUILTIN[name] = Declared(name, function, kernel.run, names, effect="none", pure=True)
        return function

    return declare


def parameters(args: Numeric) -> Json:
    """What the result depends on beside the numbers, with the defaults written out."""
    return {name: value for name, value in sorted(asdict(args).items()) if name not in CARRIAGE}


def reading_work(given: Any) -> int:
    if isinstance(given, list):
        return 3 * READING_WORK * len(given) * (len(given[0]) if given and type(given[0]) is list else 1)
    content = given.get("packed") if isinstance(given, dict) else getattr(given, "packed", given)
    return READING_WORK * len(content) // 4 if isinstance(content, bytes | str) else 0


async def _operands(ctx: Context, args: Series) -> list[Operand]:
    """Each operand that is given. A second one may be another column of the first."""
    loaded, first = [], None
    for operand in args.operands:
        given, encoded = arrays.given_for(args, operand)
        field = args.field if operand == "data" else getattr(args, f"{operand}_field")
        if given is not None:
            data = await _loaded(ctx, args, given, encoded, None if first else args.path)
        elif not first:
            raise invalid(
                "Give the numbers as `data` (a list or a ref), `data_b64`, `payload` or `cache_ref`."
            )
        elif field is None:
            continue
        else:
            data = first
        first = first or data
        loaded.append(await crunched(min(data.size * READING_WORK, LONG_WORK), _chosen, data, field, args))
    return loaded


async def _loaded(ctx: Context, args: Series, given: Any, encoded: bool, path: Any) -> Payload:
    if not path and (data := await crunched(reading_work(given), _tabled, given, args, encoded)):
        ctx.inputs.append(Loaded.of(data, given=given, whole=data, trail=None, altered=False, as_text=False))
        return data
    if encoded or isinstance(given, Packed):
        raise invalid("`path` picks a part of JSON, and these numbers are packed. Leave it out.")
    return await ctx.system[Refs].load(ctx, Source(payload=given, path=path))


def _tabled(given: Any, args: Series, encoded: bool) -> Payload | None:
    if (array := arrays.inline(given, args, encoded)) is None:
        return None
    return Payload(rows=arrays.table_of(array), screened=SCREENED).measured()


def _chosen(data: Payload, field: Any, args: Series) -> Operand:
    reader = arrays.matrix_in if isinstance(args, Vectors) else arrays.series_in
    return Operand(data, field, arrays.shaped(reader(data.table(), field), args))


def _is_canonical(data: Payload, table: pl.DataFrame, array: Array) -> bool:
    """Whether the data is just the table that `array` would make, so that its digest serves."""
    names = ["value"] if array.ndim == 1 else [*arrays.named("x", array)]
    return (
        data.rows is not None
        and table.columns == names
        and set(table.dtypes) == {pl.Float64}
        and not math.isnan(array.sum())
    )


def _brief(given: Any) -> Any:
    return "…numbers" if not is_ref(given) and reading_work(given) > 100 * READING_WORK else given
