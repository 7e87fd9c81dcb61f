"""Asking a person about a held call, and what they answer."""

import asyncio
import hmac
import time
from typing import Annotated

import msgspec

from horncell.call import Caller, Channel, Json
from horncell.config import Settings, section
from horncell.errors import HorncellError
from horncell.events import Events
from horncell.ids import moment, new_id
from horncell.system import Service, log
from horncell.tasks.records import Task
from horncell.tasks.service import Tasks

WEBHOOK_RETRY_SECONDS = (0, 1, 5, 30)
LONGEST_QUESTION = 4000  # Characters of arguments. A person is not asked to approve what they cannot see.


@section("approvals")
class ApprovalSettings(Settings, frozen=True):
    expire_minutes: Annotated[float, msgspec.Meta(gt=0)] = 60
    webhook: Annotated[str, msgspec.Meta(pattern="^(https?://.+)?$")] = ""
    webhook_secret: str = ""


class Terms(msgspec.Struct):
    """What a standing grant covers."""

    rules: list[str]
    tool: str
    where: dict[str, str]


class Approvals(Service):
    def announce(self, task: Task) -> None:
        self.system[Events].publish(task.account, task.server, "events", "approval.requested", task.summary())
        if self.system.config[ApprovalSettings].webhook:
            self.system.spawn(self._post(task))

    async def approve(self, task: Task) -> None:
        if not await self.system[Tasks].claim(task):
            raise HorncellError("conflict", f"{task.id} no longer waits for approval.")
        await self.system.door.resume(task)

    async def deny(self, task: Task, reason: str = "") -> None:
        error = HorncellError("approval_denied", f"The call was denied, and did not run. {reason}".strip())
        if task.status != "held" or not await self.system[Tasks].end(task, error):
            raise HorncellError("conflict", f"{task.id} no longer waits for approval.")

    async def elicit(self, channel: Channel, task: Task) -> None:
        """Put the question to the client's user. Without a clear answer the call stays held."""
        args = msgspec.json.format(msgspec.json.encode(task.request.args), indent=1).decode()
        if len(args) > LONGEST_QUESTION:
            return
        why = " ".join(reason["message"] for reason in task.request.reasons)
        choice = {"approve": {"type": "boolean", "title": "Run this call"}}
        params = {
            "message": f"Approve {task.request.tool}? {why}\nArguments: {args}",
            "requestedSchema": {"type": "object", "properties": choice, "required": ["approve"]},
        }
        answer = (await channel.ask({"approval": {"method": "elicitation/create", "params": params}}))[
            "approval"
        ]
        content = answer.get("content")
        if answer.get("action") == "accept" and isinstance(content, dict) and content.get("approve") is True:
            await self.approve(task)
        elif answer.get("action") in ("accept", "decline"):
            await self.deny(task)

    async def grant(self, task: Task, terms: Terms, seconds: float) -> str:
        """Let the task's account make calls like it, on the same sources, without asking."""
        grant = new_id("grant")
        row = (
            grant,
            task.account,
            task.request.sources.name,
            time.time() + seconds,
            msgspec.json.encode(terms),
        )
        await self.system.db.write(lambda tx: tx.insert("grants (id, account, mesh, expires, terms)", [row]))
        return grant

    async def grants_of(self, caller: Caller) -> list[Json]:
        sql = "SELECT terms FROM grants WHERE account = ? AND mesh = ? AND expires > ?"
        rows = await self.system.db.rows(sql, caller.account, caller.mesh, time.time())
        return [msgspec.json.decode(terms) for (terms,) in rows]

    async def grants(self) -> list[Json]:
        await self.system.db.execute("DELETE FROM grants WHERE expires < ?", time.time())
        rows = await self.system.db.rows("SELECT id, account, expires, terms FROM grants ORDER BY id")
        return [
            {"id": grant, "account": account, "expires_at": moment(expires), **msgspec.json.decode(terms)}
            for grant, account, expires, terms in rows
        ]

    async def _post(self, task: Task) -> None:
        import aiohttp

        settings = self.system.config[ApprovalSettings]
        question = described(task)
        text = f"{task.account} asks to call {task.request.tool}. Run: horncell approve {task.id}"
        body = msgspec.json.encode({"event": "approval.requested", "text": text, **question})
        headers = {"Content-Type": "application/json"}
        if settings.webhook_secret:
            signature = hmac.new(settings.webhook_secret.encode(), body, "sha256").hexdigest()
            headers["Horncell-Signature"] = f"sha256={signature}"
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(10), raise_for_status=True) as session:
            for pause in WEBHOOK_RETRY_SECONDS:
                await asyncio.sleep(pause)
                try:
                    async with session.post(
                        settings.webhook, data=body, headers=headers, allow_redirects=False
                    ):
                        return
                except (
                    aiohttp.ClientError,
                    TimeoutError,
                ) as error:  # Its text holds the URL, often a secret.
                    log.warning("The approval webhook failed for %s: %s", task.id, type(error).__name__)


def described(task: Task) -> Json:
    """A held call as the person who decides on it sees it."""
    return {
        "id": task.id,
        "account": task.account,
        "tool": task.request.tool,
        "args": task.request.args,
        "reasons": task.request.reasons,
        "expires_at": moment(task.expires),
    }
