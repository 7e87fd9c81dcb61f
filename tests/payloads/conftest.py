import json
import sys
from pathlib import Path

import pytest

from harness import Server

PACK = """
redact(Call, Where, Class) :-
    account(Call, strict),
    member(Where, [records, text]),
    member(Class, [card, national_id, email, phone, address, birth_date]).
redact(Call, records, email) :-
    argument(Call, [per_page], 77).
"""


class Staged(Server):
    """A gateway whose upstreams `crm`, `bank` and the transparent `plain` answer with what a test stages."""

    def __init__(self, home, *flags, **options):
        replay = {"command": sys.executable, "args": [str(Path(__file__).with_name("replay.py")), str(home)]}
        upstreams = {"crm": replay, "bank": replay, "plain": replay | {"prefix": ""}}
        super().__init__(home, "--expose", "all", *flags, upstreams=upstreams, packs={"own": PACK}, **options)

    def stage(self, *content, **result):
        """Text is a text block, a block is itself, and anything else is JSON in a text block."""
        blocks = [
            part
            if isinstance(part, dict) and "type" in part
            else {"type": "text", "text": part if isinstance(part, str) else json.dumps(part)}
            for part in content
        ]
        (self.home / "result.json").write_text(json.dumps({"content": blocks, **result}))
        return self

    def got(self, *content, tool="crm.get_data", client=None, **result):
        """The reply to a call that an upstream answers so."""
        self.stage(*content, **result)
        return (client or self).call(tool)

    def ref(self, *content, **result):
        return self.stage(*content, **result).call("crm.get_data", head=True)["cache_ref"]

    def body(self, *content, **options):
        return {key: value for key, value in self.got(*content, **options).items() if key != "_dg"}

    @property
    def sent(self):
        return json.loads((self.home / "sent.json").read_text())


@pytest.fixture(scope="session")
def up(tmp_path_factory):
    with Staged(tmp_path_factory.mktemp("payloads")) as server:
        yield server


@pytest.fixture
def staged():
    """For tests that need a server of their own."""
    return Staged
