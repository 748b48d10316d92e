"""The classifier and the regressor."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from strongvar.estimators.classifier import AdditiveClassifier
from strongvar.estimators.strong import StrongEstimator


@dataclass(eq=False, repr=False)
class StrongClassifier(AdditiveClassifier, StrongEstimator):
    """A classifier whose log-odds are the sum of a few readable variables. See `StrongEstimator`.

    `pos_label` is a binary target's event class: by default the larger number, or the word that says so.
    """


@dataclass(eq=False, repr=False)
class StrongRegressor(RegressorMixin, StrongEstimator):
    """A regressor whose value is the sum of a few readable variables. See `StrongEstimator`."""

    _task = "regression"

    def predict(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.model_.predict(X)
