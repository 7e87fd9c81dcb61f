"""Certifying a plan, and checking a plan against its certificate."""

from dataclasses import replace

from horncell.errors import HorncellError
from horncell.sdk.client import Client
from horncell.sdk.errors import CertificateError
from horncell.sdk.plan import Local, Plan, digest, refused
from horncell.sdk.reply import Json
from horncell.sdk.wire import plain


async def certified(client: Client, plan: Plan) -> Plan:
    if local := [step.id for step in plan.steps if isinstance(step, Local)]:
        raise refused(f"The gateway cannot certify step {local[0]}, which is a Python function.")
    reply = await client.call("flow.into", plan=plan.flow(), validate_only=True, description=plan.goal)
    return replace(plan, certificate=reply["ctc"]["id"])


async def verified(client: Client, plan: Plan, public_key: str | None) -> Json:
    """The claims of the plan's certificate, if the gateway's key signed it for exactly these steps."""
    from horncell.evidence.signing import check_signature

    if not plan.certificate:
        raise CertificateError("invalid_certificate", "The plan has no certificate. client.certify gets one.")
    certificate = (await client.call("ctc.get", id=plan.certificate))["certificate"]
    key = public_key or (await client.call("ctc.public_key"))["public_key"]
    try:
        check_signature(certificate, key)
    except HorncellError as error:
        message = error.message.replace("with --key", "as `public_key`")
        raise CertificateError(error.code, message) from error
    claims: Json = certificate["claims"]
    if certificate["kind"] != "plan" or claims["plan_sha256"] != digest(plain(plan.flow())):
        message = f"{plan.certificate} does not certify these steps, so none ran. Certify the plan again."
        raise CertificateError("invalid_certificate", message)
    return claims
