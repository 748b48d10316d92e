"""A variable while it is being fitted: its cells, its table, and the penalty that smooths the table."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from strongvar import tuning
from strongvar.formula import Bins, Boxes, Cells, Cross, Linear, Lookup, walk
from strongvar.kernels.smoothing import best_trend, factorise, grid_band, make_rising, penalty_gradient, smooth, tune

# A term's cells fit in a byte. More levels than that go through an encoding.
MOST_CELLS = 256


@dataclass(frozen=True, eq=False)
class Prior:
    """What tables over some cells are expected to look like: neighbouring intervals alike, around a trend.

    `trends` has a row for the usual one and, for a number, then for each interval's place and its value.
    """

    band: np.ndarray
    logdet: float
    trends: np.ndarray
    lambda_scale: float = 1.0

    @classmethod
    def over(cls, cells: Cells) -> "Prior":
        flat = np.zeros((1, cells.size))
        if isinstance(cells, Bins):
            band, logdet = _band((cells.intervals,), (cells.size,), cells.size)
            precisions = np.where(np.arange(cells.size) < cells.intervals, 1.0, tuning.MISSING_PRECISION)
            return cls(band * precisions[:, None], logdet + float(np.log(precisions).sum()), _trends(cells))
        if isinstance(cells, Cross):
            sizes = tuple(np.count_nonzero(np.bincount(axis)) for axis in cells.combinations.T)
            if math.prod(sizes) == len(cells.combinations):
                chains = (arg.intervals if isinstance(arg, Bins) else 0 for arg in cells.args)
                return cls(*_band(tuple(map(min, chains, sizes)), sizes, cells.size), flat)
        return cls(*_band((), (), cells.size), flat, tuning.BOX_LAMBDA_SCALE if isinstance(cells, Boxes) else 1.0)


@lru_cache(maxsize=512)
def _band(ordered: tuple[int, ...], sizes: tuple[int, ...], cells: int) -> tuple[np.ndarray, float]:
    chains = np.array(ordered, np.int64)
    links = np.exp(-tuning.DECAY / np.maximum(chains, 1))
    return grid_band(chains, np.array(sizes, np.int64), links, cells)


def _trends(bins: Bins) -> np.ndarray:
    """The usual trend lies between each interval's place and its value, as an effect may be straight in either."""
    cuts, trends = bins.cuts, np.zeros((3, bins.size))
    place = value = (np.arange(len(cuts) + 1) - len(cuts) / 2) / max(len(cuts), 1)
    if len(cuts) >= 4:
        centres = np.concatenate([cuts[:1], cuts[:-1] / 2 + cuts[1:] / 2, cuts[-1:]]) / 2
        width = cuts[-len(cuts) // 4] / 2 - cuts[len(cuts) // 4] / 2
        value = np.arcsinh((centres - centres[len(centres) // 2]) / width)
    trends[:, : bins.intervals] = 2 * place + value, place, value
    return trends


@dataclass(eq=False)
class Term:
    """`values` has a row per margin. `direction` holds the table over a number's intervals rising (1) or falling (-1).

    `cost` is the evidence that the term must show: the price of the search that found it, or -inf to force it in.
    `gain` and `complexity` are the two parts of its evidence when it was last tuned.

    `pooled` is the variance of a standardised slope that weak tables share, if this one is among them. A `thin` one has
    too few rows to prove itself, and need not. `whole` is the column that it is a share of, if any. `runs` names the
    numbered runs of columns that it reads, each of which is one idea.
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
    pooled: float = 0.0
    thin: bool = False
    chosen_trend: np.ndarray = field(default_factory=lambda: np.zeros(0))
    whole: str | None = None
    runs: frozenset[str] = frozenset()

    @cached_property
    def prior(self) -> Prior:
        return Prior.over(self.cells)

    @cached_property
    def reads(self) -> frozenset[str]:
        """The columns that it is charged for reading again. None for a cross, a count or a principal component."""
        nodes = walk([self.cells])
        counted = isinstance(inner := self.cells.args[0], Lookup) and not inner.uses_target
        return frozenset(
            () if counted or any(isinstance(node, Boxes | Cross | Linear) for node in nodes) else self.cells.columns
        )

    @property
    def trend(self) -> np.ndarray:
        """The one that `tune` chose for these cells, or else the usual one."""
        return self.chosen_trend if len(self.chosen_trend) == self.cells.size else self.prior.trends[0]

    @property
    def evidence(self) -> float:
        return self.gain - self.complexity

    @property
    def forced(self) -> bool:
        return self.cost == -np.inf

    def copy(self) -> "Term":
        twin = replace(self)
        twin.prior, twin.reads = self.prior, self.reads
        return twin

    def tune(self, totals: np.ndarray) -> float:
        """Choose the smoothing of the greatest evidence, and return that evidence.

        `totals` has the sums of gradients, Hessians and variances per cell, with this term in the margins. A cell
        whose gradients vary more than its Hessian says (outliers, uneven weights) counts for that much less.
        """
        G, H, _ = totals
        prior, self.trend_variances = self.prior, np.zeros(len(G))
        mass = float(H.sum()) / len(H)
        least, most = tuning.MIN_LAMBDA, max(mass * tuning.MAX_LAMBDA_SHARE, tuning.MIN_LAMBDA)
        start = min(max(self.lambda_ / prior.lambda_scale or mass / 30, least), most)
        sums = self.trusted(totals)
        sums[0] += sums[1] * self.values
        self.chosen_trend, chosen = prior.trends[0], 0.0
        if isinstance(self.cells, Bins) and self.cells.intervals > 2:
            self.chosen_trend, chosen = best_trend(
                prior.trends, self.cells.intervals, sums[0], sums[1], tuning.FORM_COST
            )
        best, self.gain, self.complexity = tune(
            prior.band, prior.logdet, self.trend, sums[0], sums[1], start, least, most, self.trend_variances
        )
        self.complexity += chosen
        self.lambda_ = best * prior.lambda_scale
        if self.pooled:
            self._pool(*sums)
        if self.direction:  # What runs against the direction is no evidence for the term.
            table = self.solve(self.factors(sums[1]), *sums)
            whole = float((sums[1] * table**2).sum())
            allowed = self.constrain(table, sums[1])
            self.gain *= 1 - float((sums[1] * (table - allowed) ** 2).sum()) / (whole + 1e-300)
        return self.evidence

    @staticmethod
    def trusted(totals: np.ndarray) -> np.ndarray:
        """The gradients and Hessians, each cell's as far as its variance bears them out."""
        # Pooled over the classes. On its own, a rare class's cell would be distrusted for holding any of its rows.
        _, H, V = totals.sum(axis=1)
        return np.asarray(totals[:2] * (H / (V + 1e-300)))

    def fitted(self, totals: np.ndarray) -> np.ndarray:
        """The table whose evidence `tune` gave for these sums."""
        G, H = self.trusted(totals)
        scale = self.prior.lambda_scale
        return self.constrain(self.solve(self.factors(H * scale), (G + H * self.values) * scale, H * scale), H)

    def forces(self, tables: np.ndarray, margin: int) -> np.ndarray:
        """The gradient, at each of these tables, of the penalty that `tune` judged by."""
        prior, forces = self.prior, np.empty_like(tables)
        lambda_, spread = self.lambda_ / prior.lambda_scale, self.trend_variances[margin]
        for table, force in zip(tables, forces, strict=True):
            penalty_gradient(prior.band, lambda_, self.trend, spread, table, force)
        return forces

    def _pool(self, G: np.ndarray, H: np.ndarray) -> None:
        """Take the smoothing that all weak tables share, unless this one's own has clearly more evidence."""
        prior, factor, table = self.prior, np.empty_like(self.prior.band), np.empty(self.cells.size)
        mass = H.sum(axis=0) / H.sum()
        spread = mass @ (self.trend - mass @ self.trend) ** 2
        lambda_ = 1 / (self.pooled * (tuning.POOLED_BEND if spread > 0 else tuning.POOLED_LEVEL))
        slope = self.pooled / spread if spread > 0 else 0.0
        gain = complexity = 0.0
        for g, h in zip(G, H, strict=True):
            determinant = factorise(prior.band, lambda_, h, factor) - prior.logdet - len(table) * math.log(lambda_)
            fall, extra, _ = smooth(factor, self.trend, slope, g, h, table)
            gain, complexity = gain + fall, complexity + (determinant + extra) / 2
        if gain - complexity > self.evidence - tuning.CLEAR:
            self.lambda_, self.trend_variances, self.gain, self.complexity = (
                lambda_,
                np.full(len(G), slope),
                gain,
                complexity,
            )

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
            smooth(factors[k], self.trend, self.trend_variances[k], G[k], H[k], table[k])
        return table

    def penalty(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The penalty on these values, and its gradient."""
        force, total = np.empty_like(values), 0.0
        for k in range(len(values)):
            total += penalty_gradient(
                self.prior.band, self.lambda_, self.trend, self.trend_variances[k], values[k], force[k]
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
