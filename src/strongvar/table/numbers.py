"""Numbers as people write them: `1,234.50`, `1.234,50`, `12%`, `$5`, `(5)`.

A text has two readings, with a decimal point and with a decimal comma. Most texts allow one of them, or give the same
number in both. Only the likes of `1.001` and `1,001` need other cells, or the user, to settle them.
"""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.scalars import unit_readings
from strongvar.table.text import matches, try_cast

Mark: TypeAlias = Literal[".", ","]

AMBIGUOUS_NUMBER = "may hold a decimal mark or a thousands separator: settle it with `decimal` . or `decimal` ,"


@dataclass(frozen=True)
class Readings:
    """Both readings of many texts, with NaN where there is none. `words` marks those that are no number at all."""

    point: np.ndarray
    comma: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, text: pa.Array, unit: str = "") -> "Readings":
        """Plain numbers are read by Arrow, and only the others one by one."""
        point, comma = _plain_readings(text)
        words = np.zeros(len(text), bool)
        rest = np.flatnonzero(np.isnan(point))
        if len(rest):
            comma[rest], point[rest] = _plain_readings(pc.replace_substring(text.take(rest), ",", "."))
            rest = rest[np.isnan(comma[rest])]
            pairs = [unit_readings(cell or "", unit) for cell in text.take(rest).to_pylist()]
            point[rest], comma[rest] = np.array(pairs, np.float64).reshape(-1, 2).T
            words[rest] = [pair == (None, None) for pair in pairs]
        return cls(point, comma, words)

    @property
    def marks(self) -> set[Mark]:
        """The decimal marks that some text cannot do without."""
        no_point, no_comma = np.isnan(self.point), np.isnan(self.comma)
        needs: dict[Mark, np.ndarray] = {".": no_comma & ~no_point, ",": no_point & ~no_comma}
        return {mark for mark, cells in needs.items() if cells.any()}

    @property
    def ambiguous(self) -> np.ndarray:
        return np.asarray((self.point < self.comma) | (self.point > self.comma))

    def values(self, mark: Mark | None) -> np.ndarray:
        first, second = (self.comma, self.point) if mark == "," else (self.point, self.comma)
        return np.where(np.isnan(first), second, first)


def _plain_readings(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Of texts like -12.5: the number, and the number if the point separates thousands. NaN for all other texts."""
    parsed = try_cast(text, pa.float64())
    if parsed is None:
        plain = matches(text, r"-?\d+(\.\d+)?([eE][-+]?\d{1,3})?")
        parsed = pc.if_else(plain, text, None).cast(pa.float64())
    number = parsed.to_numpy(zero_copy_only=False, writable=True)
    dotted = pc.match_substring(text, ".").fill_null(False).to_numpy(zero_copy_only=False)
    other = np.where(dotted, np.nan, number)
    if dotted.any():
        grouped = matches(text, r"[-+]?[1-9]\d{0,2}\.\d{3}")
        other[grouped] = np.round(number[grouped] * 1000)
    return number, other
