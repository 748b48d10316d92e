"""Numbers from dates, which are seconds since 1970-01-01 00:00. A missing date gives a missing number."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from strongvar.formula import scalar
from strongvar.formula.node import Formula, Kind
from strongvar.formula.scalar import Term

DAY = 86_400.0


@dataclass(frozen=True, eq=False)
class DatePart(Formula):
    """month 1 to 12, day 1 to 31, weekday 1 (Monday) to 7, or hour 0 to 23."""

    part: Literal["month", "day", "weekday", "hour"]

    op = "date_part"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return self._of(values[0], np.floor)

    def scalar(self, *terms: Term) -> Term:
        return self._of(terms[0], scalar.floor)

    def _of(self, seconds: Any, floor: Callable[[Any], Any]) -> Any:
        """Plain arithmetic, which is the same on arrays and in every export, whatever its calendar functions are."""

        def remainder(x: Any, period: float) -> Any:
            return x - floor(x / period) * period

        if self.part == "hour":
            return remainder(floor(seconds / 3600.0), 24.0)
        days = floor(seconds / DAY)
        if self.part == "weekday":
            return remainder(days + 3.0, 7.0) + 1.0
        # Counted from 1 March of the year 0, leap days come last: in 400 years, in 4 years and in a year.
        of_century = floor(remainder((days + 719_468.0) * 4.0 + 3.0, 146_097.0) / 4.0)
        of_year = floor(remainder(of_century * 4.0 + 3.0, 1461.0) / 4.0)
        # From March on, every five months have 153 days.
        fifths = of_year * 5.0 + 2.0
        if self.part == "month":
            return remainder(floor(fifths / 153.0) + 2.0, 12.0) + 1.0
        return floor(remainder(fifths, 153.0) / 5.0) + 1.0

    def text(self) -> str:
        return f"{self.part}({self.args[0].text()})"


class Days(Formula):
    """The days from the second date to the first."""

    op = "days"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (values[0] - values[1]) / DAY

    def scalar(self, *terms: Term) -> Term:
        return (terms[0] - terms[1]) / DAY

    def takes(self) -> tuple[Kind, ...]:
        return ("number", "number")

    def text(self) -> str:
        return f"days({self.args[0].text()} - {self.args[1].text()})"

    def directions(self) -> tuple[int, ...]:
        return (1, -1)
