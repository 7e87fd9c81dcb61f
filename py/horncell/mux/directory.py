"""One caller's view of the prompts and resources of all upstreams: merged lists, and routing back."""

import asyncio
import re
from collections.abc import Iterable
from dataclasses import dataclass

from horncell.bridge import prolog
from horncell.call import Caller, Door, Json
from horncell.errors import HorncellError, did_you_mean, exceeded, invalid
from horncell.mux import passages
from horncell.mux.audience import client_of
from horncell.mux.session import Session
from horncell.mux.slot import Slot
from horncell.mux.upstream import Upstream
from horncell.mux.wire import objects, part
from horncell.protocol import INVALID_PARAMS, LOG_LEVELS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND

ALIAS = "horncell://"  # Then the upstream's name, a slash and its own URI, when another has that URI too.
MAX_SUBSCRIPTIONS = 10_000  # URIs, in one session.


@dataclass(frozen=True, slots=True)
class Kind:
    method: str
    capability: str
    key: str  # Of the list in a result.
    name: str  # Of what identifies an item.


PROMPTS = Kind("prompts/list", "prompts", "prompts", "name")
RESOURCES = Kind("resources/list", "resources", "resources", "uri")
TEMPLATES = Kind("resources/templates/list", "resources", "resourceTemplates", "uriTemplate")
Listing = dict[str, tuple[Upstream, Json]]  # By the name or URI that clients see.


