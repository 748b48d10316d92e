"""What leave-one-feature-out selection finds, as plain data, and its third part: the choice, which needs no rows."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.gam.metrics import LOWER_IS_BETTER
from strongvar.parameters.table import LOFO
from strongvar.table.text import brief

# A group that adds to the others stays, unless the metric is better without it by this many standard errors.
_HARM = 2.0


@dataclass(frozen=True)
class Group:
    """Columns that are left out together.

    `copies` maps each that exactly repeats another column to that one. `relevance` is the largest rank correlation
    of one of them with the target, and orders groups of equal importance. A group that is not `usable` holds only
    constants, row ids and the like, and is never chosen. Of a `replaceable` one, the others together say most.
    The relevance of a `related` one is beyond chance. One that `adds` is related even given the more relevant columns.
    """

    name: str
    columns: list[str]
    copies: dict[str, str] = field(default_factory=dict)
    relevance: float = 0.0
    usable: bool = True
    replaceable: bool = False
    related: bool = False
    adds: bool = False


@dataclass(frozen=True)
class Metrics:
    """Plain data. `baseline[metric][fold]` is with all columns, and `without[metric][group][fold]` without a group.

    `masked` is like `without`, but has each replaceable group masked in the model with all columns. The first metric
    is the default. `groups` are the groups of columns.

    Examples
    --------
    >>> selector = LofoSelector()
    >>> selector.measure(X, y, selector.make_groups(X, y)).falls("auc").shape
    (2, 4)
    """

    groups: list[Group]
    baseline: dict[str, list[float]]
    without: dict[str, list[list[float]]]
    masked: dict[str, list[list[float]]]

    def falls(self, metric: str | None = None, masked: bool = False) -> np.ndarray:
        """How much worse the metric is without each group (rows), in each fold (columns)."""
        metric = check_metric(metric, list(self.baseline))
        baseline = np.array(self.baseline[metric])
        without = np.array((self.masked if masked else self.without)[metric]).reshape(len(self.groups), len(baseline))
        return without - baseline if metric in LOWER_IS_BETTER else baseline - without

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Metrics":
        return cls([Group(**group) for group in entry["groups"]], entry["baseline"], entry["without"], entry["masked"])


def check_metric(metric: str | None, known: Sequence[str]) -> str:
    if metric is not None and metric not in known:
        raise InputError(f"for this target, metric must be one of {', '.join(map(repr, known))}, not {brief(metric)}")
    return metric or known[0]


@dataclass(frozen=True)
class Ranked:
    """A group's mean fall in the metric, the falls fold by fold, and their standard deviation."""

    group: str
    columns: list[str]
    importance: float
    spread: float
    falls: list[float]
    selected: bool


@dataclass(frozen=True)
class Choice:
    """Plain data. `ranking` and `selected` start with the most important. Of exact copies, only one is selected."""

    metric: str
    baseline: float
    ranking: list[Ranked]
    selected: list[str]


def choose_groups(
    metrics: Metrics, k: int | None = None, threshold: float | None = None, metric: str | None = None
) -> Choice:
    """The `k` groups whose absence hurts most, among those where it hurts by more than `threshold`.

    With neither, the groups whose mean fall exceeds its standard error over the folds, when they are left out or
    when they are masked: many columns that together replace any one of them must not all go. A weak column's fall
    is often smaller than its error, so a group that is `related` to the target goes only if it harms by more than that.
    On few events even a large fall may come out negative, so a group that `adds` goes only if it clearly harms.
    """
    LOFO["k"].check("k", k)
    LOFO["threshold"].check("threshold", threshold)
    metric = check_metric(metric, list(metrics.baseline))
    falls, groups = metrics.falls(metric), metrics.groups
    means, spreads = falls.mean(axis=1), falls.std(axis=1)
    if k is None and threshold is None:
        bars = np.array([-_HARM if group.adds else -1.0 if group.related else 1.0 for group in groups])
        passed = _passes(falls, bars) | _passes(metrics.falls(metric, masked=True), bars)
    else:
        passed = means > (-np.inf if threshold is None else threshold)
    order = sorted(range(len(groups)), key=lambda at: (-means[at], -groups[at].relevance))
    chosen = [at for at in order if passed[at] and groups[at].usable][:k]
    ranking = [
        Ranked(
            groups[at].name, groups[at].columns, float(means[at]), float(spreads[at]), falls[at].tolist(), at in chosen
        )
        for at in order
    ]
    columns = {name: groups[at].copies.get(name) for at in chosen for name in groups[at].columns}
    selected = [name for name, original in columns.items() if original not in columns]
    return Choice(metric, float(np.mean(metrics.baseline[metric])), ranking, selected)


def _passes(falls: np.ndarray, bars: np.ndarray) -> np.ndarray:
    """`bars` are in standard errors."""
    # A fall in one fold alone equals its standard error, and must not pass by rounding.
    error = falls.std(axis=1) / np.sqrt(max(falls.shape[1] - 1, 1)) * (1 + 1e-9)
    return falls.mean(axis=1) > bars * error
