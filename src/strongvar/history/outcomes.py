"""Finding the target among a history's events: under its name, as a copy, or in a column that tells it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from strongvar.errors import InputError
from strongvar.history.logs import Events
from strongvar.history.moments import Moments
from strongvar.history.relationship import Relationship
from strongvar.history.stamp_guessing import stamp_of
from strongvar.history.stamps import DAY
from strongvar.history.windows import as_moments
from strongvar.table import Categories, Column, Frame, Table, Target
from strongvar.table.conforming import read_column
from strongvar.table.kinds import guess_kind
from strongvar.table.leaks import find_leaks
from strongvar.table.scalars import BadCell

# So many rows must meet an event at their own time to show that a column of it is the target.
_LEAST_MATCHES = 30
# A column of more values is an id or a quantity, and no outcome's code.
_FEW_VALUES = 30
# A mark tells the target if it contradicts the rows at most this share as often as by chance.
_CONTRADICTIONS = 0.1
# Chance must give so many contradictions for their absence to count.
_LEAST_CONTRADICTIONS = 10
# Events lean to one outcome if the other's rows are among them less than this share as often.
_LEANING = 0.7
# Columns are compared with the events' own target on at most so many events.
_COMPARED_EVENTS = 200_000
_MINUTE = DAY / 1440


@dataclass(frozen=True)
class Outcomes:
    """`columns` are or tell the target. Those that are `ratings` may be public at once.

    With `selected`, an event's mere presence depends on its outcome, as in a table of chargebacks.
    """

    columns: tuple[str, ...] = ()
    ratings: tuple[str, ...] = ()
    selected: bool = False

    def __bool__(self) -> bool:
        return bool(self.columns or self.selected)


def find_outcomes(
    known: Relationship, events: Events, names: Sequence[str], rows: Moments, target: Target, named: str | None
) -> Outcomes:
    """The rows meet the events of their own key and time. `named` is the target's name, if the events have it."""
    found, selected = _beside_named(events.frame, names, named, bool(target.classes)) if named else ({}, False)
    # With times, an outcome matters only if a later row of the same key would see it.
    if known.time is None or len(np.unique(rows.codes)) <= len(rows.codes) - _LEAST_MATCHES:
        ticks, theirs = (known.stamps.own_start(side.ticks, events.ticks) for side in (rows, events))
        y, own = target.values, as_moments(rows.codes, ticks)
        marked = y != _commonest(y) if target.classes else y > np.median(y)
        if known.dated:
            theirs = _drawn_back(own, events.codes, theirs, _MINUTE if stamp_of(ticks).period == "instant" else DAY)
        near = np.flatnonzero(np.isin(theirs, ticks))
        meeting, frame = _Ties.of(own, as_moments(events.codes[near], theirs[near]), marked), events.frame.only(near)
        found = _of_rows(meeting, frame, names, target, bool(known.time)) | found
        selected |= meeting.selects(bool(found))
    ratings = tuple(name for name, is_graded in found.items() if is_graded and _is_rating(events.frame, name))
    return Outcomes(tuple(found), ratings if known.time else (), selected and bool(known.time))


def _drawn_back(rows: np.ndarray, codes: np.ndarray, ticks: np.ndarray, reach: float) -> np.ndarray:
    """An event that follows a row of its key by less than `reach` takes that row's time: two clocks seldom agree."""
    ordered = np.sort(rows)
    before = ordered[(np.searchsorted(ordered, as_moments(codes, ticks), side="right") - 1).clip(0)]
    follows = (before.real == codes) & (before.imag <= ticks) & (ticks < before.imag + reach)
    return np.where(follows, before.imag, ticks)


