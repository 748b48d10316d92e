"""What the classifier and the scorecard share: probabilities, the base rate and reasons."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import as_dataset
from strongvar.errors import InputError
from strongvar.estimators.additive import AdditiveEstimator
from strongvar.estimators.cutting import with_cutoff
from strongvar.estimators.editing import logged
from strongvar.fitting.base_rate import class_shares
from strongvar.model import Model
from strongvar.model.reasons import Reference
from strongvar.model.reasons_file import read_wording, write_reasons
from strongvar.model.wording import can_be_worded
from strongvar.table import Frame, read_target
from strongvar.table.text import brief
from strongvar.training.preparation import Roles, weighted


@dataclass(eq=False, repr=False)
class AdditiveClassifier(ClassifierMixin, AdditiveEstimator):
    """Its margins are log-odds."""

    _: KW_ONLY
    pos_label: Any = None
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None
    base_rate: float | Mapping[Any, float] | None = None
    wording: Mapping[Any, Any] | str | Path | None = None
    reference: Reference = "average"

    _attributes: ClassVar = {
        "classes_": "The target's labels, sorted.",
    }

    _task = "classification"

    def predict_proba(self, X: Any, *, history: Any = None) -> Any:
        """A column per class, in the order of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(X, history=history)

    def predict_log_proba(self, X: Any, *, history: Any = None) -> np.ndarray:
        """The logarithms of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(Frame(X), history=history)))

    def predict(self, X: Any, *, history: Any = None) -> Any:
        """The event beyond any cut-off, or else the likeliest class."""
        check_is_fitted(self)
        return self.model_.predict(X, history=history)

    def decision_function(self, X: Any, *, history: Any = None) -> np.ndarray:
        """The margin, but for a binary target always in favour of the last of `classes_`, as scikit-learn expects."""
        margin = self.margin(Frame(X), history=history)
        return -margin if margin.ndim == 1 and self.model_.head and self.model_.head.event == 0 else margin

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None) -> float:
        """The accuracy."""
        return float(accuracy_score(y, self.predict(X, history=history), sample_weight=sample_weight))

    def reasons(self, X: Any, *, history: Any = None) -> Any:
        """Columns `reason_1` to `reason_4`: the inputs that push each row furthest towards the event."""
        check_is_fitted(self)
        return self.model_.reasons(X, history=history)

    def write_reasons(self, path: str | Path) -> None:
        """A CSV or Excel file in which to write each reason's words and code, for `reword` or as `wording`."""
        check_is_fitted(self)
        write_reasons(self.model_, path)

    def reword(self, wording: Mapping[str, Any] | str | Path) -> Self:
        """Give the reasons these words and codes, in place of any that they had."""
        check_is_fitted(self)
        texts, codes = read_wording(wording)
        self.model_.named_outputs("reasons")  # Refuses a model that has none.
        model = self.model_.configure(wording=texts, codes=codes)
        self._adopt(logged(model, {"edit": f"gave {len(texts)} reasons their words, and {len(codes)} a code"}))
        return self

    def choose_cutoff(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        score: float | None = None,
        approval_rate: float | None = None,
        bad_rate: float | None = None,
        gain: float | str | None = None,
        loss: float | str | None = None,
        model: Model | None = None,
        history: Any = None,
    ) -> Self:
        """Store a cut-off, beyond which `predict` and every export's `label` give the event.

        `score` is the fewest points, or the highest probability, to approve. `approval_rate` is met as nearly as these
        rows allow, and `bad_rate` is the most among the approved. `gain` and `loss` are amounts or columns: what a good
        loan earns and a bad one costs. Given alone, they choose the most profit.
        """
        extra = [name for name in (gain, loss) if isinstance(name, str)]
        given = self._labelled(model, X, y, sample_weight, history, extra)
        self._adopt(
            with_cutoff(given, {"score": score, "approval_rate": approval_rate, "bad_rate": bad_rate}, gain, loss)
        )
        return self

    def _configured(self, model: Model) -> Model:
        wording, codes = (
            {
                key
                if isinstance(key, str) and can_be_worded(key, model.names)
                else self._column(key, model.names, "wording"): words
                for key, words in given.items()
            }
            for given in read_wording(self.wording)
        )
        return replace(super()._configured(model), wording=wording, codes=codes, reference=self.reference)

    def _weights(self, X: Any, y: Any, sample_weight: Any) -> Any:
        if self.class_weight is None:
            return sample_weight
        if as_dataset(X) or self.weight_column is not None:
            raise InputError("class_weight needs a table in memory and no weight_column: put it into that column")
        frame, weight = weighted(X, sample_weight, Roles())
        target = read_target(y, frame, "classification")
        order = target.classes[:: 1 if target.event else -1]
        classes = target.values.astype(np.intp)
        if isinstance(given := self.class_weight, Mapping):
            if not given.keys() <= {*order}:
                raise InputError(
                    f"class_weight names {brief(list(given))}, but the classes are {brief(list(target.classes))}"
                )
            factors = np.array([given.get(label, 1) for label in order], float)
        else:
            factors = weight.sum() / len(order) / np.bincount(classes, weight)
        everywhere = np.zeros(frame.all_rows)
        everywhere[slice(None) if frame.kept is None else frame.kept] = weight * factors[classes]
        return everywhere

    def _class_shares(self, classes: tuple[Any, ...], event: int) -> np.ndarray | None:
        return class_shares(self.base_rate, classes, event)
