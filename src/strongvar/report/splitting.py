"""Which rows the fit job sets aside to measure on."""

from dataclasses import replace

import numpy as np

from strongvar.statistics.folds import draws, value_keys
from strongvar.statistics.rows import Rows

TRAINING, HELD_OUT, OUT_OF_TIME, VALIDATION = "training", "held-out", "out-of-time", "validation"
# Rows that a caller brought, which the fit may or may not have seen.
GIVEN = "given"

_SHARE = 0.2
_SHARE_OF_EACH = 0.125
# More rows would hardly sharpen a metric, and the search has a use for them.
_MOST_ROWS = 200_000
_LEAST_ROWS = 10


def set_aside(rows: Rows, classified: bool, seed: int) -> dict[str, np.ndarray]:
    """Marks the rows of each sample. A sample that the table is too small or too lumpy for is absent."""
    # The search holds out its own rows by their draws, so these are drawn afresh.
    rows = replace(rows, draw=draws(value_keys(rows.draw), seed))
    share = min(_SHARE if rows.time is None else _SHARE_OF_EACH, _MOST_ROWS / len(rows))
    wanted = {} if rows.time is None else {OUT_OF_TIME: rows.last(share)}
    stratified = classified and not rows.grouped
    wanted[HELD_OUT] = _of_each_class(rows, share) if stratified else _whole_groups(rows.draw, share)
    training, aside = np.ones(len(rows), bool), {}
    for name, marks in wanted.items():
        marks = marks & training
        if marks.sum() >= _LEAST_ROWS and enough(rows, training & ~marks, classified):
            aside[name], training = marks, training & ~marks
    return {TRAINING: training} | dict(sorted(aside.items()))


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
