import pytest

from harness import Server

PACK = """
deny(Call, short_filters, "Filters have at most 99 taps.") :-
    tool(Call, 'signal.filter'), account(Call, careful), argument(Call, num_taps, Taps), Taps > 99.
frames_per_charge(Call, 2) :- account(Call, dear).
"""


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    """One server for the package, since each must import SciPy."""
    with Server(tmp_path_factory.mktemp("home"), packs={"lab": PACK}) as server:
        yield server
