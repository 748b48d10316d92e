"""Deciding once, at fit, what each column is and whether it can be used."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.errors import InputError
from strongvar.table.codes import is_row_id, is_serial, standard_target, why_codes
from strongvar.table.columns import Categories, Column, Kind, Prose, Table, Values
from strongvar.table.conforming import cell_error, read_column
from strongvar.table.dates import first_year, moment, placeholders, stand_ins
from strongvar.table.frames import Cells, Frame
from strongvar.table.hints import Hints, column_name, column_names, listed, special_codes
from strongvar.table.kinds import NEARLY, Guess, Strays, as_category, as_key, as_time, guess_kind
from strongvar.table.leaks import find_leaks
from strongvar.table.limits import MAX_COLUMNS
from strongvar.table.names import names_birth
from strongvar.table.personal import personal
from strongvar.table.prose import prose
from strongvar.table.scalars import BadCell
from strongvar.table.sentinels import are_plain, likely_special
from strongvar.table.stored import as_codes, with_codes
from strongvar.table.target import Target
from strongvar.table.text import brief, is_text

# In fewer rows than this, values that are all different say nothing.
_FEWEST_FOR_ID = 30
_GLANCE = 64
# An error lists _MOST_WORDS of the stray words in a column.
_MOST_WORDS = 10
# An id stays one though this share of the rows, or one row, repeats another's.
_REPEATED_IDS = 0.01
_LEAK = "alone gives the target away, and is a suspected leak: exclude it unless it is known at the time of scoring"
ROW_ID = "row id: every row has its own value"


@dataclass(frozen=True)
class Schema:
    """How a training table was understood.

    `left_out` gives the reason for each column that `table` lacks. `notices` are sentences for the user, led by one
    for each of the `leaks`, the columns that give the target away. `duplicates` maps each left-out copy to the column
    that it copies. `personal` are the left-out columns that identify people.
    """

    table: Table
    names: tuple[str, ...]
    left_out: dict[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()
    leaks: tuple[str, ...] = ()
    duplicates: dict[str, str] = field(default_factory=dict)
    personal: tuple[str, ...] = ()


def infer_schema(X: Any, hints: Hints, target: Target | None = None, distinct: np.ndarray | None = None) -> Schema:
    """Decide what each column is. `table` holds the usable ones; `names` lists all of X's, in order.

    Where rows come in groups, `distinct` has one row of each. Those alone tell codes, ids and leaks.
    """
    frame = X if isinstance(X, Frame) else Frame(X)
    check_shape(frame)
    declared, typed = _declared(frame, hints), {column.name: column for column in hints.typed}
    excluded = column_names(frame, hints.exclude, "exclude") - set(hints.roles)
    columns: dict[str, Column] = {}
    values: dict[str, Values] = {}
    left_out, notices, private, strays = {}, [], [], {}
    y, rows = standard_target(target), slice(None) if distinct is None else distinct
    y = None if y is None else y[rows]
    for at, name in enumerate(frame.names):
        if name in excluded:
            left_out[name] = "excluded"
            continue
        cells = frame.cells(at)
        if name in typed:
            columns[name], values[name] = typed[name], read_column(typed[name], cells, frame)
            continue
        said: Prose | None = "free" if name in listed(hints.text) else None
        if hints.text is not None and not said and name not in declared and isinstance(cells, pa.Array):
            said = prose(name, cells)
        if said == "free":
            columns[name] = Column(name, "category", missing=frame.origin.missing_words(name), prose=said)
            values[name] = read_column(columns[name], cells, frame)
            continue
        if name not in declared and (what := personal(name, cells)):
            left_out[name] = f"personal data: {what}"
            private.append((name, f"holds {what}, so it is no feature; declared categorical, it would list them"))
            continue
        try:
            guess, read, whole = _type_column(frame, name, cells, declared.get(name), rows, y)
        except Strays as fault:
            strays[name] = fault
            continue
        except BadCell as fault:
            raise cell_error(name, cells, frame, fault) from None
        if name == hints.time and (column := as_time(guess.column, read)) is not guess.column:
            guess, read = Guess(column, cells), read_column(column, cells, frame)
        if name in hints.roles and guess.column.spelling.alike:
            guess = Guess(as_key(guess.column), guess.cells)
            read = read_column(guess.column, guess.cells, frame)
        judged = name not in declared and not hints.counted and len(read[rows]) >= _FEWEST_FOR_ID
        is_id = judged and _is_id(name, read[rows], whole, y, hints.fraction)
        if name not in hints.roles and (reason := _why_flat(read) or ROW_ID * is_id):
            left_out[name] = reason
            private += [(name, NEARLY)] * (guess.notice == NEARLY)
            continue
        columns[name] = replace(guess.column, prose=said) if guess.column.kind == "category" else guess.column
        values[name] = read
        if judged and whole and is_serial(name, read[rows]):
            notices.append((name, "counts the rows, and the target follows it: exclude it if it is a serial number"))
        if guess.notice:
            notices.append((name, guess.notice))
    if strays:
        raise _stray_error(strays, frame)
    columns = _with_special(frame, columns, hints)
    for name, column in (pair for pair in columns.items() if pair[0] not in typed):
        if column.kind == "date" and (codes := placeholders(np.asarray(values[name]))):
            columns[name] = replace(column, special=tuple(sorted({*column.special, *codes})))
            notices.append((name, f"has {', '.join(map(moment, codes))} in place of a date, which is a special code"))
        elif column.narrowed:
            values[name] = read_column(column, frame.cells(frame.positions[name]), frame)
        if column.kind == "date":
            x = np.asarray(values[name])
            columns[name] = replace(columns[name], stand_ins=stand_ins(x[~np.isin(x, columns[name].special)]))
        if column.kind == "number":
            x = np.asarray(values[name])
            codes = () if column.special or name in hints.roles else likely_special(x)
            written = f"{', '.join(f'{code:.15g}' for code in codes)} as special code{'s' * (len(codes) > 1)}"
            if (name not in declared or name in hints.directed) and are_plain(codes, x):
                column = replace(column, special=codes)
                notices.append((name, f"is taken to use {written}; declare it numeric if it has none"))
            elif codes:
                notices.append((name, f"may use {written}; if so, declare that"))
            finite = name not in hints.roles and not np.isinf(x).any()
            columns[name] = column = replace(column, span=_span(x, column), finite=finite)
            if column.span and not column.percent and _has_percent_sign(cells := frame.cells(frame.positions[name])):
                values[name] = read_column(column, cells, frame)
    table = Table(columns | typed, values, frame.rows)
    features = [name for name in columns if name not in hints.roles]
    duplicates = _copies(
        table, sorted((name for name in features if name not in typed), key=lambda name: name not in declared)
    )
    left_out |= {name: f"duplicate of {brief(original)}" for name, original in duplicates.items()}
    usable = table.select([name for name in features if name not in left_out])
    leaks = find_leaks(usable.take(rows), replace(target, values=target.values[rows])) if target else []
    notices = [*((name, _LEAK) for name in leaks), *notices]
    return Schema(
        table.select([name for name in columns if name not in left_out]),
        frame.names,
        {name: left_out[name] for name in frame.names if name in left_out},
        tuple(f"{brief(name)} {notice}" for name, notice in [*(n for n in notices if n[0] not in left_out), *private]),
        tuple(leaks),
        duplicates,
        tuple(name for name, notice in private if notice != NEARLY),
    )


def _stray_error(strays: Mapping[str, Strays], frame: Frame) -> InputError:
    """One message for the whole table, so that one more run is enough."""
    name, first = next(iter(strays.items()))
    found = [
        f"{brief(column)} has {', '.join(map(brief, fault.words[:_MOST_WORDS]))}"
        + (f" and {len(fault.words) - _MOST_WORDS:,} more" if fault.words[_MOST_WORDS:] else "")
        for column, fault in strays.items()
    ]
    others = f". In all, {'; '.join(found)}" if found[1:] or first.words[1:] else ""
    return cell_error(name, frame.cells(frame.positions[name]), frame, BadCell(first.problem + others, first.at))


def check_shape(frame: Frame) -> None:
    shape = (frame.rows, len(frame.names))
    if not frame.names:
        raise InputError(f"the table has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if len(frame.names) > MAX_COLUMNS:
        raise InputError(f"the table has {len(frame.names):,} columns; the limit is {MAX_COLUMNS:,}")
    if frame.rows < 2:
        raise InputError(f"the table has {frame.rows} sample(s): a fit needs at least 2 rows")


def _declared(frame: Frame, hints: Hints) -> dict[str, Kind]:
    categorical = column_names(frame, hints.categorical, "categorical")
    numeric = column_names(frame, hints.numeric, "numeric")
    if both := sorted(categorical & numeric):
        raise InputError(f"column {brief(both[0])} is declared categorical, but another setting needs it as a number")
    if both := sorted({*listed(hints.text)} & (categorical | numeric)):
        raise InputError(f"column {brief(both[0])} is declared as text, but another setting needs it otherwise")
    if isinstance(hints.special, Mapping):
        numeric |= column_names(frame, list(hints.special), "special") - categorical
    return {name: "category" if name in categorical else "number" for name in categorical | numeric}


def _type_column(
    frame: Frame, name: str, cells: Cells, declared: Kind | None, rows: np.ndarray | slice, y: np.ndarray | None
) -> tuple[Guess, Any, bool]:
    """The guess, the values under it, and whether they are whole numbers that nobody declared. `y` is of `rows`."""
    cells = as_codes(name, cells, frame.origin) if declared == "number" else cells
    guess = as_written(guess_kind(name, cells, frame.origin, declared), frame)
    read: Any = read_column(guess.column, guess.cells, frame)
    whole = not declared and guess.column.kind == "number" and _are_whole(read)
    some = guess.cells.take(rows) if whole and isinstance(rows, np.ndarray) else guess.cells
    if not (whole and (why := why_codes(name, read[rows], some, y, guess.digits))):
        return guess, read, whole
    notice = "" if guess.digits else f"is read as codes, since {why}; declare it numeric if it is a quantity"
    guess = as_written(as_category(name, guess.cells, notice), frame)
    return guess, read_column(guess.column, guess.cells, frame), False


def as_written(guess: Guess, frame: Frame) -> Guess:
    """With the user's words for a missing value, the codes of labels and, for dates, the century of two-digit years."""
    column = with_codes(replace(guess.column, missing=frame.origin.missing_words(guess.column.name)), frame.origin)
    if column.kind == "date":
        head = guess.cells if isinstance(guess.cells, np.ndarray) else guess.cells.drop_null()[:_GLANCE]
        seconds, early, late = (
            np.asarray(read_column(replace(column, first_year=year), cells, frame))
            for year, cells in ((column.first_year, guess.cells), (1600, head), (2400, head))
        )
        column = replace(column, first_year=first_year(seconds, bool((early < late).any()), names_birth(column.name)))
    return replace(guess, column=column)


