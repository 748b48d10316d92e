"""What the user says about a file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from strongvar.errors import InputError
from strongvar.table.dates import Order
from strongvar.table.numbers import Mark
from strongvar.table.text import brief

# About this many cells make a batch, whatever the table's width.
BATCH_CELLS = 1 << 21


@dataclass(frozen=True)
class FileOptions:
    """Each option settles something that is otherwise worked out from the file.

    `skip_rows` counts the lines above the header. `names` names the columns of a file that has no header. `missing`
    lists further words for a missing value, each as WORD or COLUMN=WORD. `table` is a table in a database file.
    `usual_encoding` is assumed for a file that is no Unicode.
    """

    separator: str | None = None
    encoding: str | None = None
    decimal: Mark | None = None
    date_order: Order | None = None
    header: bool | None = None
    names: Sequence[str] = ()
    skip_rows: int | None = None
    missing: Sequence[str] = ()
    drop_bad_rows: bool = False
    sheet: str | None = None
    table: str | None = None
    usual_encoding: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal` must be . or , and not {brief(self.decimal)}")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"`date_order` must be dmy, mdy or ymd, not {brief(self.date_order)}")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(f"`separator` must be one character, tab or space, not {brief(self.separator)}")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"`skip_rows` must be 0 or more, not {self.skip_rows}")

    def assuming(self, encoding: str | None) -> "FileOptions":
        """For a file that follows one in this encoding. A few words are too few to tell a code page from."""
        return replace(self, usual_encoding=encoding) if encoding and not encoding.startswith("utf") else self


def batch_rows(columns: int) -> int:
    return max(256, BATCH_CELLS // max(columns, 8))


def extra(module: str, name: str, what: str) -> Any:
    """A library that only an extra installs."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f"to read {what}, install strongvar with its extra [{name}]") from None
