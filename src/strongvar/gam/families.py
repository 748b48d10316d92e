"""Families: all that a fit needs to know about a kind of target. It asks a family what to do, never for its name.

Margins, gradients and Hessians have a row per margin (one, or one per class) and a column per row of data.
A gradient here points downhill: it is the residual.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import xlogy

from strongvar.model import Head
from strongvar.model.links import LinkName, softmax
from strongvar.table.losses import Loss

# Far beyond any real margin, and small enough for its exponential to be squared.
_LARGEST_MARGIN = 200.0


class Family(ABC):
    link: LinkName
    margins = 1
    classes = 0
    # The longest Newton step that can be trusted. Beyond it, one from a rare event's curvature overshoots.
    max_step = 1.5
    # The share of its own Newton step that each margin takes.
    damping = 1.0
    # Whether the target has a variance of its own, which the fit has to estimate.
    has_dispersion = False

    def units(self, y: np.ndarray, weight: np.ndarray, offset: np.ndarray | None) -> tuple[float, float]:
        """The centre and the scale of the margins, such that the fit's priors suit a target in any unit."""
        return 0.0, 1.0

    def standardised(self, y: np.ndarray, centre: float, scale: float) -> np.ndarray:
        """The target for margins in those units."""
        return y

    def loss_unit(self, centre: float, scale: float) -> float:
        """What its losses are multiplied by, to be those of the target itself."""
        return 1.0

    def spreads(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Each row's squared Pearson residual, whose mean estimates the dispersion."""
        (residual,), (curvature,) = self.derivatives(y, margins)
        return residual**2 / curvature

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

    def units(self, y: np.ndarray, weight: np.ndarray, offset: np.ndarray | None) -> tuple[float, float]:
        y = y if offset is None else y - np.nan_to_num(offset)
        centre = float(np.average(y, weights=weight))
        size = float(np.abs(y - centre).max()) or 1.0
        return centre, size * float(np.average(((y - centre) / size) ** 2, weights=weight)) ** 0.5 or 1.0

    def standardised(self, y: np.ndarray, centre: float, scale: float) -> np.ndarray:
        return (y - centre) / scale

    def loss_unit(self, centre: float, scale: float) -> float:
        return scale**2

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.array([np.average(y, weights=weight)])

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return y - margins, np.ones_like(margins)

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return 0.5 * self.losses(y, margins)

    def losses(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return (y - margins[0]) ** 2


class Logistic(Family):
    link: LinkName = "logit"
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


class Fraction(Logistic):
    """A share from 0 to 1, by quasi-likelihood. Its loss is the binomial deviance."""

    link = "fraction"
    classes = 0
    has_dispersion = True

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return super().values(y, margins) + xlogy(y, y) + xlogy(1 - y, 1 - y)

    def losses(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return 2 * self.values(y, margins)


class Tweedie(Family):
    """A mean on the log scale, with a variance that grows as that mean to the `power`: Poisson at 1, gamma at 2.

    Its loss is the deviance, and its curvature the expected one, which is positive whatever the target.
    """

    link = "log"
    has_dispersion = True

    def __init__(self, power: float) -> None:
        self.power = power

    def units(self, y: np.ndarray, weight: np.ndarray, offset: np.ndarray | None) -> tuple[float, float]:
        return float(self.start(y, weight)[0]), 1.0

    def standardised(self, y: np.ndarray, centre: float, scale: float) -> np.ndarray:
        return y * np.exp(-centre)

    def loss_unit(self, centre: float, scale: float) -> float:
        return float(np.exp(centre * (2 - self.power)))

    def start(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.log([np.average(y, weights=weight) or 1e-12])

    def derivatives(self, y: np.ndarray, margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        margins = margins.clip(-_LARGEST_MARGIN, _LARGEST_MARGIN)
        curvature = np.exp(margins * (2 - self.power))
        return (y * np.exp(margins * (1 - self.power)) if self.power > 1 else y) - curvature, curvature

    def values(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        margin, a, b = margins[0].clip(-_LARGEST_MARGIN, _LARGEST_MARGIN), 1 - self.power, 2 - self.power
        if not a:
            return xlogy(y, y) - y * margin - y + np.exp(margin)
        if not b:
            return margin - np.log(y) + y * np.exp(-margin) - 1
        return y**b / (a * b) - y * np.exp(a * margin) / a + np.exp(b * margin) / b

    def losses(self, y: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return 2 * self.values(y, margins)


def family_for(classes: int, loss: Loss | None = None) -> Family:
    if classes:
        return Logistic() if classes == 2 else Softmax(classes)
    if loss is None or loss.name == "squared":
        return Squared()
    return Fraction() if loss.name == "fraction" else Tweedie(loss.variance_power)


def family_of(head: Head) -> Family:
    return Softmax(len(head.classes)) if head.multiclass else family_for(len(head.classes), head.loss)
