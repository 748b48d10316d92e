"""The lasso as a screener."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from strongvar.gam.linear import Newton, minimise
from strongvar.parameters.kinds import Part, documented, number, whole
from strongvar.screeners.regression import Regression, screen
from strongvar.search.state import Candidate, State

# Each penalty on the path is this share of the one before.
_STEP = 0.8
_LONGEST_PATH = 60
# How many of the candidates that want a coefficient are let in at a time.
_BATCH = 30


@documented
@dataclass(frozen=True)
class Lasso(Part):
    """Picks what keeps a coefficient when the mean loss is charged `alpha` times the coefficients' absolute sum.

    Candidates are standardised, and a squared error is halved, as in scikit-learn. The penalty stays higher where more
    than `most` would be new.

    Examples
    --------
    >>> model = StrongClassifier(stages=[Stage(Woe(), Lasso(most=5))]).fit(X, y)
    """

    alpha: float | None = None
    most: int = 10

    _parameters: ClassVar = {
        "alpha": number("By default, the penalty that keeps out all useless candidates 19 times in 20.", 0).also(None),
        "most": whole("The most new picks a round.", 1),
    }

    def screen(self, candidates: Sequence[Candidate], state: State) -> dict[Candidate, float]:
        asked = None if self.alpha is None else self.alpha * state.rows.weight.sum() / state.model.objective.scale
        return screen(candidates, state, lambda regression: self._select(regression, asked), self.most)

    def _select(self, regression: Regression, asked: float | None) -> dict[int, float]:
        start, coefficients = regression.fit([]), np.zeros(len(regression.X))
        intercept, residual = float(start.coefficients[0]), start.residual
        penalty, critical = float(regression.useful(regression.grads(residual)).max()), regression.critical(0.05, True)
        for _ in range(_LONGEST_PATH):
            active = np.flatnonzero(coefficients).tolist()
            noise = np.sqrt(start.curvature.sum() * regression.dispersion(residual, start.curvature, len(active)))
            least = critical * noise if asked is None else asked
            if penalty <= least * 1.001 or regression.newcomers(active) >= self.most:
                break
            penalty = max(penalty * _STEP, least)
            intercept, residual = _solve(regression, penalty, intercept, coefficients, residual)
        return {index: float(coefficients[index]) for index in np.flatnonzero(coefficients).tolist()}


def _solve(
    regression: Regression, penalty: float, intercept: float, coefficients: np.ndarray, residual: np.ndarray
) -> tuple[float, np.ndarray]:
    """Move the coefficients to this penalty's optimum, and return the intercept and the residual there.

    With each coefficient's sign fixed, the penalty is linear and the problem smooth. A candidate at 0 whose gradient
    then exceeds the penalty joins with the sign of that gradient, until none does.
    """
    for turn in range(100):
        grads = regression.grads(residual)
        excess = np.where(coefficients, 0, regression.useful(grads) - penalty * 1.001)
        joining = np.argsort(-excess, kind="stable")[: min(np.count_nonzero(excess > 0), _BATCH)]
        if turn and not len(joining):
            break
        active = np.append(np.flatnonzero(coefficients), joining)
        signs = np.sign(np.where(coefficients, coefficients, grads)[active])
        design = regression.design(active.tolist()) * np.append(1, signs)[:, None]
        found = _descend(regression, design, penalty, np.append(intercept, np.abs(coefficients[active])))
        intercept, coefficients[active] = float(found[0]), found[1:] * signs
        residual = regression.derivatives(found @ design)[0]
    return intercept, residual


def _descend(regression: Regression, design: np.ndarray, penalty: float, start: np.ndarray) -> np.ndarray:
    slope = penalty * (np.arange(len(start)) > 0)

    def measure(point: np.ndarray) -> Newton:
        loss, gradient, hessian = regression.newton_sums(design, point)
        return loss + slope @ point, gradient - slope, hessian

    ridge = np.full(len(start), 1e-9 * regression.weight.sum())  # Candidates may be collinear.
    return minimise(measure, start, ridge, np.append(-np.inf, np.zeros(len(start) - 1)), tolerance=1e-8)[0]
