"""The target: its task, its classes and its values as numbers."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

Task: TypeAlias = Literal["classification", "regression", "auto"]


@dataclass(frozen=True, eq=False)
class Target:
    """`values` is float64: the number itself, 1 for the event class and 0 for the other, or a position in `classes`.

    `classes` is sorted, holds plain Python values, and is empty for regression. `event` is a position in it.
    """

    values: np.ndarray
    classes: tuple[Any, ...] = ()
    event: int = 1


def read_target(y: Any, X: Any, task: Task, pos_label: Any = None) -> Target:
    labels = np.asarray(y)
    if task == "regression" or (task == "auto" and labels.dtype.kind == "f" and len(np.unique(labels)) > 2):
        return Target(labels.astype(np.float64))
    found, positions = np.unique(labels, return_inverse=True)
    classes = tuple(found.tolist())
    event = 1 if pos_label is None else classes.index(pos_label)
    return Target((positions == event if len(classes) == 2 else positions).astype(np.float64), classes, event)
