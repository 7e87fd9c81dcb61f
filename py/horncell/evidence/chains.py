"""What a certificate says of a chain of refs, and gathering the inputs to run that chain again."""

import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import replace

from horncell.call import Context, Json
from horncell.errors import HorncellError, exceeded, invalid
from horncell.evidence.exports import export_of, input_digest, needed
from horncell.payloads.digest import CANONICAL, digest_of
from horncell.payloads.marks import marks_in
from horncell.payloads.outline import abridged, summary
from horncell.payloads.payload import Payload
from horncell.payloads.redaction import Redactor
from horncell.payloads.refs import Refs
from horncell.payloads.trails import NOT_PURE, Input, Step
from horncell.payloads.work import compute

KIND = "chain"
FIGURE_BYTES = 2_000
MAX_EXPORT_BYTES = 1 << 30
_LITERAL = re.compile(r"""'([^']*)'|"([^"]*)"|(\d+)""")  # In a formula.


async def claims_of(ctx: Context, ref: str) -> Json:
    """The receipts of the steps that led to `ref`, and the digests of the data that they started from."""
    held = await ctx.system[Refs].held(ctx.caller, ref)
    trail, result = held.trail, await _as_it_was(ctx, ref, held.payload)
    as_text = {ref for step in trail.steps if step.reads_text for ref in step.inputs}
    inputs, marks = [], set[str]()
    for name, given in trail.inputs.items():
        if not (data := await ctx.system[Refs].input_of(ctx.caller, name) if trail.steps else result):
            raise HorncellError("unknown_ref", f"{ref} cannot be certified. {_expired(name, given)}")
        data = await _as_it_was(ctx, name, data)
        args = (await ctx.system[Redactor].screen(ctx, Payload(value=given.args))).value
        marks |= await compute(data, marks_in, data)
        inputs.append(await compute(data, _input_claim, name, given, args, data, name in as_text))

    def mark_of(value: Any) -> str | None:
        return next((mark for mark in ctx.system[Redactor].placeholders(value) if mark in marks), None)

    steps = await compute(
        trail.weight, lambda: [_step_claim(s, mark_of if marks else None) for s in trail.steps]
    )
    return {
        "ref": ref,
        "result": trail.result,
        "figure": await compute(result, figure_of, result),
        "digest": await compute(result, digest_of, result),
        "partial": result.partial,
        "canonical": CANONICAL,
        "inputs": inputs,
        "steps": steps,
    }


async def exported(ctx: Context, certificate: Json) -> str:
    """A chain's certificate together with its inputs, as the text of a file."""
    if certificate["kind"] != KIND:
        raise invalid(
            f"{certificate['id']} certifies no chain of refs, so it has no inputs. ctc.get gives it."
        )
    owner = replace(ctx, caller=replace(ctx.caller, account=certificate["account"]))
    claims, inputs = certificate["claims"], {}
    for claim in claims["inputs"]:
        ref = claim["ref"]
        if not (
            data := await ctx.system[Refs].input_of(owner.caller, ref if claims["steps"] else claims["ref"])
        ):
            given = Input(claim["tool"], "", claim["taken_as_given"], msgspec.json.decode(claim["args"]))
            raise HorncellError("unknown_ref", _expired(ref, given))
        ctx.inputs.append(data := await _as_it_was(owner, ref, data))
        inputs[ref] = await compute(data, lambda d=data, c=claim: needed(d, text=c["with_text"]))
    if (size := sum(data.size for data in inputs.values())) > MAX_EXPORT_BYTES:
        message = (
            f"The inputs have about {size >> 20:,} MB, and an export holds {MAX_EXPORT_BYTES >> 20:,} MB."
        )
        raise exceeded("export_bytes", message)
    return await compute(size, export_of, certificate, inputs)


def figure_of(result: Payload) -> str:
    """The result as JSON if it is small, else its extent."""
    if result.size <= FIGURE_BYTES:
        return msgspec.json.encode(result.json()).decode()
    seen = summary(result)
    return f"{seen['record_count']:,} records" if "record_count" in seen else f"a large {seen['type']}"


def described(claim: Json) -> str:
    """An input in a few words."""
    source = f"{claim['tool']} {claim['args'][:200]}".removesuffix(" {}")
    return f"{claim['ref']} ({'from' if claim['taken_as_given'] == NOT_PURE else 'an input of'} {source})"


async def _as_it_was(ctx: Context, ref: str, data: Payload) -> Payload:
    screened = await ctx.system[Redactor].screen(ctx, data)
    if screened.memo is not data.memo:
        message = f"Policy now hides more of {ref} than when the chain ran. Run its steps again."
        raise HorncellError("policy_denied", message)
    return screened


def _expired(ref: str, given: Input) -> str:
    call = f"{given.tool} with {msgspec.json.encode(abridged(given.args, 300)).decode()}"
    mend = (
        f"Call {call} again: unchanged data gets the same ref."
        if given.why == NOT_PURE
        else "Run the steps again."
    )
    return f"Its input {ref} has expired or is no longer held. {mend} A deliverable keeps its inputs."


def _input_claim(ref: str, given: Input, args: Json, data: Payload, with_text: bool) -> Json:
    return {
        "ref": ref,
        "tool": given.tool,
        "args": msgspec.json.encode(args).decode(),
        "execution_id": given.execution_id,
        "taken_as_given": given.why,
        "digest": input_digest(needed(data, text=with_text)),
        "with_text": with_text,
    } | {key: count for key, count in summary(data).items() if key == "record_count"}


def _step_claim(step: Step, mark_of: Callable[[Any], str | None] | None) -> Json:
    """A real value that matched a placeholder is left out, and so is the receipt that was made over it."""
    claim: Json = msgspec.to_builtins(step)
    del claim["reads_text"]
    args = (
        msgspec.json.encode(_masked(msgspec.json.decode(step.args), mark_of)).decode()
        if mark_of
        else step.args
    )
    return claim if args == step.args else claim | {"args": args, "receipt": None}


def _masked(value: Any, mark_of: Callable[[Any], str | None]) -> Any:
    if isinstance(value, dict):
        return {key: _masked(item, mark_of) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mark_of) for item in value]
    if type(value) not in (str, int):
        return value

    def literal(found: re.Match[str]) -> str:
        mark = mark_of(found[1] or found[2] or found[3] or "")
        return f"'{mark}'" if mark else found[0]

    return mark_of(value) or (_LITERAL.sub(literal, value) if type(value) is str else value)
