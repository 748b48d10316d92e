"""Finding the table in a grid of text cells, as delimited files and spreadsheets have: its header, and its end."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.errors import InputError, StrongvarWarning
from strongvar.files.footers import FOOTER_ROWS, Totals, last_labels
from strongvar.files.options import FileOptions
from strongvar.table.limits import MAX_COLUMNS
from strongvar.table.origin import Origin
from strongvar.table.scalars import BLANKS, date_readings, number_readings
from strongvar.table.text import brief

# A row of nothing but these is a line that was drawn, and counts as empty.
_RULES = "-=_–—"
_REMEDY = "correct the file, or pass `drop_bad_rows`"


@dataclass(frozen=True)
class Layout:
    """The data starts after `start` rows. Rows have `width` cells; those beyond the `names` must be empty."""

    start: int
    names: tuple[str, ...]
    width: int


@dataclass(frozen=True)
class Block:
    """Rows of full width with their line numbers, and what is wrong with each line that has another width."""

    columns: Sequence[pa.Array]
    lines: np.ndarray
    ragged: Sequence[tuple[int, str]] = ()

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]], lines: Sequence[int], layout: Layout) -> "Block":
        width, ragged = layout.width, []
        if set(map(len, rows)) != {width}:
            fitting = {}
            for line, row in zip(lines, rows, strict=True):
                if len(row) >= len(layout.names) and not _filled(row[width:]):
                    fitting[line] = [*row[:width], *[""] * (width - len(row))]
                elif _filled(row):
                    ragged.append((line, f"has {len(row)} cell(s) where the table has {len(layout.names)} columns"))
            lines, rows = list(fitting), list(fitting.values())
        cells = pa.array(rows, pa.list_(pa.string())).flatten()
        columns = [cells.take(np.arange(at, len(cells), width)) for at in range(width)]
        return cls(list(map(without_empty, columns)), np.array(lines, np.int64), ragged)


def without_empty(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.equal(column, ""), None, column)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip(BLANKS)) for cell in row)


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, of several the largest, and how many rows have it."""
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))


def find_layout(rows: Sequence[Sequence[str]], options: FileOptions) -> Layout:
    """From the first rows of a file."""
    first = options.skip_rows or 0
    filled = [at for at in range(first, len(rows)) if _filled(rows[at])]
    if not filled:
        raise InputError("it is empty")
    width, _ = usual_width(rows[first:])
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width:,} columns; the limit is {MAX_COLUMNS:,}")
    headless = options.header is False or bool(options.names and not options.header)
    if edge := _edge([rows[at] for at in filled], width):
        inner = find_layout([row[:edge] for row in rows], options)
        if headless or _are_notes(rows[inner.start - 1 :], edge):
            return replace(inner, width=width)
    if headless:
        start = next(at for at in filled if len(rows[at]) > 1 or width == 1)
        return Layout(start, _names(options.names, [""] * _used(rows[start:], width, 0)), width)
    at = filled[0] if options.skip_rows is not None else _header_row([rows[at] for at in filled], width, filled)
    header, *body = ([cell.strip(BLANKS) for cell in row] for row in rows[at:])
    if options.header is None and _is_data(header, [row for row in body if len(row) == len(header)]):
        raise InputError(
            f"it seems to have no header, as line {at + 1} holds values ({brief(header[:3])}): pass `header=false` "
            "(the columns are then column_1, column_2, ...) or `names` A,B,...; if these are names, pass `header=true`"
        )
    named = max(position for position, name in enumerate(header, 1) if name)
    return Layout(at + 1, _names(options.names, header[: max(named, _used(body, len(header), 0.5))]), len(header))


def _edge(rows: Sequence[Sequence[str]], width: int) -> int:
    """The position of an empty column that has cells on both sides, and to its right in few rows only; else 0."""
    filled = np.array([[bool(cell.strip(BLANKS)) for cell in row] for row in rows if len(row) == width])
    counts = filled.reshape(-1, width).sum(axis=0)
    last = max(np.flatnonzero(counts > len(rows) / 2).tolist(), default=width)
    return next((at for at in range(last, width) if not counts[at] and counts[at:].any()), 0)


