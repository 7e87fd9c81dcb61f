"""A FastAPI application on loopback, which notes every request that reaches it."""

import base64
import socket
import threading
from collections import Counter
from typing import Annotated, Literal

import uvicorn
from fastapi import FastAPI, Form, Header, HTTPException, Request, Response, UploadFile
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel

from harness import eventually

TOKEN, KEY, PASSWORD, SECRET = "tok-1f9a77c2e0", "key/77ab+19c0d2", "pw-0c44d1e9aa", "sec-a1b2c3d4e5"
CARD = "4111111111111111"


class Customer(BaseModel):
    id: int
    name: str
    card: str = CARD
    parent: "Customer | None" = None


class Invoice(BaseModel):
    customer_id: int
    amount: float
    currency: Literal["EUR", "USD"] = "EUR"


CUSTOMERS = [Customer(id=n, name=f"Customer {n}") for n in range(1, 8)]


class Ledger:
    def __init__(self):
        self.seen, self.tries, self.tokens, self.elsewhere = [], Counter(), [], ""
        self.app = FastAPI(generate_unique_id_function=lambda route: route.name)
        self.app.middleware("http")(self._noted)
        for add in (self._records, self._pages, self._faults, self._logins):
            add(self.app)

    def __enter__(self):
        listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_level="critical"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()
        eventually(lambda: self._server.started)
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()

    async def _noted(self, request, following):
        self.seen.append(request)
        self.tries[request.method, request.url.path] += 1
        return await following(request)

    def _records(self, app):
        @app.get("/customers/by-name/{name}")
        def find_customer(name: str, x_trace: Annotated[str, Header()] = "", q: str = "") -> Customer:
            """Find a customer by name."""
            return Customer(id=4, name="|".join(filter(None, (name, x_trace, q))))

        @app.post("/invoices")
        def create_invoice(invoice: Invoice) -> Invoice:
            """Create an invoice for a customer."""
            return invoice

        @app.delete("/invoices/{number}", status_code=204)
        def void_invoice(number: int):
            if number > 99:
                raise HTTPException(404, "No such invoice")

        @app.post("/ledger/purge")
        def purge_ledger():
            return {}

        @app.post("/notes")
        def add_note(text: Annotated[str, Form()], tags: Annotated[list[str], Form()]):
            return {"text": text, "tags": tags}

        @app.post("/uploads")
        async def upload_sheet(sheet: UploadFile, label: Annotated[str, Form()]):
            return {"label": label, "sheet": (await sheet.read()).decode()}

    def _pages(self, app):
        @app.get("/customers")
        def list_customers(response: Response, start: int = 0, away: bool = False) -> list[Customer]:
            """List all customers."""
            if start + 3 < len(CUSTOMERS):
                host = self.elsewhere if away else ""
                response.headers["Link"] = (
                    f'</customers>; rel="first", <{host}/customers?start={start + 3}>; rel="next"'
                )
            return CUSTOMERS[start : start + 3]

        @app.get("/paged/cursor")
        def by_cursor(after: int = 0):
            return {"data": CUSTOMERS[after : after + 3], "has_more": after + 3 < len(CUSTOMERS)}

        @app.get("/paged/page")
        def by_page(page: int = 1, fail_at: int = 0):
            if page == fail_at:
                raise HTTPException(500)
            return {"results": CUSTOMERS[3 * page - 3 : 3 * page], "total_pages": 3}

        @app.get("/paged/offset")
        def by_offset(offset: int = 0, deaf: bool = False):
            return {"rows": CUSTOMERS[0 if deaf else offset :][:3], "total": len(CUSTOMERS)}

        @app.get("/paged/undeclared")
        def by_skip(skip: int = 0, limit: int = 3):
            return CUSTOMERS[skip : skip + limit]

    def _faults(self, app):
        @app.api_route("/fault/{name}", methods=["GET", "POST"], include_in_schema=False)
        def fault(request: Request, name: str, status: int, times: int = 99, wait: str = "0"):
            if self.tries[request.method, request.url.path] > times:
                return {"ok": True}
            return JSONResponse({"sent": dict(request.headers)}, status, {"Retry-After": wait})

        @app.get("/moved")
        def moved(away: bool = False):
            return RedirectResponse(f"{self.elsewhere if away else ''}/customers/by-name/Ada")

    def _logins(self, app):
        @app.post("/token", include_in_schema=False)
        def token(authorization: Annotated[str, Header()]):
            if base64.b64decode(authorization.split()[1]).decode() != f"robot:{SECRET}":
                return JSONResponse({"error": "invalid_client"}, 401)
            self.tokens.append(f"issued-token-{self.tries['POST', '/token']}")
            return {"access_token": self.tokens[-1], "expires_in": 3600}

        @app.get("/whoami")
        def whoami(request: Request):
            basic = base64.b64encode(f"ada:{PASSWORD}".encode()).decode()
            good = {KEY, f"Basic {basic}", *(f"Bearer {token}" for token in (TOKEN, *self.tokens))}
            given = [request.query_params.get("key"), *map(request.headers.get, ("authorization", "x-key"))]
            if good.isdisjoint(given):
                raise HTTPException(401)
            return {"given": [each for each in given if each], "url": str(request.url)}
