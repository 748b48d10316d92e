"""The classifier and the regressor."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from strongvar.estimators.strong import StrongEstimator
from strongvar.table import Frame


@dataclass(eq=False, repr=False)
class StrongClassifier(ClassifierMixin, StrongEstimator):
    """A classifier whose log-odds are the sum of a few readable variables. See `StrongEstimator`.

    `pos_label` is a binary target's event class; by default it is the last of `classes_`.
    """

    pos_label: Any = field(default=None, kw_only=True)

    _task = "classification"

    def predict_proba(self, X: Any) -> Any:
        """A column per class, in the order of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(X)

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.model_.predict(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """The margin, but for a binary target always in favour of the last of `classes_`, as scikit-learn expects."""
        margin = self.margin(Frame(X))
        return -margin if margin.ndim == 1 and self.labelling_.event == 0 else margin


@dataclass(eq=False, repr=False)
class StrongRegressor(RegressorMixin, StrongEstimator):
    """A regressor whose value is the sum of a few readable variables. See `StrongEstimator`."""

    _task = "regression"

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.model_.predict(X)