class Directory:
    def __init__(self, upstreams: Iterable[Upstream], caller: Caller, door: Door) -> None:
        """`upstreams` are those that policy lets `caller` see."""
        self._upstreams = list(upstreams)
        self._caller = caller
        self._door = door

    async def request(self, method: str, params: Json) -> Json:
        for kind in (PROMPTS, RESOURCES, TEMPLATES):
            if method == kind.method:
                listing = await self._listing(kind, fresh=True)
                return {kind.key: [item | {kind.name: shown} for shown, (_, item) in listing.items()]}
        match method:
            case "prompts/get":
                upstream, name = await self._prompt(_text(params, "name"))
                return await self._governed(upstream, method, params | {"name": name})
            case "resources/read":
                return await self._read(_text(params, "uri"), params)
            case "resources/subscribe":
                return await self._subscribe(_text(params, "uri"))
            case "resources/unsubscribe":
                return await self._unsubscribe(_text(params, "uri"))
            case "completion/complete":
                return await self._complete(params)
            case "logging/setLevel":
                return self._set_level(_text(params, "level"))
        message = f"There is no method {method[:100]!r}."
        raise HorncellError("unknown_method", message, rpc={"code": METHOD_NOT_FOUND, "message": message})

    async def _listing(self, kind: Kind, *, fresh: bool) -> Listing:
        able = [upstream for upstream in self._upstreams if kind.capability in upstream.capabilities]
        lists = await asyncio.gather(*(self._items(upstream, kind, fresh) for upstream in able))
        listing: Listing = {}
        for upstream, items in zip(able, lists, strict=True):
            for item in items:
                own = shown = item[kind.name]
                if kind is PROMPTS and not (upstream.entry.transparent and own not in listing):
                    shown = f"{upstream.name}_{own}"
                if listing.get(shown, (upstream,))[0] is not upstream:
                    shown = f"{upstream.name}.{own}" if kind is PROMPTS else f"{ALIAS}{upstream.name}/{own}"
                listing[shown] = upstream, item
        return listing

    async def _items(self, upstream: Upstream, kind: Kind, fresh: bool) -> list[Json]:
        """An upstream that fails or is slow adds nothing, and does not fail the list."""

        async def listed(slot: Slot, session: Session) -> list[Json]:
            if fresh or (items := slot.lists.get(kind.key)) is None:
                found = await session.pages(kind.method, kind.key)
                items = [
                    i for i in found if isinstance(i.get(kind.name), str) and isinstance(i.get("name"), str)
                ]
                slot.lists[kind.key] = items
            return items

        try:
            return await asyncio.wait_for(upstream.use(self._caller, listed), upstream.limits.list_seconds)
        except (HorncellError, TimeoutError):
            return []

    async def _prompt(self, shown: str) -> tuple[Upstream, str]:
        for fresh in (False, True):
            if shown in (listing := await self._listing(PROMPTS, fresh=fresh)):
                upstream, item = listing[shown]
                return upstream, item["name"]
        for upstream in self._upstreams:
            if "prompts" in upstream.capabilities and shown.startswith(f"{upstream.name}."):
                return upstream, shown.removeprefix(f"{upstream.name}.")
        raise invalid(f"There is no prompt {shown[:200]!r}.{did_you_mean(shown, listing)}")

    async def _owners(self, uri: str) -> tuple[list[Upstream], str]:
        """The upstreams that may have a resource, likeliest first, and its URI there."""
        able = {u.name: u for u in self._upstreams if "resources" in u.capabilities}
        if uri.startswith(ALIAS):
            name, _, own = uri.removeprefix(ALIAS).partition("/")
            return [able[name]] if name in able else [], own
        if len(able) < 2:
            return list(able.values()), uri
        resources, templates = await asyncio.gather(
            *(self._listing(k, fresh=False) for k in (RESOURCES, TEMPLATES))
        )
        claims = [[resources[uri][0].name, "listed"]] if uri in resources else []
        claims += [
            [u.name, "template"] for shown, (u, _) in templates.items() if shown == uri or _fits(uri, shown)
        ]
        scheme = uri.partition(":")[0] + ":"
        known = (*resources.items(), *templates.items())
        claims += [
            [name, "scheme"] for name in {u.name for shown, (u, _) in known if shown.startswith(scheme)}
        ]
        return [able[name] for name in prolog.ask("upstreams", "resource_owners", list(able), claims)], uri

    async def _read(self, shown: str, params: Json) -> Json:
        owners, uri = await self._owners(shown)
        failure = _not_found(shown)
        for upstream in owners:
            try:
                result = await self._governed(upstream, "resources/read", params | {"uri": uri})
            except HorncellError as error:
                said = part(error.details, "rpc")
                if said.get("code") in (RESOURCE_NOT_FOUND, INVALID_PARAMS):
                    error.details["rpc"] = {"data": {"uri": shown}} | said | {"code": RESOURCE_NOT_FOUND}
                failure = error if upstream is owners[0] else failure
            else:
                for content in objects(result.get("contents")) if shown != uri else ():
                    content["uri"] = f"{ALIAS}{upstream.name}/{content.get('uri')}"
                return result
        raise failure

    async def _governed(self, upstream: Upstream, method: str, params: Json) -> Json:
        reply = await self._door.call(self._caller, f"{upstream.name}.{method}", params)
        if reply.error:
            raise reply.error
        if not reply.native:
            raise HorncellError(
                "upstream_error", f"{upstream.name} has not answered {method} in time. Try again."
            )
        return passages.unpack(reply.native)

    async def _subscribe(self, shown: str) -> Json:
        owners, uri = await self._owners(shown)
        if not owners:
            raise _not_found(shown)

        async def subscribe(slot: Slot, session: Session) -> None:
            if len(slot.audience.subscribers) >= MAX_SUBSCRIPTIONS:
                raise exceeded(
                    "subscriptions", f"At most {MAX_SUBSCRIPTIONS:,} resources can be subscribed to."
                )
            await slot.subscribe(session, uri, client_of(self._caller), shown)

        await owners[0].use(self._caller, subscribe)
        return {}

    async def _unsubscribe(self, shown: str) -> Json:
        client = client_of(self._caller)
        for slot in [slot for upstream in self._upstreams for slot in upstream.slots.values()]:
            for uri in [u for u, who in slot.audience.subscribers.items() if who.get(client) == shown]:
                await slot.unsubscribe(uri, client)
        return {}

    async def _complete(self, params: Json) -> Json:
        ref = part(params, "ref")
        if ref.get("type") == "ref/prompt":
            upstream, name = await self._prompt(_text(ref, "name"))
            owners, ref = [upstream], ref | {"name": name}
        else:
            owners, uri = await self._owners(_text(ref, "uri"))
            ref = ref | {"uri": uri}
        try:
            for upstream in owners[:1]:
                return await upstream.use(
                    self._caller,
                    lambda _, s: s.request("completion/complete", params | {"ref": ref}, self._caller),
                )
        except HorncellError as error:
            if part(error.details, "rpc").get("code") != METHOD_NOT_FOUND:
                raise
        return {"completion": {"values": []}}

    def _set_level(self, level: str) -> Json:
        """For the sessions that are open. A later one learns the level with the client's first call."""
        if level not in LOG_LEVELS:
            raise invalid(f"The log level must be one of {', '.join(LOG_LEVELS)}.")
        for upstream in self._upstreams:
            for slot in upstream.slots.values():
                if slot.session and slot.account == self._caller.account:
                    slot.session.spawn(slot.session.lower_log_level(level))
        return {}


def _fits(uri: str, template: str) -> bool:
    """Whether `uri` starts as the template does and has its other fixed parts in order."""
    first, *later = re.split(r"\{[^{}]*\}", template)
    at = len(first) if uri.startswith(first) else -1
    for fixed in later:
        at = found + len(fixed) if at >= 0 and (found := uri.find(fixed, at)) >= 0 else -1
    return at >= 0


def _text(params: Json, key: str) -> str:
    if not isinstance(value := params.get(key), str):
        raise invalid(f"The parameter {key!r} must be text.")
    return value


def _not_found(uri: str) -> HorncellError:
    message = f"There is no resource {uri[:200]!r}."
    rpc = {"code": RESOURCE_NOT_FOUND, "message": message, "data": {"uri": uri}}
    return HorncellError("unknown_resource", message, rpc=rpc)
