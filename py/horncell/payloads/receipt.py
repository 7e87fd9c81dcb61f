"""The deterministic receipt of a pure tool."""

from typing import Any

from horncell.call import Context, Json
from horncell.payloads.digest import CANONICAL, Digest, digest_of
from horncell.payloads.holding import is_ref
from horncell.payloads.payload import Payload
from horncell.payloads.work import compute

_NAMING_DATA = frozenset({"payload", "cache_ref"})


async def receipt(ctx: Context, args: Json, result: Json | Payload) -> Json:
    """A fingerprint of the tool, its arguments, the data that it loaded and its output."""
    output = result if isinstance(result, Payload) else Payload(value=result)
    unhashed = sum(data.size for data in (*ctx.inputs, output) if "digest" not in data.memo)
    return {"fingerprint": await compute(unhashed, _fingerprint, ctx, args, output), "canonical": CANONICAL}


def _fingerprint(ctx: Context, args: Json, output: Payload) -> str:
    digest = Digest()
    call = ctx.tool, _canonical(args) if ctx.inputs else dict(sorted(args.items()))
    digest.value([call, [*map(digest_of, ctx.inputs)], digest_of(output), output.extra])
    return digest.hex()


def _canonical(value: Any) -> Any:
    """Arguments with sorted keys, less what names data: the data's digest stands for it."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value.keys() - _NAMING_DATA)}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    return {} if is_ref(value) else value
