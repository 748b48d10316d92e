"""The row's own time: which date that is, what may be read from dates beside it, and whether outcomes have matured.

Without a `time_column`, the own date is a well-filled one of a short span that is not named for something earlier or
later. Of several, one that is named as the row's own comes first, and then the one that spreads least. Beside an
excluded column of such a name, no other date is taken.

New rows lie beyond the training dates, so the time is no variable. Its hour, weekday, day or month may be one if the
rows span two cycles. A day or a month must also tell the same in earlier and later rows, and more than the trend does.
"""

from collections.abc import Collection

import numpy as np

from strongvar.formula.aggregates import Span
from strongvar.formula.dates import DAY
from strongvar.history.given import checked_delay
from strongvar.history.stamp_guessing import stamp_of
from strongvar.history.stamps import PERIOD_DAYS
from strongvar.table import Column, Frame, Schema, Table
from strongvar.table.kinds import guess_kind
from strongvar.table.names import names_birth, words_of
from strongvar.training.folds import Folds
from strongvar.training.rows import Rows

_OWN = frozenset(
    {"issue", "issued", "application", "applied", "apply", "origination", "originated", "decision", "approved"}
    | {"disbursed", "disbursal", "funded", "transaction", "trans", "purchase", "purch", "order", "booking", "click"}
    | {"snapshot", "observation", "event", "timestamp", "as", "loan", "claim", "booked"}
)
# Dates of something that happened earlier, or is still to come.
_OTHER = frozenset(
    {"first", "earliest", "oldest", "last", "latest", "previous", "prev", "since", "next", "until", "due", "maturity"}
    | {"expiry", "expires", "expiration", "end", "ended", "closed", "close", "updated", "modified", "hire", "hired"}
    | {"built", "founded", "registered", "registration", "signup", "joined"}
    | {"extract", "extracted", "export", "exported", "load", "loaded", "employment"}
)
_DATED = frozenset({"date", "dt", "d", "at", "on", "of", "time", "timestamp"})
_LEAST_ROWS = 50
# The row's own date is missing in at most this share of the rows, and spans at most so many years: by whether its
# name says what it is.
_MOST_MISSING, _MOST_YEARS = {False: 0.05, True: 0.2}, {False: 12, True: 30}
# The latest outcomes are immature if this last share of the rows has under that share of the earlier half's rate, by
# so many standard errors.
_LATEST, _FALL, _CLEARLY = 0.1, 0.6, 4


def own_date(table: Table, names: Collection[str], declared: Collection[str]) -> str | None:
    """Of the dates that could be the row's own, one that is named so, or else the one that spreads least.

    Another date is the row's own plus or minus an age, which spreads it further. None stands in for a column among all
    `names` that is named as the row's date, but is of no use.
    """
    found, spoken_for = [], any(words & _OWN and words & _DATED and not words & _OTHER for words in map(_words, names))
    for name, column in table.columns.items():
        named = bool(_words(name) & _OWN)
        if (
            column.kind != "date"
            or name in declared
            or names_birth(name)
            or _words(name) & _OTHER
            or spoken_for > named
        ):
            continue
        time = known_times(table, name)
        usual = time[~np.isnan(time)]
        if len(usual) < max(_LEAST_ROWS, (1 - _MOST_MISSING[named]) * len(time)) or not Folds().over(usual).periods:
            continue
        if np.ptp(np.quantile(usual, [0.01, 0.99])) <= _MOST_YEARS[named] * 365 * DAY:
            found.append((not named, float(usual.std()), name))
    return min(found)[2] if found else None


def snapshot_date(schema: Schema, frame: Frame, declared: Collection[str]) -> str | None:
    """One date for all rows that is named as theirs, where there are other dates to be ages at it."""
    if not any(column.kind == "date" and name not in declared for name, column in schema.table.columns.items()):
        return None
    constant = (name for name, why in schema.left_out.items() if why == "constant" and name not in declared)
    named = (name for name in constant if _words(name) & _OWN and not _words(name) & _OTHER)
    guesses = (guess_kind(name, frame.cells(frame.positions[name]), frame.origin, None).column for name in named)
    return next((column.name for column in guesses if column.kind == "date"), None)


def _words(name: str) -> set[str]:
    return {*words_of(name)}


def known_times(table: Table, name: str) -> np.ndarray:
    """NaN where the time is missing or a special code."""
    time = table.numbers(name)
    return np.where(np.isfinite(time) & ~np.isin(time, table.columns[name].special), time, np.nan)


def delay_of(text: str | None, time: Column, what: str = "`label_delay`") -> float:
    """In the units of the times: seconds, or their plain numbers."""
    if text is None:
        return 0.0
    span = checked_delay(Span.read(text), time, what)
    return span.ticks / 1e6 if span.unit else span.count


def stamp_length(time: np.ndarray, column: Column) -> float:
    """Of the month, quarter or year that each time names, in seconds. Snapshots with longer gaps are exact."""
    if column.kind != "date" or (days := PERIOD_DAYS[stamp_of(time * 1e6).period]) <= 1:
        return 0.0
    return days * DAY if np.diff(np.unique(time)).min() <= (days + 1) * DAY else 0.0


def immaturity(rows: Rows) -> str | None:
    """A warning where the event rate falls away in the latest rows, as it does before their outcomes are in."""
    if rows.time is None:
        return None
    middle, late = np.quantile(rows.time, [0.5, 1 - _LATEST])
    latest, earlier = rows.time >= late, rows.time <= middle
    now, before = (float(np.average(rows.y[part], weights=rows.weight[part])) for part in (latest, earlier))
    error = (before * (1 - before) * sum(1 / rows.weight[part].sum() for part in (latest, earlier))) ** 0.5
    if now >= _FALL * before or before - now <= _CLEARLY * error:
        return None
    return (
        f"the event rate falls from {before:.1%} in the earlier half of the rows to {now:.1%} in the latest tenth. "
        "If those outcomes are immature, the model's probabilities are too low: leave out the rows that are too young"
    )
