"""The key and the time of each row of a table, be it the rows to score or the events."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.errors import InputError
from strongvar.table import Column, Frame
from strongvar.table.conforming import cell_error, locate, read_column
from strongvar.table.frames import Cells
from strongvar.table.kinds import as_time, guess_kind
from strongvar.table.scalars import BARE, MISSING_WORDS, WHOLE, ZONE, BadCell, has_zone, key_text, loosely
from strongvar.table.schema import as_written
from strongvar.table.text import brief, distinct, is_text, matches, trimmed

# Joins the parts of a key of several columns.
BETWEEN = "\x1f"
_BLOCK = 1 << 21
# What `key_text` and `loosely` take.
Rule = tuple[bool, bool, dict[str, str] | None]


@dataclass(frozen=True)
class KeyRule:
    """Keys match as trimmed text, and numerals by their value. With `zeros` 007 is not 7, and with `words` a word for
    a missing value, such as NA, is a key. `key_text` applies it to one value.

    The columns in `codes` are compared with the row, and have `words` whatever the keys have. A compared category
    matches `loosely`, as it is `respelled`. Its `capitals` are those beyond ASCII, which some engines do not know.
    """

    zeros: bool = False
    words: bool = False
    codes: tuple[str, ...] = field(default=(), compare=False)
    respelled: tuple[tuple[str, str], ...] | None = field(default=None, metadata={"saved": False})
    capitals: str = field(default="", metadata={"saved": False})

    @property
    def terms(self) -> Rule:
        return self.zeros, self.words, None if self.respelled is None else dict(self.respelled)

    def of(self, column: str) -> "KeyRule":
        return replace(self, words=self.words or column in self.codes, codes=())


@dataclass(frozen=True, eq=False)
class Moments:
    """`codes` has each row's position among the distinct `keys`, or -1. `ticks` are whole microseconds or, where times
    are plain numbers, those. `types` says of each key column whether it holds "numbers" or "text", if that is clear.
    `twins` are two keys that differ only in their zeros, if the rule made one of any such. `place` names the
    times' zone.
    """

    codes: np.ndarray
    keys: pa.Array
    types: tuple[str | None, ...]
    ticks: np.ndarray
    time: Column | None = None
    zoned: bool | None = None
    twins: tuple[str, ...] = ()
    place: str | None = None

    @classmethod
    def of(
        cls, frame: Frame, keys: Sequence[str], time: Column | str | None, rule: KeyRule | list[KeyRule]
    ) -> "Moments":
        """Each column may have its own rule. A time that is only named is typed from its cells."""
        rules = rule if isinstance(rule, list) else list(map(rule.of, keys))
        parts = [
            _key(name, frame.cells(at), frame, own)
            for name, at, own in zip(keys, locate(frame, keys), rules, strict=True)
        ]
        codes, texts = reduce(_paired, (part[:2] for part in parts))
        types, twins = tuple(part[2] for part in parts), max(part[3] for part in parts)
        if time is None:
            return cls(codes, texts, types, np.zeros(frame.rows), twins=twins)
        column = time_column(time, frame) if isinstance(time, str) else time
        ticks = read_ticks(column, frame)
        if not (known := np.isfinite(ticks)).all():
            raise InputError(f"column {brief(column.name)} has no time in {frame.row(int(known.argmin()))}")
        return cls(codes, texts, types, ticks, column, is_zoned(column, frame), twins, zone_name(column, frame))

    def take(self, rows: np.ndarray) -> "Moments":
        """These rows, with their own keys alone."""
        codes, used = distinct(pa.array(self.codes[rows], mask=self.codes[rows] < 0))
        return replace(self, codes=codes, keys=self.keys.take(used), ticks=self.ticks[rows])


def _key(
    name: str, cells: Cells, frame: Frame, rule: KeyRule
) -> tuple[np.ndarray, pa.Array, str | None, tuple[str, ...]]:
    if isinstance(cells, np.ndarray) and cells.dtype == object:
        codes, values = np.arange(len(cells), dtype=np.int32), None
    else:
        codes, values = distinct(pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells)
    kind = None
    if values is not None and is_text(values.type):
        texts = pc.replace_substring_regex(trimmed(values), WHOLE.pattern, r"\1")
        kind = "text"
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
    texts, twins = texts.cast(pa.large_string()), tuple[str, ...]()
    blank = pc.equal(texts, "") if rule.words else pc.is_in(pc.utf8_lower(texts), pa.array(MISSING_WORDS))
    texts = pc.if_else(blank, None, texts)
    # Digits may be numbers that were stored as text. Where zeros count, that is sure only of a file without types.
    if kind == "text" and (frame.origin.untyped or not rule.zeros):
        kind = None if matches(texts.drop_null(), r"-?[1-9]\d*|0" if rule.zeros else r"-?\d+").all() else kind
    if not rule.zeros and kind != "numbers":
        padded, texts = texts, pc.replace_substring_regex(texts, BARE.pattern, r"\1\2\3")
        twins = _twins(padded, texts)
    if rule.respelled is not None:
        respelled = dict(rule.respelled)
        texts = pa.array([loosely(text, respelled) for text in texts.to_pylist()], texts.type)
    merged, texts = distinct(texts)
    return np.append(merged, np.int32(-1))[codes], texts, kind if len(texts) else None, twins


def _twins(padded: pa.Array, bare: pa.Array) -> tuple[str, ...]:
    if padded.equals(bare):
        return ()
    spellings = pa.table({"padded": padded, "bare": bare}).group_by("bare").aggregate([("padded", "min_max")])
    first, last = spellings["padded_min_max"].flatten()
    at = pc.index(pc.not_equal(first, last), True).as_py()
    return () if at < 0 else (first[at].as_py(), last[at].as_py())


def _paired(first: tuple[np.ndarray, pa.Array], second: tuple[np.ndarray, pa.Array]) -> tuple[np.ndarray, pa.Array]:
    (left, left_texts), (right, right_texts) = first, second
    size = max(len(right_texts), 1)
    codes, pairs = distinct(pa.array(left.astype(np.int64) * size + right, mask=(left < 0) | (right < 0)))
    lefts, rights = np.divmod(pairs.to_numpy(), size)
    between = pa.scalar(BETWEEN, pa.large_string())
    return codes, pc.binary_join_element_wise(left_texts.take(lefts), right_texts.take(rights), between)


def time_column(name: str, frame: Frame) -> Column:
    """Dates, however they are written, or else plain numbers."""
    cells = frame.cells(locate(frame, [name])[0])
    try:
        guess = guess_kind(name, cells, frame.origin, "number")
    except BadCell as fault:
        raise cell_error(name, cells, frame, fault) from None
    if guess.column.kind == "number":
        column = as_written(guess, frame).column
        return as_time(column, read_column(column, cells, frame))
    # Only dates in text have a century to settle.
    native = isinstance(cells, pa.Array) and pa.types.is_temporal(cells.type)
    return guess.column if native else as_written(guess, frame).column


def read_ticks(column: Column, frame: Frame) -> np.ndarray:
    cells = frame.cells(locate(frame, [column.name])[0])
    if isinstance(cells, pa.Array) and pa.types.is_temporal(cells.type) and column.kind == "date" and len(cells):
        blocks = (read_column(column, cells[at : at + _BLOCK], frame) for at in range(0, len(cells), _BLOCK))
        times = np.concatenate([np.asarray(block) for block in blocks])
    else:
        times = np.asarray(read_column(column, cells, frame))
    return np.floor(times * 1e6 + 0.5) if column.kind == "date" else times


def zone_name(column: Column, frame: Frame) -> str | None:
    """Where the column's type has one."""
    cells = frame.only(np.arange(0)).cells(locate(frame, [column.name])[0])
    return getattr(cells.type, "tz", None) if isinstance(cells, pa.Array) else None


def is_zoned(column: Column, frame: Frame) -> bool | None:
    """Whether the times have a zone. None may be missing."""
    if column.kind != "date" or not frame.rows:
        return None
    name, cells = column.name, frame.cells(locate(frame, [column.name])[0])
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
