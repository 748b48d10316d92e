"""Fitting a few coefficients, whose derivatives come from a pass or from rows in memory."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from strongvar.gam.families import Family

# The loss, its downhill gradient and its Hessian.
Newton: TypeAlias = tuple[float, np.ndarray, np.ndarray]

_MAX_STEPS = 50


def newton_sums(
    family: Family,
    design: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    coefficients: np.ndarray,
    offset: np.ndarray | float = 0.0,
) -> Newton:
    """For a family of one margin. `design` has a row per coefficient."""
    margins = (offset + coefficients @ design)[None]
    (residual,), (curvature,) = family.derivatives(y, margins)
    loss = float(family.values(y, margins) @ weight)
    return loss, design @ (residual * weight), (design * (curvature * weight)) @ design.T


def minimise(
    measure: Callable[[np.ndarray], Newton],
    start: np.ndarray,
    ridge: np.ndarray,
    lower: np.ndarray | float = -np.inf,
    upper: np.ndarray | float = np.inf,
    tolerance: float = 1e-4,
) -> tuple[np.ndarray, np.ndarray]:
    """By Newton's method: the coefficients, and the penalised Hessian there. Each step costs one `measure`."""
    point, trial, best = start, start, np.inf
    for _ in range(_MAX_STEPS):
        loss, gradient, curvature = measure(trial)
        if (value := loss + ridge @ trial**2 / 2) > best:
            trial = (point + trial) / 2
            continue
        point, best, gradient, hessian = trial, value, gradient - ridge * trial, curvature + np.diag(ridge)
        root = cholesky(hessian)
        target = solve_triangular(root, gradient + hessian @ point, trans="T")
        trial = solve_triangular(root, target)
        if (trial < lower).any() or (trial > upper).any():
            trial = lsq_linear(root, target, (lower, upper), "bvls").x.clip(lower, upper)
        if (trial - point) @ gradient < tolerance:
            return trial, hessian
    return point, hessian


def without(coefficients: np.ndarray, inverse: np.ndarray, at: int) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and the inverse Hessian once this one is held at 0, to second order."""
    share = inverse[at] / inverse[at, at]
    return coefficients - share * coefficients[at], inverse - np.outer(share, inverse[at])


def lbfgs_direction(
    gradient: np.ndarray, history: Sequence[tuple[np.ndarray, np.ndarray]], solve: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The gradient through the inverse Hessian that `solve` guesses, corrected by earlier steps and their changes."""
    shares = []
    for step, change in reversed(history):
        shares.append(step @ gradient / (step @ change))
        gradient = gradient - shares[-1] * change
    direction = solve(gradient)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction = direction + step * (share - change @ direction / (step @ change))
    return direction
