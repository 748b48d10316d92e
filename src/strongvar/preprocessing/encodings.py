"""Target encodings: a target's sums per fold and cell, and the smoothed lookups that follow from them.

A label is what gets averaged: a number, the event of a binary target, or one class of several.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import fdtrc

from strongvar.formula import Bins, Cells, Cross, Lookup, Statistic
from strongvar.training.class_weights import ClassWeights
from strongvar.training.evaluation import bin_codes
from strongvar.training.passes import Request, RowSource
from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

# A pass returns at most about this many numbers from each shard.
_PASS_NUMBERS = 1 << 23
# The least and the most rows that a learned smoothing gives the overall mean.
_SMOOTHING = (1.0, 1e4)


def label_count(classes: int) -> int:
    return classes if classes > 2 else 1


def label_values(y: np.ndarray, classes: int) -> np.ndarray:
    """A row per label."""
    return (y == np.arange(classes)[:, None]).astype(np.float64) if classes > 2 else y[None]


@dataclass(frozen=True, eq=False)
class CellSums:
    """`sums[fold, 0, cell]` is a weight, and `sums[fold, 1 + label, cell]` the label's weighted sum.

    `squares` has each label's weighted sum of squares. `noise` has, per cell, the variance of such a sum as a
    multiple of one row's. `train_masks` is `Folds.train_masks`. `weights` are those of the classes.
    """

    sums: np.ndarray
    squares: np.ndarray
    noise: np.ndarray
    train_masks: np.ndarray
    weights: ClassWeights

    def __add__(self, other: "CellSums") -> "CellSums":
        parts = self.sums + other.sums, self.squares + other.squares, self.noise + other.noise
        return CellSums(*parts, self.train_masks, self.weights + other.weights)

    @cached_property
    def real(self) -> "CellSums":
        """In units of real rows. Where the common class was thinned and weighted up, each event is a whole row."""
        if self.weights.even:
            return self
        sums, squares = self.sums / self.weights.dispersion, self.squares / self.weights.dispersion
        return CellSums(sums, squares, sums[:, 0].sum(axis=0), self.train_masks, ClassWeights(np.ones((2, 2))))

    @cached_property
    def total(self) -> np.ndarray:
        return self.sums.sum(axis=0)

    @property
    def weight(self) -> np.ndarray:
        return self.total[0]

    def target_class(self, label: int) -> int | None:
        return label if len(self.squares) > 1 else None

    def prior(self, label: int) -> float:
        return float(self.total[1 + label].sum() / self.weight.sum())

    def variance(self, label: int) -> float:
        return max(float(self.squares[label] / self.weight.sum()) - self.prior(label) ** 2, 0.0)

    def between(self, label: int) -> float:
        """The label's sum of squares between the cells."""
        seen = self.weight > 0
        return float(((self.total[1 + label] - self.prior(label) * self.weight)[seen] ** 2 / self.weight[seen]).sum())

    @cached_property
    def freedom(self) -> float:
        """What `between` is expected to be, in variances, where the cells do not differ."""
        seen = self.weight > 0
        return float((self.noise[seen] / self.weight[seen]).sum() - self.noise.sum() / self.weight.sum())

    def p_value(self, label: int) -> float:
        """Of the F test that all cells have one mean."""
        if self.real is not self:
            return self.real.p_value(label)
        rows, between = self.weight.sum(), self.between(label)
        within, left = rows * self.variance(label) - between, rows - 1 - self.freedom
        if min(self.freedom, left) < 0.5 or not between:
            return 1.0
        return float(fdtrc(self.freedom, left, between * left / (self.freedom * max(within, 1e-12 * between))))

    def smoothing(self, label: int) -> float:
        """The variance within cells over that of their true means, by the method of moments."""
        rows, variance = self.weight.sum(), self.variance(label)
        excess = self.between(label) - self.freedom * variance
        room = rows - (self.weight**2).sum() / rows - self.freedom
        if excess <= 0 or room <= 1e-9 * rows:
            return _SMOOTHING[1]
        return float(np.clip(variance * room / excess - 1, *_SMOOTHING))

    def means(self, label: int, smoothing: float | None, prior_weight: float | None = None) -> np.ndarray:
        """λ·P(label) + (1 − λ)·P(label | cell): a row per fold from its training folds alone, then one from all folds.

        λ is `prior_weight` or, without it, smoothing / (smoothing + the cell's weight). An empty cell gets P(label).
        """
        if self.real is not self:
            return self.real.means(label, smoothing, prior_weight)
        train_masks, prior = np.vstack([self.train_masks, np.ones(len(self.train_masks))]), self.prior(label)
        weight, total = (np.einsum("kj,jc->kc", train_masks, self.sums[:, row]) for row in (0, 1 + label))
        total -= prior * weight
        if prior_weight is None:
            weight += self.smoothing(label) if smoothing is None else smoothing
        else:
            total *= 1 - prior_weight
        return prior + total / np.maximum(weight, np.finfo(float).tiny)


