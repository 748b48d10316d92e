"""Values of a numeric target that are so far out that squared error would fit nothing else."""

from dataclasses import dataclass

import numpy as np

from strongvar.errors import InputError
from strongvar.table import Frame

# An outlier is this many times as far from the median as any ordinary value. A heavy tail has no such gap.
_GAP = 8
_MOST_SHARE = 0.005
_LEAST_ROWS = 30
_NAMED_ROWS = 5
# The squares of larger values, added up, would leave the range of a float.
_LARGEST = 1e140


@dataclass(frozen=True)
class Fence:
    """A target beyond `reach` of the `middle` counts as the lowest or the highest ordinary value.

    `moves_any` says whether the rows that it was put around had such a target.
    """

    middle: float = 0.0
    reach: float = np.inf
    lowest: float = -np.inf
    highest: float = np.inf
    moves_any: bool = False

    @classmethod
    def around(cls, y: np.ndarray) -> "Fence":
        """Outside are the few values past a wide gap, if their squares outweigh those of all ordinary ones together."""
        if len(y) < _LEAST_ROWS:
            return cls()
        middle, most = float(np.median(y)), max(int(_MOST_SHARE * len(y)), 1)
        distances = np.partition(np.abs(y / 2 - middle / 2), -most - 1)
        rest, top = distances[: -most - 1], np.sort(distances[-most - 1 :])
        if not (unit := top[0]):  # Nearly all values are one and the same, so the others are all there is to fit.
            return cls()
        with np.errstate(over="ignore"):
            ordinary = np.sqrt(((rest / unit) ** 2).sum() + ((top / unit) ** 2).cumsum()) * unit
            reaches = np.maximum(_GAP * top, ordinary / np.sqrt(np.arange(most, -1, -1).clip(1)))
            last = int(np.append(top[1:] > reaches[:-1], True).argmax())
            inside = y[np.abs(y / 2 - middle / 2) <= top[last]]
            return cls(middle, float(2 * reaches[last]), float(inside.min()), float(inside.max()), len(inside) < len(y))

    def outside(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(y / 2 - self.middle / 2) > self.reach / 2)

    def applied(self, y: np.ndarray, frame: Frame) -> np.ndarray:
        if self.reach < np.inf and (outside := self.outside(y)).any():
            y = np.where(outside, y.clip(self.lowest, self.highest), y)
        if len(y) and (sizes := np.abs(y)).max() > _LARGEST:
            at = int(sizes.argmax())
            raise InputError(f"the target is {y[at]:.3g} in {frame.row(at)}, beyond {_LARGEST:g}: use a larger unit")
        return y

    def notices(self, y: np.ndarray, frame: Frame) -> list[str]:
        rows = np.flatnonzero(self.outside(y)).tolist()
        found = self.notice([(float(y[at]), frame.row(at)) for at in rows[:_NAMED_ROWS]], len(rows))
        if found and y.min() >= 0 and (kept := self.applied(y, frame).sum() / y.sum()) < 0.99:
            found[0] += f", so predictions add up to {kept:.0%} of the total. For real amounts, use loss='tweedie'"
        return found

    def notice(self, named: list[tuple[float, str]], count: int) -> list[str]:
        listed = ", ".join(f"{value:.10g} in {row}" for value, row in named)
        more = f" and as extreme in {count - len(named):,} more rows" if count > len(named) else ""
        others = f"all other values ({self.lowest:.6g} to {self.highest:.6g})"
        return [f"the target is {listed}{more}, far from {others}: it counts as the nearest of those"] if count else []
