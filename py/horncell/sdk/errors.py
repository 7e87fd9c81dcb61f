"""The gateway's errors, as classes to catch. Each is a `HorncellError`, with `code` and `details`."""

from typing import Any

from horncell.errors import HorncellError


class InvalidError(HorncellError):
    """The arguments, or the rules in them, were refused."""


class NotFoundError(HorncellError):
    """There is no such tool, ref, task or other named thing."""


class UnauthorizedError(HorncellError):
    """The credential is missing, wrong, expired or revoked."""


class DeniedError(HorncellError):
    """Policy, or a person, refused the call."""


class ApprovalRequiredError(HorncellError):
    """The call is held. `client.wait(error.task_ref)` gives its result once it is approved."""

    @property
    def task_ref(self) -> str:
        return str(self.details["task_ref"])


class InsufficientCreditsError(HorncellError):
    """The budget or an allowance does not cover the call."""


class LimitError(HorncellError):
    """A documented limit was met. `details["limit"]` names it."""


class RateLimitedError(HorncellError):
    """The call may be made again after `retry_after` seconds."""

    @property
    def retry_after(self) -> float:
        return float(self.details["retry_after"])


class UpstreamError(HorncellError):
    """The upstream server failed the call."""


class UnavailableError(HorncellError):
    """The gateway could not be reached, or did not finish. `details["outcome"]` says if the call ran."""


class CertificateError(HorncellError):
    """A certificate's signature is wrong, or it certifies something else."""


_KINDS: dict[str, type[HorncellError]] = {
    "invalid_certificate": CertificateError,
    "rule_refused": InvalidError,
    "not_found": NotFoundError,
    "unauthorized": UnauthorizedError,
    "invalid_client": UnauthorizedError,
    **dict.fromkeys(("forbidden", "policy_denied", "approval_denied", "approval_expired"), DeniedError),
    "approval_required": ApprovalRequiredError,
    "insufficient_credits": InsufficientCreditsError,
    "limit_exceeded": LimitError,
    "upstream_error": UpstreamError,
    **dict.fromkeys(("unavailable", "interrupted", "store_error"), UnavailableError),
}
_FAMILIES: dict[str, type[HorncellError]] = {"invalid": InvalidError, "unknown": NotFoundError}


def error_of(code: str, message: str, **details: Any) -> HorncellError:
    """The error with this code, in its class."""
    kind = _KINDS.get(code) or _FAMILIES.get(code.partition("_")[0], HorncellError)
    return (RateLimitedError if "retry_after" in details else kind)(code, message, **details)


def unreached(where: str, cause: object) -> HorncellError:
    message = f"The gateway at {where} could not be reached ({cause}). The call did not run."
    return UnavailableError("unavailable", message, outcome="not_run", unanswered=True)


def lost(where: str, cause: object) -> HorncellError:
    message = (
        f"The gateway at {where} did not answer ({cause}). The call may or may not have run. "
        "With an `idempotency_key` it is sent again safely."
    )
    return UnavailableError("unavailable", message, outcome="unknown", unanswered=True)
