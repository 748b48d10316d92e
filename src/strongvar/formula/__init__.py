"""Formulas: expressions over columns from a closed set of operators, with everything learned frozen inside."""

from strongvar.formula.arithmetic import Add, Constant, Divide, Linear, Log, Multiply, Subtract
from strongvar.formula.cells import Bins, Cells, Cross, Levels
from strongvar.formula.dates import DatePart, Days
from strongvar.formula.evaluation import Evaluator, Plan
from strongvar.formula.groups import Groups
from strongvar.formula.lookups import Curve, Lookup, Statistic
from strongvar.formula.node import OPERATORS, Formula, rewritten, walk
from strongvar.formula.source import Ordinary, Source

__all__ = [
    "OPERATORS",
    "Add",
    "Bins",
    "Cells",
    "Constant",
    "Cross",
    "Curve",
    "DatePart",
    "Days",
    "Divide",
    "Evaluator",
    "Formula",
    "Groups",
    "Levels",
    "Linear",
    "Log",
    "Lookup",
    "Multiply",
    "Ordinary",
    "Plan",
    "Source",
    "Statistic",
    "Subtract",
    "rewritten",
    "walk",
]
