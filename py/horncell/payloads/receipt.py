"""The deterministic receipt of a pure tool, which is also one step in the trail of its result."""

from typing import Any

import msgspec

from horncell.call import Context, Json
from horncell.payloads.digest import CANONICAL, Digest, digest_of
from horncell.payloads.holding import is_ref
from horncell.payloads.payload import Payload
from horncell.payloads.refs import Refs
from horncell.payloads.trails import Step, extended, loaded_among, naming
from horncell.payloads.work import compute

_NAMING_DATA = frozenset({"payload", "cache_ref"})


async def receipt(ctx: Context, args: Json, result: Json | Payload) -> Json:
    """A fingerprint of the tool, its arguments, the data that it loaded and its output."""
    refs, output = ctx.system[Refs], result if isinstance(result, Payload) else Payload(value=result)
    loaded = [data for data in loaded_among(ctx.inputs) if _is_data(data.given)]
    trails = [await refs.trail_to(ctx, data) for data in loaded]
    names = [(data.given, trail.result) for data, trail in zip(loaded, trails, strict=True)]
    unhashed = sum(data.size for data in (*ctx.inputs, output) if "digest" not in data.memo)
    fingerprint, written = await compute(unhashed, _fingerprint, ctx, args, names, output)
    if ref := ctx.dg.get("cache_ref"):
        inputs, reads_text = [trail.result for trail in trails], any(data.as_text for data in loaded)
        step = Step(
            ctx.tool, written, ctx.execution_id, inputs, ref, fingerprint, digest_of(output), reads_text
        )
        await refs.derive(ctx.caller.account, extended(trails, step))
    return {"fingerprint": fingerprint, "canonical": CANONICAL}


def _is_data(given: Any) -> bool:
    """A number or a letter stays among the arguments, where it cannot be told from an equal one."""
    return isinstance(given, list | dict) or (isinstance(given, str) and len(given) > 1)


def _fingerprint(ctx: Context, args: Json, names: list[tuple[Any, str]], output: Payload) -> tuple[str, str]:
    digest, args = Digest(), naming(args, names) if names else args
    call = ctx.tool, _canonical(args) if ctx.inputs else dict(sorted(args.items()))
    digest.value([call, [*map(digest_of, ctx.inputs)], digest_of(output), output.extra])
    return digest.hex(), msgspec.json.encode(args).decode()


def _canonical(value: Any) -> Any:
    """Arguments with sorted keys, less what names data: the data's digest stands for it."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value.keys() - _NAMING_DATA)}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return {} if is_ref(value) else value
