"""The seam between algorithms and engines: a pass takes requests, and returns their sums over all shards."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, TypeAlias

import numpy as np

from strongvar.training.rows import Rows
from strongvar.training.threads import Threads

# A request pickles, carries all that it needs, and gives one shard's small result. Results add with `+`;
# tuples and lists of them add item by item.
Request: TypeAlias = Callable[[Rows], Any]

# Fixed, so that the order of additions does not depend on the number of threads. Where there are plenty of shards,
# longer ones make the threads wait less for Python's lock.
_SHARD_ROWS, _PLENTY = 1 << 15, 1 << 20
# A pass returns at most about this many numbers from each shard.
_PASS_NUMBERS = 1 << 23


class RowSource(Protocol):
    """Rows that can be passed over: in memory, in files or on a cluster."""

    def run(self, requests: Sequence[Request]) -> list[Any]:
        """One pass. Each request's results, added in shard order."""


def add(total: Any, part: Any) -> Any:
    """None is the result of no rows."""
    if total is None or part is None:
        return part if total is None else total
    if type(total) in (tuple, list):
        return type(total)(add(a, b) for a, b in zip(total, part, strict=True))
    return total + part


class MemorySource:
    """Rows in memory, whose shards keep their caches between passes."""

    def __init__(self, rows: Rows, threads: Threads) -> None:
        shards = max(1, -(-len(rows) // (_SHARD_ROWS * (2 if len(rows) > _PLENTY else 1))))
        step = -(-len(rows) // shards)
        self.shards = [replace(rows.take(slice(at, at + step)), shard=at // step) for at in range(0, len(rows), step)]
        self.threads = threads

    def run(self, requests: Sequence[Request]) -> list[Any]:
        def answer(shard: Rows) -> list[Any]:
            return [request(shard) for request in requests]

        return reduce(add, self.threads.stream(answer, self.shards))


@dataclass(frozen=True)
class Unsharded:
    """Rows in memory as one shard. Threads share out the requests, which suits many requests with large results."""

    rows: Rows
    threads: Threads | None = None

    def run(self, requests: Sequence[Request]) -> list[Any]:
        return list((self.threads.map if self.threads else map)(lambda request: request(self.rows), requests))


def run_in_batches(source: RowSource, requests: Sequence[Request], sizes: Sequence[int]) -> Iterator[Any]:
    """The answers, in as few passes as keep a shard's results small. `sizes` has the numbers in each."""
    start = 0
    while start < len(requests):
        end = start + max(int(np.searchsorted(np.cumsum(sizes[start:]), _PASS_NUMBERS, side="right")), 1)
        yield from source.run(requests[start:end])
        start = end
