"""Calling a language model."""

from horncell.call import Context, Json
from horncell.models.service import Invocation, Models
from horncell.tool import tool


@tool("inference.invoke", effect="read")
async def invoke(ctx: Context, args: Invocation) -> Json:
    """Send a prompt to the configured language model, optionally for JSON that fits a schema."""
    return await ctx.system[Models].invoke(ctx, args)
