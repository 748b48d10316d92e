"""A variable's cells in words: the same on the card, in the workbook, in the report and in monitoring."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from strongvar.formula import Bins, Boxes, Cells, Cross, Formula, Groups, Levels, Lookup, Ordinary, Rank, Source, walk
from strongvar.formula.cells import exactly, interval_labels
from strongvar.formula.groups import listing
from strongvar.table import Column

NAMED_LEVELS = 6
RARE = "a rare level"


class Typed(Protocol):
    """A model, or whatever else knows the columns' types."""

    @property
    def columns(self) -> tuple[Column, ...]: ...


def cell_labels(cells: Cells, model: Typed) -> list[str]:
    """As `cells.labels()`, but with dates as dates, levels in place of their order, and no rare level named."""
    if isinstance(cells, Cross):
        axes = [cell_labels(axis, model) for axis in cells.args]
        rows = cells.combinations.tolist()
        return [*(" & ".join(axis[cell] for axis, cell in zip(axes, row, strict=True)) for row in rows), "other"]
    if isinstance(cells, Boxes):
        return cells.labels(lambda formula, cuts: number_labels(cuts, is_date(formula, model)))
    if isinstance(cells, Levels):
        rare = set(cells.rare)
        return [RARE if at in rare else label for at, label in enumerate(cells.labels())]
    if not isinstance(cells, Bins):
        return cells.labels()
    (inner,) = cells.args
    extras = [*(f"= {code}" for code in number_labels(np.array(cells.special), is_date(inner, model))), _missing(inner)]
    if groups := level_groups(cells, model):
        return [*(some_of(names, NAMED_LEVELS) for names in groups), *extras]
    if inner.is_condition:
        return [*cells.labels()[: cells.intervals], *extras]
    return [*interval_labels(number_labels(cells.cuts, is_date(inner, model))), *extras]


def level_groups(cells: Formula, model: Typed) -> list[list[str]]:
    """The labels of the levels in each group, for cells that group a category's levels; else nothing."""
    if isinstance(cells, Groups) and len(cells.args) == 1:
        names, groups, count = cell_labels(cells.args[0], model)[:-2], cells.groups[0], cells.count
    elif isinstance(cells, Bins) and isinstance(order := cells.args[0], Lookup) and order.kind == "order":
        names, groups, count = cell_labels(order.cells, model), cells.compute(order.values), cells.intervals
    else:
        return []
    return [np.array(names, object)[groups == group].tolist() for group in range(count)]


def some_of(labels: Sequence[str], most: int) -> str:
    """The first few that name something, and a count of the rest."""
    return listing([label for label in labels if label != RARE], most, len(labels))


def number_labels(numbers: np.ndarray, dated: bool = False) -> list[str]:
    """Texts that stand for these very numbers, so that a value on a cut is on the side that its label says."""
    if dated and (np.abs(numbers) < 1e12).all():
        moments = (numbers * 1e6).round().astype("datetime64[us]")
        return list(np.datetime_as_string(moments, unit="auto").tolist())
    return [exactly(number + 0.0) for number in numbers.tolist()]


def code_labels(column: Column) -> list[str]:
    return number_labels(np.array(column.special), column.kind == "date")


def is_date(formula: Formula, model: Typed) -> bool:
    source = formula.args[0] if isinstance(formula, Ordinary) else formula
    return isinstance(source, Source) and any(c.name == source.name and c.kind == "date" for c in model.columns)


def _missing(formula: Formula) -> str:
    if isinstance(formula, Rank):
        return "missing"
    if isinstance(formula, Lookup) and formula.kind == "place":
        return "missing or off the map"
    if isinstance(formula, Lookup) and formula.kind in ("woe", "effect", "count", "order"):
        return "new level"
    return "missing or new level" if any(isinstance(node, Lookup) for node in walk([formula])) else "missing"
