"""SAS, Stata and SPSS store a label as a code, and a date as a count. A model says which of the two it reads."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.columns import Column
from strongvar.table.dates import array_seconds
from strongvar.table.frames import Cells
from strongvar.table.origin import Origin
from strongvar.table.scalars import NUMERAL, BadCell, folded, spell
from strongvar.table.text import distinct, is_text

# What a date may count: NumPy's unit, how many of those make one, and the moment of 0.
_COUNTS: dict[str, tuple[Any, int, str]] = {
    "days": ("D", 1, "1960-01-01"),
    "seconds": ("s", 1, "1960-01-01"),
    "milliseconds": ("ms", 1, "1960-01-01"),
    "months": ("M", 1, "1960-01"),
    "quarters": ("M", 3, "1960-01"),
    "halves": ("M", 6, "1960-01"),
    "gregorian seconds": ("s", 1, "1582-10-14"),
}
# Stata's year has exactly _WEEKS weeks, the last of which is longer.
_WEEKS = 52
_MICROSECONDS = {"s": 1e6, "ms": 1e3}


def moments(x: np.ndarray, count: str) -> np.ndarray:
    """The times that these finite numbers count to."""
    if count == "weeks":
        years, weeks = np.divmod(x.astype(np.int64), _WEEKS)
        return np.asarray((np.datetime64("1960") + years).astype("datetime64[D]") + 7 * weeks, "datetime64[us]")
    unit, step, start = _COUNTS[count]
    if unit in _MICROSECONDS:
        whole, part = np.divmod(x, 1)
        ticks = whole.astype(np.int64) * int(_MICROSECONDS[unit]) + np.round(part * _MICROSECONDS[unit]).astype(int)
        return np.asarray(np.datetime64(start, "us") + ticks)
    return np.asarray(np.datetime64(start, unit) + np.floor(x).astype(np.int64) * step, "datetime64[us]")


def _counted(cells: pa.Array, count: str) -> np.ndarray:
    """The reverse of `moments`."""
    seconds = array_seconds(cells)
    times = np.round(np.nan_to_num(seconds) * 1e6).astype("datetime64[us]")
    if count == "weeks":
        years = times.astype("datetime64[Y]")
        x = (years - np.datetime64("1960")).astype(int) * _WEEKS + (times - years) // np.timedelta64(7, "D")
    else:
        unit, step, start = _COUNTS[count]
        x = ((times.astype("datetime64[M]") if unit == "M" else times) - np.datetime64(start)) / np.timedelta64(
            step, unit
        )
    return np.where(np.isnan(seconds), np.nan, x)


def as_fitted(column: Column, cells: Cells, origin: Origin) -> Cells:
    """A file's cells as labels or codes, and as dates or counts, whichever this column was fitted on."""
    name = folded(column.name)
    if labels := origin.labels.get(name):
        cells = cells if isinstance(cells, pa.Array) else pa.array(cells, from_pandas=True)
        if not _reads_labels(column, labels, is_text(cells.type)):
            return as_codes(column.name, cells, origin)
        return cells if pa.types.is_dictionary(cells.type) else _renamed(cells, dict(labels))
    if (count := origin.counts.get(name)) and isinstance(cells, pa.Array) and pa.types.is_temporal(cells.type):
        if pa.types.is_duration(cells.type):
            return pa.array(map(_clock, cells.to_pylist()), pa.string()) if column.kind == "category" else cells
        if column.kind == "number" or column.spelling.coded:
            return _counted(cells, count)
    return cells


def _reads_labels(column: Column, labels: Sequence[tuple[str, str]], text_codes: bool) -> bool:
    if column.kind != "category":
        return False
    if column.spelling.coded:
        return all(NUMERAL.fullmatch(label) for _, label in labels)
    # Both codes and labels may be words, which only the column's known levels tell apart.
    known = {folded(text) for spellings in column.spelling.alike for text in spellings}
    knows_codes, knows_labels = (any(folded(pair[at]) in known for pair in labels) for at in (0, 1))
    return knows_labels or not (knows_codes or text_codes)


def as_codes(name: str, cells: Cells, origin: Origin) -> Cells:
    """With its code in place of each label. The reader gives labels as a dictionary."""
    labels = origin.labels.get(folded(name))
    if not labels or isinstance(cells, np.ndarray) or not pa.types.is_dictionary(cells.type):
        return cells
    codes = {label: code for code, label in labels}
    for code, label in labels:
        if codes[label] != code and (at := pc.index(cells.dictionary_decode(), label).as_py()) >= 0:
            raise BadCell(f"is the label of both {code} and {codes[label]}: save this column without its labels", at)
    return _renamed(cells, codes)


def with_codes(column: Column, origin: Origin) -> Column:
    """A code and its label are one level, so that a table or a query that has only one of them scores alike."""
    labels = origin.labels.get(folded(column.name), ())
    if column.kind != "category" or not labels or column.spelling.coded:
        return column
    alike = {spellings[0]: [*spellings] for spellings in column.spelling.alike}
    taken = {folded(label) for _, label in labels}
    for code, label in labels:
        own, other = (code, label) if code in alike else (column.spelling.level(label), code)
        if own and folded(code) not in taken:
            alike.setdefault(own, [own]).append(other)
    return replace(column, spelling=replace(column.spelling, alike=tuple(map(tuple, sorted(alike.values())))))


def _renamed(cells: pa.Array, names: dict[str, str]) -> pa.Array:
    codes, values = distinct(cells)
    texts = [names.get(text := spell(value) or "", text) for value in values.to_pylist()]
    return pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0))


def _clock(duration: timedelta | None) -> str | None:
    """As a time of day is spelled, but running on past midnight."""
    return None if duration is None else f"{duration // timedelta(hours=1):02}:{str(duration).split(':', 1)[1]}"
