"""What the classifier and the scorecard share: probabilities, the base rate and reasons."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from strongvar.errors import InputError
from strongvar.estimators.additive import AdditiveEstimator
from strongvar.fitting.base_rate import class_shares
from strongvar.model import Model
from strongvar.model.reasons import Reference, can_be_worded
from strongvar.table import Frame
from strongvar.table.text import brief


@dataclass(eq=False, repr=False)
class AdditiveClassifier(ClassifierMixin, AdditiveEstimator):
    """Its margins are log-odds."""

    _: KW_ONLY
    pos_label: Any = None
    base_rate: float | Mapping[Any, float] | None = None
    wording: Mapping[Any, str] | None = None
    reference: Reference = "average"

    _attributes: ClassVar = {
        "classes_": "The target's labels, sorted.",
    }

    _task = "classification"

    def predict_proba(self, X: Any, *, history: Any = None) -> Any:
        """A column per class, in the order of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, history=history)

    def predict(self, X: Any, *, history: Any = None) -> Any:
        check_is_fitted(self)
        return self.model_.predict(X, history=history)

    def decision_function(self, X: Any, *, history: Any = None) -> np.ndarray:
        """The margin, but for a binary target always in favour of the last of `classes_`, as scikit-learn expects."""
        margin = self.margin(Frame(X), history=history)
        return -margin if margin.ndim == 1 and self.spec_.event == 0 else margin

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None) -> float:
        """The accuracy."""
        return float(accuracy_score(y, self.predict(X, history=history), sample_weight=sample_weight))

    def reasons(self, X: Any, *, history: Any = None) -> Any:
        """Columns `reason_1` to `reason_4`: the inputs that push each row furthest towards the event."""
        check_is_fitted(self)
        return self.model_.reasons(X, history=history)

    def _configured(self, model: Model) -> Model:
        if not isinstance(given := {} if self.wording is None else self.wording, Mapping):
            raise InputError(f"wording must map columns to the text of their reasons, not {brief(given)}")
        wording = {
            key
            if isinstance(key, str) and can_be_worded(key, model.names)
            else self._column(key, model.names, "wording"): words
            for key, words in given.items()
        }
        return replace(super()._configured(model), wording=wording, reference=self.reference)

    def _class_shares(self, classes: tuple[Any, ...], event: int) -> np.ndarray | None:
        return class_shares(self.base_rate, classes, event)
