"""The default recipe."""

from strongvar import tuning
from strongvar.constructors import (
    Arithmetic,
    CategoryCrosses,
    Columns,
    Combined,
    Grids,
    GroupStatistics,
    Indices,
    Places,
    Rules,
    Summaries,
    Texts,
)
from strongvar.constructors.combined import WhileUseful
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
    built = (*plain, Arithmetic(), WhileUseful(Rules(), tuning.PR), WhileUseful(CategoryCrosses(), tuning.PC), Places(), Texts())
    return [
        Stage(
            Combined(*plain, Centres()) if max_rounds > 1 else Combined(Columns(), Places(), Texts()), Evidence(most=30)
        ),
        Stage(Combined(*built), Evidence()),
        Stage(Combined(*built, Indices(), GroupStatistics(), WhileUseful(Grids(), tuning.PG)), Evidence()),
    ][:max_rounds]
