"""Operators that put each row in exactly one numbered cell. Tables and lookups hold one value per cell."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from strongvar.formula.node import Formula
from strongvar.table import Categories

_DENSE_KEYS = 1 << 16


class Cells(Formula):
    @property
    def size(self) -> int:
        raise NotImplementedError

    def labels(self) -> list[str]:
        """Each cell in words."""
        raise NotImplementedError

    def text(self) -> str:
        return self.args[0].text()


@dataclass(frozen=True, eq=False)
class Bins(Cells):
    """A number's cells: the intervals [a, b) between the rising cuts, then each special code, then missing."""

    cuts: np.ndarray
    special: tuple[float, ...] = ()

    op = "bins"

    @property
    def intervals(self) -> int:
        return len(self.cuts) + 1

    @property
    def size(self) -> int:
        return self.intervals + len(self.special) + 1

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (x,) = values
        cells = np.searchsorted(self.cuts, x, side="right")
        for cell, code in enumerate(self.special, self.intervals):
            cells[x == code] = cell
        cells[np.isnan(x)] = self.size - 1
        return cells

    def labels(self) -> list[str]:
        edges = ["-inf", *(f"{cut:.10g}" for cut in self.cuts), "inf"]
        return [*(f"[{a}, {b})" for a, b in pairwise(edges)), *(f"= {code:.10g}" for code in self.special), "missing"]

    def directions(self) -> tuple[int, ...]:
        return (1,)


@dataclass(frozen=True, eq=False)
class Levels(Cells):
    """A category's cells: each listed level, then missing, then every other level."""

    levels: tuple[str, ...]

    op = "levels"

    @property
    def size(self) -> int:
        return len(self.levels) + 2

    @cached_property
    def positions(self) -> dict[str, int]:
        return {level: cell for cell, level in enumerate(self.levels)}

    def compute(self, *values: Categories) -> np.ndarray:
        (x,) = values
        find, missing, other = self.positions.get, self.size - 2, self.size - 1
        return np.array([*(find(level, other) for level in x.levels), missing])[x.codes]

    def labels(self) -> list[str]:
        return [*self.levels, "missing", "other"]


@dataclass(frozen=True, eq=False)
class Cross(Cells):
    """One cell for each listed combination of the arguments' cells, then one for every other combination.

    `combinations` has a row per cell and a column per argument. Its rows are distinct and sorted.
    """

    args: tuple[Cells, ...]
    combinations: np.ndarray

    op = "cross"

    @property
    def size(self) -> int:
        return len(self.combinations) + 1

    def compute(self, *values: np.ndarray) -> np.ndarray:
        rows, listed, span = values[0].astype(np.int64), self.combinations[:, 0].astype(np.int64), self.args[0].size
        for axis, arg in enumerate(self.args[1:], 1):
            if math.log2(span * arg.size) > 62:
                prefixes, listed = np.unique(listed, return_inverse=True)
                rows, span = _find(prefixes, rows), len(prefixes) + 1
            rows, listed = rows * arg.size + values[axis], listed * arg.size + self.combinations[:, axis]
            span *= arg.size
        if span > _DENSE_KEYS:
            return _find(listed, rows)
        cells = np.full(span, self.size - 1)
        cells[listed] = np.arange(len(listed))
        return cells[rows]

    def labels(self) -> list[str]:
        parts = [arg.labels() for arg in self.args]
        rows = self.combinations.tolist()
        return [*(" & ".join(part[cell] for part, cell in zip(parts, row, strict=True)) for row in rows), "other"]

    def text(self) -> str:
        return f"cross({', '.join(arg.text() for arg in self.args)})"

    def directions(self) -> tuple[int, ...]:
        return (0,) * len(self.args)


def _find(listed: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each key's position among the sorted listed ones, or one past the last."""
    at = np.searchsorted(listed, keys)
    return np.where(np.append(listed, -1)[at] == keys, at, len(listed))
