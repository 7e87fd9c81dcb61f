"""One call of an operation: its request, the pages that follow, and the result."""

import base64
from contextlib import suppress
from typing import Any

import msgspec
from yarl import URL

from horncell.bridge import prolog
from horncell.call import Context, Json
from horncell.errors import HorncellError
from horncell.mux.variables import HIDDEN
from horncell.mux.wire import WireError
from horncell.payloads.paging import says_more
from horncell.payloads.paths import arrays_in, tables_in, value_at
from horncell.payloads.payload import Payload
from horncell.payloads.work import compute
from horncell.toolsmith.client import Client, Response
from horncell.toolsmith.contracts import Operation, Paging
from horncell.toolsmith.requests import request_of

_TEXTUAL = ("text/", "json", "xml", "yaml", "javascript", "urlencoded")


class Fetch:
    def __init__(self, ctx: Context, client: Client, operation: Operation, args: Json) -> None:
        self._ctx, self._client, self._operation, self._args = ctx, client, operation, args
        self._paging = operation.paging or Paging(style="link" if operation.method == "GET" else "none")
        self._items: list[Any] = []

    async def result(self, most_pages: int) -> Payload:
        response, paging = await self._page(None), self._paging
        declared = self._operation.paging is not None
        if response.status < 300 and paging.style != "none" and (declared or response.next_link):
            page = await compute(len(response.body), _decoded, response)
            if (declared or isinstance(page, list)) and _items_of(page, paging) is not None:
                return await self._gathered(response, page, most_pages)
        single = await compute(len(response.body), self._single, response)
        if not declared and paging.style == "link" and await self._may_go_on(response):
            self._ctx.degrade("the list may be one page of several, and the tool declares no `paging`")
            single.partial = True
        return single

    async def _may_go_on(self, response: Response) -> bool:
        """A bare list cannot say so itself."""
        if response.status >= 300 or not response.body[:100].lstrip().startswith(b"["):
            return False
        query = [
            (param.name or name, str(self._args.get(name) or param.schema.get("default"))[:20])
            for name, param in self._operation.params.items()
            if self._operation.place_of(name) == "query"
        ]
        items = await compute(len(response.body), _decoded, response) if query else None
        return prolog.tell("apis", "may_go_on", query, len(items or ()))

    async def _page(self, url: URL | None) -> Response:
        request = request_of(self._operation, self._args)
        return await self._client.send(request, url or self._client.address(request), self._ctx.effect)

    async def _gathered(self, response: Response, page: Any, most_pages: int) -> Payload:
        """The items of all pages. Whatever ends the walk early leaves those so far, marked partial."""
        paging, pages, size, before, stop = self._paging, 0, 0, None, ""
        first = self._args.get(paging.argument)
        while not stop:
            if (items := _items_of(page, paging)) is None or (items and items == before):
                stop = f"page {pages + 1} " + (
                    "has no list of items" if items is None else "repeats the one before"
                )
                break
            self._items += items
            pages, size, before = pages + 1, size + len(response.body), items
            if (following := self._following(response, page, items, first, pages)) is None:
                alone = pages == 1 and first is None and paging.style in ("link", "cursor")
                if _at(page, paging.more) is True or (alone and says_more(page)):
                    stop = "the page says that there is more, but not where `paging` looks for it"
                break
            self._args = self._args | ({paging.argument: following} if paging.argument else {})
            if pages >= most_pages or size > self._client.max_bytes:
                stop = (
                    "it reached max_pages"
                    if pages >= most_pages
                    else "it reached upstreams.max_message_bytes"
                )
                break
            try:
                response = await self._page(
                    None if paging.argument else self._client.same_origin(response, following)
                )
            except (HorncellError, WireError) as error:
                stop = f"the next page {error}" if isinstance(error, WireError) else str(error)
                break
            if response.status == 404 and paging.style == "page" and not (paging.more or paging.total):
                break  # That is how many APIs answer for the page after the last.
            stop = f"page {pages + 1} answered HTTP {response.status}" if response.status >= 300 else ""
            page = await compute(len(response.body), _decoded, response)
        extra: Json = {"pages": pages}
        if stop:
            self._ctx.degrade(self._client.scrubbed(f"paging stopped: {stop}"))
            if (at := self._args.get(paging.argument)) is not None:
                extra["next"] = {paging.argument: self._clean(at) if isinstance(at, str) else at}
        text = await compute(size, lambda: self._clean(msgspec.json.encode(self._items).decode()))
        return Payload(result={"content": [_block(text)]}, partial=bool(stop), extra=extra)

    def _following(self, response: Response, page: Any, items: list[Any], first: Any, pages: int) -> Any:
        """The next page's address, cursor, number or offset; None after the last."""
        paging = self._paging
        if _at(page, paging.more) is False:
            return None
        if paging.style in ("link", "cursor"):
            found = _at(page, paging.next) if paging.next else response.next_link
            return None if found in ("", None, False) else found if paging.argument else str(found)
        taken = len(self._items) + (int(first or 0) if paging.style == "offset" else 0)
        if not items or (type(total := _at(page, paging.total)) is int and taken >= total):
            return None
        return taken if paging.style == "offset" else pages + (paging.start if first is None else int(first))

    def _single(self, response: Response) -> Payload:
        failed, content = response.status >= 300, []
        if failed:
            wait = "" if response.retry_after is None else f" Try again in {response.retry_after:.0f} s."
            hint = " The operator should check its auth." if response.status == 401 else wait
            content.append(_block(f"HTTP {response.status}.{hint}"))
        if (text := _text_of(response)) is None:
            content.append(_binary(response))
        elif text:
            content.append(_block(self._client.scrubbed(text) if failed else self._clean(text)))
        result = {"content": content or [_block(f'{{"status": {response.status}}}')], "isError": failed}
        return Payload(result=result, partial=bool(response.next_link) or response.status == 206)

    def _clean(self, text: str) -> str:
        if (clean := self._client.scrubbed(text, data=True)) != text:
            self._ctx.degrade(f"a credential in the result was replaced by {HIDDEN}")
        return clean


def _block(text: str) -> Json:
    return {"type": "text", "text": text}


def _binary(response: Response) -> Json:
    data, medium = base64.b64encode(response.body).decode(), response.kind.partition("/")[0]
    if medium in ("image", "audio"):
        return {"type": medium, "data": data, "mimeType": response.kind}
    return {
        "type": "resource",
        "resource": {"uri": "horncell://response", "mimeType": response.kind, "blob": data},
    }


def _text_of(response: Response) -> str | None:
    """None for a body that is not text in the encoding that it declares."""
    if (
        not response.body
        or response.kind == "application/octet-stream"
        or any(w in response.kind for w in _TEXTUAL)
    ):
        with suppress(UnicodeError, LookupError):
            return response.body.decode(response.charset)
    return None


def _decoded(response: Response) -> Any:
    with suppress(ValueError):
        return msgspec.json.decode(_text_of(response) or "[]" * (not response.body))
    return None


def _at(page: Any, path: str) -> Any:
    with suppress(HorncellError):
        return value_at(page, path) if path else None
    return None


def _items_of(page: Any, paging: Paging) -> list[Any] | None:
    if paging.items and page != []:
        page = _at(page, paging.items)
    elif isinstance(page, dict):
        page = next((items for _, items in tables_in(page) or arrays_in(page)), None)
    return page if isinstance(page, list) else None
