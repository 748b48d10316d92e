"""The variables as a transformer, for any model downstream."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from strongvar.estimators.base import ModelTransformer
from strongvar.estimators.strong import StrongEstimator
from strongvar.fitting.features import out_of_fold_contributions, value_outputs
from strongvar.model import Model, Output
from strongvar.search.settings import Settings
from strongvar.training.passes import MemorySource
from strongvar.training.threads import Threads


@dataclass(eq=False, repr=False)
class StrongFeatures(ModelTransformer, StrongEstimator):
    """Gives a column per variable: its contribution or, with `output="value"`, its formula's value.

    `fit_transform` is out-of-fold, and `transform` uses the tables from all rows, so the two differ on the training
    rows. `task` says whether the target is classes or a number; by default its values do. See `StrongEstimator`.
    """

    _: KW_ONLY
    output: Literal["contribution", "value"] = "contribution"
    task: Literal["auto", "classification", "regression"] = "auto"
    pos_label: Any = None

    _task = "auto"

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, **fit_params: Any) -> Any:
        """Fit, and give each training row its outputs from lookups and tables that did not see its fold."""
        training, fitted = self._fit(X, y, sample_weight, **fit_params)
        if self.output == "value":
            return self._out_of_fold(X, training)
        with Threads(self.n_jobs) as threads:
            source = training.source or MemorySource(training.rows, threads)
            formulas = out_of_fold_contributions(fitted, training.rows, source)
        return self._out_of_fold(X, training, list(map(Output, self.get_feature_names_out(), formulas)))

    def _settings(self) -> Settings:
        self._check_choice("output", "contribution", "value")
        self._check_choice("task", "auto", "classification", "regression")
        return super()._settings()

    def _adopt(self, model: Model) -> None:
        super()._adopt(replace(model, outputs=value_outputs(model)) if self.output == "value" else model)
