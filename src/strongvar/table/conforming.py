"""Holding a table to the types that its columns were given."""

import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from strongvar.errors import InputError, StrongvarWarning
from strongvar.table import dates, numbers
from strongvar.table.columns import Categories, Column, Table, Values
from strongvar.table.frames import Cells, Frame
from strongvar.table.limits import MAX_LEVELS
from strongvar.table.origin import Origin
from strongvar.table.scalars import (
    BLANKS,
    DURATIONS,
    NO_VALUE,
    BadCell,
    folded,
    on_scale,
    percent_limits,
    why_no_number,
)
from strongvar.table.stored import as_fitted
from strongvar.table.text import blanked, brief, distinct, is_text, matches, nearest, trimmed, try_cast


class CellTypeError(InputError, TypeError):
    """A cell that holds a list or the like. scikit-learn expects a TypeError for it."""


def conform(X: Any, columns: Sequence[Column], names: Sequence[str] | None = None) -> Table:
    """Read these columns of X as the types they were given. `names` names an array's columns by position."""
    frame = X if isinstance(X, Frame) else Frame(X)
    positions = locate(frame, [column.name for column in columns], names)
    values = {c.name: read_column(c, frame.cells(at), frame) for c, at in zip(columns, positions, strict=True)}
    return Table({column.name: column for column in columns}, values, frame.rows)


def locate(frame: Frame, needed: Sequence[str], names: Sequence[str] | None = None) -> list[int]:
    """Where the needed columns are: by name, or by position if either the training table or this one had no names."""
    present = frame.positions
    if names and (not frame.named or names[0] not in present):
        here_unnamed = not frame.named and _by_position(frame.names)
        there_unnamed = frame.named and _by_position(names) and present.keys().isdisjoint(names)
        if here_unnamed or (there_unnamed and not frame.origin.first_row):
            if len(frame.names) != len(names):
                raise InputError(
                    f"X has {len(frame.names)} features, but strongvar is expecting {len(names)} features as input: "
                    "columns without names are matched by position"
                )
            present = {name: at for at, name in enumerate(names)}
            if here_unnamed and not _by_position(names):
                message = "X does not have valid feature names, but the model was fitted with feature names"
                warnings.warn(f"{message}: its columns are matched by position", StrongvarWarning, stacklevel=2)
    if any(name not in present for name in needed):
        spare = {name: at for name, at in present.items() if name not in (names or needed)}
        absent = [name for name in names or needed if name not in present]
        present = _alike(absent, spare, _loosely) | _alike(absent, spare, lambda name: name.strip(BLANKS)) | present
    if absent := [name for name in needed if name not in present]:
        unknown = [name for name in frame.names if name not in (names or needed)]
        others = f" (also missing: {', '.join(map(brief, absent[1:6]))}{', ...' * (len(absent) > 6)})"
        hint = nearest(absent[0], unknown or frame.names)
        raise InputError(f"column {brief(absent[0])} is missing{hint}{others if absent[1:] else ''}")
    return [present[name] for name in needed]


def _loosely(name: str) -> str:
    return folded(name).strip(BLANKS)


def _alike(wanted: Sequence[str], spare: Mapping[str, int], form: Callable[[str], str]) -> dict[str, int]:
    """Where just one name on each side has a form."""
    counts, places = Counter(map(form, (*wanted, *spare))), {form(name): at for name, at in spare.items()}
    return {name: places[form(name)] for name in wanted if form(name) in places and counts[form(name)] == 2}


def _by_position(names: Sequence[str]) -> bool:
    return all(name == f"x{at}" for at, name in enumerate(names))


def read_column(column: Column, cells: Cells, frame: Frame) -> Values:
    try:
        if frame.origin.labels or frame.origin.counts:
            cells = as_fitted(column, cells, frame.origin)
        values = _read(column, blanked(cells, column.missing) if column.missing else cells, frame.origin)
        for narrow, code in column.narrowed.items():
            values = np.where(values == narrow, code, values)  # type: ignore[arg-type]
        if column.stand_ins:
            x = np.asarray(values)
            inside = np.searchsorted(column.stand_ins, x, side="right") % 2 == 1
            values = np.where(inside & ~np.isin(x, column.special), np.nan, x)
        if column.finite and (infinite := np.isinf(values)).any():  # type: ignore[arg-type]
            values = np.where(infinite, np.nan, values)  # type: ignore[arg-type]
        return _without_blanks(column, values) if column.missing else values
    except BadCell as fault:
        raise cell_error(column.name, cells, frame, fault) from None


def _without_blanks(column: Column, values: Values) -> Values:
    if isinstance(values, Categories):
        return _merged(values.codes, [None if level in column.blanks else level for level in values.levels])
    return np.where(np.isin(values, column.blanks), np.nan, values)


def cell_error(name: str, cells: Cells, frame: Frame, fault: BadCell) -> InputError:
    value = cells[fault.at] if isinstance(cells, np.ndarray) else cells[fault.at].as_py()
    error = CellTypeError if fault.problem == NO_VALUE else InputError
    return error(f"column {brief(name)}, {frame.row(fault.at)}: {brief(value)} {fault.problem}")


