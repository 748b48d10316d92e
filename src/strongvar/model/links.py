"""Links: how margins become what a model predicts. Margins have a row per margin, and a column per row of data."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from strongvar.table.losses import LossName

LinkName: TypeAlias = Literal["logit", "identity", "softmax", "log", "fraction"]
TargetType: TypeAlias = Literal["binary", "multiclass", "continuous"]

# Databases raise an error where exp() leaves the range of a float.
LARGEST_EXPONENT = 700.0
LINK_OF: dict[LossName, LinkName] = {
    "squared": "identity",
    "poisson": "log",
    "gamma": "log",
    "tweedie": "log",
    "fraction": "fraction",
}


class Link(NamedTuple):
    """`mean` gives a row per margin: the value, the event's probability, or each class's."""

    target_type: TargetType
    mean: Callable[[np.ndarray], np.ndarray]

    def suits(self, classes: int) -> bool:
        return {"binary": classes == 2, "multiclass": classes >= 2, "continuous": not classes}[self.target_type]


def softmax(margins: np.ndarray) -> np.ndarray:
    odds = np.exp(margins - margins.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def _logistic(margins: np.ndarray) -> np.ndarray:
    return softmax(np.insert(margins, 0, 0.0, axis=0))[1:]


LINKS: dict[LinkName, Link] = {
    "identity": Link("continuous", lambda margins: margins),
    "logit": Link("binary", _logistic),
    "log": Link("continuous", lambda margins: np.exp(margins.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))),
    "fraction": Link("continuous", _logistic),
    "softmax": Link("multiclass", softmax),
}
