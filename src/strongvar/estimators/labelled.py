"""Labelled rows that come after a fit, to edit a model with or to judge it on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from strongvar.datasets.joined import joined
from strongvar.datasets.sampling import as_dataset, header, rows_to_refit
from strongvar.errors import InputError
from strongvar.estimators.resuming import resumed
from strongvar.fitting.baseline import at_shares, has_lookups
from strongvar.fitting.refitting import Refit
from strongvar.fitting.samples import Sample, is_taught, labelled, with_segments
from strongvar.model import Model
from strongvar.table import Column, conform
from strongvar.table.engines import is_spark, spark
from strongvar.table.hints import column_name
from strongvar.table.text import brief
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.preparation import weighted
from strongvar.training.rows import Rows
from strongvar.training.splits import GIVEN, TRAINING, Order, set_aside
from strongvar.training.threads import Threads


class Labelled:
    """`rows` are as a fit would take them, with the `extra` columns too. They are a sample if there is a `source`."""

    def __init__(
        self, estimator: Any, model: Model, X: Any, y: Any, sample_weight: Any, history: Any, extra: Sequence[Any] = ()
    ) -> None:
        X = joined(X if as_dataset(X) else header(X), model.histories, history)
        if is_spark(X):
            X = spark("columns").wall_clock(X, {column.name for column in model.columns if column.local})
        frame = header(X, y)
        self.model, self.estimator = model, resumed(estimator, model, frame.names)
        sample_weight = self.estimator._weights(X, y, sample_weight)
        self.weighted = sample_weight is not None or self.estimator.weight_column is not None
        self.extra = [column_name(frame, name, "the review") for name in extra]
        spec = self.estimator._spec_of(model, X, y, sample_weight)
        columns: dict[str, Column] = {}
        for column in (column for column in model.columns if column.name in frame.names):
            with suppress(InputError):  # If a variable reads it, the error comes below.
                columns |= conform(frame, [column]).columns
        spec = replace(spec, columns=tuple((columns | {column.name: column for column in spec.columns}).values()))
        self.source: RowSource | None = None
        if as_dataset(X) is None:
            self.spec, kept, rows, _ = spec.again(X, y, sample_weight, ())
            self.rows = with_segments(rows, kept, self.extra)
            self._frames = frame, kept, weighted(X, sample_weight, spec.roles, spec.names)[0]
            self._as_given = lambda: labelled(spec, X, y, sample_weight, self.extra)
        else:
            self.spec, self.rows, self.source, _ = rows_to_refit(
                spec, (), X, y, sample_weight, *self.estimator._sampling()
            )
            self._as_given = lambda: self.rows
        self.shares = self.estimator._class_shares(spec.classes, spec.event)

    @cached_property
    def taught(self) -> bool:
        """Whether these are the training rows. Of a sample that cannot be told, so it is taken to be so."""
        return self.source is not None or is_taught(self.model, self.rows)

    @property
    def name(self) -> str:
        return TRAINING if self.taught else GIVEN

    def refitted(self, model: Model, rows: Rows | None = None) -> Model:
        """With tables from all of the rows alone, or from those."""
        source, rows = (self.source, self.rows) if rows is None else (None, rows)
        if self.spec.classes and rows.y.min() == rows.y.max():
            raise InputError("the target has only one class in these rows, so no table can be refitted")
        with Threads(self.estimator.n_jobs) as threads:
            job = Refit(rows, source or MemorySource(rows, threads), self.estimator._room(), self.shares, alone=True)
            refitted: Model = self.estimator._refitted(model, job)
        return refitted

    def unflattered(self, model: Model) -> Model:
        """The model or, since its lookups know each training row's target, one with out-of-fold values for those."""
        return self.refitted(model) if self.taught and has_lookups(model.formulas) else model

    @cached_property
    def judged(self) -> Rows:
        return self.rows if self.taught else self._as_given()

    def sample(self, model: Model) -> Sample:
        """In the population's mix of classes."""
        head = self.unflattered(model).head
        assert head is not None
        return Sample(head, at_shares(self.judged, self.shares), self.taught)

    @property
    def positions(self) -> np.ndarray:
        """Where in X the judged rows are."""
        frame = self._frames[1 if self.taught else 2]
        return np.arange(frame.rows) if frame.kept is None else frame.kept

    def margins_at(self, positions: np.ndarray) -> np.ndarray:
        """The model's margins for these rows of X, out-of-fold where they taught it."""
        margins = self.model.margins(self._frames[0])
        margins[:, self.positions] = self.sample(self.model).scored.margins
        return margins[:, positions]

    @cached_property
    def parts(self) -> dict[str, Rows]:
        """Split as `strongvar fit` splits them."""
        order = Order.of(self.rows.table) if self.rows.time is None else None
        marks = set_aside(self.rows, bool(self.spec.classes), self.spec.seed, order)
        return {name: self.rows.take(np.flatnonzero(part)) for name, part in marks.items()}


def amounts(rows: Rows, given: Any, what: str) -> Any:
    """A gain or a loss: one number, or the name of a column of them."""
    if isinstance(given, str) and rows.table.columns[given].kind != "number":
        raise InputError(f"the {what} {brief(given)} must be a column of numbers")
    x = rows.table.numbers(given) if isinstance(given, str) else given
    if not (isinstance(x, int | float | np.number | np.ndarray) and np.all(np.isfinite(x) & (x >= 0))):
        raise InputError(
            f"the {what} must be a number from 0, or a column of such with none missing, not {brief(given)}"
        )
    return x
