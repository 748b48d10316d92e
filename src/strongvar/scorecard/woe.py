"""Weights of evidence, and the logistic regression on them in which no coefficient is negative."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear, nnls

from strongvar.statistics.losses import Logistic

# The loss, its downhill gradient and its Hessian, in the intercept and then the coefficients.
Newton: TypeAlias = tuple[float, np.ndarray, np.ndarray]

# Each bin is taken to hold this many more rows of the rarer class, among others at the overall rate.
_PRIOR_EVENTS = 1.0
# The precision of a coefficient before any row is seen.
_RIDGE = 4.0
_MOST_STEPS = 25


def smoothed_woe(weight: np.ndarray, events: np.ndarray) -> np.ndarray:
    """ln(share of events / share of non-events) of each bin: finite, and 0 where there are no rows."""
    rate = (events.sum() + 1e-3) / (weight.sum() + 2e-3)
    prior = _PRIOR_EVENTS / min(rate, 1 - rate)
    return np.log((events / rate + prior) / ((weight - events) / (1 - rate) + prior))


def in_order(values: np.ndarray, weight: np.ndarray, rises: Sequence[Sequence[int]]) -> np.ndarray:
    """The nearest values in which the second of each pair of bins is not below the first."""
    if all(values[low] <= values[high] for low, high in rises):
        return values
    steps, root = np.zeros((len(values), len(rises))), np.sqrt(weight / weight.sum() + 1e-6)
    for pair, (low, high) in enumerate(rises):
        steps[low, pair], steps[high, pair] = -1 / root[low], 1 / root[high]
    pooled = values + steps @ nnls(steps, -values * root)[0] / root
    for _ in values:  # Pooled values agree only up to rounding.
        for low, high in rises:
            pooled[high] = max(pooled[high], pooled[low])
    return pooled


def newton_sums(design: np.ndarray, y: np.ndarray, weight: np.ndarray, coefficients: np.ndarray) -> Newton:
    """`design` has a row of ones, then a row per variable."""
    margins = (coefficients @ design)[None]
    (residual,), (curvature,) = Logistic().derivatives(y, margins)
    loss = float(Logistic().values(y, margins) @ weight)
    return loss, design @ (residual * weight), (design * (curvature * weight)) @ design.T


def regress(measure: Callable[[np.ndarray], Newton], start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and the coefficients, and the penalised Hessian there. Each step costs one `measure`."""
    ridge, floor = np.full(len(start), _RIDGE), np.zeros(len(start))
    ridge[0], floor[0] = 1e-9, -np.inf
    point, trial, least = start, start, np.inf
    for _ in range(_MOST_STEPS):
        loss, pull, curvature = measure(trial)
        if (value := loss + ridge @ trial**2 / 2) > least:
            trial = (point + trial) / 2
            continue
        point, least, pull, hessian = trial, value, pull - ridge * trial, curvature + np.diag(ridge)
        root = cholesky(hessian)
        target = solve_triangular(root, pull + hessian @ point, trans="T")
        trial = np.maximum(lsq_linear(root, target, (floor, np.inf), "bvls").x, floor)
        if (trial - point) @ pull < 1e-4:
            return trial, hessian
    return point, hessian
