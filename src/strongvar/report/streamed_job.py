"""The fit job for a table that outgrows memory. All rows fit the tables, and the report is drawn from a sample."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from strongvar.datasets.sampling import Labeller, Sample, header
from strongvar.datasets.stores import Batch
from strongvar.datasets.streaming import ParquetDataset
from strongvar.datasets.survey import Sampler
from strongvar.errors import StrongvarWarning
from strongvar.estimators.base import seed_of
from strongvar.report.job import Outcome, Progress, conclude, validation_rows
from strongvar.report.samples import with_segments
from strongvar.report.splitting import HELD_OUT, OUT_OF_TIME, TRAINING, VALIDATION, enough
from strongvar.report.summary import summarise
from strongvar.statistics.folds import draws, value_keys
from strongvar.statistics.labelling import Training
from strongvar.statistics.relearning import refit_labelling
from strongvar.statistics.rows import Rows

_SHARE = 0.15
# A class with fewer rows than this stays in the training part.
_LEAST_CLASS = 20


@dataclass(frozen=True)
class _Rule:
    """Tells a row's part from that row alone, as no pass can rank all rows."""

    labeller: Labeller
    share: float = 0.0
    late: float = np.inf
    spared: tuple[float, ...] = ()

    @classmethod
    def on(cls, rows: Rows, labeller: Labeller) -> "_Rule":
        """Sets aside what leaves enough to fit on."""
        classified = bool(labeller.labelling.classes)
        sizes = np.bincount(rows.y.astype(np.intp)) if classified else np.zeros(0)
        spared = tuple(np.flatnonzero(sizes < _LEAST_CLASS).tolist())
        late = np.inf if rows.time is None else float(np.quantile(rows.time, 1 - _SHARE, method="higher"))
        rules = (cls(labeller, _SHARE, late, spared), cls(labeller, _SHARE, np.inf, spared))
        return next((rule for rule in rules if enough(rows, rule.parts(rows)[TRAINING], classified)), cls(labeller))

    def parts(self, rows: Rows) -> dict[str, np.ndarray]:
        free = ~np.isin(rows.y, self.spared)
        held = free & (draws(value_keys(rows.draw), self.labeller.labelling.seed) < self.share)
        late = free & (False if rows.time is None else rows.time >= self.late)
        # The late rows of a group that is trained on are in no part.
        return {TRAINING: ~held & ~late, HELD_OUT: held & ~late, OUT_OF_TIME: late & held if rows.grouped else late}

    def training(self, batch: Batch) -> Batch:
        batch, _ = batch.positive(self.labeller.target, self.labeller.labelling.roles)
        return batch.take(np.flatnonzero(self.parts(self.labeller(batch))[TRAINING]))


def streamed_job(
    estimator: Any,
    dataset: ParquetDataset,
    out: str | Path,
    *,
    target: str,
    validation: tuple[Any, Any] | None,
    segments: Sequence[str],
    understood: Callable[[Training], object],
    progress: Progress,
) -> Outcome:
    """As `fit_job`: fit without some rows, measure on those, refit on all, and write."""
    fitted, frame = clone(estimator), header(dataset, target)
    roles, unread = fitted._roles(frame), set(fitted._hints(frame).exclude).difference(segments)
    sampler = Sampler(target, roles, fitted._task != "regression", seed_of(fitted.random_state))
    progress("drawing a sample, as the table is too large for the memory allowed")
    sample = Sample.draw(dataset, sampler, set(frame.names) - unread, *fitted._sampling())
    with warnings.catch_warnings(action="ignore", category=StrongvarWarning):  # The fit gives them again.
        whole = sample.extend(fitted._training(*sample.split(), None, fitted._task))
    understood(whole)
    samples = {} if validation is None else {VALIDATION: validation_rows(whole.labelling, *validation, segments)}
    labeller, rows, _ = sample.under(whole.labelling.only([]))
    rule = _Rule(labeller) if samples else _Rule.on(rows, labeller)
    parts = {name: np.flatnonzero(marks) for name, marks in rule.parts(rows).items() if marks.any()}
    del whole, rows

    fitted.fit(dataset.through(rule.training) if rule.share else dataset, target, progress=progress)
    measured, labelling, delivered = fitted.model_, fitted.labelling_, None
    if rule.share:
        progress("refitting the tables on all rows")
        model = fitted.refit(dataset, target).model_
        delivered = model, sample.under(refit_labelling(labelling, model, frame.names))[1]
    progress("writing the report")
    rows = with_segments(sample.under(labelling)[1], sample.split()[0], segments)
    samples = {name: rows.take(part) for name, part in parts.items()} | samples
    notice = f"All {sample.survey.rows:,} rows fitted the tables. The figures are of a sample of {len(rows):,}."
    summary = summarise(
        measured,
        samples,
        target=target,
        trace=replace(fitted.trace_, notices=[*fitted.trace_.notices, notice]),
        settings={"estimator": type(estimator).__name__} | estimator.get_params(deep=False),
        labelling=labelling,
        segments=segments,
        delivered=delivered,
        data_hash=dataset.digest(),
    )
    return conclude(summary, fitted.model_, out, estimator.bins)
