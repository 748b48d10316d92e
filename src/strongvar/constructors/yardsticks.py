"""The ratios of aggregates that can be said in a breath: an amount, or something recent, against a habit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from strongvar.formula import Divide, Formula, Subtract
from strongvar.formula.aggregates import Aggregate
from strongvar.table.names import words_of

# An aggregate, or the name of one of the rows' own columns.
Operand: TypeAlias = Aggregate | str


def is_yardstick(under: Operand, over: Operand) -> bool:
    """Whether one means something as a multiple of the other, where either is an aggregate."""
    if isinstance(over, str):
        return isinstance(under, Aggregate) and under.reducer.rising and not under.cumulative
    if isinstance(under, str):
        return over.function == "sum"
    same = (over.history, over.column, over.conditions) == (under.history, under.column, under.conditions)
    if not same or over.clock or under.last or centre_of(under):
        return False
    if over.function == "last":
        return under.function == "mean"
    shorter, longer = (aggregate.window.ticks if aggregate.window else math.inf for aggregate in (over, under))
    return under.function == over.function and (bool(over.last) or shorter < longer)


def is_habit(under: Operand, over: Operand) -> bool:
    """Whether it is also a yardstick of the same thing, as far as the names tell."""
    if isinstance(under, str) or not is_yardstick(under, over):
        return False
    return isinstance(over, Aggregate) or are_alike(over, under.column or "")


def centre_of(under: Aggregate) -> Aggregate | None:
    """For a standard deviation, the mean that it is measured from."""
    return replace(under, function="mean") if under.function == "std" else None


def habit_formulas(numbers: Sequence[Operand], number: Callable[[str], Formula]) -> list[Formula]:
    """Each of these over its habits, and a column's distance from its mean in standard deviations."""
    found: list[Formula] = []
    for under in (number for number in numbers if isinstance(number, Aggregate)):
        overs = [over for over in numbers if is_habit(under, over)]
        if (centre := centre_of(under)) and centre in numbers:
            overs = [over for over in numbers if isinstance(over, str) and is_habit(centre, over)]
        found += [against(over, under, number) for over in overs]
    return found


def against(over: Operand, under: Aggregate, number: Callable[[str], Formula]) -> Formula:
    top, centre = number(str(over)), centre_of(under)
    return Divide((Subtract((top, number(str(centre)))) if centre else top, number(str(under))))


def are_alike(first: str, second: str) -> bool:
    return first == second or not {*words_of(first)}.isdisjoint(words_of(second))
