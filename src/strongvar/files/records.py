"""Formats that type each value and not the column: JSON Lines and SQLite."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from strongvar.errors import InputError
from strongvar.files.delimited import lines_of, open_text
from strongvar.files.options import FileOptions, batch_rows
from strongvar.table.limits import MAX_COLUMNS
from strongvar.table.origin import Origin
from strongvar.table.scalars import spell

_TYPES = (({bool}, pa.bool_()), ({int}, pa.int64()), ({int, float}, pa.float64()))


def record_tables(records: Callable[[], Iterable[Mapping[str, Any]]], names: Iterable[str] = ()) -> Iterator[pa.Table]:
    """Reads the records twice: first for each column's type, so that all batches agree. A mixed column is text."""
    seen: dict[str, set[type]] = {name: set() for name in names}
    for record in records():
        for name, value in record.items():
            # Beyond this, a whole number does not survive as a float.
            seen.setdefault(name, set()).add(_Long if type(value) is int and abs(value) > 2**53 else type(value))
            if type(value) is int and abs(value) >= 2**63:
                seen[name].add(str)
        if len(seen) > MAX_COLUMNS:
            raise InputError(f"it has more columns than the limit of {MAX_COLUMNS:,}")
    if not seen:
        raise InputError("it is empty")
    types = {name: _type(kinds - {type(None)}) for name, kinds in seen.items()}
    origin = Origin(untyped=all(kind == pa.string() for kind in types.values()))
    rest, size = iter(records()), batch_rows(len(types))
    while True:
        batch = list(islice(rest, size))
        yield origin.mark(pa.table({n: _array([record.get(n) for record in batch], t) for n, t in types.items()}))
        if len(batch) < size:
            return


class _Long:
    """Stands for whole numbers above 2^53."""


def _type(kinds: set[type]) -> pa.DataType:
    if _Long in kinds:
        return pa.int64() if kinds <= {int, _Long} else pa.string()
    return next((kind for allowed, kind in _TYPES if kinds and kinds <= allowed), pa.string())


def _array(values: list[Any], kind: pa.DataType) -> pa.Array:
    if kind == pa.string():
        values = [json.dumps(value) if isinstance(value, list | dict) else spell(value) for value in values]
    return pa.array(values, kind)


def read_json_lines(path: Path, options: FileOptions) -> Iterator[pa.Table]:
    def records() -> Iterator[dict[str, Any]]:
        with open_text(path, options) as text:
            for number, line in enumerate(lines_of(text), 1):
                try:
                    record = json.loads(line) if line.strip() else None
                except (ValueError, RecursionError):
                    record = line
                if isinstance(record, dict):
                    yield record
                elif line.strip():
                    raise InputError(f"line {number} is no JSON object: JSON Lines has one whole object on each line")

    return record_tables(records)


def write_json_lines(path: Path, batches: Iterable[pa.Table]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for batch in batches:
            for record in batch.to_pylist():
                plain = {name: _json_value(value) for name, value in record.items()}
                file.write(json.dumps(plain, ensure_ascii=False, default=str) + "\n")


def _json_value(value: Any) -> Any:
    """JSON has neither NaN nor infinity."""
    return spell(value) if isinstance(value, float) and value - value != 0 else value
