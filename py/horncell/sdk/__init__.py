"""The client library. docs/sdk.md describes it."""

from horncell.errors import HorncellError
from horncell.sdk.client import Client
from horncell.sdk.composite import CompositeClient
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
from horncell.sdk.grounding import CLAIMS
from horncell.sdk.live import LiveClient
from horncell.sdk.mock import MockClient
from horncell.sdk.plan import (
    Acquire,
    Breakout,
    Diverge,
    Local,
    Logic,
    Memory,
    Plan,
    Schedule,
    Step,
    Synthesize,
    Transform,
    Verify,
)
from horncell.sdk.reply import Reply
from horncell.sdk.report import Report, Trace
from horncell.sdk.sync import SyncClient, connect
from horncell.sdk.workspaces import Agent, Job, follow

__all__ = [
    "CLAIMS",
    "Acquire",
    "Agent",
    "ApprovalRequiredError",
    "Breakout",
    "CertificateError",
    "Client",
    "CompositeClient",
    "DeniedError",
    "Diverge",
    "Event",
    "HorncellError",
    "InsufficientCreditsError",
    "InvalidError",
    "Job",
    "LimitError",
    "LiveClient",
    "Local",
    "Logic",
    "Memory",
    "MockClient",
    "NotFoundError",
    "Plan",
    "RateLimitedError",
    "Reply",
    "Report",
    "Schedule",
    "Step",
    "Subscription",
    "SyncClient",
    "Synthesize",
    "Trace",
    "Transform",
    "UnauthorizedError",
    "UnavailableError",
    "UpstreamError",
    "Verify",
    "connect",
    "follow",
]
