"""What every estimator shares: its input settings, the way to labelled rows, and scikit-learn's conventions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.sampling import SampledTraining
from strongvar.errors import InputError
from strongvar.formula import Evaluator
from strongvar.model import Model, Output
from strongvar.model.inference import MARKERS
from strongvar.parameters import table as parameters
from strongvar.parameters.kinds import Configured
from strongvar.steps.options import Options, seed_of
from strongvar.steps.reading import Reader
from strongvar.table import Task, frame_like
from strongvar.table.engines import is_spark, spark
from strongvar.training.preparation import Training

_OUTPUTS_AT_ONCE = 128


@dataclass(eq=False, repr=False, kw_only=True)
class TableEstimator(Configured, BaseEstimator):
    """Reads a table with those of the input parameters that a subclass has."""

    categorical: Sequence[Any] | None = None
    numeric: Sequence[Any] | None = None
    special: Sequence[float] | Mapping[Any, Sequence[float]] | None = None
    exclude: Sequence[Any] | None = None
    group_column: Any = None
    time_column: Any = None
    label_delay: str | timedelta | float | None = None
    weight_column: Any = None
    weight_kind: Literal["sampling", "count"] = "sampling"
    n_jobs: int | None = -1
    random_state: Any = 0

    _parameters = parameters.INPUT
    _task: ClassVar[Task] = "auto"
    _folds: ClassVar[int] = 5
    _attributes: ClassVar = {
        "columns_": "How each usable column was read: its kind and its special codes.",
        "left_out_": "The other columns, each with the reason.",
        "notices_": "What the fit noticed in the table, such as leaks and repeated rows.",
        "n_features_in_, feature_names_in_": "The number of the training columns, and their names if they had any.",
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags

    def options(self) -> Options:
        """Its parameters, checked, as the functions of a fit take them."""
        self._check_parameters()
        values = self.get_params(deep=False) | {"random_state": seed_of(self.random_state)}
        values |= {"estimator": type(self).__name__}
        defaults = {field.name: field.default for field in fields(self)} | {"random_state": seed_of(None)}
        return Options(values, defaults, values.get("task", self._task), self._folds)

    def _training(self, reader: Reader) -> Training:
        """The rows with any aggregates. Sets the attributes that say how the table was read."""
        training, frame = reader.training(), reader.frame
        names = [name for name in frame.names if name not in MARKERS]
        self.n_features_in_ = len(names)
        if frame.named:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        schema, self.spec_ = training.schema, training.spec
        self.columns_ = {name: c for name, c in schema.table.columns.items() if name not in self.spec_.roles.keys}
        self.left_out_, self.notices_ = schema.left_out, schema.notices
        return training

    def _input_names(self, input_features: Any = None) -> tuple[str, ...]:
        """The training columns' names, or `input_features` if that agrees with them."""
        check_is_fitted(self, "spec_")
        names = self.spec_.names[: getattr(self, "n_features_in_", None)]
        if input_features is None:
            return names
        given = tuple(map(str, input_features))
        if hasattr(self, "feature_names_in_") and given != names:
            raise InputError("input_features is not equal to feature_names_in_")
        if len(given) != len(names):
            raise InputError(f"input_features should have length equal to the {len(names)} columns, not {len(given)}")
        return given


class ModelTransformer(TransformerMixin, TableEstimator):
    """A transformer whose fitted state is `model_`. A subclass writes `fit`, and may write `fit_transform`."""

    model_: Model

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def transform(self, X: Any, *, history: Any = None) -> Any:
        """The outputs, from the frozen tables: a frame of X's kind, or a matrix for an array."""
        check_is_fitted(self)
        return self.model_.transform(X, history=history)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The outputs' names."""
        check_is_fitted(self)
        names = dict(zip(self._input_names(), self._input_names(input_features), strict=True))

        def renamed(found: re.Match[str]) -> str:
            return names.get(found[0], found[0])

        # An array's columns are called x0, x1 and so on, and only those can be given other names.
        return np.array([re.sub(r"\bx\d+(?![^\W_])", renamed, output.name) for output in self._outputs()], dtype=object)

    def save(self, path: str | Path) -> None:
        """Write the model file, which `load` reads."""
        check_is_fitted(self)
        self.model_.save(path)

    def _outputs(self) -> tuple[Output, ...]:
        model = self.model_
        return model.contribution_outputs if model.head and not model.outputs else model.outputs

    def _out_of_fold(self, X: Any, training: Training, held_out: Sequence[Output] | None = None) -> Any:
        """What `fit_transform` returns: the training rows' outputs, from their lookups' held-out values.

        `held_out` may give other formulas for them. Rows of weight zero taught nothing, so they get the frozen values.
        A copy gets the values of its original.
        """
        held_out = self._outputs() if held_out is None else held_out
        if isinstance(training, SampledTraining):
            if not is_spark(X):
                raise InputError("the outputs for a streamed table do not fit in memory: fit, then transform batches")
            return spark("scoring").out_of_fold(X, training.joined, training.labeller, held_out, self._outputs())
        outputs: dict[str, np.ndarray] = {}
        # An evaluator keeps every node's values, which for thousands of outputs would take twice their memory.
        for start in range(0, len(held_out), _OUTPUTS_AT_ONCE):
            evaluate = Evaluator(training.schema.table, training.rows.fold)
            outputs |= {output.name: evaluate(output.formula) for output in held_out[start : start + _OUTPUTS_AT_ONCE]}
        if (places := training.places) is None:
            return frame_like(X, outputs, len(training.rows))
        frozen = Evaluator(self.model_.read(training.joined))
        everywhere = {o.name: np.where(places < 0, frozen(o.formula), outputs[o.name][places]) for o in self._outputs()}
        return frame_like(X, everywhere, len(places))
