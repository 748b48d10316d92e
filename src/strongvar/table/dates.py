"""Dates as people write them, as seconds since 1970-01-01 00:00. A time with a zone is taken in UTC."""

import re
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa

from strongvar.table.names import names_date, names_moment
from strongvar.table.scalars import (
    AMBIGUOUS_DATE,
    EXCEL_EPOCH,
    FIRST_YEAR,
    NO_DATE,
    SERIAL_DIGITS,
    SERIALS,
    SHORT_DATE,
    BadCell,
    against,
    date_readings,
    numeral_date,
    year_last,
)
from strongvar.table.text import matches, try_cast

Order: TypeAlias = Literal["dmy", "mdy", "ymd"]

_LATEST_YEAR, _LATEST_BIRTH = 2068, 2035
_LEAST_DATES, _MOST_PLACEHOLDERS = 3, 3
# The first and last days of systems' calendars, and any date that is centuries away.
_PLACEHOLDER = re.compile(
    r"(0...|1[0-7]..|2[2-9]..|[3-9]...)-.*|(1800|1899|190[01]|19[67]0|1969|2099|2100|2199)-(01-01|12-3[01])"
)
_FAR = 15 * 365 * 86_400
# Dates that are not monthly fall on at least _LEAST_DAYS different days of the month.
_LEAST_DAYS = 20
# Where systems put "unknown" and "never": up to 1 January 1901, on the day of Unix's 0, and from 31 December 2099.
_STAND_INS = ((-1e15, -2_177_366_400.0), (0.0, 86_400.0), (4_102_358_400.0, 1e15))
# A spreadsheet's day numbers. Those of SAS and Unix start later, and reach the first of these only after 2050.
_YEAR_1990, _YEAR_2050, _YEAR_2100 = 32_874, 54_789, 73_051
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def array_seconds(cells: pa.Array) -> np.ndarray:
    """Of Arrow dates or timestamps. To the microsecond, so that the unit they came in changes nothing."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    per_second = _TICKS[cells.type.unit]
    whole, ticks = np.divmod(cells.cast(pa.int64()).fill_null(0).to_numpy(), per_second)
    seconds = whole + ticks * 10**6 // per_second / 1e6
    if cells.null_count:
        seconds[cells.is_null().to_numpy(zero_copy_only=False)] = np.nan
    return np.asarray(seconds)


def first_year(seconds: np.ndarray, short: bool, births: bool) -> int:
    """The first of the hundred years for a column's two-digit years: those around its own.

    If its own are `short`, their century is open. They then run on from the widest gap among them, and end no later
    than dates of their kind do.
    """
    known = seconds[np.abs(seconds) < 1e12]
    if not len(known):
        return FIRST_YEAR
    years = np.unique(known.astype(np.int64).astype("datetime64[s]").astype("datetime64[Y]").astype(int) + 1970)
    if short:
        digits = np.unique(years % 100)
        gaps = np.diff(digits, append=digits[0] + 100)
        latest = _LATEST_BIRTH if births else _LATEST_YEAR
        last = int(latest - (latest - digits[gaps.argmax()]) % 100)
        first = last - 100 + int(gaps.max())
    else:  # Placeholders such as 1900 and 9999 are far from the middle.
        years = years[np.abs(years - np.median(years)) < 60]
        first, last = (int(years[0]), int(years[-1])) if len(years) else (FIRST_YEAR, FIRST_YEAR + 99)
    return min(max((first + last) // 2 - 49, last - 99, 1), 9900)


def moment(seconds: float) -> str:
    """A date as ISO text, without a time of day where it has none."""
    return str(np.datetime_as_string(np.datetime64(round(seconds * 1e6), "us"), unit="auto"))


def years_last(text: pa.Array) -> pa.Array:
    """Texts whose years come first, as `Readings` can take them."""
    return pa.array([cell and year_last(cell) for cell in text.to_pylist()], text.type)


def refuse_year_first(text: pa.Array) -> None:
    """Raise for dates such as 24-01-31, if their last part behaves as days do and their first does not."""
    short = matches(text, SHORT_DATE.pattern)
    if short.sum() < max(_LEAST_DAYS, len(text) / 2):
        return
    cells = text.filter(short)
    first, last = ({int(re.findall(r"\d+", cell)[at]) for cell in cells.to_pylist()} for at in (0, 2))

    def likeness_to_days(parts: set[int]) -> float:
        """Monthly dates fall on the first or the last."""
        if min(parts) < 1 or max(parts) > 31:
            return 0
        return 31 if parts <= {1, 28, 29, 30, 31} else len(parts)

    days = likeness_to_days(last)
    if days >= _LEAST_DAYS > likeness_to_days(first) and not Readings.of(years_last(cells)).words.any():
        raise BadCell("may have the year first: pass `date_order` ymd, dmy or mdy", int(short.argmax()))


def date_digits(name: str, x: np.ndarray, timing: bool = False) -> int:
    """6 if these numbers are all months such as 202003, 8 if they are all days such as 20200325, 5 if they are a
    spreadsheet's day numbers, and else 0. Those last need a date's name, unless the column is known to be `timing`.
    """
    known = np.unique(x[(x != 0) & ~np.isnan(x)])
    timing = timing or names_moment(name)
    first, last = (SERIALS[0], _YEAR_2100) if names_date(name) else (EXCEL_EPOCH, _YEAR_2050 * timing)
    if len(known) and known[0] >= first and _YEAR_1990 <= known[-1] < last:
        return SERIAL_DIGITS
    digits = 6 if len(known) and known[-1] <= 9999_12 else 8
    years = known // 10 ** (digits - 4)
    ordinary = (years > 1900) & (years < 2100)
    if (
        ordinary.sum() < _LEAST_DATES
        or (~ordinary).sum() > _MOST_PLACEHOLDERS
        or len(known) > 80_000
        or years[0] < 1900
    ):
        return 0
    return digits * all(value.is_integer() and numeral_date(f"{value:.0f}") is not None for value in known.tolist())


def placeholders(seconds: np.ndarray) -> tuple[float, ...]:
    """Dates that stand for "never" or "unknown", such as 9999-12-31: at a turn of the year, and decades from the
    rest.
    """
    known = np.unique(seconds[np.abs(seconds) < 1e12])
    ends = np.union1d(known[:_MOST_PLACEHOLDERS], known[-_MOST_PLACEHOLDERS:])
    days = np.datetime_as_string(ends.astype(np.int64).astype("datetime64[s]"), "D")
    found = [x for x, day in zip(ends, days, strict=True) if _PLACEHOLDER.fullmatch(day)]
    rest = np.setdiff1d(known, found)
    return tuple(float(x) for x in found if len(rest) and max(rest[0] - x, x - rest[-1]) > _FAR)


def stand_ins(seconds: np.ndarray) -> tuple[float, ...]:
    """The starts and ends of those usual placeholders that are decades from all of these dates."""
    if np.isnan(seconds).all():
        return ()
    first, last = np.nanmin(seconds), np.nanmax(seconds)
    return tuple(bound for start, end in _STAND_INS if max(first - end, start - last) > _FAR for bound in (start, end))


@dataclass(frozen=True)
class Readings:
    """Both readings of many texts, with NaN where there is none. `words` marks those that are no date at all."""

    day_first: np.ndarray
    month_first: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, text: pa.Array, first_year: int = FIRST_YEAR, numerals: bool = False) -> "Readings":
        """With `numerals`, the column is known to hold dates, so that 20200325 is one too."""
        for zone in (None, "UTC"):
            if (iso := try_cast(text, pa.timestamp("us", zone))) is not None:
                seconds = array_seconds(iso)
                return cls(seconds, seconds, np.zeros(len(text), bool))
        pairs = [date_readings(cell or "", first_year) for cell in text.to_pylist()]
        for at in (at for at, pair in enumerate(pairs) if numerals and pair == (None, None)):
            pairs[at] = (numeral_date(text[at].as_py()),) * 2
        day_first, month_first = np.array(pairs, np.float64).reshape(-1, 2).T
        return cls(day_first, month_first, np.array([pair == (None, None) for pair in pairs], bool))

    def needing(self, order: Order) -> np.ndarray:
        """Marks the texts that are a date in this order only."""
        own, other = (self.day_first, self.month_first)[:: 1 if order == "dmy" else -1]
        return np.asarray(np.isnan(other) & ~np.isnan(own))

    @property
    def order(self) -> Order | None:
        """The order that most of the telling texts have."""
        day, month = self.needing("dmy").sum(), self.needing("mdy").sum()
        return None if day + month == 0 else "dmy" if day >= month else "mdy"

    def values(self, order: Order | None) -> np.ndarray:
        if order is None:
            faults, problem = np.abs(self.day_first - self.month_first) > 0, AMBIGUOUS_DATE
        else:
            faults, problem = self.needing("mdy" if order == "dmy" else "dmy"), against(order)
        for cells, words in ((self.words, NO_DATE), (faults, problem)):
            if cells.any():
                raise BadCell(words, int(cells.argmax()))
        return self.month_first if order == "mdy" else self.day_first
