"""The leave-one-feature-out selector."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import header
from strongvar.errors import InputError
from strongvar.estimators.base import Training
from strongvar.estimators.selector import ColumnSelector
from strongvar.gam.metrics import metric_names
from strongvar.search.trace import Progress
from strongvar.selection.lofo import Group, LofoSettings, Metrics, choose_groups, make_groups, measure_groups
from strongvar.selection.lofo.metrics import Mode
from strongvar.selection.predictor import failure
from strongvar.selection.ranking import check_metric, check_rule
from strongvar.table.hints import column_name, listed
from strongvar.table.text import brief
from strongvar.training.passes import MemorySource, RowSource
from strongvar.training.threads import Threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(eq=False, repr=False)
class LofoSelector(ColumnSelector):
    """Keeps the columns without which a model does worst on held-out rows.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor; by default strongvar's additive model.
    cv : a number of folds, a scikit-learn splitter, or a list of (training, held-out) positions.
    k, threshold : keep the top k groups, those whose importance exceeds the threshold, or those that meet both.
        With neither, keep those whose importance exceeds its standard error over the folds.
    metric : "auc" (the default), "ks", "f1" or "average_precision" for two classes; "log_loss" or "accuracy" for more;
        "r2", "squared_error" or "absolute_error" for a number.
    mode : "refit" without each group on all training rows, refit on each "shard" alone, or "mask" it in one model.
    column_groups : "auto" leaves out together near-duplicates, and the columns of a linear identity; {name: columns}
        adds groups of your own; None makes each column a group.
    similarity : the rank correlation from which two columns are near-duplicates; None joins only named groups.
    search_rows : the most rows on which the additive model searches for its formulas.

    Attributes
    ----------
    importances_ : each column's mean fall in the metric without its group, the largest first.
    spreads_, fold_importances_ : the standard deviation of those falls over the folds, and the falls.
    selected_ : the chosen columns, the most important first.
    groups_, metrics_, choice_ : the results of the three parts, as plain data.
    """

    cv: Any = 4
    _: KW_ONLY
    k: int | None = None
    threshold: float | None = None
    metric: str | None = None
    mode: Mode = "refit"
    column_groups: Literal["auto"] | Mapping[str, Sequence[str | int]] | None = "auto"
    similarity: float | None = 0.95
    search_rows: int = LofoSettings.search_rows

    def make_groups(self, X: Any, y: Any, sample_weight: Any = None) -> list[Group]:
        """The first part alone: the groups that `fit` would measure. The selector stays as it is."""
        probe = copy(self)
        probe._check_settings()
        return probe._groups(probe._prepare(X, y, sample_weight))

    def measure(
        self, X: Any, y: Any, groups: Sequence[Group], sample_weight: Any = None, *, progress: Progress | None = None
    ) -> Metrics:
        """The second part alone, for `choose_groups`. Columns in no group are in no model."""
        probe = copy(self)
        probe._check_settings()
        training = probe._prepare(X, y, sample_weight)
        if unknown := sorted({name for group in groups for name in group.columns} - set(probe._candidates())):
            raise InputError(f"a group holds {brief(unknown[0])}, which is no column on offer")
        with Threads(self.n_jobs) as threads:
            return probe._measure(
                training,
                training.source or MemorySource(training.rows, threads),
                groups,
                progress or (lambda line: None),
            )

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

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_choice("mode", "refit", "shard", "mask")
        self._check_number("search_rows", 100, whole=True)
        check_rule(self.k, self.threshold)
        if self.similarity is not None:
            self._check_number("similarity", 0, 1)
        if isinstance(self.cv, str) or not (hasattr(self.cv, "split") or isinstance(self.cv, Iterable)):
            self._check_number("cv", 2, 100, whole=True)
        if not isinstance(self.column_groups, Mapping) and self.column_groups not in ("auto", None):
            raise InputError(
                f"column_groups must be 'auto', None or {{name: columns}}, not {brief(self.column_groups)}"
            )

    def _prepare(self, X: Any, y: Any, sample_weight: Any) -> Training:
        training, frame = super()._prepare(X, y, sample_weight), header(X, y)
        check_metric(self.metric, metric_names(len(training.target.classes)))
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
        settings = LofoSettings(
            self._problem, self.estimator, self._folds(training), self.mode, self.search_rows, self.n_jobs
        )
        return measure_groups(training.rows, source, groups, settings, progress)

    def _select(self, training: Training, source: RowSource, progress: Progress) -> list[str]:
        self.groups_ = self._groups(training)
        self.metrics_ = self._measure(training, source, self.groups_, progress)
        return self.reselect(self.k, self.threshold).selected_

    def _folds(self, training: Training) -> int | list[tuple[np.ndarray, np.ndarray]]:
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
