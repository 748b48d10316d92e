"""What the two encoders share: fitting to a model without a head, and out-of-fold training values."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from sklearn.base import clone

from strongvar.encoders.candidates import candidates
from strongvar.errors import InputError
from strongvar.estimators.base import ModelTransformer
from strongvar.model import Model
from strongvar.search.state import Candidate, State
from strongvar.steps.reading import Reader
from strongvar.table import Task
from strongvar.training.passes import RowSource, Unsharded
from strongvar.training.preparation import DataSpec, Training
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads


@dataclass(eq=False, repr=False, kw_only=True)
class Encoder(ModelTransformer):
    smoothing: float | Literal["auto"] = "auto"
    max_levels: int = 50_000
    cv: int = 5
    task: Task = "auto"
    pos_label: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None) -> Self:
        """Learn the encodings from these rows."""
        self._fit(X, y, sample_weight, history)
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, *, history: Any = None) -> Any:
        """Fit, and give the training rows' outputs. Target encodings among them are out-of-fold.

        So it differs from `fit(X, y).transform(X)`, whose encodings have seen each row's own label.
        """
        return self._out_of_fold(X, self._fit(X, y, sample_weight, history))

    def propose(self, state: State) -> list[Candidate]:
        """As a stage's constructor: the outputs that it would give for the columns in the pool.

        The loop has read the table, and learns every encoding again from all rows, so it sets their smoothing.
        """
        self._check_parameters()
        if self.smoothing != "auto" or getattr(self, "prior_weight", None) is not None:
            raise InputError(f"in a stage, {type(self).__name__} takes neither smoothing nor prior_weight")
        encoder = clone(self).set_params(n_jobs=state.threads.count, max_levels=state.settings.max_levels)
        key = (id(self), state.focus, *state.pool)
        return state.remember(key, lambda: candidates(encoder._encode, state))  # noqa: SLF001 (its own copy)

    def _fit(self, X: Any, y: Any, sample_weight: Any, history: Any) -> Training:
        training = self._training(Reader(replace(self.options(), folds=self.cv), X, y, sample_weight, history))
        with Threads(self.n_jobs) as threads:
            self._fit_source(training, training.source or Unsharded(training.rows, threads))
        return training

    def _fit_source(self, sample: Training, source: RowSource) -> None:
        """Set `model_`, from a sample in memory and all rows, wherever they are."""
        if not sample.rows.table.columns:
            reasons = "; ".join(f"{name}: {why}" for name, why in list(sample.schema.left_out.items())[:3])
            raise InputError(f"no column is left to encode ({reasons})")
        model = replace(self._encode(sample.rows, source, sample.spec), names=sample.spec.names)
        self.model_ = model.reading(sample.spec.histories)

    def _encode(self, sample: Rows, source: RowSource, spec: DataSpec) -> Model:
        raise NotImplementedError
