"""Which rows each fold trains on, and which it holds out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from strongvar.errors import InputError, StrongvarWarning
from strongvar.table import Column, Table
from strongvar.training.folds import Folds
from strongvar.training.rows import Rows

# Rows carry a part that no hash could give in a column of this name, so that it follows them into shards.
_MARK = "\0part"
# Over time, a fold also holds out one of this many sets of groups.
_GROUP_SETS = 3
_LEAST_PER_CLASS = 3


@dataclass(frozen=True, eq=False)
class Splits:
    """Each row is in one part. `training[fold, part]` and `held[fold, part]` say what a fold does with it.

    Parts follow from a row's draw and time or, without `folds`, from its mark.
    """

    training: np.ndarray
    held: np.ndarray
    folds: Folds | None

    def __len__(self) -> int:
        return len(self.held)

    @classmethod
    def hashed(cls, sample: Rows, count: int) -> "Splits":
        """Folds that any shard can work out. Over time, each holds out one period and trains on the earlier ones."""
        if sample.time is None:
            return cls(~np.eye(count, dtype=bool), np.eye(count, dtype=bool), Folds(count))
        folds = Folds.over_time(sample.time, count + 1)
        if folds.count < 2:
            raise InputError("the time column hardly varies, so it cannot order the rows")
        sets = _GROUP_SETS if sample.grouped else 1
        period, own = np.divmod(np.arange(folds.count * sets), sets)
        fold = np.arange(1, folds.count)[:, None]
        apart = own == fold % sets
        return cls((period < fold) & (~apart | (sets == 1)), (period == fold) & apart, folds)

    @property
    def columns(self) -> list[str]:
        """Those that `parts` reads."""
        return [_MARK] if self.folds is None else []

    def parts(self, rows: Rows) -> np.ndarray:
        if self.folds is None:
            return rows.table.numbers(_MARK).astype(np.intp)
        # Other digits of the draw than those that a model's own inner folds use.
        draw = rows.draw / 2**12
        part = self.folds.assign(draw, rows.time).astype(np.intp)
        sets = self.held.shape[1] // self.folds.count
        return part if sets == 1 else part * sets + Folds(sets).assign(draw, None)

    def training_rows(self, rows: Rows, fold: int) -> Rows:
        return rows.take(np.flatnonzero(self.training[fold][self.parts(rows)]), lazily=True)

    def held_rows(self, rows: Rows, fold: int) -> Rows:
        return rows.take(np.flatnonzero(self.held[fold][self.parts(rows)]), lazily=True)

    def is_thin(self, rows: Rows, classes: int) -> bool:
        """Whether chance left some part with hardly any rows of a class."""
        width = max(classes, 1)
        cell = self.parts(rows) * width + (rows.y.astype(np.intp) if classes else 0)
        return bool(np.bincount(cell, minlength=self.held.shape[1] * width).min() < _LEAST_PER_CLASS)


def stratified(rows: Rows, count: int, classes: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deals rows, or whole groups, round the folds in the order of their targets."""
    draws, unit = np.unique(rows.draw, return_inverse=True)
    label = np.bincount(unit, rows.y) / np.bincount(unit)
    if classes == 2 and 2 <= (rarest := min(np.count_nonzero(label > 0), np.count_nonzero(label < 1))) < count:
        message = f"one class occurs only {rarest} times, so there are {rarest} folds and not {count}"
        warnings.warn(message, StrongvarWarning, stacklevel=2)
        count = int(rarest)
    return folds_of((np.argsort(np.lexsort((draws, label))) % count)[unit], count)


def folds_of(fold: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def marked(rows: Rows, given: Sequence[tuple[np.ndarray, np.ndarray]]) -> tuple[Rows, Splits]:
    """Splits from each fold's training and held-out positions, and the rows with the marks that they need."""
    uses, part = np.zeros((2, len(given), len(rows)), bool), np.zeros(len(rows), np.intp)
    for fold, (training, held) in enumerate(given):
        uses[0, fold, training] = uses[1, fold, held] = True
        if (uses[0, fold] & uses[1, fold]).any():
            raise InputError(f"fold {fold + 1} of cv holds out rows that it also trains on")
        _, first, part = np.unique(3 * part + 2 * uses[0, fold] + uses[1, fold], return_index=True, return_inverse=True)
    columns, values = {**rows.table.columns, _MARK: Column(_MARK, "number")}, {**rows.table.values, _MARK: part * 1.0}
    return replace(rows, table=Table(columns, values, len(rows))), Splits(uses[0][:, first], uses[1][:, first], None)
