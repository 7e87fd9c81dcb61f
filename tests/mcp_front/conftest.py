import pytest

from mcp_support import staged


@pytest.fixture(scope="session")
def theatre(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("theatre"), "[servers.annex]\n") as server:
        yield server
    assert "Traceback" not in server.log
