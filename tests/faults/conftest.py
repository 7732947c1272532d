import pytest

from spiderops.site import load_site
from tests.faults.truth import Truth, small_site


@pytest.fixture
def truth(simulator, db):
    """With `truth.site`, for a poller in this process."""
    with Truth(simulator) as truth:
        file = simulator.folder / "small.toml"
        file.write_text(small_site(simulator, "interval = 1\ntimeout = 4"))
        truth.site = load_site(file)
        yield truth
