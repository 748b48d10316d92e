"""The variables as features for another model."""

import numpy as np

from strongvar.formula import Bins, Lookup
from strongvar.model import Model, Output
from strongvar.search.fitting import Fitted
from strongvar.statistics.additive import Additive
from strongvar.statistics.passes import MemorySource
from strongvar.statistics.rows import Rows
from strongvar.statistics.threads import Threads

_PASSES = 14


def value_outputs(model: Model) -> tuple[Output, ...]:
    """Each formula's own value: a number, or the number of the row's level or cell."""
    return tuple(
        Output(
            v.name,
            v.cells.args[0]
            if isinstance(v.cells, Bins)
            else Lookup((v.cells,), np.arange(v.cells.size, dtype=float), "cell"),
        )
        for v in model.variables
    )


def out_of_fold_contributions(fitted: Fitted, rows: Rows, threads: Threads) -> list[np.ndarray]:
    """For each variable and margin, the rows' contributions from tables that were fitted without their fold."""
    whole, evaluate, source = fitted.additive, rows.evaluator(), MemorySource(rows, threads)
    codes = [evaluate(term.cells) for term in whole.terms]
    found = np.zeros((len(codes), len(whole.intercept), len(rows)))
    for fold in range(rows.folds.count if codes else 0):
        inside, teaching = np.flatnonzero(rows.fold == fold), rows.folds.teachers()[fold][rows.fold] * rows.weight
        if not len(inside) or not teaching.any():
            continue
        part = Additive(source, whole.objective, [term.copy() for term in whole.terms], whole.intercept, fold)
        part.converge(_PASSES)
        for out, term, cells in zip(found, part.terms, codes, strict=True):
            mass = np.bincount(cells, teaching, term.cells.size)
            table = (term.values - (term.values * mass).sum(axis=1, keepdims=True) / mass.sum()) * whole.objective.scale
            out[:, inside] = table[:, cells[inside]]
    return list(found.reshape(-1, len(rows)))
