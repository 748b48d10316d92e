"""The first pass over a dataset, and the bounds on each row's seeded numbers that it gives for a sample."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.datasets.stores import Batch
from strongvar.table import Categories
from strongvar.table.frames import as_cells
from strongvar.table.limits import MAX_CLASSES
from strongvar.table.text import distinct
from strongvar.training.folds import RARE_SHARE, draws, value_keys
from strongvar.training.preparation import Roles

# Groups' numbers are counted between these edges, which are fine enough for a sample of any share.
_EDGES = 2.0 ** np.linspace(-40, 0, 40 * 256 + 1)
# With fewer whole groups than this, a sample takes part of the rows of this many instead.
_LEAST_GROUPS = 200
# A rare class has at least so many rows in the sample.
_RARE_ROWS = 30


@dataclass(frozen=True, eq=False)
class DatasetStats:
    """Of the rows of positive weight. `shares` adds up their weights, and the squares, as shares of `heaviest`.

    `classes` counts the target's values, unless they are too many. `groups` counts rows by their group's number.
    `extremes` has the lowest and the highest value of a target of numbers, each with its row.
    """

    rows: int
    size: int
    heaviest: float
    shares: np.ndarray
    classes: Counter[Any] | None
    groups: np.ndarray
    extremes: tuple[tuple[float, str], ...] = ()

    def __add__(self, other: "DatasetStats") -> "DatasetStats":
        heaviest = max(self.heaviest, other.heaviest)
        first, second = (part.shares * (part.heaviest / heaviest) ** np.array([1, 2]) for part in (self, other))
        classes = None if self.classes is None or other.classes is None else self.classes + other.classes
        classes = classes if classes and len(classes) <= MAX_CLASSES else None
        rows, size, groups = self.rows + other.rows, self.size + other.size, self.groups + other.groups
        ends = sorted(self.extremes + other.extremes)
        return DatasetStats(rows, size, heaviest, first + second, classes, groups, (*ends[:1], *ends[-1:]))


@dataclass(frozen=True)
class Bounds:
    """A row is sampled if its own number and its group's are under these, or its own under that of its rare class."""

    row: float
    group: float
    rare: dict[Any, float]

    @classmethod
    def for_sample(cls, survey: DatasetStats, rows: int) -> "Bounds":
        if survey.rows <= rows:
            return cls(1.0, 1.0, {})
        row, group = rows / survey.rows, 1.0
        if survey.groups.any():
            below, occupied = survey.groups.cumsum(), np.flatnonzero(survey.groups)
            last = max(np.searchsorted(below, rows, side="right") - 1, occupied[:_LEAST_GROUPS][-1])
            row, group = min(rows / below[last], 1.0), _EDGES[last]
        share = min(rows, survey.groups[group >= _EDGES].sum() or rows) / survey.rows
        classes = survey.classes or Counter()
        least = max(RARE_SHARE * rows / max(len(classes), 1), _RARE_ROWS)
        return cls(row, group, {label: min(least / n, 1.0) for label, n in classes.items() if n * share < least})


@dataclass(frozen=True)
class Sampler:
    """`stratified` is false for a target that is known to be a number."""

    target: str
    roles: Roles
    stratified: bool
    seed: int

    def survey(self, batch: Batch) -> DatasetStats | None:
        batch, weight = batch.positive(self.target, self.roles)
        if not len(weight):
            return None
        shares, (codes, labels) = weight / weight.max(), self._labels(batch)
        counts = Counter(dict(zip(labels, np.bincount(codes, minlength=len(labels)).tolist(), strict=False)))
        numbers = np.zeros(0) if self.roles.group is None else self._group_numbers(batch)
        groups = np.bincount(np.searchsorted(_EDGES, numbers, side="right"), minlength=len(_EDGES))
        moments = np.array([shares.sum(), (shares**2).sum()])
        heaviest, extremes = float(weight.max()), self._extremes(batch)
        return DatasetStats(len(weight), batch.table.nbytes, heaviest, moments, +counts or None, groups, extremes)

    def _extremes(self, batch: Batch) -> tuple[tuple[float, str], ...]:
        frame, cells = batch.split(self.target)
        if not (pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)):
            return ()
        y = np.nan_to_num(cells.to_numpy().astype(np.float64))  # A blank is refused once the rows are typed.
        return tuple((float(y[at]), frame.row(int(at))) for at in (y.argmin(), y.argmax()))

    def take(self, bounds: Bounds, batch: Batch) -> Batch:
        batch, _ = batch.positive(self.target, self.roles)
        own = draws(~batch.keys, self.seed)
        chosen = own < bounds.row
        if bounds.group < 1:
            chosen &= self._group_numbers(batch) < bounds.group
        return batch.take(np.flatnonzero(chosen | (own < self._rare(bounds, batch))))

    def discounts(self, bounds: Bounds, sample: Batch) -> np.ndarray:
        """What each sampled row's weight is multiplied by, so that the rare classes are no heavier than in all rows."""
        rare = self._rare(bounds, sample)
        return bounds.row * bounds.group / (rare + (bounds.row - rare).clip(0) * bounds.group)

    def _rare(self, bounds: Bounds, batch: Batch) -> np.ndarray:
        if not bounds.rare:
            return np.zeros(len(batch.keys))
        codes, labels = self._labels(batch)
        return np.array([bounds.rare.get(label, 0.0) for label in labels])[codes]

    def _labels(self, batch: Batch) -> tuple[np.ndarray, list[Any]]:
        """Each row's position among the target's values, and those. There are none where they cannot be classes."""
        if self.stratified and not pa.types.is_nested(batch.table[self.target].type):
            codes, values = _distinct(batch, self.target)
            if len(values) <= MAX_CLASSES:
                return codes + 1, [None, *values.to_pylist()]
        return np.zeros(0, np.intp), []

    def _group_numbers(self, batch: Batch) -> np.ndarray:
        """Not the groups' draws, which must spread over all of [0, 1) in the sample too."""
        assert self.roles.group is not None
        codes, values = _distinct(batch, self.roles.group)
        keys = value_keys(Categories(codes, list(map(str, values.to_pylist()))))
        return draws(~np.where(codes < 0, batch.keys, keys), self.seed + 1)  # A row without a group is its own.


def _distinct(batch: Batch, column: str) -> tuple[np.ndarray, pa.Array]:
    cells = as_cells(batch.table[column], column)
    return distinct(cells if isinstance(cells, pa.Array) else pa.array(cells, from_pandas=True))
