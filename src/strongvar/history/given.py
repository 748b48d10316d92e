"""A history as the user gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.files import FileOptions
from strongvar.formula.aggregates import SECONDS, Span
from strongvar.table import Column
from strongvar.table.hints import listed
from strongvar.table.text import brief

# In `exclude`, as in `payments.*`, it leaves a history only the aggregates that other settings name.
EVERY = "*"


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """A table of events, such as payments. A row sees those of its own key that came strictly before its time.

    Parameters
    ----------
    table
        A frame, a Spark DataFrame, or the path of a file. Of a database file, the table of the history's name is read.
    key
        The column that rows and events share, a list of several, or a mapping from the rows' names to the events'.
    time
        The events' column of times. The rows' is the estimator's `time_column`. Without one, all events count.
    delay
        How long after its time an event is known, such as "30d". Where the events hold the target, only that is late.
    known_at
        The events' column that says when each became known. It counts from then, and windows go by its time.
    until
        The time up to which the table is complete, if that is long after its last event.
    options
        How to read a file, as `strongvar.files.FileOptions`.

    Examples
    --------
    >>> rows = {"customer": range(200), "day": [30 + n % 7 for n in range(200)]}
    >>> late = {"customer": range(0, 200, 2), "day": [n % 20 for n in range(100)]}
    >>> history = {"late": History(late, key="customer", time="day")}
    >>> model = StrongClassifier(time_column="day").fit(rows, [n % 2 == 0 for n in range(200)], history=history)
    >>> model.predict({"customer": [2, 3], "day": [31, 31]}, history=history).tolist()
    [True, False]
    """

    table: Any
    key: str | Sequence[str] | Mapping[str, str]
    time: str | None = None
    delay: str | timedelta | float | None = None
    _: KW_ONLY
    known_at: str | None = None
    until: Any = None
    options: FileOptions | None = None

    def __post_init__(self) -> None:
        if not self.keys or not all(isinstance(name, str) for pair in self.keys for name in pair):
            raise InputError(f"a history's key must name a column or several, not {brief(self.key)}")
        for term, name in (("time", self.time), ("known_at", self.known_at)):
            if name is not None and not isinstance(name, str):
                raise InputError(f"a history's {term} must name a column, not {brief(name)}")
        if self.known_at is not None and self.time is None:
            raise InputError("windows go by each event's time, so a history with known_at needs a time too")
        if self.span and self.time is None:
            raise InputError("a delay counts from each event's time, so this history needs a time too")

    @property
    def keys(self) -> tuple[tuple[str, str], ...]:
        """Each key's name among the rows, and among the events."""
        return tuple(self.key.items() if isinstance(self.key, Mapping) else ((k, k) for k in listed(self.key)))

    @property
    def span(self) -> Span | None:
        """The delay."""
        delay = self.delay.astype("m8[us]").item() if isinstance(self.delay, np.timedelta64) else self.delay
        if isinstance(delay, timedelta):
            seconds = delay.total_seconds()
            unit = next((unit for unit in ("d", "h", "min") if not seconds % SECONDS[unit]), "s")
            delay = f"{seconds / SECONDS[unit]}{unit}"
        if isinstance(delay, bool) or not isinstance(delay, str | Real | None):
            raise InputError(f'a delay is a length of time such as "30d", not {brief(delay)}')
        return None if delay is None else Span.read(str(delay))

    def __repr__(self) -> str:
        known_at = f", known_at={self.known_at!r}" if self.known_at else ""
        return f"History(key={self.key!r}, time={self.time!r}, delay={self.delay!r}{known_at})"


def checked_delay(span: Span | None, time: Column, what: str) -> Span:
    """Refuse one that is not in the units of these times."""
    if span and span.count and bool(span.unit) != (time.kind == "date"):
        dates, numbers = f"a date, so {what} needs a unit, as in '30d'", f"a plain number, so {what} is one too"
        raise InputError(f"the time {brief(time.name)} is {dates if time.kind == 'date' else numbers}")
    return span or Span(0)


def named_histories(history: Any) -> Mapping[str, Any]:
    """The `history` keyword, checked."""
    if history is None:
        return {}
    if not isinstance(history, Mapping) or not all(isinstance(name, str) and name for name in history):
        raise InputError(
            'history must map names to histories, as in {"payments": History(payments, key=..., time=...)}'
        )
    return history


def refuse_weeks(column: Column, time: np.ndarray) -> None:
    """No delay or window can be counted in numbers such as 202352 and 202401."""
    if column.kind != "number" or not len(time) or not 1900_00 < time.min() < time.max() < 2100_00:
        return
    years, weeks = np.divmod(time, 100)
    if np.ptp(years) and np.isin(weeks, np.arange(1, 54)).all():
        jumps = f"{brief(column.name)} holds years and weeks, such as {time.max():.0f}, which jump at New Year"
        raise InputError(f"{jumps}: give each week's date, or count the weeks through")
