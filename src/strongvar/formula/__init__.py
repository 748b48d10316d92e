"""Formulas: expressions over columns from a closed set of operators, with everything learned frozen inside."""

from strongvar.formula.arithmetic import Abs, Add, Constant, Divide, Linear, Log, Multiply, Subtract
from strongvar.formula.boxes import Boxes
from strongvar.formula.cells import Bins, Cells, Cross, Levels
from strongvar.formula.comparisons import Compare, IsLevel
from strongvar.formula.dates import DatePart, Days
from strongvar.formula.evaluation import Evaluator, Plan
from strongvar.formula.groups import Groups
from strongvar.formula.lookups import Curve, Lookup, Rank, Statistic
from strongvar.formula.node import OPERATORS, Formula, is_out_of_fold, rewritten, walk
from strongvar.formula.places import Distance, Tiles
from strongvar.formula.rules import IsAmong, IsMissing, Rule
from strongvar.formula.source import Ordinary, Source, applied_to
from strongvar.formula.subscores import SubScore
from strongvar.formula.summaries import Coalesce, CountAbove, CountMissing, Max, Mean, Min, Spread, Summary, Trend
from strongvar.formula.words import Contains, Words

__all__ = [
    "OPERATORS",
    "Abs",
    "Add",
    "Bins",
    "Boxes",
    "Cells",
    "Coalesce",
    "Compare",
    "Constant",
    "Contains",
    "CountAbove",
    "CountMissing",
    "Cross",
    "Curve",
    "DatePart",
    "Days",
    "Distance",
    "Divide",
    "Evaluator",
    "Formula",
    "Groups",
    "IsAmong",
    "IsLevel",
    "IsMissing",
    "Levels",
    "Linear",
    "Log",
    "Lookup",
    "Max",
    "Mean",
    "Min",
    "Multiply",
    "Ordinary",
    "Plan",
    "Rank",
    "Rule",
    "Source",
    "Spread",
    "Statistic",
    "SubScore",
    "Subtract",
    "Summary",
    "Tiles",
    "Trend",
    "Words",
    "applied_to",
    "is_out_of_fold",
    "rewritten",
    "walk",
]
