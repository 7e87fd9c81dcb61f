"""What reading, redacting, hashing and shaping a result cost, beside only parsing or hashing it."""

import asyncio
import hashlib
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from harness import NO_EMBEDDINGS
from horncell.call import Caller, Context
from horncell.catalog.mesh import Meshes
from horncell.catalog.sources import Sources
from horncell.gateway.gateway import running
from horncell.home import Home
from horncell.payloads.digest import digest_of
from horncell.payloads.payload import Payload
from horncell.payloads.receipt import receipt
from horncell.payloads.redaction import Redactor
from horncell.payloads.refs import Refs, Source
from horncell.payloads.results import read_result
from horncell.payloads.shape import present
from horncell.tool import BUILTIN, Tool


async def cpu(work, times):
    """The least CPU seconds that one call took, over five rounds."""
    rounds = []
    for _ in range(5):
        start = time.process_time()
        for _ in range(times):
            if asyncio.iscoroutine(done := work()):
                await done
        rounds.append((time.process_time() - start) / times)
    return min(rounds)


def report(what, ours, peer, theirs):
    print(f"{what:34} {ours * 1e6:11,.0f} us   {peer:12} {theirs * 1e6:10,.1f} us   {ours / theirs:6.1f}x")


def deals(count, **more):
    fields = {"StageName": "Proposal", "CloseDate": "2026-09-30", "Owner": "Sales West", "Won": False, **more}
    return json.dumps(
        [{"Id": f"006A{n}", "Name": f"Deal {n}", "Amount": n * 10.5, **fields} for n in range(count)]
    )


async def main(home):
    home.settings.write_text(NO_EMBEDDINGS)
    async with running(home, None, serving=True) as gateway:
        system, tool = gateway.system, Tool("crm.get", {}, None, origin="upstream")
        caller = Caller("default", await gateway.open(Sources(), {}))
        system[Meshes].of(caller).publish("crm", [tool])

        def context():
            return Context(system, caller, tool.name, "exec", redact={"records": ["card", "national_id"]})

        async def deliver(text):
            ctx, result = context(), Payload(result={"content": [{"type": "text", "text": text}]})
            data = await system[Redactor].redact(ctx, tool, await read_result(ctx, tool, result))
            await present(ctx, tool, data, None)

        for what, text, times in (
            ("a line of text", '"Echo: hello"', 2000),
            ("a small object", '{"id": 7, "name": "Atlas", "open": true}', 2000),
            ("5 rows", deals(5), 500),
            ("4,812 rows to a shape", deals(4812), 3),
            ("4,812 rows with cards", deals(4812, Card="4111111111111111"), 1),
        ):
            ours = await cpu(lambda text=text: deliver(text), times)
            report(what, ours, "json.loads", await cpu(lambda text=text: json.loads(text), times))

        async def derive():
            ctx, args = context(), {"payload": {"text": "hello"}}
            await system[Refs].load(ctx, Source(**args))
            result = await system[Redactor].redact(ctx, BUILTIN["data.get"], Payload(value="hello"))
            await present(ctx, BUILTIN["data.get"], result, None)
            await receipt(ctx, args, result)

        floor = await cpu(lambda: hashlib.sha256(json.dumps({"text": "hello"}).encode()).digest(), 2000)
        report("around a small pure call", await cpu(derive, 2000), "sha256", floor)

        draw = np.random.default_rng(0)
        frame = pl.DataFrame({"at": draw.integers(16e17, 18e17, 10**6), "x": draw.random(10**6)})
        frame = frame.with_columns(name=pl.format("name {}", pl.col("at") % 1000))
        raw = frame.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        floor = await cpu(lambda: hashlib.sha256(raw).digest(), 1)
        report("digest of a million rows", await cpu(lambda: digest_of(Payload(frame)), 1), "sha256", floor)
        screening = await cpu(lambda: system[Redactor].screen(context(), Payload(frame)), 1)
        report("screening a million rows", screening, "sha256", floor)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(Home(Path(folder))))
