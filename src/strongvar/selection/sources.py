"""Ways to run on rows: a bounded sample, a source of one shard, and many jobs in the same passes."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from strongvar.statistics.passes import Request, Source
from strongvar.statistics.rows import Rows

T = TypeVar("T")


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


class _Seat:
    """One job's view of a shared source. A reply of None calls the job off."""

    def __init__(self) -> None:
        self.asked: SimpleQueue[Sequence[Request] | None] = SimpleQueue()
        self.replies: SimpleQueue[list[Any] | None] = SimpleQueue()

    def run(self, requests: Sequence[Request]) -> list[Any]:
        self.asked.put(requests)
        if (reply := self.replies.get()) is None:
            raise CancelledError
        return reply


def in_step(source: Source, jobs: Sequence[Callable[[Source], T]]) -> list[T]:
    """Run jobs that each make passes, such that one pass over the source serves them all."""
    seats = [_Seat() for _ in jobs]
    with ThreadPoolExecutor(len(jobs) or 1) as pool:
        try:
            ends = [pool.submit(job, seat) for job, seat in zip(jobs, seats, strict=True)]
            for end, seat in zip(ends, seats, strict=True):
                end.add_done_callback(lambda _, seat=seat: seat.asked.put(None))  # type: ignore[misc]
            waiting: dict[_Seat, Sequence[Request]] = dict.fromkeys(seats, ())
            while waiting := {seat: asked for seat in waiting if (asked := seat.asked.get()) is not None}:
                results = iter(source.run([request for asked in waiting.values() for request in asked]))
                for seat, requests in waiting.items():
                    seat.replies.put([next(results) for _ in requests])
            return [end.result() for end in ends]
        finally:
            for seat in seats:
                seat.replies.put(None)
