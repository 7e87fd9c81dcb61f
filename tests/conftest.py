import pytest
from hypothesis import settings

from harness import Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def gateway(tmp_path_factory):
    """One server with the example's tables, for tests that change nothing of the operator's."""
    with Server(tmp_path_factory.mktemp("home"), "--example") as server:
        yield server
