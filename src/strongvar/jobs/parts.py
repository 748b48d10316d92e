"""A table in the parts that the fit job needs: rows to fit on, and rows to measure on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from strongvar.errors import InputError
from strongvar.fitting.relearning import refit_spec
from strongvar.fitting.samples import with_segments
from strongvar.history.joining import joined
from strongvar.history.logs import Log
from strongvar.report.provenance import hash_of
from strongvar.search.trace import Progress
from strongvar.table import Frame
from strongvar.table.hints import column_names
from strongvar.training.passes import RowSource
from strongvar.training.preparation import DataSpec, Training
from strongvar.training.rows import Rows
from strongvar.training.splits import OUT_OF_TIME, TRAINING, Order, set_aside


class Parts(Protocol):
    """`whole` is how all rows read, and `names` are the parts. `latest` has the rows later than those of training."""

    whole: Training
    segments: Sequence[str]
    logs: Mapping[str, Log]
    names: list[str]
    latest: np.ndarray
    notices: list[str]

    def fit(self, estimator: Any, progress: Progress) -> tuple[Any, dict[str, Rows]]:
        """A copy of the estimator that is fitted on the training part, and every part's rows on its terms."""

    def fit_all(self, estimator: Any, progress: Progress) -> tuple[Any, Rows]:
        """A copy that is fitted on all rows, and those rows or their sample."""

    def everything(self, fitted: Any) -> tuple[Rows, RowSource | None]:
        """All rows on the terms of a refit, or their sample with the source of all."""

    def digest(self) -> str:
        """The hash of the data."""


def refit_terms(fitted: Any, whole: DataSpec, present: Sequence[str]) -> DataSpec:
    """The types that the training part gave, with the periods, repeats and outliers of all rows."""
    return refit_spec(replace(fitted.spec_.treating(whole), folds=whole.folds), fitted.model_, present)


def later_rows(rows: Rows, parts: Mapping[str, np.ndarray]) -> np.ndarray:
    """The positions of the out-of-time rows, and of any others after the last training row."""
    if rows.time is None or OUT_OF_TIME not in parts:
        return np.zeros(0, np.intp)
    return np.flatnonzero(parts[OUT_OF_TIME] | (rows.time > rows.time[parts[TRAINING]].max()))


class MemoryParts:
    """A part is a weight for each row of X, with zero outside it.

    An estimator drops such rows before it types the columns, and its messages still number the rows as X does.
    """

    def __init__(
        self, X: Any, y: Any, whole: Training, segments: Sequence[str], logs: Mapping[str, Log], split: bool
    ) -> None:
        self.logs = logs
        self.X, self.y, self.frame, self.whole, self.segments = X, y, Frame(X), whole, segments
        rows, marks = whole.rows, {TRAINING: np.ones(len(whole.rows), bool)}
        order = Order.of(rows.table) if split and rows.time is None else None
        if split:
            marks = set_aside(rows, bool(whole.target.classes), whole.spec.seed, order)
        self.names, self.latest = list(marks), later_rows(order.timed(rows) if order else rows, marks)
        self.notices = [order.notice] if order and OUT_OF_TIME in marks else []
        self._weights = {name: np.zeros(self.frame.rows) for name in marks}
        for name, weight in self._weights.items():
            weight[slice(None) if whole.kept is None else whole.kept] = rows.weight * marks[name]

    def fit(self, estimator: Any, progress: Progress) -> tuple[Any, dict[str, Rows]]:
        fitted, frame, terms = clone(estimator), self.frame, self.whole.spec
        if getattr(fitted, "class_weight", None):  # The parts' weights have it already.
            fitted.set_params(class_weight=None)
        if weight_column := terms.roles.weight:
            fitted.set_params(weight_column=None, exclude=[*column_names(frame, fitted.exclude, ""), weight_column])
        try:
            weights, all_weights = self._weights, sum(self._weights.values())
            training, _ = fitted._fit(
                self.X, self.y, weights[TRAINING], progress=progress, refit_weight=all_weights, history=self.logs
            )
            if weight_column:
                fitted.trace_.unused[weight_column] = "holds the weights"
            kept = frame if training.kept is None else frame.only(training.kept)
            samples = {TRAINING: with_segments(training.rows, kept, self.segments)}
            terms = fitted.spec_.treating(terms)
            for name in self.names[1:]:
                rows = terms.rows(training.joined, self.y, weights[name])
                samples[name] = with_segments(rows, frame.only(np.flatnonzero(weights[name])), self.segments)
            return fitted, samples
        except InputError:
            # A column can look like numbers in the training part alone, as when "3+" is rare among 0, 1 and 2.
            texts = {column.name for column in self.whole.spec.columns if column.kind == "category"}
            misread = {name for name, c in getattr(fitted, "columns_", {}).items() if c.kind != "category"} & texts
            if not misread:
                raise
        categorical = sorted(column_names(frame, estimator.categorical, "") | misread)
        return self.fit(clone(estimator).set_params(categorical=categorical), progress)

    def fit_all(self, estimator: Any, progress: Progress) -> tuple[Any, Rows]:
        fitted = clone(estimator)
        return fitted, fitted._fit(self.X, self.y, None, progress=progress, history=self.logs)[0].rows

    def everything(self, fitted: Any) -> tuple[Rows, None]:
        frame = joined(self.frame, fitted.model_.histories, self.logs)
        return refit_terms(fitted, self.whole.spec, frame.names).rows(frame, self.y, sum(self._weights.values())), None

    def digest(self) -> str:
        return hash_of([self.whole.rows])
