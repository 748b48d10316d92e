"""Newton's method for a few bounded coefficients, whose derivatives come from a pass or from rows in memory."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

# The loss, its downhill gradient and its Hessian.
Newton: TypeAlias = tuple[float, np.ndarray, np.ndarray]

_MOST_STEPS = 25


def minimise(
    measure: Callable[[np.ndarray], Newton],
    start: np.ndarray,
    ridge: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray | float = np.inf,
    tolerance: float = 1e-4,
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and the penalised Hessian there. Each step costs one `measure`."""
    point, trial, least = start, start, np.inf
    for _ in range(_MOST_STEPS):
        loss, gradient, curvature = measure(trial)
        if (value := loss + ridge @ trial**2 / 2) > least:
            trial = (point + trial) / 2
            continue
        point, least, gradient, hessian = trial, value, gradient - ridge * trial, curvature + np.diag(ridge)
        root = cholesky(hessian)
        target = solve_triangular(root, gradient + hessian @ point, trans="T")
        trial = lsq_linear(root, target, (lower, upper), "bvls").x.clip(lower, upper)
        if (trial - point) @ gradient < tolerance:
            return trial, hessian
    return point, hessian
