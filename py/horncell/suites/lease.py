"""`lease.*`: one plan, run for each frame of a stream."""

from typing import Annotated, Any

import msgspec

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.errors import HorncellError, invalid
from horncell.evidence.certificates import Certificates
from horncell.flows.checks import check
from horncell.leases.program import Definition, Program
from horncell.leases.proofs import proof_of
from horncell.leases.service import Leases
from horncell.leases.terms import Questions
from horncell.numerics.arguments import Dtype, Series
from horncell.tool import Args, doc, tool


class Open(Args):
    plan: Annotated[list[Json], doc("Steps of math.*, signal.* or linalg.*, as for flow.into.")]
    budget: Annotated[int, doc("Credits to hold in escrow.", ge=0, le=2**53)]
    input_data: Annotated[Json, doc("Inputs that are the same in every frame.")] = {}
    outputs: Annotated[list[str], doc("The steps that a frame reports. The default is the last.")] = []
    idle_seconds: Annotated[float, msgspec.Meta(gt=0, le=3600)] = 60


@tool("lease.open", effect="read")
async def open_lease(ctx: Context, args: Open) -> Json:
    """Lease a signal-processing plan, to run it on each frame of a sensor stream under a prepaid budget."""
    leases = ctx.system[Leases]
    leases.check_enabled()
    plan = (await check(ctx, args.plan, None)).plan
    questions = Questions(plan)
    terms = questions.terms(ctx.system[Meshes].of(ctx.caller), ctx.caller)
    if args.budget < terms.cost(1):
        raise invalid(f"The first frames cost {terms.cost(1)} credits, so `budget` must be at least that.")
    steps = [step | {"tool": node.tool} for step, node in zip(args.plan, plan.nodes, strict=True)]
    program = await Program.of(Definition(steps, args.input_data, args.outputs), plan)
    lease = await leases.open(ctx, program, questions, terms, args.budget, args.idle_seconds)
    prices = [{"credits": credits, "frames": frames} for credits, frames in terms.prices]
    return lease.summary() | {"inputs": program.inputs, "outputs": program.outputs, "step_prices": prices}


class Named(Args):
    lease_id: str


class Frame(Named):
    data: Annotated[Any, doc("The frame's numbers.")] = None
    data_b64: str | None = None
    dtype: Dtype = "float64"
    input_data: Annotated[Json, doc("Its inputs by name, if there are several.")] = {}


@tool("lease.frame", effect="read", metered=False)
async def frame(ctx: Context, args: Frame) -> Json:
    """Run an open lease's plan on one frame of samples."""
    numbers = Series(data=args.data, data_b64=args.data_b64, dtype=args.dtype)
    return await ctx.system[Leases].frame(ctx.caller, args.lease_id, numbers, args.input_data)


@tool("lease.close", effect="read")
async def close(ctx: Context, args: Named) -> Json:
    """End a frame lease: return its unspent escrow and get its certificate."""
    return (await ctx.system[Leases].end(ctx.caller, args.lease_id)).summary()


class Prove(Named):
    frame: Annotated[int, msgspec.Meta(ge=0)]


@tool("lease.proof", effect="read")
async def prove(ctx: Context, args: Prove) -> Json:
    """Get the Merkle inclusion proof of one frame of a lease, to check offline."""
    lease = await ctx.system[Leases].settled(ctx.caller, args.lease_id)
    if args.frame >= lease.frames:
        raise HorncellError(
            "unknown_frame", f"The lease has sealed {lease.frames:,} frames, numbered from 0."
        )
    signed = await ctx.system[Certificates].get(ctx.caller, lease.certificate) if lease.certificate else None
    return dict(
        msgspec.to_builtins(await ctx.system.db.read(lambda tx: proof_of(tx, lease, args.frame, signed)))
    )
