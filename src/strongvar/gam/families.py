"""Families: all that a fit needs to know about a kind of target. It asks a family what to do, never for its name.

Margins, gradients and Hessians have a row per margin (one, or one per class) and a column per row of data.
A gradient here points downhill: it is the residual.
"""

from abc import ABC, abstractmethod

import numpy as np

from strongvar.model import Head
from strongvar.model.links import LinkName, softmax


class Family(ABC):
    link: LinkName
    margins = 1
    classes = 0
    # The longest Newton step that can be trusted. Beyond it, one from a rare event's curvature overshoots.
    max_step = 1.5
    # The share of its own Newton step that each margin takes.
    damping = 1.0
    # Whether the target has units and a variance of its own, which the fit has to estimate.
    has_dispersion = False

    @abstractmethod
    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The best constant margins."""

    @abstractmethod
    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's residual and curvature, unweighted."""

    @abstractmethod
    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Each row's negative log-likelihood, unweighted."""

    def losses(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Each row's loss as it is reported."""
        return self.values(y, margins)


class Squared(Family):
    link = "identity"
    max_step = np.inf
    has_dispersion = True

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.array([np.average(y, weights=weight)])

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y - margins, np.ones_like(margins)

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return 0.5 * self.losses(y, margins)

    def losses(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return (y - margins[0]) ** 2


class Logistic(Family):
    link = "logit"
    classes = 2

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        events = (y * weight).sum()
        return np.log([(events + 1e-3) / (weight.sum() - events + 1e-3)])

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = 1 / (1 + np.exp(-margins.clip(-30, 30)))
        return y - p, p * (1 - p)

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        (margin,) = margins
        return np.log(1 + np.exp(-np.abs(margin))) + np.maximum(margin, 0) - y * margin


class Softmax(Family):
    link = "softmax"

    def __init__(self, classes: int) -> None:
        self.margins = self.classes = classes
        # The diagonal of its Hessian lets two classes each make the whole of one move.
        self.damping = 1 - 1 / classes

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        logs = np.log(np.bincount(y.astype(np.intp), weight, self.margins) + 1e-3)
        return logs - logs.mean()

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = softmax(margins)
        return (y == np.arange(self.margins)[:, None]) - p, p * (1 - p)

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        shifted = margins - margins.max(axis=0)
        return np.log(np.exp(shifted).sum(axis=0)) - shifted[y.astype(np.intp), np.arange(len(y))]


def family_for(classes: int) -> Family:
    """The default for a target with this many classes."""
    return Squared() if not classes else Logistic() if classes == 2 else Softmax(classes)


def family_of(head: Head) -> Family:
    return Softmax(len(head.classes)) if head.multiclass else family_for(len(head.classes))
