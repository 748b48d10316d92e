"""The variables as features for another model."""

from functools import partial

import numpy as np

from strongvar.formula import Bins, Formula, Lookup
from strongvar.model import Model, Output
from strongvar.search.fitting import Fitted
from strongvar.statistics.additive import Additive
from strongvar.statistics.lockstep import in_step
from strongvar.statistics.passes import Source
from strongvar.statistics.rows import Rows
from strongvar.statistics.terms import Term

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


def out_of_fold_contributions(fitted: Fitted, rows: Rows, source: Source) -> list[Formula]:
    """For each variable and margin, a lookup whose held-out tables were each fitted without their fold."""
    whole, evaluate = fitted.additive, rows.evaluator()
    codes = [evaluate(term.cells) for term in whole.terms]
    found = [np.zeros((len(whole.intercept), rows.folds.count, term.cells.size)) for term in whole.terms]
    teaching = rows.folds.teachers()[:, rows.fold] * rows.weight
    folds = np.flatnonzero(teaching.any(axis=1)).tolist() if codes else []

    def without(fold: int, shared: Source) -> list[Term]:
        part = Additive(shared, whole.objective, [term.copy() for term in whole.terms], whole.intercept, fold)
        part.converge(_PASSES)
        return part.terms

    for fold, terms in zip(folds, in_step(source, [partial(without, fold) for fold in folds]), strict=True):
        for out, term, cells in zip(found, terms, codes, strict=True):
            mass = np.bincount(cells, teaching[fold], term.cells.size)
            out[:, fold] = term.values - (term.values * mass).sum(axis=1, keepdims=True) / mass.sum()
    return [
        Lookup((term.cells,), tables.mean(axis=0), held_out=tables)
        for term, margins in zip(whole.terms, found, strict=True)
        for tables in margins * whole.objective.scale
    ]
