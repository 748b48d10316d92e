"""The user's own words for a missing value: WORD for every column, and COLUMN=WORD for one."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from strongvar.errors import StrongvarWarning
from strongvar.table.origin import Origin
from strongvar.table.scalars import date_readings, folded, number_readings
from strongvar.table.text import blanked, brief, is_text

_PROBED = 20


def with_words(origin: Origin, given: Sequence[str], names: Sequence[str]) -> Origin:
    """What stands before an equals sign is a column only if the table has it, as a word may have that sign too."""
    everywhere, single = [], dict[str, list[str]]()
    for item in given:
        owners = [name for name in names if item.startswith(f"{name}=")]
        owners = owners or [name for name in names if folded(item[: len(name) + 1]) == folded(f"{name}=")]
        if owner := max(owners, key=len, default=""):
            single.setdefault(owner, []).append(item[len(owner) + 1 :])
        else:
            everywhere.append(item)
    return replace(origin, missing=everywhere, missing_in=single)


def without_words(table: pa.Table, origin: Origin) -> pa.Table:
    columns = [
        blanked(cells, words) if (words := origin.missing_words(name)) and is_text(cells.type) else cells
        for name, cells in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.table(columns, names=table.column_names)


def warn_of_levels(table: pa.Table, origin: Origin) -> None:
    """A word that was meant for a column of numbers may be a real level in a column of words."""
    for word in origin.missing:
        holders = {
            name: _holds_words(blanked(cells, origin.missing_words(name)))
            for name, cells in zip(table.column_names, table.columns, strict=True)
            if is_text(cells.type) and blanked(cells, [word]).null_count > cells.null_count
        }
        if {*holders.values()} == {True, False}:
            names = ", ".join(brief(name) for name, worded in holders.items() if worded)
            message = f"{brief(word)} is missing among the words of {names} too; if it is a level there, pass"
            warnings.warn(f"{message} `missing` COLUMN=WORD for each of the others", StrongvarWarning, stacklevel=2)


def _holds_words(cells: pa.ChunkedArray) -> bool:
    some = cells.drop_null()[:_PROBED].to_pylist()
    return 2 * sum(number_readings(cell) == date_readings(cell) == (None, None) for cell in some) > len(some)
