"""A variable's table as plain data, to list and to draw."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from strongvar.formula import Bins, Boxes, Cells, Evaluator, Lookup, Tiles
from strongvar.model.labels import cell_labels, is_date, level_groups, number_labels, some_of
from strongvar.table import Table

if TYPE_CHECKING:
    from strongvar.model.head import Variable

# A 95% interval reaches so many standard errors each way.
REACH = 1.96


@dataclass(frozen=True)
class Line:
    """One cell, with its share of the training rows. Its rows' contributions run from `value` to `end`.

    Those differ only on a curve. `low` and `high` are the interval of `value`, and `end_low` and `end_high` that of
    `end`. They take the other variables, and the choice of this one's cells, as given.
    """

    label: str
    share: float
    value: float
    low: float
    high: float
    end: float
    end_low: float
    end_high: float


def errors_of(variable: "Variable") -> np.ndarray:
    """NaN where they are not known, as in a model file of format 1."""
    return variable.errors if variable.errors.size else np.full(variable.values.shape, np.nan)


def end_cells(variable: "Variable") -> np.ndarray:
    """For each cell, the one whose value it ends at: the next along a curve, and else itself."""
    cells, ends = variable.cells, np.arange(variable.cells.size)
    if variable.origin is not None and isinstance(cells, Bins) and not cells.args[0].is_condition:
        ends[: cells.intervals - 1] += 1
    return ends


def lines_of(variable: "Variable", margin: int) -> list[Line]:
    labels, values = cell_labels(variable.cells, variable.subject), variable.values[margin]
    reach = REACH * errors_of(variable)[margin]
    starts = np.column_stack([values, values - reach, values + reach])
    numbers = np.column_stack([variable.shares, starts, starts[end_cells(variable)]]).tolist()
    return [Line(label, *row) for label, row in zip(labels, numbers, strict=True) if row[0]]


def shape_of(variable: "Variable") -> dict[str, Any]:
    """Its `kind`, and what a drawing needs besides its cells' values: a number's `line`, or the `map` of two axes."""
    cells, subject = variable.cells, variable.subject
    if cells.args[0].is_condition and isinstance(cells, Bins):
        return {"kind": "rule"}
    if isinstance(cells, Bins) and not level_groups(cells, subject):
        line = {"cuts": cells.cuts.tolist(), "origin": variable.origin, "dated": is_date(cells.args[0], subject)}
        return {"kind": "steps" if variable.origin is None else "curve", "line": line} | _atlas(variable)
    if isinstance(cells, Boxes):
        return {"kind": "boxes", "map": _map(cells, variable) if len(cells.args) == 2 else None}
    return {"kind": "levels" if len(cells.args) == 1 else "cross"}


def _atlas(variable: "Variable") -> dict[str, Any]:
    """For a table over a place: the tiles, and the contribution in each to the margin that the map is for."""
    place = variable.cells.args[0]
    if not (isinstance(place, Lookup) and isinstance(tiles := place.cells, Tiles) and place.statistic):
        return {}
    evaluate = Evaluator(Table({}, {}, 0))
    evaluate.known[place] = place.values[:-1]
    values = evaluate(variable.tables[min(place.statistic.target_class or 0, len(variable.tables) - 1)])
    return {
        "atlas": {"tiles": tiles.rectangles.tolist(), "values": values.tolist(), "axes": [a.text() for a in tiles.args]}
    }


def _map(boxes: Boxes, variable: "Variable") -> dict[str, Any]:
    """Each axis's stretches, with about their shares of the rows, and the box at each pair of stretches."""
    shares = boxes.axis_shares(variable.shares)
    axes = [_stretches(*parts, variable) for parts in zip(boxes.args, boxes.sides, shares, strict=True)]
    across, up = np.meshgrid(*(axis.pop("cells") for axis in axes))
    return {"axes": axes, "boxes": boxes.compute(across.ravel(), up.ravel()).reshape(across.shape).tolist()}


def _stretches(axis: Cells, side: np.ndarray, shares: np.ndarray, variable: "Variable") -> dict[str, Any]:
    """A number's ticks stand on its cuts, and all others in the middle of their stretches."""
    labels = cell_labels(axis, variable.subject)
    if isinstance(axis, Bins):
        groups = [[cell] for cell in range(axis.size) if cell < axis.intervals or shares[cell] > 1e-4]
        cuts = number_labels(axis.cuts, is_date(axis.args[0], variable.subject))
        ticks = [*enumerate(cuts, 1), *((at + 0.5, labels[g[0]]) for at, g in enumerate(groups) if at > len(cuts))]
    else:
        alike: dict[bytes, list[int]] = {}
        for cell in np.lexsort(side[::-1])[::-1].tolist():
            if shares[cell] > 0:
                alike.setdefault(side[:, cell].tobytes(), []).insert(0, cell)
        groups = list(alike.values())
        ticks = [(at + 0.5, some_of([labels[cell] for cell in group], 2)) for at, group in enumerate(groups)]
    widths = [float(shares[group].sum()) for group in groups]
    return {"name": axis.text(), "cells": [g[0] for g in groups], "shares": widths, "ticks": list(map(list, ticks))}
