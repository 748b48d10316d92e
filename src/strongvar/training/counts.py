"""Splitting rows that each stand for many."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from strongvar.training.rows import Rows


def divisible(rows: Rows) -> bool:
    """Whether some row stands for several that a split may part. Holding it out whole would bias both sides."""
    return rows.counted and not rows.grouped and rows.time is None and bool(rows.weight.max() >= 2)


def dealt(rows: Rows, shares: Sequence[float], seed: int) -> tuple[Rows, np.ndarray]:
    """Deal the rows that each count stands for into parts. Returns a row for each piece of a count, and its part."""
    order, units = np.argsort(rows.draw, kind="stable"), np.ceil(rows.weight).astype(np.int64)
    pieces = np.random.default_rng(seed).multinomial(units[order], np.divide(shares, sum(shares)))
    at, part = np.nonzero(pieces)
    return replace(rows.take(order[at]), weight=pieces[at, part] * (rows.weight / units)[order[at]]), part


def dealt_into_folds(rows: Rows, seed: int) -> Rows:
    """A row for each fold's piece of each count. A fold has one draw, so that a bound on draws takes whole folds."""
    folds = rows.folds.count
    pieces, fold = dealt(rows, [1] * folds, seed)
    return replace(pieces, draw=rows.folds.middle_draws()[fold])
