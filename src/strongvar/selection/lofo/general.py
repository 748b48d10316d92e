"""Leaving columns out of any scikit-learn estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from strongvar.errors import InputError
from strongvar.selection.design import Framed, Matrix
from strongvar.selection.lofo.aggregator import Report, Tally
from strongvar.selection.lofo.plan import Plan, Resources
from strongvar.selection.predictor import Predictor, design_for, failure
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads


@dataclass(frozen=True)
class GeneralLearner:
    estimator: Any

    def reports(self, sample: Rows, source: RowSource, plan: Plan, resources: Resources) -> Iterator[Report]:
        if plan.fitted > 1 and not plan.whole:
            name = type(self.estimator).__name__
            raise InputError(f"{name} can be refitted only on rows in memory: choose the mode 'shard' or 'mask'")
        design = design_for(self.estimator, sample, plan.columns, plan.problem)
        run = _Run(Predictor.of(self.estimator, plan.problem), design, plan, ThreadpoolController())
        folds = range(len(plan.splits))
        wholes = resources.threads.map(lambda fold: run.fit_whole(plan.training_rows(sample, fold), fold), folds)
        yield from plan.reports(
            _Masked(design, wholes, plan.absent), source, [0, *range(plan.fitted, len(plan.absent))]
        )
        for fold in folds:
            if plan.fitted > 1 and len(held := plan.splits.held_rows(sample, fold)):
                yield run.refit_all(plan.training_rows(sample, fold), held, fold, resources.threads)


@dataclass(frozen=True, eq=False)
class _Run:
    """Each fit has one OpenMP thread, so that fits can run side by side and none depends on how many do."""

    predictor: Predictor
    design: Matrix | Framed
    plan: Plan
    pools: ThreadpoolController

    def fit_whole(self, training: Rows, fold: int) -> Predictor:
        with failure(self.plan.task(fold)), self.pools.limit(limits=1, user_api="openmp"):
            train = self.design.read(training.table)
            return self.predictor.fit(self.design.without(train, ()), training)

    def refit_all(self, training: Rows, held: Rows, fold: int, threads: Threads) -> Report:
        """The fold's rows are encoded once. A model and its copy of them last only until it has reported."""
        train = self.design.read(training.table)
        asked = self.design.read(held.table)

        def refit(model: int) -> Tally:
            absent = self.plan.absent[model]
            with failure(self.plan.task(fold, model)), self.pools.limit(limits=1, user_api="openmp"):
                fitted = self.predictor.fit(self.design.without(train, absent), training)
                return self.plan.tally(fitted.margins(self.design.without(asked, absent)), held)

        tallies = threads.map(refit, range(1, self.plan.fitted))
        return Report({(fold, model): tally for model, tally in enumerate(tallies, 1)})


@dataclass(frozen=True, eq=False)
class _Masked:
    design: Matrix | Framed
    fitted: list[Predictor]
    absent: list[frozenset[str]]

    def __call__(self, held: Rows, fold: int, models: Sequence[int]) -> Iterator[np.ndarray]:
        asked = self.design.read(held.table)
        return (self.fitted[fold].margins(self.design.masked(asked, self.absent[model])) for model in models)
