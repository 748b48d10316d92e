"""Telling codes from quantities among columns of whole numbers.

A quantity's order means something: neighbouring values are about as frequent, and have about the same target. A code's
neighbours are strangers. A quantity taken for codes loses its order and its arithmetic, so doubt leaves it a number.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from strongvar.table.frames import Cells
from strongvar.table.names import names_code, names_nothing, names_quantity, names_row, names_serial, names_time
from strongvar.table.target import Target
from strongvar.table.text import distinct

_FEW_VALUES = 12
# So few values each get a bin of their own as numbers, too.
_SOME_VALUES = 24
_MOST_ROWS = 200_000
_PARTS = 8
_GLANCE = 256
# A serial number may start anew _RESTARTS times, where tables were stacked.
_RESTARTS = 3


def standard_target(target: Target | None) -> np.ndarray | None:
    """The target with mean 0 and variance 1. Of many classes, the commonest stands against the rest."""
    if target is None:
        return None
    y = target.values
    if len(target.classes) > 2:
        y = (y == np.bincount(y.astype(np.intp)).argmax()).astype(np.float64)
    elif not target.classes:
        y = y.clip(*np.quantile(y, [0.01, 0.99]))
        y = y / (np.abs(y).max() or 1)
    return (y - y.mean()) / y.std() if y.std() else None


@dataclass(frozen=True)
class Profile:
    """A column's distinct values, rising, with their counts and their sums of the standard target and its square."""

    values: np.ndarray
    counts: np.ndarray
    sums: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray | None) -> "Profile":
        step = len(x) // _MOST_ROWS + 1
        x, y = x[::step], np.zeros(len(x))[::step] if y is None else y[::step]
        if not (finite := np.isfinite(x)).all():
            x, y = x[finite], y[finite]
        if len(x) and np.ptp(x) < 8 * len(x):
            values, cells = x.min() + np.arange(np.ptp(x) + 1), (x - x.min()).astype(np.intp)
        else:
            values, cells = np.unique(x, return_inverse=True)
        y = y - y.sum() / max(len(y), 1)
        counts = np.bincount(cells)
        seen = counts > 0
        return cls(values[seen], counts[seen], np.bincount(cells, y)[seen], np.bincount(cells, y * y)[seen])

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def company(self) -> float:
        """How many rows share a typical row's value, apart from the commonest value."""
        top = int(self.counts.max())
        return float(((self.counts**2).sum() - top**2) / max(self.rows - top, 1))

    @cached_property
    def roughness(self) -> float:
        """The typical log ratio of neighbouring values' counts, where one of them is frequent."""
        frequent = np.maximum(self.counts[1:], self.counts[:-1]) >= 5
        return float(np.median(np.abs(np.diff(np.log(self.counts)))[frequent])) if frequent.any() else 0.0

    @cached_property
    def shared(self) -> float:
        """The target's correlation between rows of one value."""
        repeated = self.counts[self.counts > 1].sum()
        return float(((self.sums**2 - self.squares) / np.maximum(self.counts - 1, 1)).sum() / max(repeated, 1))

    @property
    def neighbourly(self) -> bool:
        """Whether neighbouring values share much of what rows of one value share."""
        means, weight = self.sums / self.counts, np.minimum(self.counts[1:], self.counts[:-1])
        return bool(np.average(means[1:] * means[:-1], weights=weight) > 0.3 * self.shared)

    @property
    def telling(self) -> bool:
        """Whether many values, and not just a few spikes, have a target of their own."""
        repeated = self.counts > 1
        scores = np.minimum(self.sums[repeated] ** 2 / self.counts[repeated], 6)
        return bool(self.shared > 0.01 and (scores - 1).sum() > 4 * np.sqrt(len(scores)))

    @cached_property
    def trend(self) -> float:
        """The share of the target's variance that a few wide intervals explain."""
        parts = ((np.cumsum(self.counts) - self.counts / 2) * _PARTS // self.rows).astype(np.intp)
        explained = np.bincount(parts, self.sums) ** 2 / np.maximum(np.bincount(parts, self.counts), 1)
        return float(explained.sum() / self.rows)

    @property
    def ordered(self) -> bool:
        """Whether that trend is more than unrelated values would give."""
        chance = (_PARTS - 1) * (1 + max(self.shared, 0) * self.company) / self.rows
        return self.trend > (3 if self.company < 2 else 6) * chance

    @property
    def tapering(self) -> bool:
        """Whether values grow steadily rarer as they rise, as counts do."""
        return bool(np.corrcoef(np.log(self.counts), np.arange(len(self.counts)))[0, 1] < -0.6)

    @property
    def graded(self) -> bool:
        """Whether that trend is real, with neighbours alike, and most of all that the values say of the target.

        For values that taper, a good part is enough.
        """
        least = self.shared * (1 / 6 if self.tapering else 2 / 3)
        return self.trend > max(least, 6 * (_PARTS - 1) / self.rows) and self.neighbourly

    @property
    def measured(self) -> bool:
        """Whether it has the marks of an amount: negative values, a heap of zeros, or a liking for round numbers."""
        values, counts = self.values, self.counts
        zeros = values[counts.argmax()] == 0 and len(values) < 0.2 * np.ptp(values)
        return bool((values < 0).sum() > 3 or zeros or np.average(values % 5 == 0, weights=np.sqrt(counts)) > 0.45)

    @property
    def dispersed(self) -> bool:
        """Whether most values occur once, far apart and around a middle, as amounts do whatever heaps they have.

        Codes that are counted off lie close together, and hashed ones spread evenly.
        """
        low, high = np.quantile(self.values, [0.25, 0.75])
        sparse = high - low > 5 * len(self.values)
        return bool((self.counts == 1).mean() > 0.7 and sparse and high - low < np.ptp(self.values) / 3)


def why_codes(name: str, x: np.ndarray, cells: Cells, y: np.ndarray | None, digits: bool) -> str:
    """Why these whole numbers are codes; empty for a quantity. `digits`: someone chose to store them as text."""
    low, high = np.fmin.reduce(x), np.fmax.reduce(x)
    if max(-low, high) >= 2**53:
        if isinstance(cells, np.ndarray) and cells.dtype.kind == "f":
            return ""  # As floats, they have lost the digits that would make them ids.
        if _are_long_ids(x, cells):
            return "its values are too long to be told apart as numbers"
    if names_code(name) and (digits or high > low + 1):
        return "its name says so"
    if not digits and (names_quantity(name) or not high >= low + _SOME_VALUES):
        return ""
    if not np.isfinite([low, high]).all():
        return ""
    profile = Profile.of(x, y)
    if digits:
        quantity = len(profile.values) > _FEW_VALUES and (names_quantity(name) or _is_quantity(profile))
        return "" if quantity else "they are stored as text"
    if len(profile.values) <= _SOME_VALUES or profile.company < 4 or profile.measured or profile.ordered:
        return ""
    if profile.dispersed:
        return ""
    # Percentages, ages and months are uneven too, but stay small.
    if profile.roughness > 1.05 and profile.company > 8 and high > 200 and not profile.graded:
        return "neighbouring values differ widely in how often they occur"
    if profile.telling and not profile.neighbourly and profile.trend < 0.4 * profile.shared:
        return "each value has its own effect, unlike its neighbours'"
    return ""


def _is_quantity(profile: Profile) -> bool:
    """Whether digits that were stored as text are a quantity all the same."""
    values = profile.values
    if len(values) <= _SOME_VALUES:
        return False
    scattered = profile.company < 3 and values[-1] > 3 * values[0] and np.ptp(values) > 2 * len(values)
    return bool(profile.measured or scattered or (profile.ordered and profile.roughness < 0.7))


def is_row_id(name: str, x: np.ndarray, y: np.ndarray | None, spare: int) -> bool:
    """Whether these whole numbers are serial, or all but `spare` differ and are named like ids or count the rows.

    A count that the target follows may be a rank or a day, and stays, unless it runs down the table under a name
    of its own.
    """
    if not names_nothing(name) and is_serial(name, x):
        return True
    head = x[:_GLANCE]
    if len(set(head.tolist())) < len(head) - min(spare, len(head) // 8) or not np.isfinite(x).all():
        return False
    named, counting = names_row(name) or names_serial(name), np.ptp(x) < 2 * len(x) and not names_quantity(name)
    if not (named or counting) or len(np.unique(x)) < len(x) - spare:
        return False
    return named or not Profile.of(x, y).ordered


def is_serial(name: str, x: np.ndarray) -> bool:
    """Whether they run up or down the table in steps so small that a sorted quantity would have had ties."""

    def against(steps: np.ndarray) -> int:
        return int(min((~(steps > 0)).sum(), (~(steps < 0)).sum()))

    if names_quantity(name) or names_time(name) or not np.isfinite(x[:_GLANCE]).all():
        return False
    if against(np.diff(x[:_GLANCE])) > _RESTARTS or not np.isfinite(x).all():
        return False
    steps = np.diff(x)
    return bool(steps.all() and against(steps) <= _RESTARTS and np.median(np.abs(steps)) <= len(x) / 10)


def _are_long_ids(x: np.ndarray, cells: Cells) -> bool:
    """Whether the cells repeat, as ids do, and reading them as the floats `x` merged some."""
    written = len(set(cells[~np.isnan(x)].tolist())) if isinstance(cells, np.ndarray) else len(distinct(cells)[1])
    return len(np.unique(x[~np.isnan(x)])) < written <= len(x) / 2
