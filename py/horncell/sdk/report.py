"""What a run tells of itself."""

from dataclasses import dataclass, field

from horncell.errors import HorncellError
from horncell.sdk.events import Event
from horncell.sdk.reply import Json, Reply


@dataclass
class Trace:
    kind: str
    tool: str
    state: str = "pending"
    reply: Reply | None = None
    error: Exception | None = None
    attempts: int = 0  # Zero if an earlier attempt at the run left its reply.
    seconds: float = 0
    verdicts: list[Json] = field(default_factory=list)  # On the claims of its last attempt.


@dataclass
class Report:
    run_id: str
    goal: str
    steps: dict[str, Trace]
    status: str = "running"  # In the end `completed`, `waiting` or `failed`.
    answer: str | None = None  # The breakout.
    result: Reply | None = None  # The last step's.
    partial: bool = False
    certificate: str | None = None  # The one that was verified.
    credits: float = 0  # Of all its calls, those for state and grounding too.
    model_calls: int = 0
    warnings: list[str] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def __str__(self) -> str:
        width = max(map(len, self.steps))
        lines = [f"{self.run_id} {self.status}: {self.credits:g} credits, {self.model_calls} model calls"]
        for name, trace in self.steps.items():
            cause = trace.error.message if isinstance(trace.error, HorncellError) else repr(trace.error)
            line = f"  {name:{width}}  {trace.kind:10}  {trace.state:7}  {trace.seconds:6.3f} s  {trace.tool}"
            lines.append(f"{line}: {cause}" if trace.error else line)
        return "\n".join(
            [*lines, *(f"  warning: {said}" for said in self.warnings), self.answer or ""]
        ).strip()
