"""A variable's cells, and the operators in its formula, in a validator's words."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from strongvar.formula import Bins, Cells, Cross, Formula, Groups, Lookup, Ordinary, Source, walk
from strongvar.model import Model

NAMED_LEVELS = 6
_ENCODINGS = ("woe", "effect", "count", "order")
# By a lookup's label, or else by the operator.
_MEANINGS = {
    "woe": "woe(…) is the smoothed WOE of the row's level, or combination of levels, in the training rows.",
    "effect": "effect(…) is how far the target's smoothed mean in the row's level, or combination of levels, lies "
    "above its overall mean.",
    "count": "count(…) is the number of training rows that have the row's level, or combination of levels.",
    "mean": "mean(x by g) is the mean of x over the training rows in the row's level of g.",
    "order": "order(…) sorts a category's levels by their effect on the target, so that like levels share a group.",
    "log": "log(x) is sign(x) · ln(1 + |x|).",
    "days": "days(a - b) is the number of days from b to a.",
    "divide": "A division by zero is missing.",
}


def cell_labels(cells: Cells, model: Model) -> list[str]:
    if isinstance(cells, Cross):
        axes = [cell_labels(axis, model) for axis in cells.args]
        rows = cells.combinations.tolist()
        return [*(" & ".join(axis[cell] for axis, cell in zip(axes, row, strict=True)) for row in rows), "other"]
    if not isinstance(cells, Bins):
        return cells.labels()
    (inner,) = cells.args
    extras = [*cells.labels()[cells.intervals : -1], _missing(inner)]
    if groups := level_groups(cells, model):
        return [*(listing(names, NAMED_LEVELS) for names in groups), *extras]
    return [*interval_labels(number_labels(cells.cuts, is_date(inner, model))), *extras]


def level_groups(cells: Formula, model: Model) -> list[list[str]]:
    """The levels in each group, for cells that group a category's levels; else nothing."""
    if isinstance(cells, Groups) and len(cells.args) == 1:
        return [cells.levels_in(group) for group in range(cells.count)]
    if isinstance(cells, Bins) and isinstance(order := cells.args[0], Lookup) and order.label == "order":
        names, groups = np.array(cell_labels(levels_of(order), model), object), cells.compute(order.values)
        return [names[groups == cell].tolist() for cell in range(cells.intervals)]
    return []


def interval_labels(cuts: Sequence[str]) -> list[str]:
    return [f"< {cuts[0]}", *(f"[{a}, {b})" for a, b in pairwise(cuts)), f"≥ {cuts[-1]}"] if cuts else ["any value"]


def number_labels(numbers: np.ndarray, dated: bool = False) -> list[str]:
    """Texts that stand for these very numbers, so that a value on a cut is on the side that its label says."""
    if dated and (np.abs(numbers) < 1e12).all():
        moments = (numbers * 1e6).round().astype("datetime64[us]")
        return [text.replace("T", " ") for text in np.datetime_as_string(moments, unit="auto").tolist()]
    return [repr(number + 0.0).removesuffix(".0") for number in numbers.tolist()]


def is_date(formula: Formula, model: Model) -> bool:
    source = formula.args[0] if isinstance(formula, Ordinary) else formula
    return isinstance(source, Source) and any(c.name == source.name and c.kind == "date" for c in model.columns)


def levels_of(lookup: Lookup) -> Cells:
    (cells,) = lookup.args
    assert isinstance(cells, Cells)
    return cells


def listing(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "") or "none"


def glossary(cells: Cells, model: Model) -> list[str]:
    """A sentence for each operator in the formula that does not speak for itself."""
    nodes = walk([cells])
    lookups = [node for node in nodes if isinstance(node, Lookup)]
    named = dict.fromkeys(node.label if isinstance(node, Lookup) else node.op for node in nodes)
    sentences = [_MEANINGS[name] for name in named if name in _MEANINGS]
    classes = model.head.classes if model.head else ()
    for at, label in enumerate(classes):
        if any(lookup.label == "woe" and lookup.of == f"class {at}" for lookup in lookups):
            sentences.append(f"Here, class {at} is {label!r}, against all others.")
    if any(lookup.label in ("woe", "effect", "count", "mean") for lookup in lookups):
        sentences.append("A level that is new to the model has no such number, and falls in the last bin.")
    return sentences


def _missing(formula: Formula) -> str:
    if isinstance(formula, Lookup) and formula.label in _ENCODINGS:
        return "new level"
    return "missing or new level" if any(isinstance(node, Lookup) for node in walk([formula])) else "missing"
