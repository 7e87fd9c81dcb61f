"""ctc.*: certificates, and the key that checks them."""

from typing import Annotated, Literal

from horncell.call import Context, Json
from horncell.evidence.certificates import Certificates
from horncell.tool import Args, doc, tool


class Get(Args):
    id: Annotated[str, doc("As in `_dg.ctc.id`.")]
    format: Annotated[Literal["json", "text"], doc("The text also shows the chain.")] = "json"


@tool("ctc.get", effect="read")
async def get(ctx: Context, args: Get) -> Json:
    """Get the signed certificate of an admitted rule or a proved query, as evidence for an audit."""
    certificates = ctx.system[Certificates]
    if args.format == "text":
        return {"text": await certificates.text(ctx.caller, args.id)}
    return {"certificate": await certificates.get(ctx.caller, args.id)}


@tool("ctc.public_key", effect="read")
async def public_key(ctx: Context, args: Args) -> Json:
    """Get the public key with which anyone can verify this gateway's certificates offline."""
    return {"algorithm": "Ed25519", "public_key": ctx.system[Certificates].signer.public_key}
