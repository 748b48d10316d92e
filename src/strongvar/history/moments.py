"""The key and the time of each row of a table, be it the rows to score or the events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.errors import InputError
from strongvar.table import Column, Frame
from strongvar.table.conforming import cell_error, locate, read_column
from strongvar.table.frames import Cells
from strongvar.table.kinds import guess_kind
from strongvar.table.scalars import WHOLE, ZONE, BadCell, has_zone, key_text
from strongvar.table.schema import as_written
from strongvar.table.text import brief, distinct, is_text, matches, trimmed

# Joins the parts of a key of several columns.
BETWEEN = "\x1f"
_BLOCK = 1 << 21


@dataclass(frozen=True, eq=False)
class Moments:
    """`codes` has each row's position among the distinct `keys`, or -1. `ticks` are whole microseconds or, where times
    are plain numbers, those. `types` says of each key column whether it holds "numbers" or "text", if that is clear.
    """

    codes: np.ndarray
    keys: pa.Array
    types: tuple[str | None, ...]
    ticks: np.ndarray
    time: Column | None = None
    zoned: bool | None = None

    @classmethod
    def of(cls, frame: Frame, keys: Sequence[str], time: Column | str | None) -> "Moments":
        """A time that is only named is typed from its cells."""
        parts = [_key(name, frame.cells(at), frame) for name, at in zip(keys, locate(frame, keys), strict=True)]
        codes, texts = reduce(_paired, (part[:2] for part in parts))
        types = tuple(kind for _, _, kind in parts)
        if time is None:
            return cls(codes, texts, types, np.zeros(frame.rows))
        name = time if isinstance(time, str) else time.name
        cells = frame.cells(locate(frame, [name])[0])
        column = _typed(name, cells, frame) if isinstance(time, str) else time
        zoned = _zoned(name, cells, frame) if column.kind == "date" else None
        return cls(codes, texts, types, _ticks(column, cells, frame), column, zoned)

    def take(self, rows: np.ndarray) -> "Moments":
        """These rows, with their own keys alone."""
        codes, used = distinct(pa.array(self.codes[rows], mask=self.codes[rows] < 0))
        return replace(self, codes=codes, keys=self.keys.take(used), ticks=self.ticks[rows])


def _key(name: str, cells: Cells, frame: Frame) -> tuple[np.ndarray, pa.Array, str | None]:
    if isinstance(cells, np.ndarray) and cells.dtype == object:
        codes, values = np.arange(len(cells), dtype=np.int32), None
    else:
        codes, values = distinct(pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells)
    kind = None
    if values is not None and is_text(values.type):
        texts = pc.replace_substring_regex(trimmed(values), WHOLE.pattern, r"\1")
        # A file that knows only text may hold numbers, unless a zero leads some.
        kind = None if frame.origin.untyped and matches(texts, r"-?[1-9]\d*|0|").all() else "text"
    elif values is not None and pa.types.is_integer(values.type):
        texts, kind = values, "numbers"
    else:
        kind = "numbers" if values is not None and pa.types.is_floating(values.type) else None
        written: list[str | None] = []
        try:
            written.extend(map(key_text, cells if values is None else values.to_pylist()))
        except BadCell as fault:
            raise cell_error(
                name, cells, frame, BadCell(fault.problem, int((codes == len(written)).argmax()))
            ) from None
        texts = pa.array(written, pa.large_string())
    texts = texts.cast(pa.large_string())
    merged, texts = distinct(pc.if_else(pc.equal(texts, ""), None, texts))
    return np.append(merged, np.int32(-1))[codes], texts, kind if len(texts) else None


def _paired(first: tuple[np.ndarray, pa.Array], second: tuple[np.ndarray, pa.Array]) -> tuple[np.ndarray, pa.Array]:
    (left, left_texts), (right, right_texts) = first, second
    size = max(len(right_texts), 1)
    codes, pairs = distinct(pa.array(left.astype(np.int64) * size + right, mask=(left < 0) | (right < 0)))
    lefts, rights = np.divmod(pairs.to_numpy(), size)
    between = pa.scalar(BETWEEN, pa.large_string())
    return codes, pc.binary_join_element_wise(left_texts.take(lefts), right_texts.take(rights), between)


def _typed(name: str, cells: Cells, frame: Frame) -> Column:
    try:
        guess = guess_kind(name, cells, frame.origin, "number")
    except BadCell as fault:
        raise cell_error(name, cells, frame, fault) from None
    # Only dates in text have a century to settle.
    native = isinstance(cells, pa.Array) and pa.types.is_temporal(cells.type)
    return guess.column if native else as_written(guess, frame).column


def _ticks(column: Column, cells: Cells, frame: Frame) -> np.ndarray:
    if isinstance(cells, pa.Array) and pa.types.is_temporal(cells.type) and column.kind == "date" and len(cells):
        blocks = (read_column(column, cells[at : at + _BLOCK], frame) for at in range(0, len(cells), _BLOCK))
        times = np.concatenate([np.asarray(block) for block in blocks])
    else:
        times = np.asarray(read_column(column, cells, frame))
    if not (known := np.isfinite(times)).all():
        raise InputError(f"column {brief(column.name)} has no time in {frame.row(int(known.argmin()))}")
    return np.floor(times * 1e6 + 0.5) if column.kind == "date" else times


def _zoned(name: str, cells: Cells, frame: Frame) -> bool | None:
    """Whether the times have a zone."""
    if not len(cells):
        return None
    if isinstance(cells, np.ndarray):
        marks = np.array([has_zone(cell) for cell in cells])
    else:
        values = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
        if not is_text(values.type):
            return bool(getattr(values.type, "tz", None))
        marks = np.asarray(pc.match_substring_regex(values, ZONE.pattern).fill_null(False))
    if marks.any() and not marks.all():
        with_one, without = frame.row(int(marks.argmax())), frame.row(int(marks.argmin()))
        raise InputError(f"column {brief(name)} has a time zone in {with_one}, but none in {without}: give all one")
    return bool(marks[0])
