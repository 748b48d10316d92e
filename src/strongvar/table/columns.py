"""Typed columns, and the table of their values that every layer above works on."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np


@dataclass(frozen=True)
class Column:
    """What an input is. Decided once, at fit, and stored in the model."""

    name: str
    kind: Literal["number", "category", "date"]
    special: tuple[float, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Column":
        return cls(entry["name"], entry["kind"], tuple(entry["special"]))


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