def _read(column: Column, cells: Cells, origin: Origin) -> Values:
    if isinstance(cells, np.ndarray):
        if cells.dtype == object:
            return _one_by_one(column, cells)
        if column.kind == "number":
            return _on_scale(column, cells.astype(np.float64, copy=False))
        cells = pa.array(cells.astype(np.float32) if cells.dtype == np.float16 else cells, from_pandas=True)
    if column.kind != "category" and (plain := _plain(column, cells, origin)) is not None:
        return _on_scale(column, plain)
    if pa.types.is_nested(cells.type) or pa.types.is_decimal(cells.type):
        return _one_by_one(column, cells.to_pylist())
    codes, values = distinct(cells)
    try:
        if column.kind == "category":
            return _categories(column, codes, values)
        if not is_text(values.type):
            read = _one_by_one(column, values.to_pylist())
        elif column.kind == "number":
            read = _numbers(column, trimmed(values), origin)
            read = _on_scale(column, read, matches(values, "(?s).*[%％].*") if column.span else None)
        else:
            read = _dates(column, trimmed(values), origin)
    except BadCell as fault:
        raise BadCell(fault.problem, int((codes == fault.at).argmax())) from None
    return np.append(read, np.nan)[codes]  # type: ignore[arg-type]


def _plain(column: Column, cells: pa.Array, origin: Origin) -> np.ndarray | None:
    """The values, where Arrow alone can give them."""
    kind = cells.type
    if column.kind == "date":
        return dates.array_seconds(cells) if pa.types.is_timestamp(kind) or pa.types.is_date(kind) else None
    if pa.types.is_duration(kind):
        return np.asarray(
            cells.to_numpy(zero_copy_only=False) / np.timedelta64(int(DURATIONS.get(column.unit, 86_400)), "s")
        )
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        parsed = cells.cast(pa.float64(), safe=False)
    elif pa.types.is_decimal(kind):
        # Through text, since Arrow's direct cast can be one bit off the nearest float.
        parsed = cells.cast(pa.string()).cast(pa.float64())
    elif is_text(kind) and (origin.decimal or column.decimal or _usual_mark(origin)) == ".":
        parsed = try_cast(cells, pa.float64())
    else:
        return None
    return None if parsed is None else np.asarray(parsed.to_numpy(zero_copy_only=False))


def _on_scale(column: Column, x: np.ndarray, signed: np.ndarray | None = None) -> np.ndarray:
    """`signed` marks the numbers that had a percent sign."""
    if not column.span or (signed is None and not column.percent):
        return x
    signed = np.zeros(len(x), bool) if signed is None else signed
    doubtful, x = ~signed & (np.abs(x) > percent_limits(column.span)[0]) if column.percent else signed, x.copy()
    for at in np.flatnonzero(doubtful).tolist():
        try:
            x[at] = on_scale(x[at], signed[at], column.percent, column.span)
        except BadCell as fault:
            raise BadCell(fault.problem, at) from None
    return x


def _usual_mark(origin: Origin) -> numbers.Mark | None:
    return None if origin.separator == ";" else "."


def decimal_mark(found: numbers.Readings, origin: Origin, stored: numbers.Mark | None = None) -> numbers.Mark | None:
    """The mark that settles a column's ambiguous cells; None if it has none and shows no mark."""
    shown, ambiguous = found.marks, found.ambiguous
    own = next(iter(shown)) if len(shown) == 1 else None
    if origin.stated or not ambiguous.any():
        return origin.decimal if origin.stated else own
    # A file may be written otherwise than the training file was. A frame's rows must not sway each other.
    mark = (own or origin.decimal or stored) if origin.untyped else (stored or own)
    if stored == origin.separator and not (own or origin.decimal):  # Such a file seldom has decimal commas.
        raise BadCell(numbers.AMBIGUOUS_NUMBER, int(ambiguous.argmax()))
    with_commas = (np.abs(found.point) > np.abs(found.comma))[ambiguous].any()
    if mark is None and (origin.separator in ("", ",") or not with_commas):
        mark = _usual_mark(origin)
    if mark is None or shown - {mark}:
        raise BadCell(numbers.AMBIGUOUS_NUMBER, int(ambiguous.argmax()))
    return mark


def _numbers(column: Column, text: pa.Array, origin: Origin) -> np.ndarray:
    found = numbers.Readings.of(text, column.unit)
    if found.words.any():
        at = int(found.words.argmax())
        raise BadCell(why_no_number(text[at].as_py()), at)
    return found.values(decimal_mark(found, origin, column.decimal or (None if origin.untyped else ".")))


def _dates(column: Column, text: pa.Array, origin: Origin) -> np.ndarray:
    order = origin.date_order or column.date_order
    if order == "ymd":  # That leaves open how 01/02/2024 is meant.
        text, order = dates.years_last(text), None if column.date_order == "ymd" else column.date_order
    found = dates.Readings.of(text, column.first_year, numerals=True)
    if order is None and found.order:
        dates.refuse_year_first(text)
    return found.values(order or found.order)


def _categories(column: Column, codes: np.ndarray, values: pa.Array) -> Categories:
    if len(values) > MAX_LEVELS:
        raise InputError(f"column {brief(column.name)} has {len(values):,} levels; the limit is {MAX_LEVELS:,}")
    levels, respelled = column.spelling.levels(values)
    return _merged(codes, levels) if respelled else Categories(codes, levels)  # type: ignore[arg-type]


def _merged(codes: np.ndarray, levels: list[Any]) -> Categories:
    positions = dict.fromkeys(levels)
    positions.pop(None, None)
    if len(positions) == len(levels):
        return Categories(codes, levels)
    positions = {level: at for at, level in enumerate(positions)}
    renumbered = np.array([*(positions.get(level, -1) for level in levels), -1], np.int32)
    return Categories(renumbered[codes], list(positions))


def _one_by_one(column: Column, cells: Any) -> Values:
    """For Python objects of mixed types."""
    read: list[Any] = []
    try:
        for cell in cells:
            read.append(column.read_cell(cell))
    except BadCell as fault:
        raise BadCell(fault.problem, len(read)) from None
    if column.kind == "category":
        return _merged(np.arange(len(read), dtype=np.int32), read)
    return np.array(read, np.float64)
