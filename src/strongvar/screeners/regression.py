"""The linear or logistic regression that the lasso, stepwise and significance screeners select in."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logsumexp, ndtri

from strongvar.formula import Cells
from strongvar.gam.families import Family, Logistic, Squared
from strongvar.gam.linear import Newton, minimise, newton_sums, without
from strongvar.search.state import Candidate, State

# The matrix of candidates holds about this many numbers at most. Past that, the weakest on their own are left out.
_MOST_NUMBERS = 1 << 27
# Keeps a coefficient finite, and its test meaningful, where a candidate separates the classes.
_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class Fit:
    """A regression on some candidates. Coefficients and `inverse`, of the Hessian, have the intercept first.

    `residual` and `curvature` are weighted. Sums of residuals vary `dispersion` times as much as the curvature says.
    """

    active: list[int]
    coefficients: np.ndarray
    inverse: np.ndarray
    residual: np.ndarray
    curvature: np.ndarray
    dispersion: float

    @property
    def z(self) -> np.ndarray:
        """Each candidate's coefficient over its standard error."""
        return (self.coefficients / np.sqrt(self.inverse.diagonal() * self.dispersion))[1:]


@dataclass(frozen=True, eq=False)
class Regression:
    """`X` has a standardised row per candidate, and the first `rivals` of them are earlier picks.

    `signs` is 1 or -1 where a coefficient must have that sign. `tested` counts all candidates, with any left out.
    """

    X: np.ndarray
    y: np.ndarray
    offset: np.ndarray
    weight: np.ndarray
    family: Family
    signs: np.ndarray
    rivals: int
    tested: int
    inflation: float

    def design(self, active: Sequence[int]) -> np.ndarray:
        return np.vstack([np.ones(len(self.y)), self.X[list(active)]])

    def newton_sums(self, design: np.ndarray, coefficients: np.ndarray) -> Newton:
        return newton_sums(self.family, design, self.y, self.weight, coefficients, self.offset)

    def derivatives(self, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residual, curvature = self.family.derivatives(self.y, (self.offset + margin)[None])
        return residual[0] * self.weight, curvature[0] * self.weight

    def dispersion(self, residual: np.ndarray, curvature: np.ndarray, fitted: int) -> float:
        if not self.family.has_dispersion:
            return self.inflation
        variance = (residual**2 / curvature).sum() / max(self.weight.sum() - fitted - 1, 1)
        return self.inflation * max(float(variance), 1e-6)  # Lest rounding pass for a finding.

    def grads(self, residual: np.ndarray) -> np.ndarray:
        """How fast the loss falls as each candidate's coefficient rises."""
        return (self.X @ residual.astype(np.float32)).astype(np.float64)

    def useful(self, values: np.ndarray, which: Sequence[int] | slice = slice(None)) -> np.ndarray:
        """The size of each gradient or z, but negative where its sign is forbidden."""
        signs = self.signs[which]
        return np.where(signs, values * signs, np.abs(values))

    def newcomers(self, active: Sequence[int]) -> int:
        return sum(index >= self.rivals for index in active)

    def critical(self, alpha: float, adjust: bool) -> float:
        """The z of a two-sided test. Adjusted, `alpha` is the chance that any useless candidate passes."""
        return float(-ndtri(alpha / 2 / (self.tested if adjust else 1)))

    def fit(self, active: Sequence[int]) -> Fit:
        design, ridge = self.design(active), 1e-7 * self.weight.sum() if self.family.has_dispersion else _RIDGE
        measure = partial(self.newton_sums, design)
        coefficients, hessian = minimise(measure, np.zeros(len(design)), np.full(len(design), ridge), tolerance=1e-6)
        inverse, (residual, curvature) = np.linalg.inv(hessian), self.derivatives(coefficients @ design)
        return Fit(
            list(active), coefficients, inverse, residual, curvature, self.dispersion(residual, curvature, len(active))
        )

    def eliminate(self, fit: Fit, critical: float, most: int) -> Fit:
        """Drop the least significant candidate until all reach the critical z, and at most `most` are newcomers."""
        while True:
            size = len(fit.active)
            while fit.active:
                z = self.useful(fit.z, fit.active)
                if z.min() >= critical:
                    if self.newcomers(fit.active) <= most:
                        break
                    z[np.array(fit.active) < self.rivals] = np.inf
                fit = _without(fit, len(z) - 1 - int(z[::-1].argmin()))
            if len(fit.active) == size:
                return fit
            fit = self.fit(fit.active)


def _without(fit: Fit, position: int) -> Fit:
    """The fit less one candidate, to second order."""
    at = position + 1
    coefficients, inverse = without(fit.coefficients, fit.inverse, at)
    return replace(
        fit,
        active=fit.active[:position] + fit.active[at:],
        coefficients=np.delete(coefficients, at),
        inverse=np.delete(np.delete(inverse, at, 0), at, 1),
    )


def screen(
    candidates: Sequence[Candidate], state: State, select: Callable[[Regression], dict[int, float]], most: int
) -> dict[Candidate, float]:
    """The picks of `select` among the rivals and the candidates, with their standardised coefficients.

    At most `most` are new. Of several classes, each is regressed against the rest, and a pick has the largest of its
    coefficients.
    """
    rivals, weight = state.rivals, state.rows.weight
    tested, room = len(rivals) + len(candidates), max(_MOST_NUMBERS // len(weight), 100)
    if len(candidates) > room:
        residuals = state.model.derivatives[0]
        grads = np.array([np.abs(residuals @ _standardised(state.numbers(c), weight)).max() for c in candidates])
        candidates = [candidates[i] for i in np.sort(np.argsort(-grads, kind="stable")[:room])]
    entrants, objective = [*rivals, *candidates], state.model.objective
    X = np.empty((len(entrants), len(weight)), np.float32)
    for row, candidate in zip(X, entrants, strict=True):
        row[:] = _standardised(state.numbers(candidate), weight)
    signs = np.array([_sign(candidate, state) for candidate in entrants])
    weight = weight / objective.dispersion if state.classes else state.rows.exposed(weight)
    picks: dict[Candidate, float] = {}
    inflation = objective.inflation / state.rows.repeats  # The weights hold that much of it already.
    for y, offset, family in _targets(state) if entrants else ():
        regression = Regression(X, y, offset, weight, family, signs, len(rivals), tested, inflation)
        for index, coefficient in select(regression).items():
            picks[entrants[index]] = max(picks.get(entrants[index], 0.0), coefficient * objective.scale, key=abs)
    surplus = sorted((c for c in picks if c not in rivals), key=lambda c: -abs(picks[c]))[most:]
    return {candidate: coefficient for candidate, coefficient in picks.items() if candidate not in surplus}


def _targets(state: State) -> Iterator[tuple[np.ndarray, np.ndarray, Family]]:
    """Each regression's target, offset and loss. A number comes in its own standard deviations."""
    y, base, objective = state.rows.y, state.base, state.model.objective
    if not state.classes and objective.family.link != "identity":
        yield objective.target(state.rows), base[0] - objective.centre, objective.family
    elif not state.classes:
        yield (y - base[0]) / objective.scale, np.zeros(len(y)), Squared()
    elif state.classes == 2:
        yield y, base[0], Logistic()
    else:
        for k, margin in enumerate(base):
            yield (y == k).astype(np.float64), margin - logsumexp(np.delete(base, k, 0), axis=0), Logistic()


def _sign(candidate: Candidate, state: State) -> int:
    """Out of fold, an encoding of noise runs against the target. So an encoding counts only when it runs with it."""
    encoded = isinstance(candidate.formula, Cells) and state.classes <= 2
    return 1 if encoded else candidate.term.direction


def _standardised(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Missing values get the mean, and a constant is all 0."""
    known = np.isfinite(x)
    if not known.any() or x[known].min() == x[known].max():
        return np.zeros(len(x))
    x = np.where(known, x, 0) / np.abs(x[known]).max()
    x = np.where(known, x - np.average(x, weights=weight * known), 0)
    return x / np.sqrt(np.average(x**2, weights=weight))