def sum_cells(rows: Rows, codes: np.ndarray, size: int, classes: int) -> CellSums:
    """The sums of rows whose cells, of `size` in all, are `codes`."""
    if ("labels", classes) not in rows.cache:
        labels = label_values(rows.y, classes)
        weighted, plain = labels * rows.weight, rows.counted or (rows.weight == 1).all()
        squares = (weighted * labels).sum(axis=1)
        rows.cache["labels", classes] = [rows.weight, *weighted], squares, plain, ClassWeights.of(classes, rows)
    terms, squares, plain, weights = rows.cache["labels", classes]
    folds, slots = rows.folds.count, rows.fold * np.intp(size) + codes
    sums = np.stack([np.bincount(slots, term, folds * size).reshape(folds, size) for term in terms], axis=1)
    noise = sums[:, 0].sum(axis=0) if plain else np.bincount(codes, rows.weight**2 * rows.repeats, size)
    return CellSums(sums, squares, noise, rows.folds.train_masks(), weights)


def cell_codes(rows: Rows, cells: Cells) -> np.ndarray:
    """Each row's cell. The parts of a cross are remembered, as many crosses share them."""
    if isinstance(cells, Cross):
        for part in cells.args:
            if part not in rows.cache:
                rows.cache[part] = cell_codes(rows, part).astype(np.int32)
        return cells.compute(*(rows.cache[part] for part in cells.args))
    values = rows.evaluator()(cells.args[0])
    return bin_codes(cells, values) if isinstance(cells, Bins) and cells.size <= 256 else cells.compute(values)


@dataclass(frozen=True, eq=False)
class SumsRequest:
    cells: Cells
    classes: int

    def __call__(self, rows: Rows) -> CellSums:
        return sum_cells(rows, cell_codes(rows, self.cells), self.cells.size, self.classes)


def sum_all(cells: Sequence[Cells], source: RowSource, folds: int, classes: int) -> list[CellSums]:
    """The sums over all rows, in as few passes as keep a shard's result small."""
    passes: list[list[Request]] = []
    room = 0
    for node in cells:
        numbers = node.size * folds * (1 + label_count(classes))
        if numbers > room:
            passes.append([])
            room = _PASS_NUMBERS
        passes[-1].append(SumsRequest(node, classes))
        room -= numbers
    return [result for requests in passes for result in source.run(requests)]


def mean(
    cells: Cells, sums: CellSums, label: int, title: str, smoothing: float | None, prior_weight: float | None
) -> Lookup:
    """The lookup of `CellSums.means`. Combinations that a cross does not store count as unseen."""
    means = sums.means(label, smoothing, prior_weight)
    if isinstance(cells, Cross):
        means[:, -1] = sums.prior(label)
    return _lookup(cells, means, title, Statistic("rate", sums.target_class(label)))


def woe(cells: Cells, sums: CellSums, label: int, classes: int, smoothing: float | None = None) -> Lookup:
    """ln(share of events / share of non-events), smoothed towards 0. For a number: its mean less the overall one."""
    means, prior = sums.means(label, smoothing), sums.prior(label)
    if not classes:
        return _lookup(cells, means - prior, "effect", Statistic("effect"))
    odds, overall = (p / (1 - p) for p in (means.clip(1e-12, 1 - 1e-12), np.clip(prior, 1e-12, 1 - 1e-12)))
    title = f"woe[{label}]" if classes > 2 else "woe"
    return _lookup(cells, np.log(odds / overall), title, Statistic("woe", sums.target_class(label)))


def _lookup(cells: Cells, values: np.ndarray, title: str, statistic: Statistic) -> Lookup:
    return Lookup((cells,), values[-1].copy(), title, "", values[:-1], statistic)


@dataclass(frozen=True, eq=False)
class MeanRequest(SumsRequest):
    """A request for what it takes to learn a `mean` lookup again, inside a variable."""

    title: str
    label: int

    def lookup(self, answer: CellSums, like: Rows) -> Lookup:
        return mean(self.cells, answer, self.label, self.title, None, None)


@dataclass(frozen=True)
class Unsharded:
    """Rows in memory as one shard. Threads share out the requests, which suits many requests with large results."""

    rows: Rows
    threads: Threads

    def run(self, requests: Sequence[Request]) -> list[Any]:
        return self.threads.map(lambda request: request(self.rows), requests)
