"""Leaving columns out of the additive model: one search per fold, then new tables for each group that it uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from strongvar.fitting.pipeline import finish, search
from strongvar.formula import Cells
from strongvar.gam.additive import Additive
from strongvar.gam.terms import Term
from strongvar.kernels.histograms import add_table
from strongvar.search.settings import Settings
from strongvar.search.state import State
from strongvar.selection.lofo.aggregator import Report
from strongvar.selection.lofo.plan import Plan, Resources
from strongvar.training.counts import divisible
from strongvar.training.lockstep import in_step
from strongvar.training.passes import Request, RowSource
from strongvar.training.rows import Rows
from strongvar.training.splits import Splits, bounded
from strongvar.training.threads import Threads

_PASSES = 12
_STAND_IN_ROWS = 8000
_MOST_STAND_INS = 6
# A stand-in explains this share of the variance of what was lost, and then shows this evidence on the target.
_LEAST_SHARE, _LEAST_EVIDENCE = 0.01, 2.0


@dataclass(frozen=True)
class AdditiveLearner:
    """Without a group, the variables that read it go, other columns may stand in with tables of their own, and all
    tables are fitted again. No new formula is searched for.
    """

    settings: Settings

    def reports(self, sample: Rows, source: RowSource, plan: Plan, resources: Resources) -> Iterator[Report]:
        folds, settings, searches = range(len(plan.splits)), self.settings, []
        if divisible(sample):  # The search would hold out whole counts.
            settings = replace(settings, validation_fraction=0)
        train = [plan.training_rows(sample, fold) for fold in folds]
        train = [replace(rows, table=rows.table.select(plan.columns)) for rows in train]
        for fold, rows in enumerate(train):
            resources.progress(f"searching for variables in fold {fold + 1} of {len(folds)}")
            searches.append(search(rows, plan.problem.family, settings, resources.threads))

        def fit_whole(fold: int, shared: RowSource) -> Additive:
            return finish(searches[fold], train[fold], _Training(shared, plan.splits, fold), settings)

        resources.progress("fitting the tables with and without each group")
        wholes = in_step(source, [partial(fit_whole, fold) for fold in folds])
        models = [[_Tables.of(whole, whole.terms)] * len(plan.absent) for whole in wholes]
        refits = {}
        for fold, whole in enumerate(wholes):
            stand_ins = None if plan.fitted == 1 else _StandIns(whole, bounded(train[fold], _STAND_IN_ROWS))
            for model, absent in enumerate(plan.absent):
                kept = [term for term in whole.terms if absent.isdisjoint(term.cells.columns)]
                if len(kept) < len(whole.terms):
                    models[fold][model] = _Tables.of(whole, kept)
                    if stand_ins and model < plan.fitted:
                        refits[fold, model] = partial(_refit, whole, kept, stand_ins.without(absent), plan.splits, fold)
        for (fold, model), tables in zip(refits, in_step(source, list(refits.values())), strict=True):
            models[fold][model] = tables
        return plan.reports(_Scorer(models), source)


@dataclass(frozen=True, eq=False)
class _Tables:
    """A model in the target's own units."""

    intercept: np.ndarray
    tables: dict[Cells, np.ndarray]

    @classmethod
    def of(cls, model: Additive, terms: Sequence[Term]) -> "_Tables":
        centre, scale = model.objective.centre, model.objective.scale
        return cls(model.intercept * scale + centre, {term.cells: term.values * scale for term in terms})


def _refit(
    whole: Additive, kept: list[Term], stand_ins: list[Term], splits: Splits, fold: int, shared: RowSource
) -> _Tables:
    terms = [term.copy() for term in kept + stand_ins]
    model = Additive(_Training(shared, splits, fold), whole.objective, terms, whole.intercept)
    if model.objective.family.has_dispersion:
        model.measure()
        model.redisperse()
    model.measure()
    model.tune()
    model.terms = terms[: len(kept)] + [t for t in terms[len(kept) :] if t.evidence > _LEAST_EVIDENCE]
    model.converge(_PASSES)
    return _Tables.of(model, model.terms)


class _StandIns:
    """Finds the columns whose own tables could do most of the work of lost variables."""

    def __init__(self, whole: Additive, rows: Rows) -> None:
        state = State(rows, whole.objective, Settings(), Threads(1))
        used = {term.cells.text() for term in whole.terms}
        self.singles = [single for name in state.pool if (single := state.column(name)).text not in used]
        self.contributions = {term: term.values[:, state.evaluate(term.cells)] for term in whole.terms}
        self.weight, self.masses = rows.weight, [np.bincount(single.codes, rows.weight) for single in self.singles]

    def without(self, absent: frozenset[str]) -> list[Term]:
        lost = sum(x for term, x in self.contributions.items() if not absent.isdisjoint(term.cells.columns))
        lost = lost - np.average(lost, axis=1, weights=self.weight, keepdims=True)
        grads, shares = lost * self.weight, {}
        total = (grads * lost).sum() + 1e-300
        for single, mass in zip(self.singles, self.masses, strict=True):
            if absent.isdisjoint(single.columns):
                explained = sum((np.bincount(single.codes, row) ** 2 / (mass + 1e-300)).sum() for row in grads)
                shares[single.term] = explained / total - np.count_nonzero(mass) / mass.sum()
        return [
            term for term in sorted(shares, key=lambda t: -shares[t])[:_MOST_STAND_INS] if shares[term] > _LEAST_SHARE
        ]


@dataclass(frozen=True, eq=False)
class _Training:
    """One fold's training rows, as a source."""

    source: RowSource
    splits: Splits
    fold: int

    def run(self, requests: Sequence[Request]) -> list[Any]:
        return self.source.run([partial(_on_training, request, self.splits, self.fold) for request in requests])


def _on_training(request: Request, splits: Splits, fold: int, shard: Rows) -> Any:
    if (splits, fold) not in shard.cache:
        shard.cache[splits, fold] = splits.training_rows(shard, fold)
    return request(shard.cache[splits, fold])


@dataclass(frozen=True, eq=False)
class _Scorer:
    models: list[list[_Tables]]

    def __call__(self, held: Rows, fold: int, models: Sequence[int]) -> Iterator[np.ndarray]:
        evaluate, known = held.evaluator(training=False), {}
        for model in (self.models[fold][at] for at in models):
            if model not in known:
                known[model] = np.repeat(model.intercept[:, None], len(held), axis=1)
                for cells, table in model.tables.items():
                    add_table(evaluate(cells).astype(np.uint8), table, known[model])
            yield known[model]
