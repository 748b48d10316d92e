"""What a reader knows about the file that a table came from. It travels in the Arrow schema's metadata."""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import pyarrow as pa

from strongvar.table.dates import Order
from strongvar.table.numbers import Mark

_KEY = b"strongvar"


@dataclass(frozen=True)
class Origin:
    """`untyped`: the format knows only text, so a column of digits is not text on purpose.

    `decimal` is the mark that the user stated (`stated`) or that the file's cells show; `date_order` is the user's.
    `first_row` numbers the table's first row within the file, from 1; it is 0 for a frame. `first_line` is that
    row's line, if each further row is on the next one; else 0. `missing` has the user's words for a missing value,
    and `missing_in` those for single columns. Under a column's folded name, `labels` pairs each code with its
    label, and `counts` says what its dates were stored as. Where rows were skipped, `left` has a bit for each row of
    the file, packed, which is set for those that remain.
    """

    untyped: bool = False
    separator: str = ""
    decimal: Mark | None = None
    stated: bool = False
    date_order: Order | None = None
    first_row: int = 0
    first_line: int = 0
    missing: Sequence[str] = ()
    missing_in: Mapping[str, Sequence[str]] = field(default_factory=dict)
    encoding: str = ""
    labels: Mapping[str, Sequence[tuple[str, str]]] = field(default_factory=dict)
    counts: Mapping[str, str] = field(default_factory=dict)
    left: str = ""

    def missing_words(self, column: str) -> tuple[str, ...]:
        return (*self.missing, *self.missing_in.get(column, ()))

    def leaving(self, marks: np.ndarray) -> "Origin":
        return replace(self, left=base64.b64encode(zlib.compress(np.packbits(marks).tobytes())).decode())

    def place(self, at: int) -> int:
        """How far one of the table's rows is from its first in the file."""
        if not self.left:
            return at
        return int(
            np.flatnonzero(np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(self.left)), np.uint8)))[at]
        )

    @classmethod
    def of(cls, schema: pa.Schema) -> "Origin":
        return cls(**json.loads((schema.metadata or {}).get(_KEY, "{}")))

    def mark(self, table: pa.Table) -> pa.Table:
        return table.replace_schema_metadata({_KEY: json.dumps(asdict(self))})
