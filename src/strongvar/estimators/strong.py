"""The three estimators of the weak-to-strong loop: the classifier, the regressor and the transformer."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from strongvar.estimators.additive import AdditiveEstimator
from strongvar.estimators.base import ModelTransformer
from strongvar.estimators.classifier import AdditiveClassifier
from strongvar.fitting.features import out_of_fold_contributions
from strongvar.model import Output
from strongvar.parameters import table as parameters
from strongvar.parameters.kinds import documented
from strongvar.search.settings import Detail, Settings
from strongvar.search.stage import Stage
from strongvar.search.trace import Round
from strongvar.table.losses import Loss, LossName
from strongvar.training.passes import MemorySource
from strongvar.training.threads import Threads


@dataclass(eq=False, repr=False)
class StrongEstimator(AdditiveEstimator):
    """Finds at most `max_variables` formulas, and fits a model that is the sum of their tables."""

    _: KW_ONLY
    detail: Detail = Settings.detail
    max_rounds: int = Settings.max_rounds
    stages: Sequence[Stage | str] | None = None
    form: Literal["single", "cascade"] = "single"
    retire: Literal["always", "formula"] | None = None
    requirement: float | Callable[[Round], bool] | None = None
    offset_column: Any = None

    _parameters = parameters.INPUT | parameters.ADDITIVE | parameters.LOOP | parameters.LOSSES | parameters.FEATURES


@documented
@dataclass(eq=False, repr=False)
class StrongClassifier(AdditiveClassifier, StrongEstimator):
    """A classifier whose log-odds are the sum of a few readable variables.

    Examples
    --------
    >>> X = [[debt, income] for debt in range(1, 31) for income in range(1, 31)]
    >>> model = StrongClassifier().fit(X, [debt > income for debt, income in X])
    >>> model.predict([[25, 5], [5, 25]]).tolist()
    [True, False]
    """


@documented
@dataclass(eq=False, repr=False)
class StrongRegressor(RegressorMixin, StrongEstimator):
    """A regressor whose value is the sum of a few readable variables.

    Under the losses for counts and amounts that sum is the value's logarithm, and for a fraction its log-odds.
    By default the loss is squared error, or Poisson's where the effects on a positive target clearly multiply.

    Examples
    --------
    >>> X = [[debt, income] for debt in range(1, 31) for income in range(1, 31)]
    >>> model = StrongRegressor().fit(X, [2 * debt + income for debt, income in X])
    >>> model.predict([[25, 5]]).round().tolist()
    [55.0]
    """

    _: KW_ONLY
    loss: Literal["auto"] | LossName = "auto"
    power: float = Loss.power
    exposure_column: Any = None

    _task = "regression"

    def predict(self, X: Any, *, history: Any = None) -> Any:
        """The expected value: with an exposure, the total over that."""
        check_is_fitted(self)
        return self.model_.predict(X, history=self._events(history))

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, history: Any = None) -> float:
        """R²."""
        return float(r2_score(y, self.predict(X, history=history), sample_weight=sample_weight))


@documented
@dataclass(eq=False, repr=False)
class StrongFeatures(ModelTransformer, StrongEstimator):
    """Gives a column per variable, for any model downstream: its contribution, or its formula's value.

    `fit_transform` is out-of-fold, and `transform` uses the tables from all rows, so the two differ on the training
    rows.

    Examples
    --------
    >>> X = [[debt, income] for debt in range(1, 31) for income in range(1, 31)]
    >>> StrongFeatures(max_variables=1).fit_transform(X, [debt > income for debt, income in X]).shape
    (900, 1)
    """

    _: KW_ONLY
    output: Literal["contribution", "value"] = "contribution"
    task: Literal["auto", "classification", "regression"] = "auto"
    pos_label: Any = None

    _attributes: ClassVar = {"classes_": "The target's labels, sorted."}

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None, **fit_params: Any) -> Any:
        """Fit, and give each training row its outputs from lookups and tables that did not see its fold."""
        training, fitted = self._fit(X, y, sample_weight, **fit_params)
        if self.output == "value" or fitted.additive is None:
            return self._out_of_fold(X, training)
        with Threads(self.n_jobs) as threads:
            source = training.source or MemorySource(training.rows, threads)
            formulas = out_of_fold_contributions(fitted.additive, training.rows, source)
        return self._out_of_fold(X, training, list(map(Output, self.get_feature_names_out(), formulas)))
