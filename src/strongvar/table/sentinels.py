"""Finding numbers that look like special codes. They are reported only: just the user knows what they mean."""

import re

import numpy as np

from strongvar.table.columns import Table

_SAMPLED_ROWS = 2048
_NINES = re.compile(r"-?9{2,}[6-9]?|-9|-8{2,}|-7{2,}")
_MOST_NEGATIVE_CODES = 3


def likely_special(table: Table) -> dict[str, tuple[float, ...]]:
    """For each number column without declared codes, the values at its ends that stand apart from the rest."""
    found = {}
    step = table.rows // _SAMPLED_ROWS + 1
    for name, column in table.columns.items():
        if column.kind == "number" and not column.special:
            x = np.sort(table.numbers(name)[::step])
            x = x[: np.searchsorted(x, np.inf)]
            repeats_at_an_end = len(x) > 30 and (x[0] == x[2] != 0 or x[-1] == x[-3])
            if repeats_at_an_end and (codes := _codes(*np.unique(x, return_counts=True))):
                found[name] = codes
    return found


def _codes(values: np.ndarray, counts: np.ndarray) -> tuple[float, ...]:
    if len(values) < 6:
        return ()
    negative = values[values < 0]
    few_negative = len(negative) <= _MOST_NEGATIVE_CODES and len(values) > 2 * len(negative) + 1
    # The tail of a bell thins out towards its end; codes do not.
    heaped = len(negative) > 0 and counts[0] >= 3 and (len(negative) == 1 or counts[0] > counts[1] / 3)
    codes = negative.tolist() if few_negative and heaped and (negative == np.floor(negative)).all() else []
    for end, beside, far in ((0, 1, -2), (-1, -2, 1)):
        value, gap, span = values[end], abs(values[end] - values[beside]), abs(values[beside] - values[far])
        nines = _NINES.fullmatch(f"{value:.15g}")
        apart = gap > (0.2 if nines else 5) * span
        if apart and counts[end] >= 3 and value != 0 and float(value).is_integer():
            codes.append(float(value))
    return tuple(sorted(set(codes)))
