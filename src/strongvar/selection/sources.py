"""Ways to run on rows: a bounded sample, and a source of one shard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strongvar.statistics.passes import Request
from strongvar.statistics.rows import Rows


@dataclass(frozen=True)
class OneShard:
    """Runs an algorithm that is written in passes on a sample, or inside a worker on its own shard."""

    rows: Rows

    def run(self, requests: Sequence[Request]) -> list[Any]:
        return [request(self.rows) for request in requests]


def bounded(rows: Rows, most: int) -> Rows:
    """The `most` rows of the lowest draws, which keeps groups whole."""
    return rows if len(rows) <= most else rows.take(np.sort(np.argsort(rows.draw, kind="stable")[:most]))


def divisible(rows: Rows) -> bool:
    """Whether some row stands for several that a split may part. Holding it out whole would bias both sides."""
    return rows.counted and not rows.grouped and rows.time is None and bool(rows.weight.max() >= 2)


def dealt(rows: Rows, shares: Sequence[float], seed: int) -> tuple[Rows, np.ndarray]:
    """Deal the rows that each count stands for into parts. Returns a row for each piece of a count, and its part."""
    order, units = np.argsort(rows.draw, kind="stable"), np.ceil(rows.weight).astype(np.int64)
    pieces = np.random.default_rng(seed).multinomial(units[order], np.divide(shares, sum(shares)))
    at, part = np.nonzero(pieces)
    return replace(rows.take(order[at]), weight=pieces[at, part] * (rows.weight / units)[order[at]]), part
