"""Losses, which give one loop its gradients and Hessians for every kind of target.

Margins, gradients and Hessians have a row per margin (one, or one per class) and a column per row of data.
A gradient here points downhill: it is the residual.
"""

from typing import Protocol

import numpy as np

from strongvar.model.head import Link
from strongvar.table import Target


class Loss(Protocol):
    @property
    def link(self) -> Link: ...

    @property
    def margins(self) -> int: ...

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The best constant margins."""

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's residual and curvature, unweighted."""

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Each row's loss, unweighted."""


class Squared:
    link: Link = "identity"
    margins = 1

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.array([np.average(y, weights=weight)])

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y - margins, np.ones_like(margins)

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return 0.5 * (y - margins[0]) ** 2


class Logistic:
    link: Link = "logit"
    margins = 1

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        events = (y * weight).sum()
        return np.log([(events + 1e-3) / (weight.sum() - events + 1e-3)])

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = 1 / (1 + np.exp(-margins.clip(-30, 30)))
        return y - p, p * (1 - p)

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        (margin,) = margins
        return np.log(1 + np.exp(-np.abs(margin))) + np.maximum(margin, 0) - y * margin


class Softmax:
    link: Link = "softmax"

    def __init__(self, classes: int) -> None:
        self.margins = classes

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        logs = np.log(np.bincount(y.astype(np.intp), weight, self.margins) + 1e-3)
        return logs - logs.mean()

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = np.exp(margins - margins.max(axis=0))
        p /= p.sum(axis=0)
        return (y == np.arange(self.margins)[:, None]) - p, p * (1 - p)

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        shifted = margins - margins.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - shifted[y.astype(np.intp), np.arange(len(y))]


def loss_for(target: Target) -> Loss:
    classes = len(target.classes)
    return Squared() if not classes else Logistic() if classes == 2 else Softmax(classes)
