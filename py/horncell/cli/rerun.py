"""The part of `verify` that runs a chain again."""

import tempfile
from pathlib import Path
from typing import Any

from horncell.cli.reach import NO_SOURCES, Json, reaching
from horncell.cli.terminal import print_lines
from horncell.errors import HorncellError
from horncell.home import Home

SETTINGS = (
    "[refs]\nmemory_mb = 1_000_000\nttl_seconds = 86_400\n"  # No step may lose an earlier one's result.
)


def export_of(name: str, home: Home, store: str | None) -> bytes:
    """A stored chain certificate with its inputs."""
    with reaching(home, store=store) as send:
        try:
            return str(send("ctc.export", {"id": name, "inline": True}).checked()["text"]).encode()
        except HorncellError as error:
            message = f"The signature is valid, but the chain was not run again. {error.message}"
            raise HorncellError(error.code, message) from error


def rerun(claims: Json, inputs: Any) -> None:
    """Print each check. The gateway is a new one with no sources, so nothing is charged or sent anywhere."""
    import uvloop

    from horncell.accounting.accounts import Accounts
    from horncell.call import Caller
    from horncell.evidence.replay import replayed
    from horncell.gateway.gateway import running

    async def run(home: Home) -> None:
        home.settings.write_text(SETTINGS)
        async with running(home, None, serving=False) as gateway:
            caller = Caller("default", await gateway.open(NO_SOURCES, {}))
            await gateway.system[Accounts].refresh(caller.account)
            async for line in replayed(gateway.system, caller, claims, inputs):
                print_lines([f"  {line}"])

    with tempfile.TemporaryDirectory(prefix="horncell-verify-") as folder:
        uvloop.run(run(Home(Path(folder))))
