"""The variables as features for another model."""

from functools import partial

import numpy as np

from strongvar.formula import Bins, Formula, Lookup
from strongvar.gam.additive import Additive
from strongvar.gam.terms import Term
from strongvar.model import Head, Output
from strongvar.training.lockstep import in_step
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows

_PASSES = 14


def value_outputs(head: Head) -> tuple[Output, ...]:
    """Each formula's own value: a number, or the number of the row's level or cell."""
    return tuple(
        Output(
            v.name,
            v.cells.args[0]
            if isinstance(v.cells, Bins)
            else Lookup((v.cells,), np.arange(v.cells.size, dtype=float), "cell"),
        )
        for v in head.variables
    )


def out_of_fold_contributions(whole: Additive, rows: Rows, source: RowSource) -> list[Formula]:
    """For each variable and margin, a lookup whose held-out tables were each fitted without their fold."""
    evaluate = rows.evaluator()
    codes = [evaluate(term.cells) for term in whole.terms]
    found = [np.zeros((len(whole.intercept), rows.folds.count, term.cells.size)) for term in whole.terms]
    teaching = rows.folds.train_masks()[:, rows.fold] * rows.weight
    folds = np.flatnonzero(teaching.any(axis=1)).tolist() if codes else []

    def without(fold: int, shared: RowSource) -> list[Term]:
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
