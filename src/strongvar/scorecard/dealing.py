"""Folds for rows that stand for many."""

from dataclasses import replace

import numpy as np

from strongvar.statistics.folds import draws, value_keys
from strongvar.statistics.rows import Rows


def dealt(rows: Rows) -> Rows:
    """Each counted row as one per fold, with its count dealt among them as the rows that it stands for would be.

    Left whole, one row may hold all of a level's events, and its fold would then learn that the level has none.
    """
    if not rows.counted or rows.grouped or rows.time is not None or rows.weight.max() < 2:
        return rows
    folds, order = rows.folds.count, np.argsort(rows.draw, kind="stable")
    whole = np.floor(rows.weight[order]).clip(1, 2**53).astype(np.int64)
    seed = value_keys(rows.draw[order[:1]])
    counts = np.random.default_rng(seed).multinomial(whole, np.full(folds, 1 / folds))
    at, fold = np.nonzero(counts)
    parts = rows.take(order[at], lazily=True)
    # A row's fold is in the low digits of its draw: see `Folds.assign`.
    draw = (np.floor(draws(value_keys(parts.draw) + fold.astype(np.uint64), 0) * 2**40 / folds) * folds + fold) / 2**40
    return replace(parts, weight=parts.weight * (counts[at, fold] / whole[at]), draw=draw)
