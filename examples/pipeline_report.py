"""Open pipeline by region, as a plan that runs here while the deals stay at the gateway.

Start `horncell serve --example`, and then run `python examples/pipeline_report.py`.
"""

from horncell.sdk import Acquire, Breakout, Local, Memory, Plan, Transform, connect


def leader(regions):
    best = max(regions, key=lambda row: row["total"])
    return {"region": best["Region"], "share": round(100 * best["total"] / sum(r["total"] for r in regions))}


STAGE = {"field": "StageName", "op": "eq", "value": "$input.stage"}
TOTAL = {"field": "Amount", "op": "sum", "as": "total"}
PLAN = Plan(
    "Which region leads the pipeline?",
    [
        Memory("notes", "pipeline by region"),
        Acquire("deals", "tables.deals"),
        Transform("staged", "frame.filter", {"payload": "$deals.result", "where": [STAGE]}),
        Transform("count", "data.count", {"payload": "$staged.result"}),
        Transform("totals", "frame.group", {"payload": "$staged.result", "by": ["Region"], "agg": [TOTAL]}),
        Local("lead", leader, {"regions": "$totals.result"}),
    ],
    Breakout("$lead.region holds $lead.share% of the value of the $count.count deals in $input.stage."),
)

with connect() as client:
    print(client.run(PLAN, {"stage": "Negotiation"}))
