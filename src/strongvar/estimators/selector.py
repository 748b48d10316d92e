"""What the selectors share: choosing among the user's own columns, and handing those back unchanged."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import narwhals as nw
import numpy as np
import pyarrow as pa
from narwhals import dependencies as libraries
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import header
from strongvar.errors import InputError, StrongvarWarning
from strongvar.estimators.base import TableEstimator
from strongvar.history.joining import joined, made
from strongvar.history.opening import open_all
from strongvar.search.trace import Progress
from strongvar.selection.design import Library
from strongvar.selection.predictor import Problem, steps
from strongvar.steps.reading import Reader
from strongvar.table import Task, frame_like
from strongvar.table.conforming import locate
from strongvar.table.engines import is_spark, spark
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.preparation import Training
from strongvar.training.threads import Threads


@dataclass(eq=False, repr=False)
class ColumnSelector(SelectorMixin, TableEstimator):
    """A subclass makes its choice in `_select`."""

    estimator: Any = None
    _: KW_ONLY
    task: Task = "auto"
    pos_label: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "selected_")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None, progress: Progress | None = None
    ) -> Self:
        """Choose among the columns of X, and the histories' best aggregates.

        `progress` is called with a line of text now and then.
        """
        if hasattr(self, "selected_"):  # A fit that fails must not leave the old choice beside the new names.
            del self.selected_
        training = self._prepare(X, y, sample_weight, history)
        with Threads(self.n_jobs) as threads:
            source = training.source or MemorySource(training.rows, threads)
            self.selected_: list[str] = self._select(training, source, progress or (lambda line: None))
        return self

    def fit_transform(self, X: Any, y: Any = None, *, history: Any = None, **fit_params: Any) -> Any:
        """Select, and give the chosen columns of these rows."""
        logs = open_all(history)
        return self.fit(X, y, history=logs, **fit_params).transform(X, history=logs)

    def transform(self, X: Any, *, history: Any = None) -> Any:
        """The selected columns, unchanged and in their training order, then the selected aggregates.

        They come as a frame of X's kind, or as a matrix.
        """
        check_is_fitted(self)
        if not self.selected_:
            warnings.warn(
                "no column was selected: none showed its worth for the target", StrongvarWarning, stacklevel=3
            )
        frame = header(X := self.with_aggregates(X, history))
        positions = locate(frame, self.get_feature_names_out().tolist(), self._input_names())
        if is_spark(X):
            return spark("columns").selected(X, positions)
        if libraries.is_pandas_dataframe(X):
            return X.iloc[:, positions]
        if isinstance(X, pa.Table | pa.RecordBatch):
            return X.select(positions)
        if libraries.is_polars_dataframe(X) or libraries.is_polars_lazyframe(X):
            return nw.from_native(X).select([frame.names[at] for at in positions]).to_native()
        if isinstance(X, np.ndarray) and X.ndim == 2:
            return X[:, positions]
        return np.column_stack([np.empty((frame.rows, 0)), *(np.asarray(frame.cells(at)) for at in positions)])

    def with_aggregates(self, X: Any, history: Any) -> Any:
        """All of X, in its own kind of frame, and then the selected aggregates."""
        histories = [known for whole in self.spec_.histories if (known := whole.only(self.selected_)).formulas]
        rows = joined(X, histories, history)
        if rows is X or is_spark(X):
            return rows
        X = X.collect() if libraries.is_polars_lazyframe(X) else X
        if (frame := nw.from_native(X, eager_only=True, pass_through=True)) is X:
            return rows
        found = nw.from_native(frame_like(X, made(rows, histories), rows.rows), eager_only=True)
        return frame.with_columns(*(found[name] for name in found.columns)).to_native()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The chosen columns' names."""
        aggregates = (
            [name for name in self.spec_.names[self.n_features_in_ :] if name in self.selected_]
            if hasattr(self, "selected_")
            else []
        )
        return np.array([*super().get_feature_names_out(input_features), *aggregates], dtype=object)

    def summary(self) -> dict[str, Any]:
        """The result as plain data for JSON. `columns` has a row for each column on offer, the best first."""
        check_is_fitted(self)
        return {
            "selected": self.selected_,
            **self._findings(),
            "left_out": self.left_out_,
            "notices": list(self.notices_),
        }

    def _findings(self) -> dict[str, Any]:
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        chosen = set(self.selected_)
        return np.array([name in chosen for name in self._input_names()])

    def _prepare(self, X: Any, y: Any, sample_weight: Any, history: Any) -> Training:
        """Label the rows. The kind of the estimator, if there is one, settles the task."""
        options = self.options()
        kind = None if self.estimator is None else get_tags(steps(self.estimator)[-1]).estimator_type
        implied: dict[str | None, Task] = {"classifier": "classification", "regressor": "regression"}
        task = implied.get(kind, options.task)
        if self.task not in (task, "auto"):
            raise InputError(f"the task is {self.task}, but the estimator is a {kind}")
        training = self._training(Reader(replace(options, task=task), X, y, sample_weight, history))
        polars = libraries.is_polars_dataframe(X) or libraries.is_polars_lazyframe(X)
        library: Library = "pandas" if libraries.is_pandas_dataframe(X) else "polars" if polars else "pyarrow"
        spec = training.spec
        self._problem = Problem(spec.classes, spec.event, spec.seed, spec.names, library, spec.roles.loss)
        return training

    def _select(self, training: Training, source: RowSource, progress: Progress) -> list[str]:
        """Choose, where the source holds all rows and the training rows may be a sample of them."""
        raise NotImplementedError

    def _candidates(self) -> list[str]:
        """The columns on offer: all but the excluded ones and those with another role, usable or not."""
        roles = [*self.spec_.roles.names, *self.spec_.roles.keys]
        return [name for name in self.spec_.names if name not in roles and self.left_out_.get(name) != "excluded"]
