"""What every estimator shares: its input settings, the way to labelled rows, and scikit-learn's conventions."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from strongvar.datasets.joined import joined
from strongvar.datasets.sampling import SEARCH_ROWS, Sample, SampledTraining, as_dataset, header, target_name
from strongvar.datasets.survey import Sampler
from strongvar.errors import InputError, StrongvarWarning
from strongvar.estimators.wishes import of_rows, wishes
from strongvar.fitting.histories import find_aggregates
from strongvar.formula import Evaluator
from strongvar.formula.parsing import looks_like_formula
from strongvar.history.logs import Log
from strongvar.history.opening import open_all
from strongvar.model import Model, Output
from strongvar.parameters import table as parameters
from strongvar.parameters.kinds import Configured
from strongvar.table import Frame, Hints, Task, frame_like
from strongvar.table.engines import is_spark, spark
from strongvar.table.hints import column_name, column_names, listed
from strongvar.table.losses import Loss, suggestion
from strongvar.table.names import names_protected
from strongvar.table.text import brief
from strongvar.training.preparation import Roles, Training, prepare
from strongvar.training.threads import Threads

_OUTPUTS_AT_ONCE = 128


@dataclass(eq=False, repr=False, kw_only=True)
class TableEstimator(Configured, BaseEstimator):
    """Beside its own parameters, it reads those of these that a subclass has: `pos_label`, `offset_column`,
    `search_rows`, `task`, which settles a task that is left open, and `monotone`, whose columns are never codes.
    """

    categorical: Sequence[Any] | None = None
    numeric: Sequence[Any] | None = None
    special: Sequence[float] | Mapping[Any, Sequence[float]] | None = None
    exclude: Sequence[Any] | None = None
    group_column: Any = None
    time_column: Any = None
    weight_column: Any = None
    weight_kind: Literal["sampling", "count"] = "sampling"
    n_jobs: int | None = -1
    random_state: Any = 0

    _parameters = parameters.INPUT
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

    def _training(
        self, X: Any, y: Any, sample_weight: Any, task: Task, folds: int = 5, history: Any = None, search: bool = True
    ) -> Training:
        """Understand X, warn of leaks, and set the attributes that say how the table was read.

        Of a Spark DataFrame or a streamed table, where y names the target, the rows are a sample. With `search`, they
        get the histories' best aggregates as further columns.
        """
        self._check_parameters()
        setting = self.get_params(deep=False).get
        frame, logs = header(X, y), open_all(history, y if isinstance(y, str) else getattr(y, "name", None))
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected; its one column is the target."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        if task == "auto":
            task = setting("task") or task
        seed, sample_weight = seed_of(self.random_state), self._weights(X, y, sample_weight)
        hints, roles = self._hints(frame, logs), self._roles(frame, logs)

        def label(X: Any, hints: Hints) -> Training:
            return self._label(X, y, sample_weight, task, setting("pos_label"), hints, roles, folds, seed)

        X = X if as_dataset(X) else frame
        if is_spark(X) and not history:  # Events are matched by their instants, which no clock change reorders.
            X = spark("columns").wall_clock(X, X.columns)
        training = label(X, hints)
        doubts: list[str] = []
        if logs and search:
            asked = wishes(self.get_params(deep=False), frame, hints, [*listed(roles.weight)], logs)
            with Threads(self.n_jobs) as threads:
                found = find_aggregates(training, logs, asked, threads)
            if found.histories:
                X = joined(X, found.histories, logs)
                training = label(X, found.typing(hints))
            training, doubts = found.noted(training), found.warnings
        notices = [suggestion(training.rows.y)] if setting("loss") == "squared" else []
        notices += [_unprotected(training)] if hasattr(self, "protected") else []
        left_out = training.schema.left_out | dict.fromkeys(column_names(frame, setting("protected"), ""), "protected")
        schema = replace(training.schema, notices=(*training.schema.notices, *filter(None, notices)), left_out=left_out)
        training = replace(training, schema=schema)
        for notice in (*schema.notices[: len(schema.leaks)], *doubts):
            warnings.warn(notice, StrongvarWarning, stacklevel=3)
        self.n_features_in_ = len(frame.names)
        if frame.named:
            self.feature_names_in_ = np.array(frame.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        self.columns_ = {name: c for name, c in schema.table.columns.items() if name not in training.spec.roles.keys}
        self.left_out_, self.notices_ = schema.left_out, schema.notices
        self.spec_ = training.spec
        return replace(training, joined=X)

    def _label(
        self, X: Any, y: Any, weight: Any, task: Task, pos_label: Any, hints: Hints, roles: Roles, folds: int, seed: int
    ) -> Training:
        if (dataset := as_dataset(X)) is None:
            return prepare(X, y, weight, task, pos_label, hints, roles, folds, seed, self.n_jobs)
        sampler = Sampler(target_name(dataset, y, weight), roles, task != "regression", seed)
        sample = Sample.draw(dataset, sampler, set(dataset.names).difference(hints.exclude), *self._sampling())
        return sample.labelled(task, pos_label, hints, roles, folds, seed)

    def _weights(self, X: Any, y: Any, sample_weight: Any) -> Any:
        return sample_weight

    def _sampling(self) -> tuple[int, int | None]:
        """`search_rows`, which bounds the sample of a table that is not in memory, and `n_jobs`."""
        setting = self.get_params(deep=False).get
        return setting("search_rows") or SEARCH_ROWS, self.n_jobs

    def _hints(self, frame: Frame, histories: Collection[str] = ()) -> Hints:
        setting = of_rows(self.get_params(deep=False), frame.names, histories).get
        categorical, numeric, exclude = (
            column_names(frame, setting(name), name) for name in ("categorical", "numeric", "exclude")
        )
        if isinstance(monotone := setting("monotone"), Mapping):
            held = [name for name in monotone if not looks_like_formula(name, frame.names)]
            numeric |= column_names(frame, held, "monotone") - categorical
        exclude |= column_names(frame, setting("protected"), "protected")
        numeric |= column_names(frame, [name for pair in setting("places") or () for name in pair], "places")
        text = sorted(column_names(frame, setting("text"), "text")) if hasattr(self, "text") else None
        special = setting("special")
        return Hints(
            sorted(categorical), () if special is None else special, sorted(exclude), sorted(numeric), text=text
        )

    def _roles(self, frame: Frame, logs: Mapping[str, Log] | None = None) -> Roles:
        """A history's key is a feature only where the user declares it one."""
        setting = self.get_params(deep=False).get
        given = {
            f"{role}_column": setting(f"{role}_column") for role in ("group", "time", "offset", "weight", "exposure")
        }
        group, time, offset, weight, exposure = (
            None if c is None else column_name(frame, c, name) for name, c in given.items()
        )
        keys = [
            column_name(frame, own, f"the key of the history {brief(name)}")
            for name, log in (logs or {}).items()
            for own, _ in log.history.keys
        ]
        declared = [
            group,
            time,
            *(key for name in ("categorical", "numeric", "force") for key in listed(setting(name))),
        ]
        keys = [key for key in dict.fromkeys(keys) if key not in declared]
        loss = Loss(setting("loss") or "squared", float(setting("power") or Loss.power))
        return Roles(
            group,
            time,
            offset,
            weight,
            self.weight_kind == "count",
            tuple(keys),
            time if logs else None,
            exposure,
            loss,
        )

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


def _unprotected(training: Training) -> str:
    names = ", ".join(map(brief, filter(names_protected, training.rows.table.columns)))
    advice = "declared protected, a column feeds no variable, and the report compares its groups"
    return f"by name, {names} may be protected in lending: {advice}" * bool(names and len(training.target.classes) == 2)


def seed_of(random_state: Any) -> int:
    """None is 0: the same data and settings always give the same model."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or (isinstance(random_state, Integral) and 0 <= int(random_state) < 2**63):
        return int(random_state or 0)
    raise InputError(f"random_state must be None, a whole number from 0, or a RandomState, not {brief(random_state)}")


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
