"""What the three estimators of the weak-to-strong loop share."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from strongvar.errors import InputError
from strongvar.estimators.additive import AdditiveEstimator, Problem
from strongvar.estimators.stages import read_stages
from strongvar.fitting.base_rate import at_base_rate
from strongvar.fitting.baseline import with_baseline
from strongvar.fitting.pipeline import Fitted, fit
from strongvar.fitting.refitting import Refit, refit
from strongvar.model import Model
from strongvar.search.settings import Settings
from strongvar.search.stage import Stage
from strongvar.search.trace import Round
from strongvar.training.passes import RowSource
from strongvar.training.rows import Rows


@dataclass(eq=False, repr=False)
class StrongEstimator(AdditiveEstimator):
    """Finds at most `max_variables` formulas, and fits a model that is the sum of their tables.

    See `AdditiveEstimator` for what a fit leaves behind.
    """

    _: KW_ONLY
    max_rounds: int = Settings.max_rounds
    stages: Sequence[Stage | str] | None = None
    form: Literal["single", "cascade"] = "single"
    retire: Literal["always", "formula"] | None = None
    requirement: float | Callable[[Round], bool] | None = None
    offset_column: Any = None

    def _settings(self) -> Settings:
        return replace(
            super()._settings(),
            max_rounds=self.max_rounds,
            stages=read_stages(self.stages),
            form=self.form,
            retire=self.retire,
            requirement=self.requirement,
        )

    def _fitted(self, problem: Problem) -> tuple[Model, Fitted]:
        p = problem
        fitted = fit(p.training, p.source, p.settings, p.threads, p.validation, p.progress)
        self.trace_ = fitted.trace
        return self._at_base_rate(fitted.model, p.training.rows, p.source), fitted

    def _refitted(self, model: Model, job: Refit) -> Model:
        assert model.head is not None
        if model.head.scale:
            raise InputError("this model is a scorecard: refit it with Scorecard, which keeps its points whole")
        return refit(model, job)

    def _at_base_rate(self, model: Model, rows: Rows, source: RowSource) -> Model:
        head = model.head
        assert head is not None
        shares = self._class_shares(head.classes, head.event)
        if shares is None:
            return model
        return with_baseline(replace(model, head=at_base_rate(head, shares, source)), rows, shares)
