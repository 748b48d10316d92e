"""Constructors propose candidate formulas from the pool of columns and the variables so far."""

from strongvar.constructors.arithmetic import Arithmetic
from strongvar.constructors.categories import CategoryCrosses
from strongvar.constructors.columns import Columns
from strongvar.constructors.combined import Combined
from strongvar.constructors.grids import Grids
from strongvar.constructors.groups import GroupStatistics
from strongvar.constructors.indices import Indices
from strongvar.constructors.logarithm import Logarithm
from strongvar.constructors.pca import DecorrelatedPCA
from strongvar.constructors.places import Places
from strongvar.constructors.rules import Rules
from strongvar.constructors.summaries import Summaries
from strongvar.constructors.texts import Texts
from strongvar.constructors.woe import Woe

__all__ = [
    "Arithmetic",
    "CategoryCrosses",
    "Columns",
    "Combined",
    "DecorrelatedPCA",
    "Grids",
    "GroupStatistics",
    "Indices",
    "Logarithm",
    "Places",
    "Rules",
    "Summaries",
    "Texts",
    "Woe",
]
