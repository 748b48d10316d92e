"""Each column with a table of its own, the parts of dates, differences of dates and places, and ratios to habits."""

import math
from itertools import combinations
from typing import Any, cast

import numpy as np

from strongvar import tuning
from strongvar.constructors.coordinates import between_pairs, coordinates
from strongvar.constructors.yardsticks import habit_formulas
from strongvar.formula import DatePart, Days, Formula
from strongvar.formula.dates import DAY
from strongvar.formula.groups import ordinary_cells
from strongvar.search.state import Candidate, State
from strongvar.table.names import names_birth

_DATES_TO_PAIR = 12
_CYCLE_DAYS = {"month": 365, "day": 30, "weekday": 7, "hour": 1}
_LEAST_CYCLES = 1.9
# Fewer days than this, with gaps between them, are snapshots.
_LEAST_DAYS = 50
# The least correlation between the effects of days or months in the two halves of the time.
_LEAST_AGREEMENT = 0.6


def singles(state: State) -> list[Candidate]:
    """Those that read only the pool, the best on its own first."""
    found = state.remember("singles", lambda: _build(state))
    return [candidate for candidate in found if all(name in state.pool for name in candidate.columns)]


def _build(state: State) -> list[Candidate]:
    calendar = [name for name in state.settings.calendar if name in state.pool]
    dates = list(dict.fromkeys([*calendar, *(name for name, column in state.pool.items() if column.kind == "date")]))
    derived: list[Formula] = [DatePart((state.number(name),), part) for name in dates for part in _parts(name, state)]
    derived += [Days(pair) for pair in combinations(map(state.number, dates[:_DATES_TO_PAIR]), 2)]
    derived += between_pairs(state)
    own = [name for name in state.pool if name not in (*coordinates(state), *calendar)]
    numbers = [name for name, column in state.pool.items() if column.kind == "number"]
    derived += habit_formulas(list(map(state.settings.operand, numbers)), state.number)
    found = state.threads.map(state.column, own) + [state.candidate(formula) for formula in derived]
    # A part that never varies would only say again where its date is missing.
    constant = [c for c in found if isinstance(c.formula, DatePart) and ordinary_cells(c.cells) == 1]
    found = [c for c in found if c.codes.min() < c.codes.max() and c not in constant]
    evidence = np.array(state.threads.map(state.evidence_for, found))
    cost = max(odds_against(evidence), tuning.CHOICE_COST, state.line_price)
    for candidate in found:
        candidate.term.cost = -math.inf if candidate.term.forced else cost
    return [found[i] for i in np.argsort(-evidence, kind="stable")]


def _parts(name: str, state: State) -> list[Any]:
    """Of a calendar's date, those that have come round twice. A day or a month must have told the same each time."""
    if names_birth(name):
        return []
    if name not in state.settings.calendar:
        return list(_CYCLE_DAYS)
    times = state.evaluate(date := state.number(name))
    if not (known := ~np.isnan(times)).any():
        return []
    times, residual = times[known], state.residual[known]
    # The weekdays of a few snapshots would only say which snapshot a row is of.
    if (days := len(np.unique(times // DAY))) < _LEAST_DAYS and np.ptp(times) > 2 * days * DAY:
        return []
    return [
        part
        for part, cycle in _CYCLE_DAYS.items()
        if np.ptp(times) >= _LEAST_CYCLES * cycle * DAY
        and (part in ("weekday", "hour") or _recurs(DatePart((date,), cast(Any, part)).compute(times), times, residual))
    ]


def _recurs(parts: np.ndarray, times: np.ndarray, residual: np.ndarray) -> bool:
    """Whether the earlier and the later rows agree on the parts' effects, which say more than the trend does."""
    codes, late = parts.astype(np.intp), times > (times.min() + times.max()) / 2
    detrended = residual - np.polynomial.Polynomial.fit(times, residual, 2)(times)

    def effects(x: np.ndarray, rows: Any) -> np.ndarray:
        return np.asarray(np.bincount(codes[rows], x[rows], 32) / np.bincount(codes[rows], minlength=32).clip(1) ** 0.5)

    raw, own = effects(residual, ...), effects(detrended, ...)
    first, second = effects(detrended, ~late), effects(detrended, late)
    agree = first @ second > _LEAST_AGREEMENT * np.linalg.norm(first) * np.linalg.norm(second)
    return bool(agree and own @ own > raw @ raw / 2)


def odds_against(evidence: np.ndarray) -> float:
    """The log-odds against a formula mattering, judged from the evidence for all of its kind.

    Where many matter, a weak one is worth having. Where none clearly does, the luckiest must not pass.
    """
    factors, share = np.exp(evidence.clip(-30, 30)), 0.5
    for _ in range(30):
        share = (0.1 + (share * factors / (share * factors + 1 - share)).sum()) / (len(evidence) + 2)
    clear = np.count_nonzero(evidence > 2 + math.log(len(evidence) + 1))
    return max(math.log(1 / share - 1), math.log((len(evidence) + 1) / (tuning.WEAK_PER_CLEAR * clear + 0.15)))
