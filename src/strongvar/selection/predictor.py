"""Any scikit-learn estimator, fitted on typed rows and asked for margins."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from strongvar.errors import InputError, StrongvarError
from strongvar.gam.families import Family, family_for
from strongvar.selection.design import Framed, Library, Matrix
from strongvar.table.losses import Loss
from strongvar.training.rows import Rows

# A model that is certain and wrong costs this probability's logarithm, not infinity.
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Problem:
    """What the rows do not say: the target's classes and event, the seed, the frame's names and library, the loss."""

    classes: tuple[Any, ...] = ()
    event: int = 1
    seed: int = 0
    names: tuple[str, ...] = ()
    library: Library = "pyarrow"
    loss: Loss | None = None

    @property
    def family(self) -> Family:
        return family_for(len(self.classes), self.loss)

    @property
    def labels(self) -> np.ndarray:
        """The class that each value of `Rows.y` stands for."""
        return np.array(self.classes[::-1] if len(self.classes) == 2 and self.event == 0 else self.classes)


def steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for _, step in estimator.steps if step not in (None, "passthrough") for inner in steps(step)]


def design_for(estimator: Any, rows: Rows, names: Sequence[str], problem: Problem) -> Matrix | Framed:
    """A frame for an estimator that encodes its own input. Otherwise a matrix, with NaN only if it takes that."""
    chain = steps(estimator)
    if any(_encodes(step) for step in chain):
        return Framed.learn(rows, names, problem.names, problem.library)
    imputes = isinstance(chain[0], SimpleImputer | KNNImputer)
    return Matrix.learn(rows, names, imputes or all(get_tags(step).input_tags.allow_nan for step in chain))


def _encodes(step: Any) -> bool:
    takes = get_tags(step).input_tags
    own = type(step).__module__.startswith("strongvar.")
    return own or isinstance(step, ColumnTransformer) or (hasattr(step, "transform") and takes.categorical)


@dataclass(frozen=True, eq=False)
class Predictor:
    """An unfitted estimator or, from `fit`, a fitted one. With no estimator, `constant` holds its margins."""

    estimator: Any
    problem: Problem
    constant: np.ndarray | None = None

    @classmethod
    def of(cls, estimator: Any, problem: Problem) -> "Predictor":
        """A copy whose open seeds are fixed, so that results repeat, and which leaves the other cores to other fits."""
        copy = clone(estimator)
        unset = [name for name, value in copy.get_params().items() if value is None]
        settled = {"random_state": problem.seed % 2**31, "n_jobs": 1}
        if not any(kind.__module__.startswith("lightgbm.") for kind in type(steps(copy)[-1]).__mro__):
            del settled["n_jobs"]  # Elsewhere None is one core, or as many as OpenMP is allowed.
        chosen = {name: settled[key] for name in unset if (key := name.rpartition("__")[2]) in settled}
        return cls(copy.set_params(**chosen), problem)

    def fit(self, X: Any, rows: Rows) -> "Predictor":
        if not X.shape[1]:
            return Predictor(None, self.problem, self.problem.family.start(rows.y, rows.weight))
        y = self.problem.labels[rows.y.astype(np.intp)] if self.problem.classes else rows.y
        weights = {} if (rows.weight == 1).all() else {_weight_parameter(self.estimator): rows.weight}
        return Predictor(clone(self.estimator).fit(X, y, **weights), self.problem)

    def margins(self, X: Any) -> np.ndarray:
        """As the losses take them: values, the event's log-odds, or a row of log-probabilities per class."""
        model, labels = self.estimator, self.problem.labels
        if self.constant is not None:
            return np.repeat(self.constant[:, None], X.shape[0], axis=1)
        if not len(labels):
            return np.asarray(model.predict(X), np.float64).reshape(1, -1)
        if hasattr(model, "predict_proba"):
            least = np.finfo(float).tiny if len(labels) == 2 else _LEAST_PROBABILITY
            seen = np.log(np.maximum(np.asarray(model.predict_proba(X), np.float64).T, least))
        elif hasattr(model, "decision_function"):
            seen = np.asarray(model.decision_function(X), np.float64).T
            seen = np.stack([-seen / 2, seen / 2]) if seen.ndim == 1 else seen
        else:
            seen = np.where(model.classes_[:, None] == model.predict(X), 0.0, np.log(_LEAST_PROBABILITY))
        margins = np.tile(seen.max(axis=0) + np.log(_LEAST_PROBABILITY), (len(labels), 1))
        margins[[labels.tolist().index(label) for label in model.classes_.tolist()]] = seen
        return margins[1:] - margins[:1] if len(labels) == 2 else margins


def _weight_parameter(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_parameter(last)}"
    # A search passes what it does not know on to the estimator that it wraps.
    if not has_fit_parameter(estimator, "sample_weight") and not hasattr(estimator, "estimator"):
        raise InputError(f"{type(estimator).__name__} takes no sample_weight, so it cannot be fitted on weighted rows")
    return "sample_weight"


@contextmanager
def failure(task: str) -> Iterator[None]:
    """Turns whatever an estimator raises into one line that says which fit it was."""
    try:
        yield
    except Exception as error:
        kind = "" if isinstance(error, StrongvarError) else f"{type(error).__name__}: "
        raise StrongvarError(f"{task} failed: {kind}{' '.join(str(error).split())[:300]}") from error
