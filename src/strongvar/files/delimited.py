"""CSV and its kin. Every cell is read as text: what a column is gets decided later, and once."""

import csv
import gzip
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from strongvar.errors import InputError, StrongvarWarning
from strongvar.files.formats import members, not_a_table
from strongvar.files.grid import Block, Layout, find_layout, tables, usual_width, without_empty
from strongvar.files.options import FileOptions
from strongvar.table.limits import MAX_LINE_LENGTH
from strongvar.table.origin import Origin
from strongvar.table.text import brief

# Those that tables are usually saved in.
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_CODE_PAGES = ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030", "big5hkscs"]
_BLOCK = 1 << 23
_HEAD_ROWS = 200
# Spreadsheets run a cell that starts with one of these. Our writer puts an apostrophe before it, and we take it off.
FORMULA_STARTS = "=+@\t\r-"


def _open_bytes(path: Path) -> IO[bytes]:
    """Unpacked, if it is gzipped or zipped."""
    with path.open("rb") as file:
        start = file.read(4)
    if start != b"PK\x03\x04":
        return gzip.open(path) if start[:2] == b"\x1f\x8b" else path.open("rb")  # type: ignore[return-value]
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.open(members(archive)[0])
    except RuntimeError as error:
        raise InputError(f"the file in this zip archive cannot be unpacked: {error}") from None


def open_text(path: Path, options: FileOptions) -> io.TextIOWrapper:
    encoding, file = options.encoding or _encoding(path, options.usual_encoding), _open_bytes(path)
    try:
        text = io.TextIOWrapper(file, encoding)
    except LookupError:
        file.close()
        raise InputError(f"`encoding` {encoding} is not a known text encoding") from None
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _encoding(path: Path, usual: str | None) -> str:
    """The library judges the distinct cells that are not ASCII, since digits and repeats only mislead it."""
    with _open_bytes(path) as file:
        head = file.read(_BLOCK)
        head += b"" if b"\0" in head else file.readline(_BLOCK)  # Whole characters only.
    cells = [cell for cell in dict.fromkeys(re.split(b"[\t\r\n,;]", head)) if not cell.isascii()]
    found = chardet.detect(
        head if b"\0" in head else b" ".join(cells),
        include_encodings=[*_UNICODE, *([usual] if usual else _CODE_PAGES)],
        no_match_encoding=usual or "cp1252",
        compat_names=False,
    )
    encoding = found["encoding"] or "utf-8"
    if cells and not usual and not encoding.startswith("utf"):
        word = brief(cells[0].decode(encoding, "replace"))
        warnings.warn(
            f"reading {word} as {encoding}; if that is wrong, pass `encoding`", StrongvarWarning, stacklevel=2
        )
    return encoding


def lines_of(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        yield line


def read_delimited(path: Path, options: FileOptions) -> Iterator[pa.Table]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    with open_text(path, options) as text:
        head = list(islice(lines_of(text), (options.skip_rows or 0) + _HEAD_ROWS))
        if len(re.findall("[\0-\x08]", start := "".join(head))) > 2 + len(start) / 50:
            raise not_a_table("it holds binary data")
        separator = options.separator or _separator(head[options.skip_rows or 0 :])
        reader = _reader(io.StringIO(_doubled(start, separator)), separator)
        records = [(row, reader.line_num) for row in reader]
        layout = find_layout([[unguarded(cell) for cell in row] for row, _ in records], options)
        above = records[layout.start - 1][1] if layout.start else 0
        blocks = _blocks("".join(head[above:]), text, above, separator, layout)
        yield from tables(
            blocks, layout, Origin(untyped=True, separator=separator, encoding=text.encoding.replace("_", "-")), options
        )


def _reader(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(head: list[str]) -> str:
    """The one that gives most lines the same number of cells. Commas also occur in numbers, so they lose a tie."""
    shapes = {separator: usual_width(list(_reader(head, separator))) for separator in "\t;|,"}
    if fitting := {separator: rows for separator, (width, rows) in shapes.items() if width > 1}:
        return max(fitting, key=fitting.__getitem__)
    width, rows = usual_width(list(_reader(head, " ")))
    return " " if width > 2 and rows > max(1, 0.9 * shapes[","][1]) else ","


def _doubled(text: str, separator: str) -> str:
    """Spark writes a quote inside a cell as \\". A cell that only makes sense in that way gets the usual "" instead."""
    if '\\"' not in text:
        return text
    ends = re.escape(separator) + "\r\n"
    cell = rf'(?<![^{ends}])(?:"(?:[^"]|"")*+"|"((?:[^"\\]|\\.)*+)")(?![^{ends}])'

    def usual(found: re.Match[str]) -> str:
        return found[0] if found[1] is None else '"' + re.sub(r'\\(["\\])', r"\1", found[1]).replace('"', '""') + '"'

    return re.sub(cell, usual, text)


def unguarded(cell: str) -> str:
    return cell[1:] if len(cell) > 1 and cell[0] == "'" and cell[1] in FORMULA_STARTS else cell


def _blocks(start: str, text: IO[str], line: int, separator: str, layout: Layout) -> Iterator[Block]:
    """`line` lines lie above `start`, which is followed by the rest of `text`."""
    while chunk := start + text.read(_BLOCK) + next(lines_of(text), ""):
        start, chunk = "", _doubled(chunk, separator)
        if "\0" in chunk:
            number = line + chunk.count("\n", 0, chunk.index("\0")) + 1
            raise InputError(f"line {number} holds a NUL character, which is no text: correct the file")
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
