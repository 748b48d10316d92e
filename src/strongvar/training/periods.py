"""The periods of a backtest, from their number, their length or their starts."""

from datetime import timedelta
from numbers import Integral
from typing import Any

import numpy as np

from strongvar.errors import InputError, prefixed
from strongvar.formula.dates import DAY
from strongvar.history.given import History
from strongvar.table import Column
from strongvar.table.text import brief
from strongvar.training.timing import delay_of

# Each period costs a fit.
_MOST_PERIODS = 200


def period_starts(periods: Any, time: np.ndarray, column: Column) -> np.ndarray:
    """Rising, in the units of the rows' times. Periods of a number or a length cover the later half of the rows."""
    first, last = float(np.quantile(time, 0.5, method="higher")), float(time.max())
    with prefixed("`periods`:"):
        if isinstance(periods, str | timedelta | np.timedelta64):
            if not (length := delay_of(_length_text(periods), column, "a period")):
                raise InputError("a period must be longer than 0")
            first = _midnight(first, length, column)
            starts = first + length * np.arange(_counted((last - first) // length + 1))
        elif isinstance(periods, Integral) and not isinstance(periods, bool):
            length = (last - first) / _counted(int(periods))
            starts = np.array([_midnight(first + length * at, length, column) for at in range(int(periods))])
        elif np.iterable(periods):
            starts = np.array([column.read_value(start) for start in periods], float)
            _counted(len(starts))
            if not np.isfinite(starts).all():
                raise InputError("one of the starts is blank")
        else:
            raise InputError(f'give a number, a length such as "30d", or a list of starts, not {brief(periods)}')
    return np.unique(starts)


def _length_text(length: Any) -> str:
    return str(History(None, "key", "time", length).span)


def _counted(periods: float) -> int:
    if not 1 <= periods <= _MOST_PERIODS:
        raise InputError(f"there must be from 1 to {_MOST_PERIODS} periods, not {periods:,.0f}")
    return int(periods)


def _midnight(start: float, length: float, column: Column) -> float:
    """Periods of dates start with a day, or with a second if they are shorter than one."""
    if column.kind != "date":
        return start
    unit = DAY if length >= DAY else 1
    return float(start // unit * unit)
