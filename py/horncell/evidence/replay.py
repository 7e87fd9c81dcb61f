"""Running a certified chain again from its exported inputs, in a gateway that holds nothing else."""

from collections.abc import AsyncIterator
from typing import Any

import msgspec

from horncell.call import Caller, Json
from horncell.errors import HorncellError
from horncell.evidence.chains import described, figure_of
from horncell.evidence.exports import input_digest, payload_of
from horncell.evidence.reading import printable
from horncell.payloads.digest import CANONICAL, digest_of
from horncell.payloads.payload import Payload
from horncell.payloads.redaction.classes import CLASSES
from horncell.payloads.refs import Refs
from horncell.system import System
from horncell.tool import BUILTIN

# Inputs were redacted before they were exported, and this gateway's placeholders would be other ones.
SCREENED = frozenset((place, name) for place in ("records", "text") for name in CLASSES)


async def replayed(system: System, caller: Caller, claims: Json, inputs: Any) -> AsyncIterator[str]:
    """A line for each thing that was checked. Raises at the end if any differs from the signed `claims`."""
    if claims["canonical"] != CANONICAL:
        raise _refuted(f"Its digests have the form {claims['canonical']}, and this horncell's {CANONICAL}.")
    refs, data, faults = system[Refs], dict[str, Payload](), []
    for claim in claims["inputs"]:
        data[claim["ref"]], digest = _read(claim, inputs)
        refs.alias(caller.account, claim["ref"], data[claim["ref"]].noting(screened=SCREENED))
        if digest != claim["digest"]:
            faults.append(f"The input {described(claim)} was changed: it is not the certified data.")
        verdict = "matches its digest" if digest == claim["digest"] else "DIFFERS from its digest"
        yield f"Input {described(claim)} {verdict}. It is taken as given, since {claim['taken_as_given']}."
    for number, step in enumerate(claims["steps"], 1):
        name = f"Step {number}, {step['tool']}"
        if not (step["tool"] in BUILTIN and BUILTIN[step["tool"]].pure):
            raise _refuted(*faults, f"{name}, is not a pure tool of this horncell, so it was not run.")
        reply = await system.door.call(caller, step["tool"], msgspec.json.decode(step["args"]))
        if reply.error or not reply.payload:
            raise _refuted(
                *faults, f"{name}, now fails: {reply.error.message if reply.error else 'no data.'}"
            )
        refs.alias(caller.account, step["result"], reply.payload)
        data[step["result"]] = reply.payload
        receipt = reply.dg["deterministic_receipt"]["fingerprint"]
        if digest_of(reply.payload) != step["digest"] or step["receipt"] not in (receipt, None):
            faults = faults or [f"{name}, gives another receipt from the same inputs."]
            yield f"{name}: the receipt DIFFERS."
        elif step["receipt"]:
            yield f"{name}: the receipt {receipt[:16]} matches."
        else:
            yield f"{name}: the result matches. Its receipt is withheld: an argument was a redacted value."
    result = data[claims["result"]]
    if digest_of(result) != claims["digest"]:
        faults.append(f"The chain now gives {figure_of(result)}; certified was {claims['figure']}.")
    if faults:
        raise _refuted(*faults)
    how = "Re-computed" if claims["steps"] else "No pure step led to the result, so nothing was re-computed"
    yield f"{how}: {claims['figure']}" + " (partial: a source had more than it sent)" * claims["partial"]


def _read(claim: Json, inputs: Any) -> tuple[Payload, str]:
    if not isinstance(inputs, dict) or claim["ref"] not in inputs:
        raise _refuted(f"The file lacks the input {described(claim)}.")
    try:
        data = payload_of(inputs[claim["ref"]])
        return data, input_digest(data)
    except ValueError as error:
        raise _refuted(f"The input {described(claim)} was changed, and cannot be read: {error}.") from error


def _refuted(*faults: str) -> HorncellError:
    return HorncellError("invalid_certificate", printable(" ".join(("Not verified.", *faults))))
