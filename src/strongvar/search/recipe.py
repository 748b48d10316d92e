"""The default recipe."""

from strongvar.constructors import Arithmetic, CategoryCrosses, Columns, Combined, Grids, GroupStatistics
from strongvar.knobs import K
from strongvar.screeners import Evidence
from strongvar.search.stage import Stage


def default_stages() -> list[Stage]:
    """Single columns first, so that the simplest formula takes what it can explain; then everything."""
    everything = Combined(
        Columns(),
        *[
            c
            for c in (Arithmetic(), CategoryCrosses(), GroupStatistics(), Grids())
            if type(c).__name__ not in K("off", "")
        ],
    )
    return [Stage(Columns(), Evidence(most=K("most1", 30))), Stage(everything, Evidence())]
