"""Numbers from dates, which are seconds since 1970-01-01 00:00. A missing date gives a missing number."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from strongvar.formula.node import Formula

DAY = 86_400.0


@dataclass(frozen=True, eq=False)
class DatePart(Formula):
    """month 1 to 12, day 1 to 31, weekday 1 (Monday) to 7, or hour 0 to 23."""

    part: Literal["month", "day", "weekday", "hour"]

    op = "date_part"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        (seconds,) = values
        if self.part == "hour":
            return np.floor(seconds / 3600) % 24
        days = np.floor(seconds / DAY)
        if self.part == "weekday":
            return (days + 3) % 7 + 1
        dates = np.nan_to_num(days).astype("datetime64[D]")
        months = dates.astype("datetime64[M]")
        part = months.astype(np.int64) % 12 if self.part == "month" else (dates - months).astype(np.int64)
        return np.where(np.isnan(days), np.nan, part + 1.0)

    def text(self) -> str:
        return f"{self.part}({self.args[0].text()})"


class Days(Formula):
    """The days from the second date to the first."""

    op = "days"

    def compute(self, *values: np.ndarray) -> np.ndarray:
        return (values[0] - values[1]) / DAY

    def text(self) -> str:
        return f"days({self.args[0].text()} - {self.args[1].text()})"

    def directions(self) -> tuple[int, ...]:
        return (1, -1)
