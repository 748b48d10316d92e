"""Giving each loan of a book its outcome, or the cause for which it has none."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from strongvar.errors import InputError, StrongvarWarning
from strongvar.history.logs import Log, about
from strongvar.history.moments import KeyRule, Moments, read_ticks, time_column
from strongvar.history.stamps import DAY
from strongvar.lending.conditions import Conditions
from strongvar.lending.performance import check_end, in_outage, longest_gap, performance, roll_rates
from strongvar.lending.periods import Length, read_time, shown
from strongvar.lending.statements import check_apart, read_statements
from strongvar.lending.vintages import Ages, cohorts, curve, vintage
from strongvar.model.definition import Definition, Exclusion, Roll, Vintage
from strongvar.table import Column, Frame
from strongvar.table.dates import placeholders
from strongvar.table.text import brief

NO_ID = "no id"
COPY = "copy of an earlier row"
SHARED_ID = "id shared with another row"
NO_DATE = "no opening date"
TOO_YOUNG = "too young"
TOO_OLD = "opened before the statements begin"
OUTAGE = "no loan has statements for part of its window"
ALREADY_BAD = "already bad at opening"
NO_STATEMENT = "no statement in the window"
STOPPED = "statements stop, with the loan not closed"
GAP = "gap in the statements"
NO_STATUS = "no status"
INDETERMINATE = "indeterminate"
CLOSED_EARLY = "closed early"
NO_CLASS = "in no class"
CAUSES = {NO_ID, COPY, SHARED_ID, NO_DATE, TOO_YOUNG, TOO_OLD, OUTAGE, ALREADY_BAD, NO_STATEMENT, STOPPED, GAP}
CAUSES |= {NO_STATUS, INDETERMINATE, CLOSED_EARLY, NO_CLASS}
CLASSES = ("bad", "indeterminate", "good")

# The shares of the mature loans whose statements may be wanting: without a warning, and without an error.
_SOME, _MOST = 0.1, 0.5


@dataclass(frozen=True)
class Terms:
    """The arguments of `outcomes`. `texts` has the conditions by their settings, and `leave_out` by cause."""

    texts: Mapping[str, tuple[str, ...]]
    leave_out: Mapping[str, tuple[str, ...]]
    target: str
    time_column: str | None
    keys: tuple[str, ...]
    window: Any
    as_of: Any
    gap: Any
    closed_early: str | None
    vintage: str | None


class Labelling:
    """Each loan's first cause for exclusion counts. `cause` has its position among the `causes`, or -1."""

    def __init__(self, loans: Frame, terms: Terms, logs: Mapping[str, Log]) -> None:
        self.loans, self.terms = loans, terms
        self.cause, self.causes, self.notes = np.full(loans.rows, -1), list[str](), list[str]()
        self.time, self.opened = _openings(loans, terms.time_column)
        self.window = Length.read(terms.window, self.time, "window") if self.time and terms.window is not None else None
        self.ends, self.end = np.full(loans.rows, np.nan), np.nan
        self.rolls, self.state_column = tuple[Roll, ...](), ""
        # For the vintages: the loans that count, and the time of the first bad statement of those that are followed.
        self.counted, self.first_bad = np.zeros(loans.rows, bool), np.full(loans.rows, np.nan)
        self.bad, conditions = self._by_statements(*next(iter(logs.items()))) if logs else self._by_status()
        self._check_classes(conditions)
        ages = Ages.suiting(self.window, self.time) if self.time else Ages()
        telling = conditions.columns(*CLASSES)
        self.definition = Definition(
            target=terms.target,
            **{name: terms.texts[name] for name in CLASSES},  # type: ignore[arg-type]
            statements=bool(logs),
            time_column=terms.time_column,
            window=str(self.window) if self.window else None,
            as_of=shown(self.end, self.time) if self.time and self.window else None,
            removed=tuple(
                name for name in loans.names if name in telling and name not in (terms.time_column, *terms.keys)
            ),
            exclusions=self._exclusions(),
            goods=int((self.kept & ~self.bad).sum()),
            bads=int((self.kept & self.bad).sum()),
            notes=tuple(self.notes),
            vintages=self._vintages(ages),
            age_unit=ages.unit,
            age_step=ages.step,
            rolls=self.rolls,
            state_column=self.state_column,
        )

    @property
    def kept(self) -> np.ndarray:
        return np.asarray(self.cause < 0)

    def _exclude(self, cause: str, marks: np.ndarray) -> np.ndarray:
        """Returns marks on the loans that had no earlier cause."""
        marks = marks & self.kept
        self.cause[marks] = len(self.causes)
        self.causes.append(cause)
        return marks

    def _exclusions(self) -> tuple[Exclusion, ...]:
        counts = np.bincount(self.cause + 1, minlength=len(self.causes) + 1)[1:].tolist()
        asked = self.terms.leave_out
        return tuple(Exclusion(cause, n) for cause, n in zip(self.causes, counts, strict=True) if n or cause in asked)

    def _by_status(self) -> tuple[np.ndarray, Conditions]:
        terms, conditions = self.terms, Conditions(self.terms.texts, self.loans)
        marks = {name: conditions.holds(name) for name in CLASSES}
        check_apart(marks, self.loans)
        self._admit(Moments.of(self.loans, terms.keys, None, KeyRule(zeros=True)).codes if terms.keys else None)
        bad = marks["bad"]
        if self.time and self.window:
            self.end = np.nanmax(self.opened) if terms.as_of is None else read_time(terms.as_of, self.time, "as_of")
            if terms.as_of is None:
                self.notes.append("No date was given for the statuses, so the latest opening stands for it.")
            self._leave_the_young(bad)
        classed = np.logical_or.reduce(list(marks.values()))
        self._exclude(NO_STATUS, conditions.blank("bad") & ~classed)
        self._exclude(INDETERMINATE, marks["indeterminate"] & ~bad)
        if terms.texts["good"]:
            if held := conditions.values_in("bad", self._exclude(NO_CLASS, ~classed)):
                self.notes.append(f"Among the loans in no class, {held}.")
        elif held := conditions.values_in("bad", self.kept & ~bad):
            self.notes.append(f"Among the good loans, {held}.")
        return bad, conditions

    def _by_statements(self, name: str, log: Log) -> tuple[np.ndarray, Conditions]:
        terms, time, window = self.terms, self.time, self.window
        assert time is not None and window is not None
        with about(name):
            keys, found = read_statements(name, log, self.loans, time, self.opened, terms.texts, terms.as_of)
            gap = longest_gap(terms.gap, found, window, time)
        self.opened, self.end = found.day(self.opened), found.end
        self._admit(keys.codes)
        own = keys.codes[self.kept]
        opened, ends = np.full((2, len(keys.keys)), np.nan)
        opened[own], ends[own] = self.opened[self.kept], window.after(self.opened[self.kept])
        if terms.as_of is None and log.history.until is None:
            with about(name):
                check_end(found, gap, window, ends, time)
        seen, at, admitted = performance(found, opened, ends, gap, bool(terms.texts["closed"])), keys.codes, self.kept
        bad = seen.first_bad[at] <= ends[at]
        self._leave_the_young(bad)
        too_old = found.ticks.min() - self.opened > (gap if gap < np.inf else window.span.ticks)
        self._exclude(TOO_OLD, too_old)
        self._exclude(OUTAGE, outage := in_outage(found, gap, self.opened, self.ends))
        self._exclude(ALREADY_BAD, seen.bad_at_opening[at])
        mature = int(self.kept.sum())
        followed = admitted & ~too_old & ~outage & ~seen.bad_at_opening[at] & (self.opened <= self.end)
        if gap < np.inf:
            wanting = self._exclude(NO_STATEMENT, ~seen.observed[at]) | self._exclude(STOPPED, seen.stopped[at] & ~bad)
            self._check_wanting(int((wanting | self._exclude(GAP, seen.gapped[at] & ~bad)).sum()), mature)
            # A young loan's first statement may be still to come.
            followed &= seen.observed[at] | (self.end - self.opened <= gap)
            self.rolls, self.state_column = roll_rates(found, opened), found.states.column
        self.first_bad[followed] = seen.first_bad[at][followed]
        self._exclude(INDETERMINATE, seen.indeterminate[at] & ~bad)
        self._check_closed(self.kept & ~bad, seen.closed[at])
        if terms.closed_early == "exclude":
            self._exclude(CLOSED_EARLY, seen.closed[at] & ~bad)
        if terms.texts["good"]:
            self._exclude(NO_CLASS, ~seen.good[at] & ~seen.closed[at] & ~bad & seen.observed[at])
        self.notes += [
            *found.notes,
            *self._statement_notes(gap, int((self.kept & ~bad & seen.closed[at]).sum()), seen.early),
        ]
        return bad, found.conditions

    def _statement_notes(self, gap: float, closed: int, early: int) -> list[str]:
        assert self.time is not None
        silence = f"{gap / DAY:g} days" if self.time.kind == "date" else f"{gap:g}"
        notes = [f"A loan that is not bad needs a statement at least every {silence}."]
        if gap == np.inf:
            notes = ["The history lists events: a loan without any is good."]
        if closing := " or ".join(self.terms.texts["closed"]):
            notes.append(f"A loan is closed once a statement shows {closing}.")
        if closed:
            what = "closed within their window" if closing else "are taken as repaid, as their statements end early"
            notes.append(f"{closed:,} of the good loans {what}.")
        if early:
            notes.append(f"{early:,} statements are from before their loan's opening, and give no outcome.")
        return notes

    def _admit(self, keys: np.ndarray | None) -> None:
        """Leaves out the rows that are no loans of their own, those that the user bars, and those without a date."""
        if keys is not None:
            self._exclude(NO_ID, keys < 0)
            self._exclude(COPY, _copies(self.loans, _repeated(keys, self.kept)))
            self._exclude(SHARED_ID, _repeated(keys, self.kept))
        for cause, texts in self.terms.leave_out.items():
            self._exclude(
                cause, Conditions({"leave_out": texts}, self.loans, [self.time] if self.time else []).holds("leave_out")
            )
        if self.time:
            self._exclude(NO_DATE, np.isnan(self.opened))
        self.counted = self.kept
        if not self.counted.any():
            raise InputError(f"no loan is left: {self._losses()}")

    def _leave_the_young(self, bad: np.ndarray) -> None:
        assert self.time is not None and self.window is not None
        self.ends[self.kept] = self.window.after(self.opened[self.kept])
        if (first := np.nanmin(self.ends)) > self.end:
            raise InputError(
                f"a `window` of {self.window} goes beyond the data: the oldest loan's ends at "
                f"{shown(first, self.time)}, and outcomes are known up to {shown(self.end, self.time)}"
            )
        if count := int((self._exclude(TOO_YOUNG, self.ends > self.end) & bad).sum()):
            self.notes.append(
                f"{count:,} of the loans that are too young are bad already. They are left out too, as they would "
                "raise the bad rate while the good loans of their age cannot be counted."
            )

    def _check_wanting(self, wanting: int, mature: int) -> None:
        words = f"{wanting:,} of the {mature:,} loans that are old enough lack some or all of their statements"
        if wanting > _MOST * mature and self.terms.gap is None:
            raise InputError(
                f"{words}: give the longest silence to allow as `gap`, or any if the table lists only events"
            )
        if wanting > _SOME * mature:
            warnings.warn(f"{words}, so the bad rate of the others may be too high", StrongvarWarning, stacklevel=5)

    def _check_closed(self, good: np.ndarray, closed: np.ndarray) -> None:
        """An extract of each loan's first months would make every later default seem a repayment."""
        told = self.terms.closed_early or self.terms.texts["closed"]
        if not told and (count := (good & closed).sum()) > _MOST * good.sum():
            raise InputError(
                f"a `window` of {self.window} goes beyond the statements of {count:,} of the {good.sum():,} good "
                "loans: shorten it or, if those were repaid, say so with `closed`, or set `closed_early` to good"
            )

    def _losses(self) -> str:
        return ", ".join(f"{step.cause} ({step.loans:,})" for step in self._exclusions())

    def _check_classes(self, conditions: Conditions) -> None:
        for name, marks in (("bad", self.bad), ("good", ~self.bad)):
            if (self.kept & marks).any():
                continue
            rule = " or ".join(self.terms.texts[name])
            if rule and not conditions.holds(name).any():
                held = conditions.values_in(name, np.ones(conditions.table.rows, bool))
                why = f"no row meets {brief(rule)}" + (f", as {held}" if held else "")
            else:
                why = f"of {self.loans.rows:,} loans, {self.kept.sum():,} are {'good' if name == 'bad' else 'bad'}"
                why += f", and the others are left out: {self._losses()}" if self._losses() else ""
            raise InputError(f"the class {name} is empty: {why}")

    def _vintages(self, ages: Ages) -> tuple[Vintage, ...]:
        if self.time is None:
            return ()
        rows, kept, found = np.flatnonzero(self.counted), self.kept, []
        names, codes = cohorts(self.opened[rows], self.time, self.terms.vintage)
        for at, name in enumerate(names):
            own = rows[codes == at]
            followed = own[~np.isnan(self.first_bad[own])]
            shares = curve(ages, self.opened[followed], self.first_bad[followed], self.end)
            found.append(replace(vintage(name, kept[own], self.bad[own]), followed=len(followed), curve=shares))
        return tuple(found)


