"""Checking what the rules propose for a column against the evidence that WOE would keep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import logit

from strongvar.encoders import forms
from strongvar.encoders.shapes import Shape, Strategy
from strongvar.gam.families import Fraction
from strongvar.gam.linear import minimise, newton_sums
from strongvar.preprocessing.sums import CellSums

# Under this much evidence a label, the rates' shape is mostly noise. Only WOE shrinks with it.
_CLEAR = 10.0
# A cut is put where the rates jump most, so it gains this many times what a fixed one gains by chance.
_CHOSEN_CUT = 3.0
# A loss of less chi-square than this for each row hardly shows in the next model's accuracy.
_MISFIT_PER_ROW = 0.005
# A misfit is clear from this many standard errors.
_MISFIT_ERRORS = 2.0
# Keeps the coefficients finite where some bins hold one class only.
_RIDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Evidence:
    """How much a column's ordinary values tell under each strategy: a chi-square, less what chance would give.

    `sums` and the learned `smoothings` are per label. The labels are classes if it is `classified`.
    """

    profile: forms.Profile
    sums: Sequence[CellSums]
    smoothings: Sequence[float]
    classified: bool

    @property
    def stands_out(self) -> bool:
        """Whether a bin's own rows outweigh the smoothing. Of many columns of noise, some always seem to jump."""
        sizes = (label.real.weight.sum() / np.count_nonzero(label.weight) for label in self.sums)
        return any(size > smoothing for size, smoothing in zip(sizes, self.smoothings, strict=True))

    def of(self, strategy: Strategy, cuts: tuple[int, ...] = ()) -> float:
        count, moments = self.profile.bins.intervals, self.profile.moments
        weight, totals = self.profile.weight[:count], np.array([label.total[:count] for label in self.sums])
        excess = totals - np.outer(totals.sum(axis=1), weight / weight.sum())
        if strategy == "minmax":
            return self._beyond_chance((moments.products / np.sqrt(moments.squares or np.inf)) ** 2, 1)
        if strategy == "rank":
            ranks = np.arange(count) - np.average(np.arange(count), weights=weight)
            return self._beyond_chance((excess @ ranks) ** 2 / (weight @ ranks**2), 1)
        members = self._members(strategy, cuts)
        between = ((excess @ members) ** 2 / (weight @ members)).sum(axis=1)
        return self._beyond_chance(between, self._freedom(strategy, cuts))

    def misfits(self, strategy: Strategy, cuts: tuple[int, ...] = ()) -> bool:
        """Whether the next model would miss the bins' rates by more than chance, and by enough to matter.

        A small share of a dominant column outweighs most other columns. And a classifier adds log-odds, which bend
        where rates rise evenly from near 0. Minmax is not judged by the bins, as it tells more than they do.
        """
        count = self.profile.bins.intervals
        freedom = (count - 1 - self._freedom(strategy, cuts)) * len(self.sums)
        if strategy == "minmax" or freedom <= 0:
            return False
        if self.classified:
            columns = np.linspace(-1, 1, count) if strategy == "rank" else self._members(strategy, cuts).T[1:]
            design = np.vstack([np.ones(count), columns])
            lost = sum(_deviance(label, design) for label in self.sums) - freedom
        else:
            lost = self.of("woe") - self.of(strategy, cuts)
        return bool(lost > max(_MISFIT_ERRORS * np.sqrt(2 * freedom), _MISFIT_PER_ROW * self.sums[0].real.weight.sum()))

    def _members(self, strategy: Strategy, cuts: tuple[int, ...]) -> np.ndarray:
        """A column for each set of bins that the strategy gives one value."""
        bins = np.arange(self.profile.bins.intervals)
        parts = bins if strategy == "woe" else np.searchsorted(cuts, bins, side="right")
        if strategy == "indicator":
            parts = self.profile.joined(cuts).above_average[parts]
        return np.asarray(parts[:, None] == np.unique(parts))

    def _freedom(self, strategy: Strategy, cuts: tuple[int, ...]) -> float:
        most = self.profile.bins.intervals - 1
        return most if strategy == "woe" else 1 if strategy == "rank" else min(_CHOSEN_CUT * len(cuts), most)

    def _beyond_chance(self, explained: np.ndarray, freedom: float) -> float:
        """`explained` has each label's sum of squares."""
        noise = np.array([_noise(label) for label in self.sums])
        return float((explained[noise > 0] / noise[noise > 0] - freedom).sum())


def confirmed(shape: Shape, evidence: Evidence, least: float) -> Shape:
    """The first of the rules' proposal and rank that keeps `least` of the column's evidence and fits, and else WOE."""
    bins, labels = len(evidence.profile.rates), len(evidence.sums)
    if bins < 2 or not least:
        return shape
    trend = evidence.of("rank")
    whole = max(evidence.of("woe"), trend)
    kept = evidence.of(shape.strategy, shape.cuts)
    # How far chance moves the evidence that the bins have beyond a trend.
    doubt = np.sqrt(2 * (bins - 2) * labels)
    ranks = trend >= max(min(least * whole, whole - doubt), _CLEAR * labels) and not evidence.misfits("rank")
    strategy: Strategy = "rank" if ranks else "woe"
    if whole < _CLEAR * labels or (shape.cuts and not evidence.stands_out):
        why = "the rates differ too little to tell their shape from chance"
    elif kept < least * whole:
        why = f"that keeps only {max(kept, 0) / whole:.0%} of the column's evidence"
    elif evidence.misfits(shape.strategy, shape.cuts):
        why = f"that clearly misses the bins' {'log-odds' if evidence.classified else 'means'}"
    else:
        return shape
    if strategy == shape.strategy:
        return shape
    return replace(shape, strategy=strategy, reason=f"{shape.reason}; the rules propose {shape.strategy}, but {why}")


def _deviance(sums: CellSums, design: np.ndarray) -> float:
    """What a logistic regression leaves of the first cells' rates, as a chi-square. `design` starts with ones."""
    weight, total = sums.weight[: design.shape[1]], sums.total[: design.shape[1]]
    if not 0 < total.sum() < weight.sum() or not (noise := _noise(sums)):
        return 0.0
    measure = partial(newton_sums, Fraction(), design, (total / weight).clip(0, 1), weight)
    start = np.append(logit(total.sum() / weight.sum()), np.zeros(len(design) - 1))
    coefficients, _ = minimise(measure, start, np.full(len(design), _RIDGE))
    return 2 * measure(coefficients)[0] * sums.real.variance / noise


def _noise(sums: CellSums) -> float:
    """What chance adds to a sum of squares between cells, for each degree of freedom."""
    real = sums.real
    return float(real.variance * real.noise.sum() / real.weight.sum() * sums.class_weights.dispersion)
