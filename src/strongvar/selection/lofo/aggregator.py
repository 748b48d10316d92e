"""What workers report about held-out rows, and how the reports add up.

Thresholds are the scores without their low bits. So the totals do not depend on the sharding, and the AUC is within
1e-4 of exact.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from strongvar.errors import InputError
from strongvar.gam.metrics import BINARY_METRICS, ClassLosses, Deviances, Errors, Ranking
from strongvar.kernels.thresholds import accumulate, coarsen, merge

_MOST_THRESHOLDS = 8192


@dataclass(frozen=True, eq=False)
class Counts:
    """The weight of true and false positives (the columns of `positives`) at each threshold, from the highest down.

    A threshold is a score that occurred, without its last `shift` bits: the fewest that bound the table's size.
    So workers agree on a grid without talking, and the total is the same however the rows were sharded.
    """

    keys: np.ndarray
    positives: np.ndarray
    shift: int

    @classmethod
    def of(cls, scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> "Counts":
        bits = (0.0 - np.asarray(scores, np.float64)).view(np.int64)
        keys = bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
        y, weight = (np.require(values, np.float64, ["C", "W"]) for values in (y, weight))
        return cls._bounded(*accumulate(keys, np.argsort(keys), y, weight), 0)

    @classmethod
    def _bounded(cls, keys: np.ndarray, positives: np.ndarray, shift: int) -> "Counts":
        if len(keys) <= _MOST_THRESHOLDS:
            return cls(keys, positives, shift)
        # Two neighbours become one when the highest bit in which they differ goes.
        differences = (keys[1:] ^ keys[:-1]).view(np.uint64)
        more = int(np.partition(differences, -_MOST_THRESHOLDS)[-_MOST_THRESHOLDS]).bit_length()
        return cls(*coarsen(keys, positives, more), shift + more)

    def __add__(self, other: "Counts") -> "Counts":
        shift = max(self.shift, other.shift)
        return self._bounded(*merge(*self._on_grid(shift), *other._on_grid(shift)), shift)

    def _on_grid(self, shift: int) -> tuple[np.ndarray, np.ndarray]:
        keys, positives = self.keys, self.positives
        return (keys, positives) if shift == self.shift else coarsen(keys, positives, shift - self.shift)

    def metrics(self) -> dict[str, float]:
        if not self.positives[-1].all():
            raise InputError("its held-out rows are all of one class")
        ranking = Ranking(*np.diff(self.positives, axis=0, prepend=0).T)
        return dict(
            zip(BINARY_METRICS, (ranking.auc, ranking.ks, ranking.best_f1, ranking.average_precision), strict=True)
        )


Tally: TypeAlias = Counts | ClassLosses | Errors | Deviances


@dataclass(frozen=True, eq=False)
class Report:
    """A tally for each (fold, model), from the named shards. Adding reports is the aggregator's whole job.

    A shard that has been counted already, as after a retried task, is ignored.
    """

    tallies: dict[tuple[int, int], Any]
    shards: frozenset[int] = frozenset()

    def __add__(self, other: "Report") -> "Report":
        if other.shards & self.shards:
            if other.shards <= self.shards or self.shards <= other.shards:
                return self if other.shards <= self.shards else other
            raise InputError("two sums of reports share some of their shards, so they cannot be added")
        tallies = dict(self.tallies)
        for key, tally in other.tallies.items():
            tallies[key] = tallies[key] + tally if key in tallies else tally
        return Report(tallies, self.shards | other.shards)
