"""Weights of evidence, and the logistic regression on them in which no coefficient is negative."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import nnls

from strongvar.gam.linear import Newton, minimise
from strongvar.preprocessing.encodings import woe

# Each bin is taken to hold this many more rows of the rarer class, among others at the overall rate.
_PRIOR_EVENTS = 1.0
# The precision of a coefficient before any row is seen.
_RIDGE = 4.0


def smoothed_woe(
    weight: np.ndarray, events: np.ndarray, prior_events: float | np.ndarray = _PRIOR_EVENTS
) -> np.ndarray:
    """ln(share of events / share of non-events) of each bin: finite, and 0 where there are no rows."""
    rate = (events.sum() + 1e-9) / (weight.sum() + 2e-9)
    prior = prior_events / min(rate, 1 - rate)
    return woe((events + prior * rate) / (weight + prior), rate)


def information_value(weight: np.ndarray, events: np.ndarray, woes: np.ndarray) -> np.ndarray:
    """Each bin's part of the IV: (share of events − share of non-events) · WOE."""
    others = weight - events
    return np.asarray((events / events.sum() - others / others.sum()) * woes)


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


def regress(measure: Callable[[np.ndarray], Newton], start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The intercept and the coefficients, and the penalised Hessian there. Each step costs one `measure`."""
    ridge, floor = np.full(len(start), _RIDGE), np.zeros(len(start))
    ridge[0], floor[0] = 1e-9, -np.inf
    return minimise(measure, start, ridge, floor)
