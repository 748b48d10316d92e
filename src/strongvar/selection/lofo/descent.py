"""Many convex fits at once, so that each pass over the rows serves them all."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from strongvar.gam.linear import lbfgs_direction

# A fit yields a point and whether it wants the Hessian there. It is sent the loss, the gradient, and a function that
# applies the Hessian's inverse, or None. It returns its best point.
Solver: TypeAlias = Callable[[np.ndarray], np.ndarray]
Fit: TypeAlias = Generator[tuple[np.ndarray, bool], tuple[float, np.ndarray, Solver | None], np.ndarray]


@dataclass(frozen=True)
class Effort:
    """A fit ends when the loss can fall by less than `tolerance` of itself, or after `passes`.

    It asks for a new Hessian after `patience` steps on the old one.
    """

    tolerance: float
    passes: int
    patience: int


def descend(start: np.ndarray, solve: Solver | None, effort: Effort) -> Fit:
    """L-BFGS around a cached Hessian. Steps stay among the coordinates that the solver moves."""
    best, memory = start, list[tuple[np.ndarray, np.ndarray]]()
    loss, gradient, fresh = yield best, solve is None
    step, age = None, 0
    for _ in range(effort.passes - 1):
        if fresh is not None:
            solve, memory, age = fresh, [], 0
        assert solve is not None
        step = -lbfgs_direction(gradient, memory, solve) if step is None else step
        slope = float(gradient @ step)
        if -slope <= effort.tolerance * loss:
            return best + step
        age += 1
        value, moved, fresh = yield best + step, age > effort.patience
        if value <= loss:
            if step @ (moved - gradient) > 0:
                memory.append((step, moved - gradient))
            best, loss, gradient, step = best + step, value, moved, None
        else:
            step, fresh = step * max(0.05, -slope / (2 * (value - loss - slope)) if value < np.inf else 0), None
    return best


def together(
    fits: Sequence[Fit], answer: Callable[[dict[int, tuple[np.ndarray, bool]]], list[Any]]
) -> list[np.ndarray]:
    """Run the fits in step. `answer` makes one pass for the questions of those that have not ended."""
    questions, found = {at: next(fit) for at, fit in enumerate(fits)}, {}
    while questions:
        for at, reply in zip(list(questions), answer(questions), strict=True):
            try:
                questions[at] = fits[at].send(reply)
            except StopIteration as end:
                found[at] = end.value
                del questions[at]
    return [found[at] for at in range(len(fits))]
