"""The fit job for a table that outgrows memory. All rows fit the tables, and the report is drawn from a sample."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from strongvar.datasets.joined import beside
from strongvar.datasets.sampling import Sample, header
from strongvar.datasets.stores import Batch
from strongvar.datasets.streaming import ParquetDataset
from strongvar.datasets.survey import Sampler
from strongvar.estimators.base import seed_of
from strongvar.fitting.samples import with_segments
from strongvar.history.logs import Log
from strongvar.history.opening import open_all
from strongvar.history.relationship import Relationship
from strongvar.jobs.fit import Outcome, reviewed, run_job
from strongvar.jobs.parts import later_rows, refit_terms
from strongvar.search.trace import Progress
from strongvar.training.passes import RowSource
from strongvar.training.preparation import Training
from strongvar.training.rows import Rows
from strongvar.training.splits import OUT_OF_TIME, TRAINING, Order, RowRule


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
    history: Any = None,
    champion: str | None = None,
) -> Outcome:
    """As `fit_job`: fit without some rows, measure on those, refit on all, and write."""
    frame, logs = header(dataset, target), open_all(history)
    estimator, review = reviewed(estimator, frame, segments, champion)
    reader, segments = clone(estimator), review.columns
    roles, hints = reader._roles(frame, logs), reader._hints(frame, logs)
    sampler = Sampler(target, roles, reader._task != "regression", seed_of(reader.random_state))
    progress("drawing a sample, as the table is too large for the memory allowed")
    sample = Sample.draw(dataset, sampler, {*frame.names} - {*hints.exclude} | {*segments}, *reader._sampling())
    whole = sample.labelled(reader._task, getattr(reader, "pos_label", None), hints, roles, reader._folds, sampler.seed)
    understood(whole)
    parts = _StreamedParts(dataset, sample, whole, segments, logs, split=validation is None)
    return run_job(estimator, parts, out, target, validation, review, progress)


class _StreamedParts:
    """The `Parts` of a dataset. Its fits pass over all rows of a part, and the parts' rows are those of one sample."""

    def __init__(
        self,
        dataset: ParquetDataset,
        sample: Sample,
        whole: Training,
        segments: Sequence[str],
        logs: Mapping[str, Log],
        split: bool,
    ) -> None:
        self.dataset, self.sample, self.segments, self.logs = dataset, sample, segments, logs
        order = Order.of(whole.rows.table) if whole.rows.time is None else None
        self._labeller, rows, _ = sample.under(whole.spec.only([order.column] if order else []))
        seed = whole.spec.seed
        self._rule = RowRule.on(rows, bool(whole.spec.classes), seed, order) if split else RowRule(seed)
        # A sample that is the whole table had its copies taken out. They are in no part.
        self._originals = np.arange(len(rows)) if whole.kept is None or not sample.whole else whole.kept
        self._keys = None if len(self._originals) == len(rows) else sample.batch.keys[self._originals]
        marks = self._rule.parts(rows.take(self._originals))
        self._parts = {name: np.flatnonzero(part) for name, part in marks.items() if part.any()}
        self.names, self.latest = (
            list(self._parts),
            later_rows((order.timed(rows) if order else rows).take(self._originals), marks),
        )
        self.notices = [order.notice] if order and OUT_OF_TIME in self._parts else []
        self.notices.append(
            f"All {sample.survey.rows:,} rows fitted the tables. The figures are of a sample of {len(rows):,}."
        )
        self.whole = replace(whole, rows=rows, schema=replace(whole.schema, table=rows.table))

    def fit(self, estimator: Any, progress: Progress) -> tuple[Any, dict[str, Rows]]:
        part = self.dataset.through(self._training) if self._rule.share else self.dataset
        fitted = clone(estimator).fit(part, self.sample.target, history=self.logs, progress=progress)
        rows = self._joined(fitted.spec_.histories).under(fitted.spec_.treating(self.whole.spec))[1]
        rows = with_segments(rows, self.sample.split()[0], self.segments)
        return fitted, {name: rows.take(self._originals[part]) for name, part in self._parts.items()}

    def fit_all(self, estimator: Any, progress: Progress) -> tuple[Any, Rows]:
        fitted = clone(estimator).fit(self.dataset, self.sample.target, history=self.logs, progress=progress)
        return fitted, self._joined(fitted.spec_.histories).under(fitted.spec_)[1].take(self._originals)

    def everything(self, fitted: Any) -> tuple[Rows, RowSource | None]:
        sample = self._joined(fitted.model_.histories, whole=True)
        _, rows, source = sample.under(refit_terms(fitted, self.whole.spec, sample.batch.table.column_names))
        return (rows.take(self._originals), None) if self.sample.whole else (rows, source)

    def digest(self) -> str:
        return self.dataset.digest()

    def _joined(self, histories: Sequence[Relationship], whole: bool = False) -> Sample:
        """The sample with these aggregates and, if the `whole` table is going to be read, all its batches too."""
        if not histories:
            return self.sample
        join, batches = partial(beside, histories, self.logs), self.sample.batches
        return replace(self.sample, batch=join(self.sample.batch), batches=batches.derive(join) if whole else batches)

    def _training(self, batch: Batch) -> Batch:
        if self._keys is not None:
            batch = batch.take(np.flatnonzero(np.isin(batch.keys, self._keys)))
        batch, _ = batch.positive(self._labeller.target, self._labeller.spec.roles)
        return batch.take(np.flatnonzero(self._rule.parts(self._labeller(batch))[TRAINING]))
