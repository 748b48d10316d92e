import gc
import pickle
from functools import cache

import pytest
import typer.testing
from hypothesis import HealthCheck, settings

from strongvar.report.plots import Drawing

# Between two searches for garbage. At Python's own 700, they take a twentieth of the tests' time.
NEW_OBJECTS = 20_000

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Typer's runner would build the whole command again for each call, which takes longer than most calls.
typer.testing._get_command = cache(typer.testing._get_command)

draw = Drawing.__call__


@cache
def drawn_once(drawing, arguments):
    return draw(drawing, *pickle.loads(arguments))


def pytest_addoption(parser):
    parser.addoption("--few-plots", action="store_true", help="draw a report's plots only in the report's own tests")


@pytest.fixture(autouse=True)
def plots(request, monkeypatch):
    """Plots would take a sixth of the tests' time, and a third of them recur. The report's tests draw all anew."""
    few = request.config.getoption("few_plots")

    def drawn(drawing, *arguments):
        return "" if few else drawn_once(drawing, pickle.dumps(arguments))

    if request.path.parent.name != "report":
        monkeypatch.setattr(Drawing, "__call__", drawn)


def pytest_collection_finish():
    """What is imported by now lasts to the end, so no search for garbage needs to go through it."""
    gc.freeze()
    gc.set_threshold(NEW_OBJECTS)
