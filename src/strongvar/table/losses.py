"""The losses for a target that is a number: which values each allows, and which one a target looks like."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from strongvar.errors import InputError, StrongvarWarning
from strongvar.table.columns import Table
from strongvar.table.frames import Frame
from strongvar.table.text import brief

LossName: TypeAlias = Literal["squared", "poisson", "gamma", "tweedie", "fraction"]

_RANGES = {"poisson": "0 or more", "tweedie": "0 or more", "gamma": "above 0", "fraction": "from 0 to 1"}
_LEAST_ROWS = 30
_FEW_NEGATIVE = 0.01
OFFSET_SCALE = "it is added to the margin, so give a logarithm or log-odds, or name an exposure in `exposure_column`"


@dataclass(frozen=True)
class Loss:
    """`power` is Tweedie's: the variance grows as the mean to that power.

    One that the fit has `chosen` was not asked for, so it stands a few targets below 0, as squared error would.
    """

    name: LossName = "squared"
    power: float = 1.5
    chosen: bool = field(default=False, compare=False)

    @property
    def variance_power(self) -> float:
        return {"squared": 0, "poisson": 1, "gamma": 2}.get(self.name, self.power)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """That of a target with this mean, for each unit of dispersion."""
        return mean * (1 - mean) if self.name == "fraction" else mean**self.variance_power

    def rates(self, y: np.ndarray, exposure: np.ndarray | None, frame: Frame) -> np.ndarray:
        """The target for each unit of exposure. Refuses one that this loss cannot have."""
        rates = y if exposure is None else y / exposure
        if self.name != "squared":
            wrong = (rates <= 0 if self.name == "gamma" else rates < 0) | ((rates > 1) & (self.name == "fraction"))
            if wrong.any():
                at = int(wrong.argmax())
                over = "" if exposure is None else f" over an exposure of {exposure[at]:.10g}"
                hint = "; with zeros, use 'tweedie'" if self.name == "gamma" and not rates[at] else ""
                if self.chosen:
                    return _raised_to_zero(rates, f"the target is {y[at]:.10g} in {frame.row(at)}")
                raise InputError(
                    f"the target is {y[at]:.10g}{over} in {frame.row(at)}, but loss={self.name!r} needs it to be "
                    f"{_RANGES[self.name]}{hint}"
                )
        return rates


def _raised_to_zero(rates: np.ndarray, example: str) -> np.ndarray:
    below, why = np.count_nonzero(rates < 0), "but the fit saw none below 0 and chose a log link"
    advice = "to model such values, fit with loss='squared'"
    if below > max(_FEW_NEGATIVE * len(rates), 1):
        raise InputError(f"{example}, and below 0 in {below:,} rows, {why}: {advice}")
    warnings.warn(f"{example}, {why}, so any such value counts as 0: {advice}", StrongvarWarning, stacklevel=3)
    return np.asarray(rates.clip(0))


def exposures(table: Table, name: str, row: Callable[[int], str], zero: bool = False) -> np.ndarray:
    """A row without exposure can be scored, but teaches nothing."""
    x = table.numbers(name)
    if table.columns[name].kind != "number":
        raise InputError(f"exposure_column {brief(name)} must hold numbers, not dates")
    if not (usable := np.isfinite(x) & (x >= 0 if zero else x > 0)).all():
        at = int(usable.argmin())
        found, wanted = "missing" if np.isnan(x[at]) else f"{x[at]:.10g}", "from 0" if zero else "above 0"
        raise InputError(f"the exposure {brief(name)} is {found} in {row(at)}, but must be a number {wanted}")
    return x


def suggestion(y: np.ndarray) -> str:
    """A notice for a target that squared error suits badly, or nothing."""
    if len(y) < _LEAST_ROWS or y.min() < 0 or not (y != y[0]).any():
        return ""
    zeros, whole = float(np.mean(y == 0)), bool((y == np.floor(y)).all())
    positive = y[y > 0]
    skewed = positive.mean() > 1.3 * np.median(positive)
    if y.max() <= 1:
        looks, loss, clearly = "fractions", "fraction", not whole
    elif whole and (np.median(positive) <= 20 or (zeros and y.max() < 1000 and skewed)):
        looks, loss, clearly = "counts", "poisson", bool(zeros and (skewed or zeros > 0.3))
    elif zeros:
        looks, loss, clearly = "amounts with many zeros", "tweedie", zeros > 0.1
    else:
        looks, loss, clearly = "amounts with a long tail", "gamma", skewed
    notice = f"the target looks like {looks}: regression with loss={loss!r} keeps predictions in their range"
    return notice if clearly else ""
