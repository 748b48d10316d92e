"""Reading the loans' statements: in order, one for each loan and time, and only those that were known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from strongvar.errors import InputError
from strongvar.formula.aggregates import Span
from strongvar.history.checks import check_types
from strongvar.history.learning import check_met, relationship
from strongvar.history.logs import Events, Log
from strongvar.history.moments import Moments, is_zoned, read_ticks, time_column
from strongvar.history.opening import under_rule
from strongvar.history.stamp_guessing import stamp_of
from strongvar.history.stamps import DAY, PERIOD_MONTHS, Stamps, period_start
from strongvar.history.windows import in_order
from strongvar.lending.conditions import Conditions, columns_named
from strongvar.lending.periods import months_after, read_time
from strongvar.lending.rolls import States, states_of
from strongvar.table import Column, Frame
from strongvar.table.dates import placeholders
from strongvar.table.text import brief

# Statements are in once this share of them has usually become known.
_NEARLY_ALL = 0.99


@dataclass(frozen=True, eq=False)
class Statements:
    """Sorted by loan and time. `loan` is a position among the loans' distinct keys.

    `marks` says where each setting's conditions hold, and where the statement is "blank". All is known up to `end`.
    `day` puts other times on these ticks' calendar.
    """

    loan: np.ndarray
    ticks: np.ndarray
    marks: Mapping[str, np.ndarray]
    states: States
    end: float
    day: Callable[[np.ndarray], np.ndarray]
    conditions: Conditions
    notes: tuple[str, ...]

    @cached_property
    def followed(self) -> np.ndarray:
        """Marks those that have a later one of their loan."""
        return np.append(self.loan[1:] == self.loan[:-1], False)

    @cached_property
    def spacing(self) -> float | None:
        """The usual time from one to the next."""
        steps = np.diff(self.ticks)[self.followed[:-1]]
        return float(np.quantile(steps, 0.5, method="higher")) if len(steps) else None


def read_statements(
    name: str, log: Log, loans: Frame, time: Column, opened: np.ndarray, texts: Mapping[str, Sequence[str]], as_of: Any
) -> tuple[Moments, Statements]:
    """With the loans' keys. `opened` has their times, or NaN."""
    if log.history.time is None:
        raise InputError("a window goes by each statement's time: name that column as the history's time")
    known, dated = relationship(name, log, time, loans), ~np.isnan(opened)
    log, history = under_rule(known, log), log.history
    keys = Moments.of(loans, [own for own, _ in known.keys], None, known.key_rule)
    check_types(known, log, replace(keys, zoned=is_zoned(time, loans.only(np.flatnonzero(dated)))))
    check_met(log, keys, log.counts(keys.keys))
    read = columns_named([text for own in texts.values() for text in own], log.names)
    events = log.fetch(keys.keys, list(dict.fromkeys([*read, *filter(None, [history.known_at])])) or log.names)
    conditions = Conditions(texts, events.frame)
    marks = {setting: conditions.holds(setting) for setting in texts}
    check_apart(marks, events.frame)
    marks["blank"] = conditions.blank("bad") & ~np.logical_or.reduce(list(marks.values()))
    states = states_of(conditions, marks)
    ticks, day, notes = _timed(events, log, time, opened[dated])
    known_at = _known_at(events, log, time, day)

    rows, repeated = _in_order(events.codes, ticks, known_at, states.codes + marks["bad"])
    # What a loan's first statement of a time waits for. Corrections may come much later.
    waits = np.zeros(1) if known_at is None else (known_at - ticks)[rows[~np.roll(repeated, 1)]]
    wait = float(np.quantile(waits[np.isfinite(waits)].clip(0), _NEARLY_ALL, method="higher"))
    now = np.inf if as_of is None else _on_day(read_time(as_of, time, "as_of"), day)
    seen = ticks[rows] <= now
    if known_at is not None:
        seen &= np.isfinite(known_at[rows]) & (known_at[rows] <= now)
    if not seen.any():
        raise InputError(f"none of its statements was known by `as_of`, {brief(as_of)}")
    replaced = seen & repeated & np.roll(seen, -1)
    rows = rows[seen & ~replaced]
    if count := int(replaced.sum()):
        which = "worst" if known_at is None else "latest"
        notes.append(f"{count:,} statements repeat another's loan and time. The {which} of each counts.")

    last = float(ticks[rows].max())
    if history.until is not None:
        last = max(last, _on_day(read_time(history.until, time, "until"), day))
    if as_of is None:
        now = last if known_at is None else max(last, float(known_at[rows].max()))
    end = min(last, now - max(wait, Span.read(known.delay).ticks))
    marks, states = {setting: x[rows] for setting, x in marks.items()}, replace(states, codes=states.codes[rows])
    return keys, Statements(events.codes[rows], ticks[rows], marks, states, end, day, conditions, tuple(notes))


