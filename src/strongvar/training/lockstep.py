"""Many jobs in the same passes."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any, TypeVar

from strongvar.training.passes import Request, RowSource

T = TypeVar("T")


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


def in_step(source: RowSource, jobs: Sequence[Callable[[RowSource], T]]) -> list[T]:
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
