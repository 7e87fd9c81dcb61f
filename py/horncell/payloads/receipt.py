"""The deterministic receipt of a pure tool, which is also one step in the trail of its result."""

from typing import Any

import msgspec

from horncell.call import Context, Json
from horncell.numerics.packed import Packed
from horncell.payloads.digest import CANONICAL, digest_of, digest_of_value
from horncell.payloads.holding import is_ref
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.trails import Loaded, Step, extended, naming
from horncell.payloads.work import compute

_NAMING_DATA = frozenset({"payload", "cache_ref"})


async def receipt(ctx: Context, args: Json, result: Json | Payload) -> Json:
    """A fingerprint of the tool, its arguments, the data that it loaded and its output."""
    own: Json | None = ctx.dg.get("deterministic_receipt")  # The tool has a canonical form of its own.
    refs, output = ctx.system[Refs], result if isinstance(result, Payload) else Payload(value=result)
    trails, names, reads_text = [], [], False
    unhashed = 0 if "digest" in output.memo else output.size
    for data in ctx.inputs:
        unhashed += 0 if "digest" in data.memo else data.size
        if isinstance(data, Loaded) and _is_data(data.given):
            trails.append(trail := await refs.trail_to(ctx, data))
            names.append((data.given, trail.result))
            reads_text |= data.as_text
    if own:
        fingerprint, written = own["fingerprint"], msgspec.json.encode(naming(args, names)).decode()
    else:
        fingerprint, written = await compute(unhashed, _fingerprint, ctx, args, names, output)
    if ref := ctx.dg.get("cache_ref"):
        inputs, digest = [name for _, name in names], digest_of(output)
        step = Step(ctx.tool, written, ctx.execution_id, inputs, ref, fingerprint, digest, reads_text)
        await refs.derive(ctx.caller.account, extended(trails, step), inputs)
    return own or {"fingerprint": fingerprint, "canonical": CANONICAL}


def _is_data(given: Any) -> bool:
    """A number or a letter stays among the arguments, where it cannot be told from an equal one."""
    return isinstance(given, (list, dict, Packed)) or (isinstance(given, str) and len(given) > 1)


def _fingerprint(ctx: Context, args: Json, names: list[tuple[Any, str]], output: Payload) -> tuple[str, str]:
    args = naming(args, names) if names else args
    call = ctx.tool, _canonical(args) if ctx.inputs else dict(sorted(args.items()))
    whole = [call, [*map(digest_of, ctx.inputs)], digest_of(output), output.extra]
    return digest_of_value(whole), msgspec.json.encode(args).decode()


def _canonical(value: Any) -> Any:
    """Arguments with sorted keys, less what names data: the data's digest stands for it."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value.keys() - _NAMING_DATA)}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return {} if is_ref(value) else value
