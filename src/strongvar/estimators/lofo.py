"""The leave-one-feature-out selector."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import header
from strongvar.errors import InputError
from strongvar.estimators.selector import ColumnSelector
from strongvar.gam.metrics import metric_names
from strongvar.parameters import table as parameters
from strongvar.parameters.kinds import documented
from strongvar.search.trace import Progress
from strongvar.selection.lofo import Group, LofoSettings, Metrics, choose_groups, make_groups, measure_groups
from strongvar.selection.lofo.metrics import Mode
from strongvar.selection.predictor import failure
from strongvar.selection.ranking import check_metric
from strongvar.steps.options import Options
from strongvar.table.hints import column_name, listed
from strongvar.table.losses import LossName
from strongvar.table.text import brief
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.preparation import Training
from strongvar.training.threads import Threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented
@dataclass(eq=False, repr=False)
class LofoSelector(ColumnSelector):
    """Keeps the columns without which a model, by default strongvar's own, does worst on held-out rows.

    With the default model, a column that no variable reads has an importance of 0. Pass `StrongClassifier()` for a new
    search without each group. Linear estimators are fitted to convergence, whatever their `tol` and `max_iter`. With
    `time_column`, each fold holds out one period and trains on the earlier ones.

    Examples
    --------
    >>> X = [[age, day] for age in range(20, 70) for day in range(20)]
    >>> LofoSelector().fit(X, [age < 30 for age, _ in X]).selected_
    ['x0']
    """

    cv: Any = 4
    _: KW_ONLY
    k: int | None = None
    threshold: float | None = None
    metric: str | None = None
    loss: LossName | None = None
    mode: Mode = "refit"
    column_groups: Literal["auto"] | Mapping[str, Sequence[str | int]] | None = "auto"
    similarity: float | None = 0.95
    search_rows: int = LofoSettings.search_rows

    _parameters = parameters.INPUT | parameters.SELECTOR | parameters.LOFO
    _attributes: ClassVar = {
        "selected_": "The chosen columns, the most important first.",
        "importances_": "Each column's mean fall in the metric without its group, the largest first.",
        "spreads_, fold_importances_": "The standard deviation of those falls over the folds, and the falls.",
        "groups_, metrics_, choice_": "The results of the three parts, as plain data.",
    }

    def options(self) -> Options:
        """Its parameters, checked. Under a loss, the target is a number."""
        options = super().options()
        if self.loss is None:
            return options
        if self.estimator is not None or self.task == "classification":
            raise InputError("`loss` is for a target that is a number, and for the default model")
        return replace(options, task="regression")

    def make_groups(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None) -> list[Group]:
        """The first part alone: the groups that `fit` would measure. The selector stays as it is."""
        with self._unchanged():
            return self._groups(self._prepare(X, y, sample_weight, history))

    def measure(
        self,
        X: Any,
        y: Any,
        groups: Sequence[Group],
        sample_weight: Any = None,
        *,
        history: Any = None,
        progress: Progress | None = None,
    ) -> Metrics:
        """The second part alone, for `choose_groups`. Columns in no group are in no model."""
        with self._unchanged(), Threads(self.n_jobs) as threads:
            training = self._prepare(X, y, sample_weight, history)
            if unknown := sorted({name for group in groups for name in group.columns} - set(self._candidates())):
                raise InputError(f"a group holds {brief(unknown[0])}, which is no column on offer")
            source = training.source or MemorySource(training.rows, threads)
            return self._measure(training, source, groups, progress or (lambda line: None))

    def reselect(self, k: int | None = None, threshold: float | None = None, metric: str | None = None) -> Self:
        """Choose again from the metrics of the last fit. The metric stays as it is unless one is given."""
        check_is_fitted(self, "metrics_")
        self.choice_ = choose_groups(self.metrics_, k, threshold, metric or self.metric)
        self.k, self.threshold, self.metric = k, threshold, metric or self.metric
        rows = {name: row for row in self.choice_.ranking for name in row.columns}
        self.importances_ = {name: row.importance for name, row in rows.items()}
        self.spreads_ = {name: row.spread for name, row in rows.items()}
        self.fold_importances_ = {name: row.falls for name, row in rows.items()}
        self.selected_ = self.choice_.selected
        return self

    def plot(self, ax: "Axes | None" = None, most: int = 30) -> "Axes":
        """Draw the `most` important groups, with their spread over the folds."""
        from strongvar.selection.lofo.plot import plot_importances

        check_is_fitted(self)
        return plot_importances(self.choice_, most, ax)

    def _findings(self) -> dict[str, Any]:
        choice, chosen = self.choice_, set(self.selected_)
        columns = [
            {
                "column": name,
                "selected": name in chosen,
                "importance": row.importance,
                "spread": row.spread,
                "group": row.group,
            }
            for row in choice.ranking
            for name in row.columns
        ]
        about = {"method": "lofo", "metric": choice.metric, "baseline": choice.baseline}
        return about | {"columns": columns, "metrics": self.metrics_.to_json()}

    @contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Reading a table sets attributes, which only a fit may keep."""
        before = dict(vars(self))
        try:
            yield
        finally:
            self.__dict__ = before

    def _prepare(self, X: Any, y: Any, sample_weight: Any, history: Any) -> Training:
        training, frame = super()._prepare(X, y, sample_weight, history), header(X, y)
        check_metric(self.metric, metric_names(self._problem.family))
        given = self.column_groups if isinstance(self.column_groups, Mapping) else {}
        self._named = {
            str(group): [column_name(frame, column, "column_groups") for column in listed(columns)]
            for group, columns in given.items()
        }
        self._rows = frame.rows
        return training

    def _groups(self, training: Training) -> list[Group]:
        similarity = None if self.column_groups is None else self.similarity
        return make_groups(training.rows, self._candidates(), self._named, similarity, training.schema.duplicates)

    def _measure(self, training: Training, source: RowSource, groups: Sequence[Group], progress: Progress) -> Metrics:
        settings = self._as(LofoSettings, problem=self._problem, cv=self._splits(training))
        return measure_groups(training.rows, source, groups, settings, progress)

    def _select(self, training: Training, source: RowSource, progress: Progress) -> list[str]:
        self.groups_ = self._groups(training)
        self.metrics_ = self._measure(training, source, self.groups_, progress)
        return self.reselect(self.k, self.threshold).selected_

    def _splits(self, training: Training) -> int | list[tuple[np.ndarray, np.ndarray]]:
        """Their number, or their positions among the rows of positive weight."""
        rows = training.rows
        if isinstance(self.cv, Integral):
            return int(self.cv)
        if training.source:
            raise InputError("rows beyond memory have no positions, so cv must be a number of folds")
        with failure("splitting by cv"):
            if hasattr(self.cv, "split"):
                groups = rows.group_id if rows.grouped else None
                folds = list(self.cv.split(np.zeros((len(rows), 1)), rows.y, groups))
            else:
                at, kept = np.arange(self._rows), np.arange(self._rows) if training.kept is None else training.kept
                folds = [[np.flatnonzero(np.isin(kept, at[side])) for side in fold] for fold in self.cv]
            if not folds:
                raise InputError("it gave no folds")
            return [(train, held) for train, held in folds]
