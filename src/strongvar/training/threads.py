"""The thread pool that kernels run in."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral
from typing import Self, TypeVar

from joblib import cpu_count

from strongvar.errors import InputError

T = TypeVar("T")
R = TypeVar("R")


class Threads:
    """Maps in order, so that results never depend on the number of threads. Use it in a `with`."""

    def __init__(self, n_jobs: int | None = 1) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}")
        # joblib's own rule would allow one thread inside a daemon process, where only processes are forbidden.
        wanted = int(n_jobs or 1)
        self.count: int = wanted if wanted > 0 else max(cpu_count() + 1 + wanted, 1)
        self._pool = ThreadPoolExecutor(self.count) if self.count > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        return list((self._pool.map if self._pool else map)(function, items))

    def stream(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """As `map`, but only a few results ahead of the reader, so that they are never all held at once."""
        if not self._pool:
            yield from map(function, items)
            return
        waiting: deque[Future[R]] = deque()
        for item in items:
            waiting.append(self._pool.submit(function, item))
            if len(waiting) >= 4 * self.count:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    def split(self, function: Callable[[slice], object], items: int) -> None:
        """Call the function on slices that cover range(items), one per thread."""
        step = max(1, -(-items // self.count))
        self.map(function, [slice(start, start + step) for start in range(0, items, step)])
