"""CSV and its kin. Every cell is read as text: what a column is gets decided later, and once."""

import csv
import gzip
import io
import math
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import CharsetMatch, from_bytes

from strongvar.errors import InputError
from strongvar.files.grid import Block, Layout, find_layout, tables, usual_width, without_empty
from strongvar.files.options import FileOptions
from strongvar.table.limits import MAX_LINE_LENGTH
from strongvar.table.origin import Origin

# From the strictest: bytes that decode under an early one hardly do so by chance. Others need --encoding.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "gb2312", "cp1252", "gb18030"]
_BLOCK = 1 << 23
_HEAD_ROWS = 200
# Spreadsheets run a cell that starts with one of these. Our writer puts an apostrophe before it, and we take it off.
FORMULA_STARTS = "=+@\t\r-"


def open_text(path: Path, encoding: str | None) -> IO[str]:
    """The file as text, unpacked if it is gzipped."""
    with path.open("rb") as file:
        opener: Any = gzip.open if file.read(2) == b"\x1f\x8b" else open
    if encoding is None:
        with opener(path, "rb") as file:
            head = file.read(_BLOCK)
            head += b"" if b"\0" in head else file.readline(_BLOCK)  # Whole characters only.
        if not (found := from_bytes(head, threshold=math.inf, cp_isolation=_ENCODINGS)):
            raise InputError("it is not text in UTF-8, UTF-16, Windows-1252 or GBK: pass --encoding")
        encoding = min(found, key=_rank).encoding.replace("gb2312", "gb18030")
    try:
        text: IO[str] = opener(path, "rt", encoding=encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known text encoding") from None
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _rank(match: CharsetMatch) -> tuple[bool, int]:
    """The library's own ranking suits prose: it takes a table with a few accents for Chinese."""
    return match.encoding == "cp1252" and match.chaos > 0.3, min(map(_ENCODINGS.index, match.could_be_from_charset))


def lines_of(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def read_delimited(path: Path, options: FileOptions) -> Iterator[pa.Table]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    with open_text(path, options.encoding) as text:
        head = list(islice(lines_of(text), (options.skip_rows or 0) + _HEAD_ROWS))
        if any("\0" in line for line in head):
            raise InputError("it is not a table of a known format: it holds binary data")
        separator = options.separator or _separator(head[options.skip_rows or 0 :])
        reader = _reader(head, separator)
        records = [(row, reader.line_num) for row in reader]
        layout = find_layout([[_unguarded(cell) for cell in row] for row, _ in records], options)
        above = records[layout.start - 1][1] if layout.start else 0
        blocks = _blocks("".join(head[above:]), text, above, separator, layout)
        yield from tables(blocks, layout, Origin(untyped=True, separator=separator), options)


def _reader(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(head: list[str]) -> str:
    """The one that gives most lines the same number of cells. Commas also occur in numbers, so they lose a tie."""
    shapes = {separator: usual_width(list(_reader(head, separator))) for separator in "\t;|,"}
    if fitting := {separator: rows for separator, (width, rows) in shapes.items() if width > 1}:
        return max(fitting, key=fitting.__getitem__)
    width, rows = usual_width(list(_reader(head, " ")))
    return " " if width > 2 and rows > max(1, 0.9 * shapes[","][1]) else ","


def _unguarded(cell: str) -> str:
    return cell[1:] if len(cell) > 1 and cell[0] == "'" and cell[1] in FORMULA_STARTS else cell


def _blocks(start: str, text: IO[str], line: int, separator: str, layout: Layout) -> Iterator[Block]:
    """`line` lines lie above `start`, which is followed by the rest of `text`."""
    while chunk := start + text.read(_BLOCK) + next(lines_of(text), ""):
        start = ""
        block, used = _simple_block(chunk, line, separator, layout) or _any_block(chunk, text, line, separator, layout)
        line += used
        if "'" in chunk:
            columns = [pc.replace_substring_regex(c, f"^'([{FORMULA_STARTS}])", r"\1") for c in block.columns]
            block = Block(columns, block.lines, block.ragged)
        yield block


def _simple_block(chunk: str, line: int, separator: str, layout: Layout) -> tuple[Block, int] | None:
    """Several times faster, for lines that are each one row of the right width, with no quotes."""
    if '"' in chunk or separator == " " or not separator.isascii():
        return None
    names, data = [str(at) for at in range(layout.width)], chunk.encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    if f"{separator} " in chunk:
        columns = [without_empty(pc.utf8_ltrim(column, " ")) for column in columns]
    return Block(columns, np.arange(table.num_rows) + line + 1), table.num_rows


def _any_block(chunk: str, text: IO[str], line: int, separator: str, layout: Layout) -> tuple[Block, int]:
    """Reads on into `text` if the chunk ends inside a quoted cell."""
    own = io.StringIO(chunk).readlines()
    reader = _reader(chain(own, lines_of(text)), separator)
    rows, lines, used = [], [], 0
    try:
        while used < len(own):
            rows.append(next(reader))
            lines.append(line + used + 1)
            if used + 1 < reader.line_num <= len(own):
                # A stray quote would swallow the rows below it.
                list(csv.reader(own[used : reader.line_num], reader.dialect, strict=True))
            used = reader.line_num
    except csv.Error:
        raise InputError(f"line {line + used + 1} opens a quote that is not closed: correct the file") from None
    return Block.of(rows, lines, layout), used
