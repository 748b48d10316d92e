"""What all readers of whole columns share: distinct values, patterns, and wording for messages."""

import reprlib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.scalars import BLANKS

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 70


def brief(value: Any) -> str:
    """A value as a message shows it: quoted, on one line, and not too long."""
    return _BRIEF.repr(value.item() if isinstance(value, np.generic) else value)


def nearest(name: str, present: Iterable[str]) -> str:
    """The end of a message about a name that is not there."""
    folded = {other.casefold(): other for other in present}
    close = get_close_matches(name.casefold(), folded, 1, 0.6) or get_close_matches(name.casefold(), folded, 1, 0)
    return f"; the nearest name is {brief(folded[close[0]])}" if close else ""


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def distinct(cells: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """Each row's position among the distinct values, with -1 for null, and those values."""
    encoded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
    codes = encoded.indices.cast(pa.int32())
    return (codes.fill_null(-1) if codes.null_count else codes).to_numpy(), encoded.dictionary


def trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, BLANKS)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Marks the cells that match the pattern as a whole."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$")
    return np.asarray((found.fill_null(False) if found.null_count else found).to_numpy(zero_copy_only=False))


def try_cast(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells as that type, or None if any is not plainly one."""
    try:
        text[:20].cast(kind)  # Arrow is slow to fail on many cells.
        return text.cast(kind)
    except pa.ArrowInvalid:
        return None


def blanked(cells: Any, words: Sequence[str]) -> Any:
    """With null for each text that is one of the words. Cells of other types stay as they are."""
    if isinstance(cells, np.ndarray):
        return cells
    if pa.types.is_dictionary(cells.type) and is_text(cells.type.value_type):
        cells = cells.cast(cells.type.value_type)
    if not is_text(cells.type):
        return cells
    return pc.if_else(pc.is_in(trimmed(cells), pa.array(list(words), pa.string())), None, cells)
