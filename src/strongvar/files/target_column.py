"""Taking the target out of a table that was read from a file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError
from strongvar.table.conforming import cell_error, decimal_mark
from strongvar.table.frames import Frame
from strongvar.table.kinds import guess_kind
from strongvar.table.numbers import Readings
from strongvar.table.origin import Origin
from strongvar.table.scalars import BLANKS, MISSING_WORDS, BadCell
from strongvar.table.target import label_form
from strongvar.table.text import brief, distinct, is_text, matches, nearest, trimmed


def find_column(names: list[str], wanted: str, what: str) -> str:
    """The column of that name, or the only one that differs from it in letter case or blanks."""
    if wanted in names:
        return wanted
    alike = [name for name in names if name.strip(BLANKS).casefold() == wanted.strip(BLANKS).casefold()]
    if len(alike) > 1:
        raise InputError(f"{what} {brief(wanted)} may be {brief(alike[0])} or {brief(alike[1])}: match the letter case")
    if not alike:
        raise InputError(f"{what} {brief(wanted)} is no column{nearest(wanted, names)}")
    return alike[0]


def split_target(table: pa.Table, target: str) -> tuple[pa.Table, Any]:
    """X and y. Where the format has no types, y becomes booleans, whole numbers or floats if all its cells are."""
    name = find_column(table.column_names, target, "the target")
    frame = Frame(table)
    cells = frame.cells(frame.positions[name])
    if frame.origin.untyped and isinstance(cells, pa.Array) and is_text(cells.type):
        try:
            cells = _typed(name, cells, frame)
        except BadCell as fault:
            raise cell_error(name, cells, frame, fault) from None
    return table.drop_columns([name]), cells


def without_labels(table: pa.Table, target: str, labels: Sequence[Any]) -> pa.Table:
    """Without the rows that have one of these targets. "blank" stands for none."""
    if not labels:
        return table
    cells = Frame(table.select([find_column(table.column_names, target, "the target")])).cells(0)
    codes, values = distinct(pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells)
    skipped = {_form(label) for label in labels}
    found = [_form(value) for value in (*values.to_pylist(), None)]
    left = ~np.isin(found, list(skipped))[codes]
    return Origin.of(table.schema).leaving(left).mark(table.filter(left))


def _form(label: Any) -> str:
    text = label_form(label)
    return "blank" if text in MISSING_WORDS - {"none", "-"} else text


def _typed(name: str, cells: pa.Array, frame: Frame) -> pa.Array:
    column = guess_kind(name, cells, frame.origin, None).column
    codes, text = distinct(trimmed(cells))
    rows = pa.array(codes, mask=codes < 0)
    if column.kind != "number":
        labels = text.to_pylist()
        words = [label for label in labels if label.lower() not in MISSING_WORDS]
        # Beside yes and no, NA is a blank. "none" beside "mild" and "severe" is a class.
        binary = len({*map(label_form, words)}) == 2
        blanks = {label for label in labels if binary and label.lower() not in ("none", "-")} - set(words)
        return pa.array([None if label in blanks else label or None for label in labels], pa.string()).take(rows)
    found = Readings.of(text)
    values = found.values(decimal_mark(found, frame.origin, column.decimal))
    blank, labels = np.isnan(values), pa.array(values, from_pandas=True)
    if (matches(text, "(?i:true|false)") | blank).all():
        labels = labels.cast(pa.bool_())
    elif (matches(text, r"[-+]?\d{1,15}") | blank).all():
        labels = labels.cast(pa.int64())
    return labels.take(rows)
