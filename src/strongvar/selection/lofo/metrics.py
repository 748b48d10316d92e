"""The second part: each group's held-out metrics, fold by fold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from strongvar.errors import InputError
from strongvar.gam.metrics import metric_names
from strongvar.search.settings import Settings
from strongvar.search.trace import Progress
from strongvar.selection.lofo.additive import AdditiveLearner
from strongvar.selection.lofo.aggregator import Report
from strongvar.selection.lofo.general import GeneralLearner
from strongvar.selection.lofo.linear import LinearLearner
from strongvar.selection.lofo.plan import Plan, Resources, report_from
from strongvar.selection.predictor import Problem, failure
from strongvar.selection.ranking import Group, Metrics
from strongvar.training.counts import dealt, divisible
from strongvar.training.passes import MemorySource, RowSource, Unsharded
from strongvar.training.rows import Rows
from strongvar.training.splits import Splits, folds_of, marked, stratified
from strongvar.training.threads import Threads

Mode: TypeAlias = Literal["refit", "shard", "mask"]


@dataclass(frozen=True)
class LofoSettings:
    """`LofoSelector` describes them. For rows in memory, `cv` may list each fold's training and held-out positions."""

    problem: Problem = field(default_factory=Problem)
    estimator: Any = None
    cv: int | Sequence[tuple[np.ndarray, np.ndarray]] = 4
    mode: Mode = "refit"
    search_rows: int = Settings.search_rows
    n_jobs: int | None = -1


class Learner(Protocol):
    def reports(self, sample: Rows, source: RowSource, plan: Plan, resources: Resources) -> Iterator[Report]:
        """Fit the plan's models. Each report covers all held-out rows, for some of the folds and models."""


def measure_groups(
    sample: Rows,
    source: RowSource,
    groups: Sequence[Group],
    settings: LofoSettings,
    progress: Progress = lambda line: None,
) -> Metrics:
    """Measure the model with all groups' columns, and without each group in turn."""
    problem, whole = settings.problem, source.run([len]) == [len(sample)]
    offered = {name for group in groups for name in group.columns}
    columns = [name for name in sample.table.columns if name in offered]
    # A model is whether it is masked, and what it lacks.
    plain = [(bool(own) and settings.mode == "mask", own) for own in _lacking(groups, columns)]
    masked = [(bool(own) and (mask or g.replaceable), own) for g, (mask, own) in zip(groups, plain, strict=True)]
    models = sorted(dict.fromkeys([(False, frozenset[str]()), *plain, *masked]), key=lambda model: model[0])
    absent, fitted = [own for _, own in models], sum(not mask for mask, _ in models)
    learner = _learner(settings)
    found: dict[tuple[int, int], dict[str, float]] = {}
    with Threads(settings.n_jobs) as threads, threadpool_limits(1, "blas"):
        rows, splits = _deal(sample, whole, settings)
        if whole and settings.mode == "shard":  # A table that is sorted by target or time has no shard to learn from.
            rows = rows.take(np.argsort(rows.draw, kind="stable"))
        source = source if rows is sample else MemorySource(rows, threads)
        plan = Plan(problem, columns, splits, absent, fitted, float(sample.y.mean()), whole)
        alone, resources = settings.mode == "shard", Resources(threads, progress)
        for report in source.run([_Alone(learner, plan)]) if alone else learner.reports(rows, source, plan, resources):
            for (fold, model), tally in report.tallies.items():
                with failure(plan.task(fold)):
                    found[fold, model] = tally.metrics()
            progress(f"measured {len(found)} of {len(splits) * len(absent)} models")
    folds, names = range(len(splits)), metric_names(problem.family)
    if empty := [fold for fold in folds if (fold, 0) not in found]:
        raise InputError(f"fold {empty[0] + 1} failed: it holds out no rows")
    number = {model: at for at, model in enumerate(models)}
    without, hidden = (
        {name: [[found[fold, number[model]][name] for fold in folds] for model in chosen] for name in names}
        for chosen in (plain, masked)
    )
    return Metrics(list(groups), {name: [found[fold, 0][name] for fold in folds] for name in names}, without, hidden)


def _lacking(groups: Sequence[Group], columns: Sequence[str]) -> list[frozenset[str]]:
    """What a model truly lacks without each group: not a column whose exact copy is in another one."""
    contents = [{group.copies.get(name, name) for name in group.columns}.intersection(columns) for group in groups]
    holders = Counter(name for content in contents for name in content)
    return [frozenset(name for name in content if holders[name] == 1) for content in contents]


def _learner(settings: LofoSettings) -> Learner:
    if settings.estimator is None:
        return AdditiveLearner(Settings(search_rows=settings.search_rows))
    return LinearLearner.of(settings.estimator) or GeneralLearner(settings.estimator)


def _deal(sample: Rows, whole: bool, settings: LofoSettings) -> tuple[Rows, Splits]:
    if not isinstance(settings.cv, int):
        return marked(sample, settings.cv)
    if whole and divisible(sample):
        pieces, fold = dealt(sample, [1.0] * settings.cv, settings.problem.seed)
        return marked(pieces, folds_of(fold, settings.cv))
    splits, classes = Splits.hashed(sample, settings.cv), len(settings.problem.classes)
    if whole and sample.time is None and splits.is_thin(sample, classes):
        return marked(sample, stratified(sample, settings.cv, classes))
    return sample, splits


@dataclass(frozen=True, eq=False)
class _Alone:
    """A request that a worker fit and score every model on its own shard."""

    learner: Learner
    plan: Plan

    def __call__(self, shard: Rows) -> Report:
        reports = self.learner.reports(shard, Unsharded(shard), replace(self.plan, whole=True), Resources(Threads(1)))
        return report_from(shard, {key: tally for report in reports for key, tally in report.tallies.items()})
