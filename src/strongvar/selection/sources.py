"""Ways to run on rows: a bounded sample, and a source of one shard."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from strongvar.training.folds import lowest
from strongvar.training.passes import Request
from strongvar.training.rows import Rows


@dataclass(frozen=True)
class OneShard:
    """Runs an algorithm that is written in passes on a sample, or inside a worker on its own shard."""

    rows: Rows

    def run(self, requests: Sequence[Request]) -> list[Any]:
        return [request(self.rows) for request in requests]


def bounded(rows: Rows, most: int) -> Rows:
    """The `most` rows of the lowest draws, which keeps groups whole."""
    return rows if len(rows) <= most else rows.take(np.sort(lowest(rows.draw, most)))
