"""What every estimator shares: the way from a user's X and y to labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from strongvar.statistics.folds import Folds, content_keys, draws, value_keys
from strongvar.statistics.rows import Rows
from strongvar.table import Hints, Target, Task, Understanding, read_target, understand


@dataclass(frozen=True, eq=False)
class Training:
    """`rows.table` has the columns that may become features; `understanding.table` also has the offset column."""

    rows: Rows
    target: Target
    understanding: Understanding


class TableEstimator(BaseEstimator):
    """Reads the input settings that a subclass has among its parameters; the others keep their defaults.

    They are `categorical`, `special`, `exclude`, `pos_label`, `group_column`, `time_column`, `offset_column`,
    `weight_kind` and `random_state`.
    """

    def _training(self, X: Any, y: Any, sample_weight: Any, task: Task, folds: int = 5) -> Training:
        """Understand X, and set `n_features_in_` and `feature_names_in_`."""
        setting = self.get_params(deep=False).get
        target = read_target(y, X, task, setting("pos_label"))
        hints = Hints(setting("categorical") or (), setting("special") or (), setting("exclude") or ())
        understanding = understand(X, hints, target)
        whole = understanding.table
        group, time, offset = (setting(f"{role}_column") for role in ("group", "time", "offset"))
        table = whole.select([name for name in whole.columns if name not in (group, time, offset)])
        keys = value_keys(whole.values[group]) if group else content_keys(table, target.values)
        weight = np.ones(table.rows) if sample_weight is None else np.asarray(sample_weight, np.float64)
        counted = setting("weight_kind") == "count"
        rows = Rows(
            table,
            target.values,
            weight if counted else weight * (weight.sum() / (weight**2).sum()),
            draws(keys, setting("random_state") or 0),
            Folds.over_time(whole.numbers(time), 2 * folds) if time else Folds(folds),
            whole.numbers(time) if time else None,
            whole.numbers(offset) if offset else None,
            bool(group),
            counted,
        )
        self.n_features_in_ = len(understanding.names)
        self.feature_names_in_ = np.array(understanding.names, dtype=object)
        return Training(rows, target, understanding)
