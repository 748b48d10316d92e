"""The ratios of aggregates that can be said in a breath: an amount, or something recent, against a habit."""

import math

from strongvar.formula.aggregates import aggregate_named
from strongvar.table.names import words_of


def is_yardstick(bottom: str, top: str) -> bool:
    """Whether one column means something as a multiple of another, where either is an aggregate."""
    over, under = aggregate_named(top), aggregate_named(bottom)
    if over is None:
        return under is not None and under.function in ("mean", "min", "max", "last", "value")
    if under is None:
        return over.function == "sum"
    if over.clock or (over.history, over.column, over.where) != (under.history, under.column, under.where):
        return False
    shorter, longer = (aggregate.window.ticks if aggregate.window else math.inf for aggregate in (over, under))
    return under.function == "mean" if over.function == "last" else under.function == over.function and shorter < longer


def is_habit(bottom: str, top: str) -> bool:
    """Whether it is also a yardstick of the same thing, as far as the names tell."""
    over, under = aggregate_named(top), aggregate_named(bottom)
    return under is not None and is_yardstick(bottom, top) and (over is not None or are_alike(top, under.column or ""))


def are_alike(first: str, second: str) -> bool:
    return first == second or not {*words_of(first)}.isdisjoint(words_of(second))
