"""Typed columns, and the table of their values that every layer above works on."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from strongvar.errors import InputError, ModelFileError
from strongvar.table.dates import Order
from strongvar.table.levels import MAX_WIDTH, Spelling
from strongvar.table.numbers import Mark
from strongvar.table.scalars import BLANKS, FIRST_YEAR, SERIAL_DIGITS, BadCell, read_date, read_number
from strongvar.table.text import brief

Kind: TypeAlias = Literal["number", "category", "date"]
# "free" text is only read for its words. "levels" of several words are a category too.
Prose: TypeAlias = Literal["free", "levels"]


@dataclass(frozen=True)
class Column:
    """What an input is. Decided once, at fit, and stored in the model.

    `decimal` and `date_order` say how its text was written, where the training cells showed that. A year of two
    digits is one of the hundred from `first_year`. `missing` has the user's own words for a missing value.
    A category may be `prose`, which is read for its words, or have levels in an `order`.
    A number may be written with a `unit`, or as a `percent`. The `span` of its sizes then settles other spellings.
    A date that was written as a number, such as 202003 or a spreadsheet's 43915, has so many `digits`.
    Times are `local` if they were stored without a zone: a Spark TIMESTAMP is then read as the session shows it.
    `stand_ins` are the starts and ends of ranges in which a value can only be a placeholder. It is then missing, unless
    it is a special code. So is infinity, in a column that was `finite` at fit.
    """

    name: str
    kind: Kind
    special: tuple[float, ...] = ()
    decimal: Mark | None = None
    date_order: Order | None = None
    spelling: Spelling = Spelling()  # noqa: RUF009 (it is frozen)
    first_year: int = FIRST_YEAR
    missing: tuple[str, ...] = ()
    prose: Prose | None = None
    unit: str = ""
    percent: bool = False
    span: tuple[float, ...] = ()
    digits: int = 0
    order: tuple[str, ...] = ()
    local: bool = False
    stand_ins: tuple[float, ...] = ()
    finite: bool = False

    @cached_property
    def narrowed(self) -> dict[float, float]:
        """What a special code or a number for missing becomes in single precision, where that is another number."""
        codes = [*self.special, *self.blanks] if self.kind == "number" else []
        return {narrow: code for code in codes if abs(code) < 1e38 and (narrow := float(np.float32(code))) not in codes}

    @cached_property
    def blanks(self) -> tuple[Any, ...]:
        """The values that those words would otherwise be, such as the number -999."""
        values = []
        for word in self.missing:
            with suppress(BadCell):
                values.append(self._read(word))
        return tuple(value for value in values if value is not None and value == value)

    @cached_property
    def _has_rules(self) -> bool:
        return bool(self.missing or self.special or self.percent or self.stand_ins)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # Without what is cached.

    def read_value(self, value: Any) -> Any:
        """One value, as a batch would read it: a float with NaN for missing, or a level with None for missing."""
        if self.kind == "number" and type(value) is float and value - value == 0 and not self._has_rules:
            return value
        try:
            return self.read_cell(value)
        except BadCell as fault:
            raise InputError(f"column {brief(self.name)}: {brief(value)} {fault.problem}") from None

    def read_cell(self, value: Any) -> Any:
        """`read_value` for callers that word the error themselves."""
        read = self._read(
            None if self.missing and isinstance(value, str) and value.strip(BLANKS) in self.missing else value
        )
        read = self.narrowed.get(read, read)
        if self.stand_ins and bisect_right(self.stand_ins, read) % 2 and read not in self.special:
            return self._read(None)
        return self._read(None) if read in self.blanks or (self.finite and np.isinf(read)) else read

    def _read(self, value: Any) -> Any:
        if self.kind == "category":
            return self.spelling.level(value)
        if self.kind == "number":
            return read_number(value, self.decimal, self.unit, self.percent, self.span)
        return read_date(value, self.date_order, self.first_year)

    def to_json(self) -> dict[str, Any]:
        spelling = self.spelling
        details: dict[str, Any] = {"decimal": self.decimal, "date_order": self.date_order, "width": spelling.width}
        details |= {"kept": list(spelling.kept), "coded": spelling.coded, "missing": list(self.missing)}
        details |= {"errors": spelling.errors, "prose": self.prose, "unit": self.unit, "percent": self.percent}
        details |= {"span": list(self.span), "digits": self.digits, "order": list(self.order), "local": self.local}
        details |= {"alike": list(map(list, spelling.alike)), "stand_ins": list(self.stand_ins), "finite": self.finite}
        details["first_year"] = None if self.first_year == FIRST_YEAR else self.first_year
        entry = {"name": self.name, "kind": self.kind, "special": list(self.special)}
        return entry | {key: value for key, value in details.items() if value}

    @classmethod
    def from_json(cls, entry: Any) -> "Column":
        if not isinstance(entry, Mapping) or not isinstance(entry.get("name"), str) or "kind" not in entry:
            raise ModelFileError(f"a column needs a name and a kind, but one is {brief(entry)}")
        if "stand_ins" in entry and entry["kind"] == "category":
            raise ModelFileError(f"column {brief(entry['name'])} cannot have stand_ins, as it is a category")
        if entry.get("finite") and entry["kind"] != "number":
            raise ModelFileError(f"column {brief(entry['name'])} cannot be finite, as it holds no numbers")
        for key, value in entry.items():
            if key not in _VALID or not _VALID[key](value):
                raise ModelFileError(f"column {brief(entry['name'])} cannot have {brief(key)}: {brief(value)}")
        given: dict[str, Any] = {
            key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()
        }
        given["alike"] = tuple(map(tuple, entry.get("alike", ())))
        spelling = Spelling(**{field.name: given.pop(field.name) for field in fields(Spelling) if field.name in given})
        given["special"] = tuple(map(float, entry.get("special", ())))
        return cls(**given, spelling=spelling)


def _are_codes(codes: Any) -> bool:
    numbers = isinstance(codes, list | tuple) and all(type(code) in (int, float) for code in codes)
    return numbers and all(abs(code) < 1e308 for code in codes) and len(set(codes)) == len(codes)


_VALID: dict[str, Any] = {
    "name": lambda name: True,
    "kind": lambda kind: kind in ("number", "category", "date"),
    "special": _are_codes,
    "decimal": lambda mark: mark in (".", ","),
    "date_order": lambda order: order in ("dmy", "mdy", "ymd"),
    "width": lambda width: type(width) is int and 0 <= width <= MAX_WIDTH,
    "kept": lambda levels: isinstance(levels, list) and all(isinstance(level, str) and level for level in levels),
    "alike": lambda levels: isinstance(levels, list) and all(own and _VALID["kept"](own) for own in levels),
    "first_year": lambda year: type(year) is int and 1 <= year <= 9900,
    "missing": lambda words: isinstance(words, list) and all(isinstance(word, str) for word in words),
    "prose": lambda prose: prose in ("free", "levels"),
    **dict.fromkeys(("coded", "errors", "percent", "local", "finite"), lambda flag: isinstance(flag, bool)),
    "unit": lambda unit: isinstance(unit, str),
    "span": lambda span: isinstance(span, list) and len(span) == 2 and all(_are_codes([end]) for end in span),
    "stand_ins": lambda ends: _are_codes(ends) and ends == sorted(ends) and len(ends) % 2 == 0,
    "digits": lambda digits: digits in (SERIAL_DIGITS, 6, 8),
    "order": lambda levels: _VALID["kept"](levels) and len({*levels}) == len(levels),
}


@dataclass(frozen=True, eq=False)
class Categories:
    """A category column's values: int32 positions in `levels`, with -1 for missing.

    Levels are distinct, in their canonical spelling and in no promised order. Some may occur in no row.
    """

    codes: np.ndarray
    levels: Sequence[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: np.ndarray | slice) -> "Categories":
        return Categories(self.codes[rows], self.levels)


# Numbers are float64 with NaN for missing. So are dates, as seconds since 1970-01-01 00:00.
Values: TypeAlias = np.ndarray | Categories


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of typed columns. Arrays may be views of the user's data: never write to them."""

    columns: Mapping[str, Column]
    values: Mapping[str, Values]
    rows: int

    def take(self, rows: np.ndarray | slice) -> "Table":
        """The rows at these integer positions."""
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        return Table(self.columns, {name: values[rows] for name, values in self.values.items()}, count)

    def select(self, names: Sequence[str]) -> "Table":
        return Table(
            {name: self.columns[name] for name in names}, {name: self.values[name] for name in names}, self.rows
        )

    def numbers(self, name: str) -> np.ndarray:
        values = self.values[name]
        assert isinstance(values, np.ndarray)
        return values