def _beside_named(frame: Frame, names: Sequence[str], named: str, classes: bool) -> tuple[dict[str, bool], bool]:
    """The events' own target with the columns that tell it, and whether all events have one outcome."""
    some = frame.only(np.arange(0, frame.rows, frame.rows // _COMPARED_EVENTS + 1))
    y = np.unique(_numbers(some, [named]).get(named, np.zeros(some.rows)), return_inverse=True)[1]
    if not y.any():
        return {named: False}, True
    target = Target(y.astype(float), tuple(range(y.max() + 1)) if classes else (), 1)
    return _telling(some, names, target) | {named: False}, False


def _of_rows(ties: "_Ties", frame: Frame, names: Sequence[str], target: Target, timed: bool) -> dict[str, bool]:
    """The columns that tell the target of the rows at their moments. `frame` has the events of `ties`."""
    found, counts = {}, ties.event_counts[ties.rows]
    # A lookup table's value may well decide for all of its rows.
    if len(single := np.flatnonzero(counts == 1)) >= _LEAST_MATCHES and (timed or np.bincount(ties.rows).max() == 1):
        event_at = np.zeros(len(ties.event_counts), np.intp)
        event_at[ties.events] = np.arange(frame.rows)
        found = _telling(frame.only(event_at[ties.rows[single]]), names, replace(target, values=target.values[single]))
    if timed and np.count_nonzero(counts > 1) >= _LEAST_MATCHES:
        shared = np.flatnonzero(np.isin(ties.events, ties.rows))
        ties = _Ties(ties.rows[counts > 0], ties.marked[counts > 0], ties.events[shared])
        for name, x in _numbers(frame.only(shared), [name for name in names if name not in found]).items():
            if (mark := next(filter(ties.tell, ties.marks(x)), None)) is not None:
                found[name] = bool(target.classes) and _is_graded(x, mark)
    return found


def _telling(frame: Frame, names: Sequence[str], target: Target) -> dict[str, bool]:
    """The columns that the test for leaks finds, and whether each is graded. Ids tell only by being missing."""
    values = _numbers(frame, names)
    table = Table({name: Column(name, "number") for name in values}, dict(values), frame.rows)
    leaks = find_leaks(table, target)
    return {name: bool(target.classes) and _is_graded(values[name], target.values) for name in leaks}


def _is_graded(x: np.ndarray, classes: np.ndarray) -> bool:
    """Whether no class has one value to itself, as the good ones have under a code for the kind of fraud."""
    codes = np.unique(x, return_inverse=True)[1]
    own = (codes[classes == label] for label in np.unique(classes))
    return all(np.bincount(part).max() < 0.95 * len(part) for part in own)


def _is_rating(frame: Frame, name: str) -> bool:
    """Whether it is a short scale of whole numbers. What accrues after an event, as a loss or arrears do, has many
    values, or a zero, or is most often at its lowest.
    """
    x = _numbers(frame, [name], levels=False).get(name, np.empty(0))
    values, counts = np.unique(x[~np.isnan(x)], return_counts=True)
    short = len(values) > 0 and np.ptp(values) < _FEW_VALUES
    return bool(short and not (values % 1).any() and values.all() and counts.argmax() > 0)


@dataclass(frozen=True, eq=False)
class _Ties:
    """Rows and events, by the numbers of their moments. Where several share one, they cannot be paired, only counted.

    The `marked` rows are those of the rarer outcomes.
    """

    rows: np.ndarray
    marked: np.ndarray
    events: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, events: np.ndarray, marked: np.ndarray) -> "_Ties":
        places = np.unique(np.append(rows, events), return_inverse=True)[1]
        return cls(places[: len(rows)], marked, places[len(rows) :])

    @cached_property
    def event_counts(self) -> np.ndarray:
        return np.bincount(self.events, minlength=self.rows.max() + 1)

    def selects(self, holds_target: bool) -> bool:
        """Whether a row's outcome decides that it is among the events. Beside the target, a leaning is enough."""
        marked = self.marked.sum()
        if min(marked, len(self.rows) - marked) < _LEAST_CONTRADICTIONS:
            return False
        fewer, more = sorted(np.mean(self.event_counts[self.rows[side]] > 0) for side in (self.marked, ~self.marked))
        apart = (
            more > 0.2 and fewer < _LEANING * more if holds_target else more > 0.5 and fewer < _CONTRADICTIONS * more
        )
        own = np.unique(self.rows)
        unexplained = np.abs(self.event_counts[own] - np.bincount(self.rows, self.marked)[own]).sum()
        return bool(apart or unexplained <= _CONTRADICTIONS * marked)

    def marks(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """Ways in which a column could point at the events of the marked rows."""
        codes = np.unique(x, return_inverse=True)[1]
        yield codes != _commonest(codes)
        if codes.max() < _FEW_VALUES:
            beside = np.isin(self.events, self.rows[self.marked])
            yield (np.bincount(codes, beside) > 0.95 * np.bincount(codes))[codes]
        for side in (codes, -codes):
            yield side >= np.quantile(side, 1 - self.marked.mean(), method="higher")

    def tell(self, mark: np.ndarray) -> bool:
        if not 0.5 * self.marked.mean() < mark.mean() < 2 * self.marked.mean():
            return False
        chance = self._contradictions(np.random.default_rng(0).permutation(mark))
        return chance >= _LEAST_CONTRADICTIONS and self._contradictions(mark) <= _CONTRADICTIONS * chance

    def _contradictions(self, mark: np.ndarray) -> float:
        """The rows for which their moment has no event left that is marked as they are."""
        sides = ((self.marked, mark), (~self.marked, ~mark))
        return sum(float((np.bincount(self.rows, a) - np.bincount(self.events, b)).clip(0).sum()) for a, b in sides)


def _commonest(x: np.ndarray) -> float:
    values, counts = np.unique(x, return_counts=True)
    return float(values[counts.argmax()])


def _numbers(frame: Frame, names: Sequence[str], levels: bool = True) -> dict[str, np.ndarray]:
    """Any `levels` are numbered, or where they are many only marked as present."""
    found = {}
    for name in names:
        with suppress(InputError, BadCell):  # Typing the column will say what is wrong, unless it is excluded.
            guess = guess_kind(name, frame.cells(frame.positions[name]), frame.origin, None)
            values = read_column(guess.column, guess.cells, frame)
            if isinstance(values, Categories):
                if not levels:
                    continue
                ranks = np.argsort(np.argsort(values.levels)) if len(values.levels) <= _FEW_VALUES else 0
                values = np.append(np.broadcast_to(ranks, len(values.levels)), np.nan)[values.codes]
            found[name] = values
    return found
