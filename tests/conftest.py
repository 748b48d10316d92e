import gc
import zlib
from functools import cache

import pytest
import typer.testing
from hypothesis import HealthCheck, settings

from strongvar.report.plots import Drawing

# Between two searches for garbage. At Python's own 700, they take a twentieth of the tests' time.
NEW_OBJECTS = 20_000
DRAWING_EVERY = 8

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Typer's runner would build the whole command again for each call, which takes longer than most calls.
typer.testing._get_command = cache(typer.testing._get_command)


@pytest.fixture(autouse=True)
def plots(request, monkeypatch):
    """Plots would take a sixth of the tests' time. The report's tests draw them, and so does a sample of the others."""
    if request.path.parent.name != "report" and zlib.crc32(request.node.nodeid.encode()) % DRAWING_EVERY:
        monkeypatch.setattr(Drawing, "__call__", lambda *arguments: "")


def pytest_collection_finish():
    """What is imported by now lasts to the end, so no search for garbage needs to go through it."""
    gc.freeze()
    gc.set_threshold(NEW_OBJECTS)
