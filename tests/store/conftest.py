import pytest

import postgres


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def new_store(request):
    """A function that gives the `--store` of an empty store, on each back end in turn."""
    return (lambda: None) if request.param == "sqlite" else postgres.common().database
