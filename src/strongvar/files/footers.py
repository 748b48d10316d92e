"""Rows of a file that sum up the others, whatever they are called."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.numbers import Readings
from strongvar.table.scalars import BLANKS, number_readings
from strongvar.table.text import trimmed

_LABEL = re.compile(r"(?i)((grand|sub) ?-?)?totals?:?|summe|gesamt|合计|总计")
_MOST_COLUMNS, _PROBED = 12, 20
# A sum of fewer values could be met by chance.
_LEAST_VALUES = 5
# A footer has fewer than FOOTER_ROWS rows.
FOOTER_ROWS = 100


class Totals:
    """Adds up the first few columns of numbers, block by block."""

    def __init__(self) -> None:
        self._sums: dict[int, np.ndarray] | None = None

    def add(self, columns: Sequence[pa.Array]) -> None:
        if self._sums is None:
            probes = ((at, column[:_PROBED].drop_null().to_pylist()) for at, column in enumerate(columns[:200]))
            numeric = [
                at for at, cells in probes if cells and all(number_readings(cell) != (None, None) for cell in cells)
            ]
            self._sums = {at: np.zeros(2) for at in numeric[:_MOST_COLUMNS]}
        for at, sums in self._sums.items():
            x = _numbers(columns[at])
            sums += x.sum(), np.count_nonzero(x)

    def rows(self, columns: Sequence[pa.Array]) -> np.ndarray:
        """Of a block that was added, the rows that hold the sum of all others: in two columns, or in the only one."""
        hits, tried = np.zeros(len(columns[0])), 0
        for at, (total, count) in (self._sums or {}).items():
            x = _numbers(columns[at])
            # Where values cancel, any row may be half of the total.
            if count > _LEAST_VALUES and abs(total) > np.abs(x).sum() / 4:
                hits, tried = hits + np.isclose(x, total / 2, 1e-6, 0.006), tried + 1
        return np.flatnonzero(hits >= min(2, tried)) if tried else np.zeros(0, np.intp)


def _numbers(column: pa.Array) -> np.ndarray:
    found = Readings.of(trimmed(column))
    return np.nan_to_num(found.values("," if found.marks == {","} else "."), posinf=0, neginf=0)


def last_labels(columns: Sequence[pa.Array], is_value: Callable[[str], bool]) -> dict[int, str]:
    """The last rows that are called a total or are remarks, padded to the table's width, each with its label."""
    found: dict[int, str] = {}
    rows = len(columns[0]) if len(columns) > 1 else 0
    for at in range(rows - 1, max(rows - FOOTER_ROWS, 0), -1):
        label, *rest = ((column[at].as_py() or "").strip(BLANKS) for column in columns)
        alone = not any(rest) and len(rest) > 1 and not is_value(label)
        total = _LABEL.fullmatch(label)
        if not (alone or total) or pc.any(pc.equal(trimmed(columns[0][:at]), label)).as_py():
            break
        # A single word may be a row's only value, unless the footer began above it.
        if total or " " in label or ":" in label:
            found |= {below: columns[0][below].as_py().strip(BLANKS) for below in range(at, rows)}
    return found
