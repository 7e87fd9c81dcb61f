"""What is claimed of an admitted rule, and of a query."""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from horncell.call import Context
from horncell.cells.ops import Answers, Query, handle_of
from horncell.evidence.certificates import Certificates
from horncell.payloads.work import compute

LONGEST_QUOTED = 64_000  # Characters of rules or of a goal. A longer text is only hashed.
BYTES_PER_ANSWER = 100


async def certify_rules(ctx: Context, namespace: str, rules: Sequence[str], allow_list: str) -> str:
    text = "".join(f"{rule}\n" for rule in rules)
    judged = {"verdict": "admitted", "canonical": text, "allow_list": allow_list}
    claims = {"namespace": namespace, **judged, "sha256": await compute(len(text), _digest, judged)}
    if len(text) > LONGEST_QUOTED:
        del claims["canonical"]
    return await ctx.system[Certificates].mint(ctx, "rule", claims, permanent=True)


async def certify_query(
    ctx: Context, namespace: str, query: Query, answers: Answers, certificate_of: Callable[[int], str | None]
) -> None:
    certificates = [certificate_of(rule) for rule in answers.used]
    unchecked = [handle_of(rule) for rule, known in zip(answers.used, certificates, strict=True) if not known]
    asked = msgspec.json.encode([query.goal, query.bindings])
    claims = {
        "namespace": namespace,
        "version": answers.version,
        **({"goal": query.goal} if len(asked) <= LONGEST_QUOTED else {}),
        "request_sha256": hashlib.sha256(asked).hexdigest(),
        "results_sha256": await compute(len(answers.results) * BYTES_PER_ANSWER, _digest, answers.results),
        "total": len(answers.results),
        "truncated": answers.truncated,
        "partial": answers.partial,
        "rules": [handle_of(rule) for rule in answers.used],
        "exercise_basis": "traced",
        "validated": not unchecked,
        **({"uncertified_rules": unchecked} if unchecked else {}),
        "calls": [{"tool": dg.get("tool"), "execution_id": dg.get("execution_id")} for dg in ctx.nested],
    }
    parents = list(dict.fromkeys(filter(None, certificates)))
    answers.certificate = await ctx.system[Certificates].mint(ctx, "query", claims, parents=parents)


def _digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()
