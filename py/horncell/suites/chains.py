"""Certificates over chains of refs."""

from typing import Annotated

from horncell.call import Context, Json
from horncell.evidence.certificates import Certificates
from horncell.evidence.chains import KIND, claims_of, described, exported
from horncell.payloads.payload import Payload
from horncell.tool import Args, doc, tool


class Certify(Args):
    cache_ref: Annotated[str, doc("The ref of a computed result, or of a deliverable.")]


class Export(Args):
    id: Annotated[str, doc("The certificate that ctc.certify gave.")]
    inline: Annotated[bool, doc("Answer with the whole text, however large, and hold no ref.")] = False


@tool("ctc.certify", effect="read", synonyms={"ref": "cache_ref"})
async def certify(ctx: Context, args: Certify) -> Json:
    """Certify how a figure was computed: sign its steps' receipts and the digests of its source data."""
    claims = await claims_of(ctx, args.cache_ref)
    name = await ctx.system[Certificates].mint(ctx, KIND, claims)
    return {
        "id": name,
        "figure": claims["figure"],
        "steps": [step["tool"] for step in claims["steps"]],
        "taken_as_given": [f"{described(each)}: {each['taken_as_given']}" for each in claims["inputs"]],
        "verify": f"horncell verify {name} --save FILE",
    } | ({"partial": True} if claims["partial"] else {})


@tool("ctc.export", effect="read")
async def export(ctx: Context, args: Export) -> Json | Payload:
    """Export a figure's certificate with its source data, as a file from which anyone can re-compute it."""
    text = await exported(ctx, await ctx.system[Certificates].get(ctx.caller, args.id))
    return {"text": text} if args.inline else Payload(text=text, verbatim=True)
