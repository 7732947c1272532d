import io
import logging

import pytest


@pytest.fixture
def log(caplog):
    """All that reaches the product's log at its most talkative. `caplog` also hears the loggers that are cut off."""
    caplog.set_level("DEBUG")
    handler = logging.StreamHandler(io.StringIO())
    logging.root.addHandler(handler)
    yield handler.stream
    logging.root.removeHandler(handler)
