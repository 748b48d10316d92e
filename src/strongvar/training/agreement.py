"""Whether rows that agree in some columns also agree in their target, more than chance would have it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# In standard errors.
_CLEARLY = 3
_RANKS = 1024
# A set is a heap if it is this many times the typical one, and holds this share of the rows.
_HEAP_TIMES, _HEAP_SHARE = 10, 0.005


def comparable(y: np.ndarray, classified: bool) -> np.ndarray:
    """Classes as integers; numbers as standardised ranks, so that a few large ones do not decide."""
    if classified:
        return y.astype(np.intp)
    ranks = np.searchsorted(np.sort(y[:: len(y) // _RANKS + 1]), y)
    return np.asarray((ranks - ranks.mean()) / (ranks.std() or 1))


@dataclass(frozen=True, eq=False)
class Sets:
    """The sets of two or more rows that share a key. `rows` lists their rows, set by set, and `number` the sets.

    `y` is the `comparable` target of the whole table.
    """

    rows: np.ndarray
    number: np.ndarray
    y: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, y: np.ndarray, among: np.ndarray | None = None) -> "Sets":
        """`among` has the rows that the keys are of, unless that is all. NaN is like no other key."""
        order = np.argsort(keys, kind="stable")
        same = np.append(False, keys[order[1:]] == keys[order[:-1]])[: len(keys)]
        tied = same | np.roll(same, -1)
        return cls((order if among is None else among[order])[tied], np.cumsum(~same[tied]) - 1, y)

    def only(self, kept: np.ndarray) -> "Sets":
        inside = kept[self.number]
        return Sets(self.rows[inside], (np.cumsum(kept) - 1)[self.number[inside]], self.y)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.number)

    @property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def firsts(self) -> np.ndarray:
        return self.rows[self.starts]

    @property
    def heaps(self) -> np.ndarray:
        """Marks the sets that are far larger than the others, as that of all rows with no record would be."""
        return np.asarray(self.sizes > max(_HEAP_TIMES * np.median(self.sizes), _HEAP_SHARE * len(self.y)))

    def company(self, fraction: float) -> float:
        """How many rows share a row's key, itself included, in a table of which this is a random fraction."""
        return 1 + float(self.sizes @ (self.sizes - 1)) / len(self.y) / fraction

    @cached_property
    def disagreement(self) -> np.ndarray:
        """For each set, how much two of its rows differ in their target: the chance of it, or half the square."""
        y, sizes = self.y[self.rows], self.sizes
        if y.dtype.kind == "f":
            from_first = y - self.y[self.firsts][self.number]
            squares = np.bincount(self.number, from_first**2) - np.bincount(self.number, from_first) ** 2 / sizes
            return np.asarray(squares / (sizes - 1))
        classes = int(self.y.max()) + 1
        pairs, counts = np.unique(self.number * classes + y, return_counts=True)
        return np.asarray((sizes**2 - np.bincount(pairs // classes, counts**2)) / (sizes * (sizes - 1)))

    @cached_property
    def by_chance(self) -> float:
        """What the sets' disagreements would add up to, if a row's companions were any rows."""
        y = self.y[self.rows]
        each = (y**2 + 1) / 2 if y.dtype.kind == "f" else 1 - np.bincount(self.y)[y] / len(self.y)
        return float((each / self.sizes[self.number]).sum())

    def agree(self, share: float, clearly: bool = True) -> bool:
        """Whether the target varies within the sets by less than this share of what chance would give."""
        if not len(self.rows):
            return False
        found = float(self.disagreement.sum())
        shown = self.by_chance - found > _CLEARLY * math.sqrt(self.by_chance)
        return found < share * self.by_chance and (shown or not clearly)
