"""The default recipe."""

from strongvar.constructors import Arithmetic, CategoryCrosses, Columns, Combined, Grids, GroupStatistics
from strongvar.screeners import Evidence
from strongvar.search.stage import Stage


def default_stages() -> list[Stage]:
    """Single columns first, so that the simplest formula takes what it can explain; then everything."""
    everything = Combined(Columns(), Arithmetic(), CategoryCrosses(), GroupStatistics(), Grids())
    return [Stage(Columns(), Evidence(most=30)), Stage(everything, Evidence())]
