"""The default recipe."""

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
    """The simplest formula takes what it can explain: first columns and summaries, then short formulas, then all.

    A single round has columns, places and texts alone.
    """
    if settings.columns_only or settings.max_rounds == 1:
        return [
            Stage(Columns() if settings.columns_only else Combined(Columns(), Places(), Texts()), Evidence(most=30))
        ]
    plain = Combined(Columns(), Summaries(), Centres())
    formulas = (WhileUseful(Arithmetic(), 2), WhileUseful(Rules(), 2), WhileUseful(CategoryCrosses()))
    short = Combined(plain, *formulas, Places(), Texts())
    return [
        Stage(plain, Evidence(most=30)),
        Stage(short, Evidence()),
        Stage(Combined(short, WhileUseful(Indices(), 2), GroupStatistics(), WhileUseful(Grids())), Evidence()),
    ][: settings.max_rounds]
