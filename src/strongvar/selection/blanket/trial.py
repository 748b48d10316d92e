"""Trying weak columns one at a time, on a predictor that starts from the strong ones."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from strongvar.errors import InputError
from strongvar.search.trace import Progress
from strongvar.selection.blanket.settings import BlanketSettings
from strongvar.selection.design import Framed, Matrix
from strongvar.selection.predictor import Predictor, design_for, failure
from strongvar.training.rows import Rows

# The noise of a gain, in its standard errors.
_STANDARD_ERRORS = 2.0
# Few held-out rows cannot prove even a large gain. A column that is related to the target needs only this share of
# the loss, or else the trial would keep the lucky columns and not the useful ones.
_USEFUL_SHARE = 0.003


@dataclass(frozen=True)
class Trial:
    """`gain` is the fall in the held-out loss (log loss, or half the squared error) that the column brought."""

    column: str
    gain: float
    tolerance: float
    kept: bool


def try_weak(
    sample: Rows,
    held: np.ndarray,
    strong: list[str],
    weak: list[str],
    p_values: Mapping[str, float],
    settings: BlanketSettings,
    progress: Progress,
) -> list[Trial]:
    """Fit on the rows that are not `held`, and measure on those that are. The weak columns come in their turn.

    `p_values` are those of all columns' association with the target, among which `alpha` is divided.
    """
    problem, tried = settings.problem, weak[: settings.max_trials]
    if not tried or not held.any() or len(np.unique(sample.y[~held])) < 2:
        return []
    names, unit = [name for name in sample.table.columns if name in {*strong, *tried}], 1.0
    design: Matrix | Framed
    if settings.estimator is None:
        estimator, design = _neural_network(bool(problem.classes)), Matrix.learn(sample, names, ranked=True)
        if not problem.classes:
            unit = float(sample.y.std())
            sample = replace(sample, y=(sample.y - sample.y.mean()) / unit)
    else:
        estimator, design = settings.estimator, design_for(settings.estimator, sample, names, problem)
    predictor = Predictor.of(estimator, problem)
    training, testing = (sample.take(np.flatnonzero(side), lazily=True) for side in (~held, held))
    train, asked = design.read(training.table), design.read(testing.table)

    def losses(absent: set[str]) -> np.ndarray:
        with failure("the trial of weak columns"):
            fitted = predictor.fit(design.without(train, absent), training)
            found = problem.family.values(testing.y, fitted.margins(design.without(asked, absent)))
            if not np.isfinite(found).all():
                raise InputError("the estimator's predictions are not finite")
        return found * unit**2

    absent, trials = set(tried), list[Trial]()
    with warnings.catch_warnings(), threadpool_limits(1, "blas"):
        if settings.estimator is None:  # Its few iterations are part of its regularisation.
            warnings.simplefilter("ignore", ConvergenceWarning)
        best = losses(absent)
        for name in tried:
            progress(f"trying weak column {len(trials) + 1} of {len(tried)}")
            found = losses(absent - {name})
            gain, error = _mean_and_error(best - found, testing)
            tolerance = _STANDARD_ERRORS * error if settings.tolerance == "noise" else settings.tolerance
            if settings.tolerance == "noise" and p_values[name] < settings.alpha / len(p_values):
                tolerance = min(tolerance, _USEFUL_SHARE * float(np.average(best, weights=testing.weight)))
            trials.append(Trial(name, gain, tolerance, gain > tolerance))
            if gain > tolerance:
                absent, best = absent - {name}, found
    return trials


def _neural_network(classes: bool) -> Any:
    """Small, penalised and fitted on full batches, so that two fits differ by their columns more than by their luck."""
    return (MLPClassifier if classes else MLPRegressor)(
        hidden_layer_sizes=(16,), activation="tanh", solver="lbfgs", alpha=5.0, max_iter=80
    )


def _mean_and_error(values: np.ndarray, rows: Rows) -> tuple[float, float]:
    """A weighted mean and its standard error, where the rows of one group err together."""
    mean = float(np.average(values, weights=rows.weight))
    return mean, rows.sum_variance(values - mean) ** 0.5 / float(rows.weight.sum())
