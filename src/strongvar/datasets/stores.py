"""What an engine provides: a table as batches, and a place for what is derived from them."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from strongvar.table import Frame
from strongvar.training.preparation import Roles, weighted

_SHARD_CELLS = 1 << 22
_SHARD_ROWS = 1 << 17


class Store(Protocol):
    """An ordered series of items, one for each shard. The functions that it is given must pickle."""

    def total(self, function: Callable[[Any], Any]) -> Any:
        """One pass: the function's results for all items, added in an order that never varies."""

    def derive(self, function: Callable[[Any], Any]) -> "Store":
        """The function's results, kept on disk for as long as the new store is in use."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Some of a table's rows, untyped. `keys` has a uint64 for each, which no other row has, not even its copies.

    Folds and samples follow from those. Content alone would put all copies of a row in one fold, and logs repeat rows.
    Where `ordered`, a key is the row's position in the table.
    """

    table: pa.Table
    keys: np.ndarray
    number: int = 0
    ordered: bool = False

    def take(self, rows: np.ndarray) -> "Batch":
        """These rows, without the levels of all the others that an unordered dictionary would keep alive."""
        table = self.table.take(rows)
        for at, column in enumerate(table.columns):
            if pa.types.is_dictionary(column.type) and not column.type.ordered:
                plain = column.cast(column.type.value_type)
                table = table.set_column(at, table.column_names[at], plain.dictionary_encode())
        return Batch(table, self.keys[rows], self.number, self.ordered)

    def positive(self, target: str, roles: Roles) -> tuple["Batch", np.ndarray]:
        """The rows of positive weight, and their weights."""
        frame, weight = weighted(self.split(target)[0], None, roles)
        return (self if frame.kept is None else self.take(frame.kept)), weight

    def __add__(self, other: "Batch") -> "Batch":
        table, keys = pa.concat_tables([self.table, other.table]), np.concatenate([self.keys, other.keys])
        return Batch(table, keys, self.number, self.ordered)

    def split(self, target: str) -> tuple[Frame, Any]:
        """X and y."""
        return _Scattered(self, [target]), self.table[target]

    def frame(self) -> Frame:
        return _Scattered(self, [])


class _Scattered(Frame):
    """Its messages name a row by its place in the whole table, if it has one."""

    def __init__(self, batch: Batch, dropped: list[str]) -> None:
        super().__init__(batch.table.drop_columns(dropped))
        self.places = batch.keys if batch.ordered else None

    def row(self, at: int) -> str:
        if self.places is None:
            return "one of the rows"
        return f"data row {self.places[at if self.kept is None else self.kept[at]] + 1}"


class Dataset(ABC):
    """A table that is read in batches. `memory` is what a fit on it may take of this process, in bytes."""

    names: tuple[str, ...]
    notes: Mapping[str, Any] = MappingProxyType({})
    memory: int

    def holds_values(self, name: str) -> bool:
        """False for a column that the engine would refuse to read, such as one of arrays."""
        return True

    @abstractmethod
    def batches(self, columns: Sequence[str], n_jobs: int | None) -> Store:
        """A store of at least one `Batch` of these columns."""


def shard_rows(columns: int) -> int:
    return min(max(_SHARD_CELLS // columns, 1024), _SHARD_ROWS)


def evenly(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The same rows in tables of this length and a last one, so that no sum depends on how they arrived."""
    waiting: list[pa.Table] = []
    count = 0
    for table in tables:
        waiting.append(table)
        count += len(table)
        while count >= rows:
            joined = pa.concat_tables(waiting)
            yield joined[:rows]
            waiting, count = [joined[rows:]], count - rows
    if count:
        yield pa.concat_tables(waiting)


def pack(item: Any) -> bytes:
    pickled = pickle.dumps(item, pickle.HIGHEST_PROTOCOL)
    return len(pickled).to_bytes(8) + pa.compress(pickled, "lz4", asbytes=True)


def unpack(packed: Any) -> Any:
    """Only for what `pack` made within the same fit."""
    view = memoryview(packed)
    return pickle.loads(pa.decompress(view[8:], int.from_bytes(view[:8]), "lz4"))
