"""What the three estimators of the weak-to-strong loop share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import further_rows, header
from strongvar.errors import InputError
from strongvar.estimators.base import TableEstimator, Training
from strongvar.knobs import K
from strongvar.model import Model, Variable
from strongvar.search.fitting import Fitted, fit, refit
from strongvar.search.searching import Progress
from strongvar.search.settings import Settings
from strongvar.search.stage import Stage
from strongvar.search.trace import Round
from strongvar.statistics.losses import loss_for
from strongvar.statistics.passes import MemorySource
from strongvar.statistics.threads import Threads
from strongvar.table import Frame, Target, Task
from strongvar.table.hints import column_name

FOLDS = K("folds", 10)


@dataclass(eq=False, repr=False)
class StrongEstimator(TableEstimator):
    """Finds at most `max_variables` formulas, and fits a model that is the sum of their tables.

    docs/settings.md describes every setting. After `fit`, `variables_` has the variables, the most important first,
    `trace_` what each round tried, and `model_` the model that `save` writes.
    """

    max_variables: int = Settings.max_variables
    _: KW_ONLY
    max_rounds: int = Settings.max_rounds
    max_levels: int = Settings.max_levels
    search_rows: int = Settings.search_rows
    validation_fraction: float = Settings.validation_fraction
    stages: Sequence[Stage] | None = None
    form: Literal["single", "cascade"] = "single"
    retire: Literal["always", "formula"] | None = None
    requirement: float | Callable[[Round], bool] | None = None
    monotone: Mapping[Any, int] | None = None
    categorical: Sequence[Any] | None = None
    numeric: Sequence[Any] | None = None
    special: Sequence[float] | Mapping[Any, Sequence[float]] | None = None
    exclude: Sequence[Any] | None = None
    group_column: Any = None
    time_column: Any = None
    offset_column: Any = None
    weight_column: Any = None
    weight_kind: Literal["sampling", "count"] = "sampling"
    n_jobs: int | None = -1
    random_state: Any = 0

    _task: ClassVar[Task]

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """`X_val` and `y_val` take the place of the rows that the search would hold out; no table is fitted on them.

        `progress` is called with a line of text after each round. X may be a Spark DataFrame, and y its target's name.
        """
        self._fit(X, y, sample_weight, X_val, y_val, sample_weight_val, progress)
        return self

    def refit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """New tables on these rows. The formulas and their bins stay."""
        check_is_fitted(self)
        labelling = self.labelling_.only([column.name for column in self.model_.needed])
        rows, source = further_rows(labelling, X, y, sample_weight, *self._sampling())
        classes = self.labelling_.classes
        if classes and rows.y.min() == rows.y.max():
            raise InputError("the target has only one class in these rows, so no table can be refitted")
        with Threads(self.n_jobs) as threads:
            loss = loss_for(Target(rows.y, classes))
            self._adopt(refit(self.model_, rows, source or MemorySource(rows, threads), loss, self.max_levels))
        return self

    def contributions(self, X: Any) -> Any:
        """A column per variable, or per variable and class. With `intercept_` they add up to the margin."""
        check_is_fitted(self)
        return self.model_.contributions(X)

    def margin(self, X: Any) -> Any:
        """The log-odds of the event class, or the value; for several classes, a column each."""
        check_is_fitted(self)
        return self.model_.margin(X)

    def save(self, path: str | Path) -> None:
        check_is_fitted(self)
        self.model_.save(path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        progress: Progress | None = None,
    ) -> tuple[Training, Fitted]:
        if (X_val is None) != (y_val is None):
            raise InputError("X_val and y_val go together: pass both or neither")
        settings = self._settings(header(X, y))
        training = self._training(X, y, sample_weight, self._task, FOLDS)
        validation = None
        if X_val is not None:
            validation, _ = further_rows(training.labelling, X_val, y_val, sample_weight_val, *self._sampling())
        with Threads(self.n_jobs) as threads:
            source = training.source or MemorySource(training.rows, threads)
            fitted = fit(training, source, settings, threads, validation, progress or (lambda line: None))
        self.trace_ = fitted.trace
        self._adopt(fitted.model)
        return training, fitted

    def _settings(self, frame: Frame) -> Settings:
        monotone = {} if self.monotone is None else self.monotone
        if monotone and isinstance(monotone, Mapping):
            monotone = {column_name(frame, column, "monotone"): sign for column, sign in monotone.items()}
        return Settings(
            max_variables=self.max_variables,
            max_rounds=K("rounds", self.max_rounds),
            max_levels=self.max_levels,
            search_rows=self.search_rows,
            validation_fraction=K("val", self.validation_fraction),
            stages=self.stages,
            form=self.form,
            retire=self.retire,
            requirement=self.requirement,
            monotone=monotone,
        )

    def _adopt(self, model: Model) -> None:
        assert model.head is not None
        self.model_ = model
        self.variables_: list[Variable] = list(model.variables)
        self.intercept_ = model.head.intercept if model.head.link == "softmax" else float(model.head.intercept[0])
        if model.head.classes:
            self.classes_ = np.array(model.head.classes)
