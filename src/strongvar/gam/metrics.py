"""How good scores are: weighted metrics of rows in memory, and tallies that add up to them over shards."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from strongvar.errors import InputError
from strongvar.gam.families import Family, Softmax, family_of
from strongvar.model import Head
from strongvar.model.record import Figures

BINARY_METRICS = ("auc", "ks", "f1", "average_precision")
MULTICLASS_METRICS = ("log_loss", "accuracy")
REGRESSION_METRICS = ("r2", "squared_error", "absolute_error")
DEVIANCE_METRICS = ("deviance_explained", "deviance")
LOWER_IS_BETTER = ("log_loss", "squared_error", "absolute_error", "deviance")


def metric_names(family: Family) -> tuple[str, ...]:
    """The metrics of such a target, the default first."""
    if family.classes:
        return BINARY_METRICS if family.classes == 2 else MULTICLASS_METRICS
    return REGRESSION_METRICS if family.link == "identity" else DEVIANCE_METRICS


def headline_name(head: Head) -> str:
    return "AUC" if head.classes else "R²" if head.link == "identity" else "deviance explained"


def ranks(score: np.ndarray) -> np.ndarray:
    """Each row's place among the distinct scores, from the highest down."""
    # Rounded, so that equal points tie whatever the order in which their parts were added.
    return np.unique(-score.round(11), return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Ranking:
    """The weight of the events and of the other rows at each distinct score, from the highest down."""

    events: np.ndarray
    others: np.ndarray

    @classmethod
    def of(cls, score: np.ndarray, event: np.ndarray, weight: np.ndarray) -> "Ranking | None":
        if event.all() or not event.any():
            return None
        rank = ranks(score)
        return cls(np.bincount(rank, weight * event), np.bincount(rank, weight * ~event))

    @cached_property
    def caught(self) -> np.ndarray:
        """The share of the events at or above each score, after a leading 0."""
        return np.append(0, self.events.cumsum() / self.events.sum())

    @cached_property
    def false(self) -> np.ndarray:
        return np.append(0, self.others.cumsum() / self.others.sum())

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.caught, self.false))

    @property
    def ks(self) -> float:
        return float(np.abs(self.caught - self.false).max())

    @property
    def best_f1(self) -> float:
        true, false = self.events.cumsum(), self.others.cumsum()
        return float((2 * true / (true + false + true[-1])).max())

    @cached_property
    def precision(self) -> np.ndarray:
        """The events' share of the weight at or above each score; 0 where that is none."""
        true = self.events.cumsum()
        above = true + self.others.cumsum()
        return np.asarray(true / np.where(above > 0, above, 1))

    @property
    def average_precision(self) -> float:
        return float(self.events @ self.precision / self.events.sum())

    def auc_error(self, events: float, others: float) -> float:
        """DeLong's standard error, given the effective number of rows on each side."""
        above, below = (self.caught[1:] + self.caught[:-1]) / 2, 1 - (self.false[1:] + self.false[:-1]) / 2
        sides = ((self.events, below, events), (self.others, above, others))
        return float(sum(np.average((place - self.auc) ** 2, weights=w) / rows for w, place, rows in sides) ** 0.5)


