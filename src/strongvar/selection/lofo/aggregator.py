"""What workers report about held-out rows, and how the reports add up."""

from dataclasses import dataclass
from typing import Any

from strongvar.errors import InputError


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
