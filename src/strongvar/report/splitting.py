"""Which rows the fit job sets aside to measure on."""

from dataclasses import dataclass, replace

import numpy as np

from strongvar.table import Table
from strongvar.table.names import names_time
from strongvar.table.text import brief
from strongvar.training.folds import draws, value_keys
from strongvar.training.rows import Rows

TRAINING, HELD_OUT, OUT_OF_TIME, VALIDATION = "training", "held-out", "out-of-time", "validation"
# Rows that a caller brought, which the fit may or may not have seen.
GIVEN = "given"

_SHARE = 0.2
_SHARE_OF_EACH = 0.125
# More rows would hardly sharpen a metric, and the search has a use for them.
_MOST_ROWS = 200_000
_LEAST_ROWS = 10
_GLANCE, _LEAST_ORDERED, _SORTED = 10_000, 50, 0.95


@dataclass(frozen=True)
class Order:
    """A column of times by which the rows are sorted, though nobody named it the time column."""

    column: str

    @classmethod
    def of(cls, table: Table) -> "Order | None":
        """Rising or falling, and but for a few rows. A number must be named as a time."""
        for name, column in table.columns.items():
            if column.kind == "date" or (column.kind == "number" and names_time(name)):
                time = table.numbers(name)[:: table.rows // _GLANCE + 1]
                time = time[~np.isnan(time)]
                if len(time) >= _LEAST_ORDERED and len(np.unique(time)) > 2 and _is_sorted(time):
                    return cls(name)
        return None

    def timed(self, rows: Rows) -> Rows:
        """A row without a time counts as the earliest."""
        return replace(rows, time=np.nan_to_num(rows.table.numbers(self.column), nan=-1e300, neginf=-1e300))

    @property
    def notice(self) -> str:
        return (
            f"the rows are in the order of {brief(self.column)}, so the fit is measured on the latest. "
            "Name it as time_column, and the search will be judged on later rows too"
        )


def set_aside(rows: Rows, classified: bool, seed: int, order: Order | None = None) -> dict[str, np.ndarray]:
    """Marks the rows of each sample. A sample that the table is too small or too lumpy for is absent.

    The column of an `order` is a feature, from which a model can fill in any row between two others. So the held-out
    rows are then a period too: the one before the latest.
    """
    # The search holds out its own rows by their draws, so these are drawn afresh.
    drawn = replace(order.timed(rows) if order else rows, draw=draws(value_keys(rows.draw), seed))
    share = min(_SHARE if drawn.time is None else _SHARE_OF_EACH, _MOST_ROWS / len(rows))
    wanted = {} if drawn.time is None else {OUT_OF_TIME: drawn.last(share)}
    stratified = classified and not rows.grouped
    if order and _is_period(earlier := drawn.last(2 * share), wanted[OUT_OF_TIME]):
        wanted[HELD_OUT] = earlier
    else:
        wanted[HELD_OUT] = _of_each_class(drawn, share) if stratified else _whole_groups(drawn.draw, share)
    training, aside = np.ones(len(rows), bool), {}
    for name, marks in wanted.items():
        marks = marks & training
        if marks.sum() >= _LEAST_ROWS and enough(drawn, training & ~marks, classified):
            aside[name], training = marks, training & ~marks
    return {TRAINING: training} | aside if aside or not order else set_aside(rows, classified, seed)


def _is_period(marks: np.ndarray, latest: np.ndarray) -> bool:
    """With only a few times, there may be none to spare between the latest and those to fit on."""
    return bool((marks & ~latest).sum() >= _LEAST_ROWS and marks.mean() <= 0.5)


def _is_sorted(time: np.ndarray) -> bool:
    """Whether its ranks follow the rows' places nearly as closely as they could."""
    ranks, places = np.searchsorted(np.sort(time), time), np.arange(len(time)) - (len(time) - 1) / 2
    return bool(abs(ranks @ places) > _SORTED * (np.sort(ranks) @ places))


def _of_each_class(rows: Rows, share: float) -> np.ndarray:
    order = np.lexsort((-rows.draw, rows.y))
    _, first, sizes = np.unique(rows.y[order], return_index=True, return_counts=True)
    marks = np.empty(len(rows), bool)
    marks[order] = np.arange(len(rows)) - first.repeat(sizes) < np.round(share * sizes).repeat(sizes)
    return marks


def _whole_groups(draw: np.ndarray, share: float) -> np.ndarray:
    """The last groups, as many as come nearest to the share. Without groups, each row is one."""
    bounds, sizes = np.unique(draw, return_counts=True)
    return np.asarray(draw >= bounds[np.abs(sizes[::-1].cumsum()[::-1] - share * len(draw)).argmin()])


def enough(rows: Rows, left: np.ndarray, classified: bool) -> bool:
    """Whether these rows can stand in for all in a fit: half of them, every class, and some groups and times."""
    if left.mean() < 0.5 or (classified and len(np.unique(rows.y[left])) < len(np.unique(rows.y))):
        return False
    return all(np.ptp(values[left]) > 0 for values in (rows.draw, rows.time) if values is not None)
