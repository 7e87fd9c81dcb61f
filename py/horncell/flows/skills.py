"""Plans that are kept: for a day under a handle, or for good as a tool of one account."""

import asyncio
import re
import time
from contextlib import suppress
from functools import partial

import msgspec

from horncell.accounting.node import BEAT_SECONDS
from horncell.call import Caller, Context, Json, Reply
from horncell.catalog.mesh import Mesh, Meshes
from horncell.catalog.names import owned_name
from horncell.errors import HorncellError, did_you_mean, exceeded, invalid
from horncell.evidence.certificates import Certificates
from horncell.ids import new_id
from horncell.payloads.refs import Refs
from horncell.signals import Signals
from horncell.store.database import Row, Transaction
from horncell.system import Service, System
from horncell.tool import BUILTIN, Effect, Result, Tool
from horncell.visibility import SEEN

SUITE = "skills"
HANDLE_SECONDS = 86_400
MAX_SKILLS = 1_000  # Of one account.
MAX_PLAN_BYTES = 2**20
VERSIONS_KEPT = 20  # Earlier ones of a skill. Each is a row with no name, whose id is `ID@VERSION`.
_COLUMNS = "skills (id, account, server, name, expires, body)"


class Skill(msgspec.Struct, kw_only=True, omit_defaults=True):
    steps: list[Json]
    effect: Effect
    description: str = ""
    unconfirmed: list[str] = []
    certificate: str | None = None
    input_schema: Json = {}
    id: str = ""
    name: str = ""
    owner: tuple[str, str] = ("", "")
    version: int = 1

    @property
    def tool_name(self) -> str:
        return owned_name(f"{SUITE}.{self.name}", self.owner)

    def inputs(self, given: Json) -> Json:
        """`given` and the defaults. A misspelt name must not leave its input to a default."""
        properties = self.input_schema.get("properties")
        known = properties if isinstance(properties, dict) else {}
        defaults = {
            n: own["default"] for n, own in known.items() if isinstance(own, dict) and "default" in own
        }
        for name in given.keys() - known.keys() if defaults.keys() - given.keys() else ():
            raise invalid(f"The skill has no input {name[:100]!r}.{did_you_mean(name, known)}")
        return defaults | given

    def summary(self) -> Json:
        named: Json = {"skill_id": self.id, "name": self.name, "tool_name": f"{SUITE}.{self.name}"}
        named |= {"version": self.version}
        return named | {"description": self.description, "effect": self.effect, "ctc_id": self.certificate}


