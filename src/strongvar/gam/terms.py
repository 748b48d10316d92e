"""A variable while it is being fitted: its cells, its table, and the penalty that smooths the table."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Cells, Cross
from strongvar.kernels.smoothing import factorise, grid_band, make_rising, penalty_gradient, smooth, tune

# A term's cells fit in a byte. More levels than that go through an encoding.
MOST_CELLS = 256


@dataclass(frozen=True, eq=False)
class Prior:
    """What tables over some cells are expected to look like: neighbouring intervals alike, around a trend."""

    band: np.ndarray
    logdet: float
    trend: np.ndarray
    lambda_scale: float = 1.0

    @classmethod
    def over(cls, cells: Cells) -> "Prior":
        trend = np.zeros(cells.size)
        if isinstance(cells, Bins):
            trend[: cells.intervals] = _trend(cells.cuts)
            return cls(*_band((cells.intervals,), (cells.size,), cells.size), trend)
        if isinstance(cells, Cross):
            sizes = tuple(np.count_nonzero(np.bincount(axis)) for axis in cells.combinations.T)
            if math.prod(sizes) == len(cells.combinations):
                cut = any(isinstance(arg, Bins) for arg in cells.args)
                chains = (arg.intervals if isinstance(arg, Bins) else 0 for arg in cells.args)
                return cls(
                    *_band(tuple(map(min, chains, sizes)), sizes, cells.size),
                    trend,
                    tuning.GRID_LAMBDA_SCALE if cut else 1.0,
                )
        return cls(*_band((), (), cells.size), trend)


@lru_cache(maxsize=512)
def _band(ordered: tuple[int, ...], sizes: tuple[int, ...], cells: int) -> tuple[np.ndarray, float]:
    chains = np.array(ordered, np.int64)
    links = np.exp(-(tuning.DECAY if len(sizes) == 1 else tuning.GRID_DECAY) / np.maximum(chains, 1))
    return grid_band(chains, np.array(sizes, np.int64), links, cells)


def _trend(cuts: np.ndarray) -> np.ndarray:
    """Between each interval's rank and its value, as a trend may be straight in either."""
    rank = np.arange(len(cuts) + 1) - len(cuts) / 2
    if len(cuts) < 4:
        return rank
    centres = np.concatenate([cuts[:1], cuts[:-1] / 2 + cuts[1:] / 2, cuts[-1:]]) / 2
    value = np.arcsinh((centres - centres[len(centres) // 2]) / (cuts[-len(cuts) // 4] / 2 - cuts[len(cuts) // 4] / 2))
    return 2 * rank / len(cuts) + value


@dataclass(eq=False)
class Term:
    """`values` has a row per margin. `direction` holds the table over a number's intervals rising (1) or falling (-1).

    `cost` is the evidence that the term must show: the price of the search that found it, or -inf to force it in.
    `gain` and `complexity` are the two parts of its evidence when it was last tuned.
    """

    cells: Cells
    values: np.ndarray
    direction: int = 0
    cost: float = 0.0
    round: int = 1
    lambda_: float = 0.0
    trend_variances: np.ndarray = field(default_factory=lambda: np.zeros(0))
    gain: float = 0.0
    complexity: float = 0.0

    @cached_property
    def prior(self) -> Prior:
        return Prior.over(self.cells)

    @property
    def evidence(self) -> float:
        return self.gain - self.complexity

    @property
    def forced(self) -> bool:
        return self.cost == -np.inf

    def copy(self) -> "Term":
        twin = replace(self)
        twin.prior = self.prior
        return twin

    def tune(self, totals: np.ndarray) -> float:
        """Choose the smoothing of the greatest evidence, and return that evidence.

        `totals` has the sums of gradients, Hessians and variances per cell, with this term in the margins. A cell
        whose gradients vary more than its Hessian says (outliers, uneven weights) counts for that much less.
        """
        G, H, V = totals
        # Pooled over the classes. On its own, a rare class's cell would be distrusted for holding any of its rows.
        trust = H.sum(axis=0) / (V.sum(axis=0) + 1e-300)
        prior, self.trend_variances = self.prior, np.zeros(len(G))
        mass = float(H.sum()) / len(H)
        least, most = tuning.MIN_LAMBDA, max(mass * tuning.MAX_LAMBDA_SHARE, tuning.MIN_LAMBDA)
        start = min(max(self.lambda_ / prior.lambda_scale or mass / 30, least), most)
        sums = (G + H * self.values) * trust, H * trust
        best, self.gain, self.complexity = tune(
            prior.band, prior.logdet, prior.trend, *sums, start, least, most, self.trend_variances
        )
        self.lambda_ = best * prior.lambda_scale
        if self.direction:  # What runs against the direction is no evidence for the term.
            table = self.solve(self.factors(sums[1]), *sums)
            whole = float((sums[1] * table**2).sum())
            allowed = self.constrain(table, sums[1])
            self.gain *= 1 - float((sums[1] * (table - allowed) ** 2).sum()) / (whole + 1e-300)
        return self.evidence

    def factors(self, H: np.ndarray) -> np.ndarray:
        """What `solve` needs for these Hessians."""
        factors = np.empty((len(H), *self.prior.band.shape))
        for k in range(len(H)):
            factorise(self.prior.band, self.lambda_, H[k], factors[k])
        return factors

    def solve(self, factors: np.ndarray, G: np.ndarray, H: np.ndarray) -> np.ndarray:
        """(H + penalty)⁻¹ G, centred."""
        table = np.empty_like(G)
        for k in range(len(G)):
            smooth(factors[k], self.prior.trend, self.trend_variances[k], G[k], H[k], table[k])
        return table

    def penalty(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalty on these values, and its gradient."""
        force, total = np.empty_like(values), 0.0
        for k in range(len(values)):
            total += penalty_gradient(
                self.prior.band, self.lambda_, self.prior.trend, self.trend_variances[k], values[k], force[k]
            )
        return total, force

    def constrain(self, values: np.ndarray, H: np.ndarray) -> np.ndarray:
        """The nearest table that keeps the term's direction."""
        if not self.direction:
            return values
        assert isinstance(self.cells, Bins)
        rising = values * self.direction
        for row, mass in zip(rising, H, strict=True):
            make_rising(row[: self.cells.intervals], mass + 1e-9)
        return rising * self.direction
