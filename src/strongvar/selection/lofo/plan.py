"""The models that a run compares, and the worker's job of scoring them on held-out rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from strongvar.errors import InputError
from strongvar.gam.metrics import ClassLosses, Deviances, Errors
from strongvar.search.trace import Progress
from strongvar.selection.lofo.aggregator import Counts, Report, Tally
from strongvar.selection.predictor import Problem, failure
from strongvar.table.text import brief
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows
from strongvar.training.splits import Splits
from strongvar.training.threads import Threads

# Bounds the size of a shard's report.
_TALLIES_PER_PASS = 512

# Gives some models' margins on one fold's held-out rows.
Scorer: TypeAlias = Callable[[Rows, int, Sequence[int]], Iterable[np.ndarray]]


@dataclass(frozen=True)
class Resources:
    """What the process that fits has at hand, and a plan cannot carry to a worker."""

    threads: Threads
    progress: Progress = lambda line: None


@dataclass(frozen=True, eq=False)
class Plan:
    """Model m lacks the columns `absent[m]`; model 0 lacks none. The first `fitted` models are fitted, and
    the others are model 0 with their columns masked.

    `centre` is near the target's mean. `whole` says that the sample has all of the source's rows.
    """

    problem: Problem
    columns: list[str]
    splits: Splits
    absent: list[frozenset[str]]
    fitted: int
    centre: float
    whole: bool

    def task(self, fold: int, model: int = 0) -> str:
        return f"fold {fold + 1}" + (f" without {', '.join(map(brief, sorted(self.absent[model])))}" if model else "")

    def training_rows(self, sample: Rows, fold: int) -> Rows:
        rows = self.splits.training_rows(sample, fold)
        with failure(self.task(fold)):
            if not len(rows) or rows.y.min() == rows.y.max():
                raise InputError(f"the target does not vary on its {len(rows)} training rows")
        return rows

    def tally(self, margins: np.ndarray, held: Rows) -> Tally:
        if not np.isfinite(margins).all():
            raise InputError("the estimator's predictions are not finite")
        if (family := self.problem.family).link == "identity":
            return Errors.of(margins[0], held.y, held.weight, self.centre)
        if not family.classes:
            return Deviances.of(family, margins, held.y, held.weight)
        return (
            Counts.of(margins[0], held.y, held.weight)
            if len(margins) == 1
            else ClassLosses.of(margins, held.y, held.weight)
        )

    def reports(self, scorer: Scorer, source: RowSource, models: Sequence[int] = ()) -> Iterator[Report]:
        """Score these models, or all, on all held-out rows."""
        models = models or range(len(self.absent))
        step = max(1, _TALLIES_PER_PASS // len(self.splits))
        for start in range(0, len(models), step):
            yield from source.run([_Evaluation(self, scorer, models[start : start + step])])


@dataclass(frozen=True, eq=False)
class _Evaluation:
    plan: Plan
    scorer: Scorer
    models: Sequence[int]

    def __call__(self, shard: Rows) -> Report:
        tallies = {}
        for fold in range(len(self.plan.splits)):
            if len(held := self.plan.splits.held_rows(shard, fold)):
                with failure(self.plan.task(fold)):
                    for model, margins in zip(self.models, self.scorer(held, fold, self.models), strict=True):
                        tallies[fold, model] = self.plan.tally(margins, held)
        return report_from(shard, tallies)


def report_from(shard: Rows, tallies: dict[tuple[int, int], Tally]) -> Report:
    return Report(tallies, frozenset() if shard.shard is None else frozenset({shard.shard}))