class Skills(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._tools: dict[tuple[str, int], Tool] = {}  # By the id and version of their skill.
        self._refreshing = asyncio.Lock()

    async def start(self) -> None:
        await self.refresh()
        self.system.every(BEAT_SECONDS, self._tidy)
        self.system[Signals].on("skills", lambda _: self.system.spawn(self.refresh()))

    async def open(self, mesh: Mesh) -> None:
        """Publish the saved skills on `mesh`. Each is seen by its owner alone."""
        own = [tool for tool in BUILTIN.values() if tool.integration == SUITE]
        mesh.publish(SUITE, [*own, *self._tools.values()])

    async def remember(self, caller: Caller, skill: Skill) -> str:
        skill.id = new_id("sh")
        row = (skill.id, caller.account, caller.server, None, time.time() + HANDLE_SECONDS, _encoded(skill))
        await self.system.db.gathered(_insert, row, alone=False)
        return skill.id

    async def save(self, caller: Caller, skill: Skill) -> Skill:
        """Make it a tool, in place of the caller's skill of that name if there is one."""
        if skill.version > 1:
            return await self._revise(skill)
        skill.id, skill.owner = new_id("skill"), (caller.account, caller.server)
        skill.name = admit(skill.name, skill) or skill.id
        row = (skill.id, *skill.owner, skill.name, None, _encoded(skill))

        def write(tx: Transaction) -> None:
            for (old,) in tx.rows(
                "SELECT id FROM skills WHERE account = ? AND server = ? AND name = ?", *row[1:4]
            ):
                self._remove(tx, old)
            if (
                tx.rows("SELECT count(*) FROM skills WHERE account = ? AND name IS NOT NULL", row[1])[0][0]
                >= MAX_SKILLS
            ):
                raise exceeded(
                    "skills", f"An account has at most {MAX_SKILLS:,} skills. skills.delete removes one."
                )
            _insert(tx, [row])
            self.system[Certificates].retain(tx, used=[skill.certificate])

        await self.system.db.write(write)
        await self._changed()
        return skill

    async def get(self, caller: Caller, name: str) -> Skill:
        """By handle, id or name."""
        sql = (
            f"SELECT body FROM skills WHERE id = ? AND {SEEN} AND (expires IS NULL OR expires > ?) UNION ALL"
            " SELECT body FROM skills WHERE account = ? AND server = ? AND name = ?"
        )
        who = caller.account, caller.server
        if row := await self.system.db.one(
            sql, name, *who, time.time(), *who, name.removeprefix(f"{SUITE}.")
        ):
            return msgspec.json.decode(row[0], type=Skill)
        advice = "A handle lasts a day: plan again." if name.startswith("sh_") else "skills.list shows yours."
        raise HorncellError("unknown_skill", f"There is no skill {name[:80]!r}. {advice}")

    async def all(self, caller: Caller) -> list[Skill]:
        sql = f"SELECT body FROM skills WHERE {SEEN} AND name IS NOT NULL ORDER BY name"
        rows = await self.system.db.rows(sql, caller.account, caller.server)
        return [msgspec.json.decode(body, type=Skill) for (body,) in rows]

    async def delete(self, skill: Skill) -> None:
        await self.system.db.write(lambda tx: self._remove(tx, skill.id))
        await self._changed()

    async def _revise(self, skill: Skill) -> Skill:
        """Put `skill` in place of its version before, which is kept."""
        body, before = _encoded(skill), skill.version - 1

        def write(tx: Transaction) -> None:
            old = tx.one("SELECT body FROM skills WHERE id = ?", skill.id)
            revise = "UPDATE skills SET body = ?, version = ? WHERE id = ? AND version = ?"
            if not (old and tx.execute(revise, body, skill.version, skill.id, before)):
                raise HorncellError("conflict", "The skill was changed or deleted meanwhile. See skills.get.")
            _insert(tx, [(f"{skill.id}@{before}", *skill.owner, None, None, old[0])])
            self.system[Certificates].retain(tx, used=[skill.certificate])
            self._remove(tx, f"{skill.id}@{before - VERSIONS_KEPT}")

        await self.system.db.write(write)
        await self._changed()
        return skill

    def _remove(self, tx: Transaction, name: str) -> None:
        """A skill with its earlier versions, or one of those."""
        for version, body in tx.rows("DELETE FROM skills WHERE id = ? RETURNING version, body", name):
            self.system[Certificates].retain(tx, unused=[msgspec.json.decode(body, type=Skill).certificate])
            for earlier in range(max(version - VERSIONS_KEPT, 1), version):
                self._remove(tx, f"{name}@{earlier}")

    async def _changed(self) -> None:
        await self.refresh()
        self.system[Signals].send("skills")

    async def _tidy(self) -> None:
        await self.system.db.execute("DELETE FROM skills WHERE expires < ?", time.time())
        await self.refresh()

    async def catch_up(self, account: str) -> bool:
        """Take in what another replica has just saved for `account`, and say whether there was any."""
        sql = "SELECT id, version FROM skills WHERE account = ? AND name IS NOT NULL"
        known = self._tools
        if not self.system.db.shared or known.keys() >= {*await self.system.db.rows(sql, account)}:
            return False
        await self.refresh()
        return True

    async def refresh(self) -> None:
        def read(tx: Transaction) -> dict[tuple[str, int], Tool]:
            known, body = self._tools, "SELECT body FROM skills WHERE id = ?"
            return {
                key: known.get(key) or _tool(msgspec.json.decode(tx.rows(body, key[0])[0][0], type=Skill))
                for key in tx.rows("SELECT id, version FROM skills WHERE name IS NOT NULL")
            }

        async with self._refreshing:
            tools = await self.system.db.read(read)
            if tools.keys() != self._tools.keys():
                self._tools = tools
                for mesh in list(self.system[Meshes].open.values()):
                    await self.open(mesh)


def admit(name: str, skill: Skill) -> str:
    """`name` as a part of a tool's, if the skill can be kept under it."""
    name = re.sub(r"[^\w-]+", "_", name).strip("_")
    if f"{SUITE}.{name}" in BUILTIN:
        raise invalid(f"{SUITE}.{name} is a tool already. Give the skill another `name`.")
    _encoded(skill)
    return name


def _tool(skill: Skill) -> Tool:
    definition = {"description": skill.description or skill.name, "inputSchema": skill.input_schema}
    return Tool(
        skill.tool_name, definition, partial(run_skill, skill.id), effect=skill.effect, owner=skill.owner
    )


async def run_skill(skill_id: str, ctx: Context, args: Json, *, confirm: bool = False) -> Result:
    """A skill's result is that of its last step."""
    run = {"skill_id": skill_id, "input_data": args, "lean": True, "confirm": confirm}
    reply = await ctx.call("flow.into", run)
    ctx.dg |= {key: reply.dg[key] for key in ("ctc", "task_ref", "degraded") if key in reply.dg}
    if "run_id" in reply.body:
        ctx.dg["run_id"] = reply.body["run_id"]
    if result := reply.payload:
        with suppress(KeyError, HorncellError):  # As an input that is passed on, the result keeps its chain.
            result = await ctx.system[Refs].get(ctx, reply.body["cache_ref"])
        return result.noting(partial=reply.payload.partial or "partial" in reply.body)
    if (error := reply.error) and error.code == "confirmation_required":
        how = f"toolsmith.invoke takes it for one run of {skill_id}, and toolsmith.temper for good."
        raise HorncellError(error.code, f"{error.message} {how}", **error.details)
    return Reply(reply.body, ctx.dg, reply.error)


def _encoded(skill: Skill) -> bytes:
    if len(body := msgspec.json.encode(skill)) > MAX_PLAN_BYTES:
        message = f"A plan that is kept has at most {MAX_PLAN_BYTES >> 20} MB. Pass its data as $input."
        raise exceeded("skill_bytes", message)
    return body


def _insert(tx: Transaction, rows: list[Row]) -> None:
    tx.insert(_COLUMNS, rows)