def check_apart(marks: Mapping[str, np.ndarray], frame: Frame) -> None:
    if (both := marks["bad"] & marks["good"]).any():
        where = f"{both.sum():,} rows, such as {frame.row(int(both.argmax()))}"
        raise InputError(f"`bad` and `good` both hold in {where}: narrow one of them")


def _timed(
    events: Events, log: Log, time: Column, opened: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray], list[str]]:
    """Times are compared by the day if the statements or the loans have whole days. A month is its last day."""
    ticks = events.ticks
    if time.kind != "date":
        return ticks, np.asarray, []
    if stand_ins := placeholders(np.array([ticks.min(), np.median(ticks), ticks.max()]) / 1e6):
        row = events.frame.row(int((ticks == stand_ins[0] * 1e6).argmax()))
        raise InputError(f"{brief(log.history.time)} has a placeholder in place of a date in {row}")
    stamps = stamp_of(ticks)
    if stamps.period == "instant" and (daily := stamp_of(opened)).period != "instant":
        stamps = Stamps("day", daily.zone)
    stamp, zone = stamps.period, stamps.zone
    if stamp == "instant" or (zone and not log.extent.zoned):
        return ticks, np.asarray, []

    def day(times: np.ndarray) -> np.ndarray:
        return np.asarray(period_start(times + zone, "day"))

    if stamp == "day" or log.history.known_at == log.history.time:
        return day(ticks), day, []
    days, at = np.unique(day(ticks), return_inverse=True)
    ends = months_after(stamps.start(days), PERIOD_MONTHS[stamp]) - DAY
    return ends[at], day, [f"Each statement names a {stamp}, and counts as of its last day."]


def _known_at(events: Events, log: Log, time: Column, day: Callable[[np.ndarray], np.ndarray]) -> np.ndarray | None:
    """Infinite while a statement is unknown."""
    if (name := log.history.known_at) is None or name == log.history.time:
        return None
    column = time_column(name, events.frame)
    ticks = read_ticks(column, events.frame)
    if column.kind == "date":
        ticks = np.where(np.isin(ticks / 1e6, placeholders(ticks / 1e6)), np.nan, ticks)
    if np.isnan(ticks).all():
        raise InputError(f"{brief(name)} is blank, so no statement is ever known")
    if column.kind != time.kind:
        raise InputError(f"{brief(name)} holds {column.kind}s, unlike the statements' times")
    return np.where(np.isnan(ticks), np.inf, day(ticks))


def _on_day(ticks: float, day: Callable[[np.ndarray], np.ndarray]) -> float:
    """A plain date is the same day in every zone."""
    return float(day(np.array(ticks))) if ticks % DAY else ticks


def _in_order(
    loan: np.ndarray, ticks: np.ndarray, known_at: np.ndarray | None, severity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order, and marks on those that the next one repeats. That one is later known, or else no better."""
    rows = in_order(loan, ticks)
    repeated = np.append((np.diff(loan[rows]) == 0) & (np.diff(ticks[rows]) == 0), False)
    tied = np.flatnonzero(repeated | np.roll(repeated, 1))
    keys = (x[rows[tied]] for x in (severity, ticks if known_at is None else known_at, ticks, loan))
    rows[tied] = rows[tied][np.lexsort(tuple(keys))]
    return rows, repeated
