"""The client library. docs/sdk.md describes it."""

from horncell.errors import HorncellError
from horncell.sdk.client import Client
from horncell.sdk.errors import (
    ApprovalRequiredError,
    CertificateError,
    DeniedError,
    InsufficientCreditsError,
    InvalidError,
    LimitError,
    NotFoundError,
    RateLimitedError,
    UnauthorizedError,
    UnavailableError,
    UpstreamError,
)
from horncell.sdk.events import Event, Subscription
from horncell.sdk.live import LiveClient
from horncell.sdk.reply import Reply
from horncell.sdk.sync import SyncClient, connect

__all__ = [
    "ApprovalRequiredError",
    "CertificateError",
    "Client",
    "DeniedError",
    "Event",
    "HorncellError",
    "InsufficientCreditsError",
    "InvalidError",
    "LimitError",
    "LiveClient",
    "NotFoundError",
    "RateLimitedError",
    "Reply",
    "Subscription",
    "SyncClient",
    "UnauthorizedError",
    "UnavailableError",
    "UpstreamError",
    "connect",
]
