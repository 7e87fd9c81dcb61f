"""A model's second look at a plan. It can hold a plan back, and cannot change or release one."""

from horncell.call import Context, Json
from horncell.catalog.mesh import Meshes
from horncell.models.asking import Brief, asked, compact
from horncell.models.schemas import TEXT, record
from horncell.models.service import Models
from horncell.payloads.outline import abridged

STEP_BYTES = 400  # For a step's arguments, and for its tool's description.
_LIST = "s1: shop.orders {}. The table of orders.\n"
_TOP = 's2: frame.slice {"payload":"$s1.result","limit":5}. Take a range of rows from a table.\n'
VERIFY = Brief(
    "verify",
    "Say whether the plan's steps do all that the goal asks, and nothing that it does not. Give the reason "
    "step by step. $s1.result is step s1's result, and $input.NAME is a value for the user to give.",
    [
        (f"Goal: {goal}\nPlan:\n{steps}", {"reason": reason, "fits": fits})
        for goal, steps, reason, fits in [
            ("fetch the orders", _LIST, "s1 fetches the orders.", True),
            (
                "fetch the orders and refund them",
                _LIST,
                "s1 fetches the orders. No step refunds them.",
                False,
            ),
            ("get the orders, then take five", _LIST + _TOP, "s1 gets the orders. s2 takes five.", True),
        ]
    ],
    max_tokens=200,
)


async def verified(ctx: Context, goal: str, plan: Json) -> Json | None:
    """`fits` and `reason`, or None with no model."""
    if not ctx.system[Models].configured(VERIFY.task):
        ctx.degrade("no language model: the plan is not verified")
        return None
    tools = ctx.system[Meshes].of(ctx.caller).tools
    steps = "".join(
        f"{step['id']}: {step['tool']} {compact(abridged(step['args'], STEP_BYTES))}. "
        f"{tools[step['tool']].description[:STEP_BYTES]}\n"
        for step in plan["steps"]
    )

    async def use(verdict: Json) -> Json:
        return verdict

    schema = record(reason=TEXT, fits={"type": "boolean"})
    return await asked(ctx, VERIFY, f"Goal: {goal}\nPlan:\n{steps}", schema, use)