def _are_notes(rows: Sequence[Sequence[str]], edge: int) -> bool:
    """Whether the cells from `edge` on are no columns, as some have no name in the first row."""
    named = {at for at, cell in enumerate(rows[0]) if cell.strip(BLANKS) and not _is_value(cell)}
    return any(at not in named and row[at].strip(BLANKS) for row in rows for at in range(edge, len(row)))


def _used(rows: Sequence[Sequence[str]], width: int, share: float) -> int:
    """The number of columns up to the last that is filled in more than this share of the rows."""
    rows = [row for row in rows if len(row) >= width and _filled(row)]
    return next((n for n in range(width, 0, -1) if _filled([row[n - 1] for row in rows]) > share * len(rows)), 0)


def _header_row(rows: Sequence[Sequence[str]], width: int, positions: Sequence[int]) -> int:
    """The first row that is no title. A title fills few cells, or is too short and has a row of names below it."""
    most = max(map(_filled, rows))
    for at, row in enumerate(rows[:-1]):
        below = rows[at + 1]
        sparse = _filled(row) <= max(1, min(most, width) // 2) and _filled(row) < min(most, width)
        index_first = width == 2 == len(row) and not _filled(row[:1])
        short = len(row) != width and _filled(row) < _filled(below) and not any(map(_is_value, below))
        if not ((sparse and not index_first) or short):
            return positions[at]
    return positions[-1] if len(rows[-1]) == width and not any(map(_is_value, rows[-1])) else positions[0]


def _is_value(cell: str) -> bool:
    point, comma = number_readings(cell)
    return point == point and ((point, comma) != (None, None) or date_readings(cell) != (None, None))


def _is_data(header: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is just like the others."""
    values, repeats = [], 0
    for at, name in enumerate(header[:200]):
        below = [row[at] for row in body[:50] if row[at]]
        if _is_value(name):
            values.append(name)
        elif number_readings(name) == (None, None) and below and all(map(_is_value, below)):
            return False
        repeats += name in below
    counting = len(values) > 2 and values in ([str(n + start) for n in range(len(values))] for start in (0, 1))
    return (bool(values) and not counting) or (repeats > len(header) / 2 and header not in body)


def _names(given: Sequence[str], header: Sequence[str]) -> tuple[str, ...]:
    if given and len(given) != len(header):
        raise InputError(f"`names` gives {len(given)} names, but it has {len(header)} columns")
    return unique_names(given or header)


def unique_names(header: Sequence[str]) -> tuple[str, ...]:
    """A blank name becomes column_N, and the second `a` becomes `a_2`."""
    taken, names = set(header), dict[str, None]()
    for position, written in enumerate(header, 1):
        name = stem = written or f"column_{position}"
        copy = 1
        while name in names or (name != written and name in taken):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return tuple(names)


def tables(blocks: Iterable[Block], layout: Layout, origin: Origin, options: FileOptions) -> Iterator[pa.Table]:
    """The blocks without their empty rows. Rows that do not fit are an error, or are dropped on request."""
    held, dropped, empty, totals = Block.of([], [], layout), [], [], Totals()
    noted: list[int] = []
    for whole in blocks:
        noted += whole.lines[_beyond(whole, len(layout.names) + 1) & ~_spilled(whole, layout.names)].tolist()
        block, faults = _fitting(whole, layout.names)
        dropped += _refuse(faults, options)
        if len(block.lines) < len(whole.lines):
            empty += np.setdiff1d(whole.lines, [*block.lines, *(line for line, _ in faults)]).tolist()
        if len(block.lines):  # Held back, as only the last one can end in a footer.
            totals.add(block.columns)
            remarks = len(block.lines) < FOOTER_ROWS and len(layout.names) > 1 and not _beyond(block, 1).any()
            if len(held.lines) and remarks:  # The footer may have begun in the block before.
                columns = list(map(pa.concat_arrays, zip(held.columns, block.columns, strict=True)))
                block = Block(columns, np.append(held.lines, block.lines))
            elif len(held.lines):
                yield _table(held, layout, origin)
            held = block
    footers = dict.fromkeys(totals.rows(held.columns).tolist(), "holds the totals of the other rows")
    footers |= {
        at: f"looks like a footer ({brief(label)})" for at, label in last_labels(held.columns, _is_value).items()
    }
    if footers:
        dropped += _refuse([(int(held.lines[at]), problem) for at, problem in sorted(footers.items())], options)
        kept = np.delete(np.arange(len(held.lines)), list(footers))
        held = Block([column.take(kept) for column in held.columns], held.lines[kept])
    # Among the rows, an empty one may have been meant as a record whose values are all missing.
    if among := [line for line in empty if len(held.lines) and line < held.lines[-1]]:
        warnings.warn(f"skipped {len(among):,} empty row(s): {_lines(among)}", StrongvarWarning, stacklevel=2)
    if noted:
        warnings.warn(f"skipped the notes to the right of the table: {_lines(noted)}", StrongvarWarning, stacklevel=2)
    if dropped:
        warnings.warn(f"dropped {len(dropped):,} bad row(s): {_lines(dropped)}", StrongvarWarning, stacklevel=2)
    yield _table(held, layout, origin)


def _has_text(column: pa.Array, rules: str = "") -> np.ndarray:
    return np.asarray(
        pc.not_equal(pc.utf8_trim(column, BLANKS + rules), "").fill_null(False).to_numpy(zero_copy_only=False)
    )


def _beyond(block: Block, start: int, stop: int | None = None) -> np.ndarray:
    """Marks the rows that have text in these columns."""
    return np.logical_or.reduce([np.zeros(len(block.lines), bool), *map(_has_text, block.columns[start:stop])])


def _spilled(block: Block, names: Sequence[str]) -> np.ndarray:
    """Shifted cells reach the next column. What lies beyond an empty cell is a note."""
    return _beyond(block, len(names), len(names) + 1)


def _fitting(block: Block, names: Sequence[str]) -> tuple[Block, list[tuple[int, str]]]:
    columns, lines = block.columns[: len(names)], block.lines
    wanted, spilled = np.zeros(len(lines), bool), _spilled(block, names)
    header = np.full(len(lines), len(names) > 1)
    for name, column in zip(names, columns, strict=True):
        if not wanted.all():
            wanted |= _has_text(column, _RULES * (len(names) > 1))
        if header.any():
            header &= pc.equal(column, name).fill_null(False).to_numpy(zero_copy_only=False)
    problems = {"has a value beyond the last named column, so its cells may be shifted": spilled}
    problems["repeats the header"] = header & ~spilled
    faults = [(line, problem) for problem, marks in problems.items() for line in lines[marks].tolist()]
    wanted &= ~(spilled | header)
    fitting = Block(columns if wanted.all() else [column.filter(wanted) for column in columns], lines[wanted])
    return fitting, sorted([*block.ragged, *faults])


def _refuse(faults: Sequence[tuple[int, str]], options: FileOptions) -> list[int]:
    lines = [line for line, _ in faults]
    if faults and not options.drop_bad_rows:
        others = f" (also bad: {_lines(lines[1:])})" if lines[1:] else ""
        raise InputError(f"line {lines[0]} {faults[0][1]}{others}: {_REMEDY}")
    return lines


def _lines(lines: Sequence[int]) -> str:
    return ", ".join(f"line {line}" for line in lines[:10]) + ", ..." * (len(lines) > 10)


def _table(block: Block, layout: Layout, origin: Origin) -> pa.Table:
    lines = block.lines
    first = int(lines[0]) if len(lines) and lines[-1] - lines[0] == len(lines) - 1 else 0
    return replace(origin, first_line=first).mark(pa.table(list(block.columns), names=list(layout.names)))