def _span(x: np.ndarray, column: Column) -> tuple[float, ...]:
    """Round bounds on the sizes of its values, if those could be percentages."""
    sizes = np.abs(x if column.percent else x[:: len(x) // 2048 + 1])
    sizes = sizes[(sizes > 0) & np.isfinite(sizes) & ~np.isin(sizes, np.abs(column.special))]
    if not len(sizes):
        return ()
    low, high = (sizes.min(), sizes.max()) if column.percent else np.quantile(sizes, [0.01, 0.99])
    return (float(f"{low:.1g}"), float(f"{high:.2g}")) if column.percent or 1.5 < high <= 200 else ()


def _has_percent_sign(cells: Cells) -> bool:
    if isinstance(cells, np.ndarray):
        return cells.dtype == object and any("%" in str(cell) for cell in cells)
    return is_text(cells.type) and bool(pc.any(pc.match_substring(cells, "%")).as_py())


def _are_whole(x: np.ndarray) -> bool:
    return not any((part > np.floor(part)).any() for part in (x[:_GLANCE], x))


def _why_flat(values: Values) -> str:
    x = values.codes if isinstance(values, Categories) else values
    if x[0] != x[0]:
        return "empty" if np.isnan(x[:_GLANCE]).all() and np.isnan(x).all() else ""
    if not ((x[:_GLANCE] == x[0]).all() and (x == x[0]).all()):
        return ""
    return "empty" if isinstance(values, Categories) and x[0] < 0 else "constant"


def _is_id(name: str, values: Values, whole: bool, y: np.ndarray | None, fraction: float) -> bool:
    """A sample shows only its fraction of the repeats."""
    spare = int(max(_REPEATED_IDS * len(values), 1) * fraction)
    if not isinstance(values, Categories):
        return whole and is_row_id(name, values, y, spare)
    if len(values.levels) < 0.9 * len(values):
        return False
    counts = np.bincount(values.codes + 1)[1:]
    return bool(counts.sum() >= 0.95 * len(values) and counts.sum() - np.count_nonzero(counts) <= spare)


def _with_special(frame: Frame, columns: dict[str, Column], hints: Hints) -> dict[str, Column]:
    """Codes given for all columns also go to those that lack them now, as later rows may have them."""
    special = hints.special
    if isinstance(special, Mapping):
        named = {column_name(frame, key, "special"): given for key, given in special.items()}
        dated = {name: columns[name] for name in named if name in columns and columns[name].kind == "date"}
        named |= {name: list(map(column.read_value, listed(named[name]))) for name, column in dated.items()}
        codes = {name: special_codes(given) for name, given in named.items()}
    else:
        numbers = [name for name, column in columns.items() if column.kind == "number" and name not in hints.roles]
        codes = dict.fromkeys(numbers, special_codes(special))
    return {
        name: replace(column, special=codes[name]) if column.kind != "category" and codes.get(name) else column
        for name, column in columns.items()
    }


def _copies(table: Table, names: list[str]) -> dict[str, str]:
    """The columns that repeat an earlier one, even under other names for its levels."""
    glance = np.arange(0, table.rows, table.rows // (4 * _GLANCE) + 1)
    alike: dict[Any, list[tuple[str, np.ndarray]]] = defaultdict(list)
    copies = {}
    for name in names:
        column, values = table.columns[name], table.values[name]
        array = values.codes if isinstance(values, Categories) else values
        # Levels of a few rows each may pair off by chance, so then they must be the same levels.
        thin = isinstance(values, Categories) and 10 * len(values.levels) > table.rows and tuple(values.levels)
        key: Any = (column.kind, column.special, thin, array[glance].tobytes())
        if alike[key]:  # Sparse columns look alike at a glance.
            first = alike[key][0]
            key = (key, hash(array.tobytes()))
            if not alike[key]:
                alike[key].append(first)
        same = (other for other, known in alike[key] if np.array_equal(array, known, equal_nan=True))
        if (original := next(same, None)) is None:
            alike[key].append((name, array))
        else:
            copies[name] = original
    return copies