def _openings(loans: Frame, name: str | None) -> tuple[Column | None, np.ndarray]:
    """NaN where a loan has no time, or a placeholder for one."""
    if name is None:
        return None, np.full(loans.rows, np.nan)
    ticks = read_ticks(column := time_column(name, loans), loans)
    unknown = ~np.isfinite(ticks)
    if column.kind == "date":
        unknown |= np.isin(ticks / 1e6, placeholders(ticks / 1e6))
    if unknown.all():
        raise InputError(f"column {brief(name)} is blank, so no loan has an opening date")
    return column, np.where(unknown, np.nan, ticks)


def _repeated(keys: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.asarray(among & (np.bincount(keys[among] + 1, minlength=keys.max() + 2)[keys + 1] > 1))


def _copies(loans: Frame, among: np.ndarray) -> np.ndarray:
    """Marks those of the marked rows that equal an earlier one in every column."""
    rows, marks, first = np.flatnonzero(among), np.zeros(loans.rows, bool), dict[Any, int]()
    if len(rows):
        columns = (loans.only(rows).cells(at) for at in range(len(loans.names)))
        for row, *cells in zip(rows.tolist(), *(map(repr, cells.tolist()) for cells in columns), strict=True):
            marks[row] = first.setdefault(tuple(cells), row) != row
    return marks