@dataclass(frozen=True, eq=False)
class Scored:
    """Labelled rows with their margins, a row per margin. With `counted`, a weight is a number of rows.

    With an `exposure`, y is a rate, and the weight has been multiplied by it.
    """

    head: Head
    margins: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    counted: bool = False
    exposure: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Scored":
        exposure = None if self.exposure is None else self.exposure[rows]
        return replace(self, margins=self.margins[:, rows], y=self.y[rows], weight=self.weight[rows], exposure=exposure)

    @property
    def counts(self) -> np.ndarray:
        return self.weight / (1 if self.exposure is None else self.exposure) if self.counted else np.ones(len(self.y))

    @property
    def effective_rows(self) -> float:
        return float(self.weight.sum() if self.counted else self.weight.sum() ** 2 / (self.weight**2).sum())

    @cached_property
    def expected(self) -> np.ndarray:
        return self.head.expected(self.margins)

    @cached_property
    def observed(self) -> np.ndarray:
        """What `expected` estimates."""
        several = self.head.multiclass
        return (self.y == np.arange(len(self.margins))[:, None]).astype(float) if several else self.y[None]

    @cached_property
    def rankings(self) -> list[Ranking | None]:
        scores = self.expected if self.head.multiclass else self.margins
        return [Ranking.of(score, seen == 1, self.weight) for score, seen in zip(scores, self.observed, strict=True)]

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weight))

    @cached_property
    def losses(self) -> np.ndarray:
        """Each row's log loss, squared error or deviance."""
        return family_of(self.head).losses(self.y, self.margins)

    @property
    def loss(self) -> float:
        return self.mean(self.losses)

    @cached_property
    def headline(self) -> float | None:
        """R², the deviance explained, or the AUC: of several classes, the mean of each against the rest."""
        if not self.head.classes:
            family = family_of(self.head)
            spread = self.mean(family.losses(self.y, family.start(self.y, self.weight)[:, None]))
            return 1 - self.loss / spread if spread and np.ptp(self.y) else None
        areas = [ranking.auc for ranking in self.rankings if ranking]
        return float(np.mean(areas)) if areas else None

    @cached_property
    def lorenz(self) -> tuple[np.ndarray, np.ndarray]:
        """From the highest prediction down, the share of the weight and the share of the target's total so far."""
        rank = ranks(self.margins[0])
        weight, total = (np.append(0, np.bincount(rank, x).cumsum()) for x in (self.weight, self.weight * self.y))
        return weight / weight[-1], total / (total[-1] or 1)

    def metrics(self) -> Figures:
        first: Figures = {"rows": round(self.counts.sum()), headline_name(self.head): self.headline}
        if not self.head.classes:
            error = self.expected[0] - self.y
            if self.head.link != "identity":
                balance = self.mean(self.y) / self.mean(self.expected[0])
                gini = 2 * float(np.trapezoid(*self.lorenz[::-1])) - 1 if self.y.any() else None
                return first | {"Gini": gini, "observed / predicted": balance, "deviance": self.loss}
            return first | {"RMSE": self.loss**0.5, "MAE": self.mean(np.abs(error))}
        if self.head.multiclass:
            right = self.margins.argmax(axis=0) == self.y
            recalls = [self.take(self.y == label).mean(right[self.y == label]) for label in np.unique(self.y)]
            balanced = float(np.mean(recalls))
            return first | {"accuracy": self.mean(right), "balanced accuracy": balanced, "log loss": self.loss}
        (ranking,) = self.rankings
        gini, ks = (2 * ranking.auc - 1, ranking.ks) if ranking else (None, None)
        brier = self.mean((self.y - self.expected[0]) ** 2)
        return first | {"Gini": gini, "KS": ks, "log loss": self.loss, "Brier": brier}


@dataclass(frozen=True, eq=False)
class ClassLosses:
    """The sums of weight, log loss and hits."""

    sums: np.ndarray

    @classmethod
    def of(cls, margins: np.ndarray, y: np.ndarray, weight: np.ndarray) -> "ClassLosses":
        losses = Softmax(len(margins)).values(y, margins)
        return cls(np.array([weight.sum(), losses @ weight, (margins.argmax(axis=0) == y) @ weight]))

    def __add__(self, other: "ClassLosses") -> "ClassLosses":
        return ClassLosses(self.sums + other.sums)

    def metrics(self) -> dict[str, float]:
        return dict(zip(MULTICLASS_METRICS, (self.sums[1:] / self.sums[0]).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Errors:
    """The sums of weight, squared and absolute errors, and the target's first two powers around a common centre."""

    sums: np.ndarray

    @classmethod
    def of(cls, predicted: np.ndarray, y: np.ndarray, weight: np.ndarray, centre: float) -> "Errors":
        error, centred = y - predicted, y - centre
        return cls(np.array([weight.sum(), *(x @ weight for x in (error**2, np.abs(error), centred, centred**2))]))

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(self.sums + other.sums)

    def metrics(self) -> dict[str, float]:
        squared, absolute, mean, power = (self.sums[1:] / self.sums[0]).tolist()
        if power - mean**2 <= 1e-12 * power:
            raise InputError("the target does not vary on its held-out rows")
        return dict(zip(REGRESSION_METRICS, (1 - squared / (power - mean**2), squared, absolute), strict=True))


@dataclass(frozen=True, eq=False)
class Deviances:
    """The sums of weight, the target, the deviance, and the deviance of a margin of 0."""

    family: Family
    sums: np.ndarray

    @classmethod
    def of(cls, family: Family, margins: np.ndarray, y: np.ndarray, weight: np.ndarray) -> "Deviances":
        parts = (y, family.losses(y, margins), family.losses(y, np.zeros_like(margins)))
        return cls(family, np.array([weight.sum(), *(x @ weight for x in parts)]))

    def __add__(self, other: "Deviances") -> "Deviances":
        return Deviances(self.family, self.sums + other.sums)

    def metrics(self) -> dict[str, float]:
        mean, deviance, at_zero = (self.sums[1:] / self.sums[0]).tolist()
        # As with squared error, the deviance about any constant is that about the mean plus the mean's own.
        spread = at_zero - float(self.family.losses(np.array([mean]), np.zeros((1, 1)))[0])
        if spread <= 1e-12 * at_zero:
            raise InputError("the target does not vary on its held-out rows")
        return dict(zip(DEVIANCE_METRICS, (1 - deviance / spread, deviance), strict=True))
