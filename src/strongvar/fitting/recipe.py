"""The default recipe."""

from strongvar.constructors import (
    Arithmetic,
    CategoryCrosses,
    Columns,
    Combined,
    CurveProducts,
    Grids,
    GroupStatistics,
    Indices,
    Places,
    Summaries,
    Texts,
)
from strongvar.constructors.places import Centres
from strongvar.screeners import Evidence
from strongvar.search.settings import Settings
from strongvar.search.stage import Stage


def default_stages(settings: Settings) -> list[Stage]:
    """The simplest formula takes what it can explain: first columns and summaries, then pairs, then everything.

    A single round has columns, places and texts alone.
    """
    if settings.columns_only:
        return [Stage(Columns(), Evidence(most=30))]
    max_rounds, plain = settings.max_rounds, (Columns(), Summaries())
    built = (*plain, Indices(), Arithmetic(), CategoryCrosses(), GroupStatistics(), CurveProducts(), Places(), Texts())
    return [
        Stage(
            Combined(*plain, Centres()) if max_rounds > 1 else Combined(Columns(), Places(), Texts()), Evidence(most=30)
        ),
        Stage(Combined(*built, Grids(order=2)), Evidence()),
        Stage(Combined(*built, Grids()), Evidence()),
    ][:max_rounds]
