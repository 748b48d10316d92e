"""Recognising columns that identify a person, whose values a model would copy into its file and its exports."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table.frames import Cells
from strongvar.table.names import names_quantity, personal_name
from strongvar.table.text import is_text, matches

_PROBED = 64
_LEAST_DIGITS = 7
_MAIL = r"[^\s@<>]@[^\s@.<>]+(\.[^\s@.<>]+)*\.\pL{2,}"
# Spellings that nothing else has. Plain digits need a check digit, or a name, to tell them from amounts and codes.
_SPELLINGS = {
    "phone numbers": (
        r"\+[1-9]\d{0,2}([ ()/-]{0,2}\d){8,12}"
        r"|(1[ .-])?(\(\d{2,5}\) ?\d{3,5}|\d{3}[ .-]\d{3})[ .-]?\d{4}"
        r"|0[1-9]\d{0,3}[ /-]\d{3,4}[ -]?\d{3,4}|0[1-9]([ .-]\d\d){4}|1\d\d[ -]\d{4}[ -]\d{4}"
    ),
    "card or account numbers": (
        r"\d{4}([ -][\d*xX]{4}){2}[ -]\d{4}|\d{6}[*xX]{6}\d{4}"
        r"|[A-Z]{2}\d\d( ?[A-Z\d]{4}){3,7}( ?[A-Z\d]{1,3})?"
    ),
    "national id numbers": (
        r"\d{3}-\d\d-\d{4}|[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]|\d{3}\.\d{3}\.\d{3}-\d\d|[2-9]\d{3} \d{4} \d{4}"
        r"|[1-9]\d{5}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|[A-Z]{5}\d{4}[A-Z]|\d{6}(\d\d)?-\d{4}"
    ),
}
_DIGITS = r"[+(]?[A-Za-z]{0,4}([ .()/-]{0,2}\d){7,20}[A-Za-z]{0,2}"
_CARD = r"[2-6]([ -]?\d){12,18}"
# One number in ten passes the check of a card by chance.
_LEAST_CARDS = 8


def personal(name: str, cells: Cells) -> str:
    """What the column holds, such as "mail addresses", or nothing."""
    if isinstance(cells, np.ndarray):
        if cells.dtype == object and _holds_mail(pa.array([c for c in cells if isinstance(c, str)], pa.large_string())):
            return "mail addresses"
        some = cells[:: len(cells) // _PROBED + 1].tolist()
    else:
        values = cells.dictionary if pa.types.is_dictionary(cells.type) else cells
        if is_text(values.type) and _holds_mail(values):
            return "mail addresses"
        values = values.drop_null()
        simple = is_text(values.type) or pa.types.is_integer(values.type) or pa.types.is_floating(values.type)
        some = values.take(np.arange(0, len(values), len(values) // _PROBED + 1)).to_pylist() if simple else []
    texts = {cell.strip() if isinstance(cell, str) else str(int(cell)) for cell in some if _may_identify(cell)}
    # Blanks and placeholders such as 0 or "unknown" may be many, but they are few kinds.
    if not texts or 2 * len(texts) < len(
        {cell for cell in some if isinstance(cell, str | int | float) and cell == cell}
    ):
        return ""
    probe = pa.array(sorted(texts), pa.large_string())
    if (named := personal_name(name)) and matches(probe, _DIGITS).mean() > 0.8 and _of_one_length(texts):
        return named
    cards = probe.filter(matches(probe, _CARD)).to_pylist()
    if sum(map(_luhn, cards)) >= max(0.8 * len(probe), _LEAST_CARDS):
        return "card or account numbers"
    if names_quantity(name):
        return ""
    return next((what for what, pattern in _SPELLINGS.items() if matches(probe, pattern).mean() > 0.5), "")


def _holds_mail(text: pa.Array) -> bool:
    """One address is enough, wherever in a cell it stands."""
    marked = text.filter(pc.match_substring(text, "@"))
    return bool(len(marked) and pc.any(pc.match_substring_regex(marked, _MAIL)).as_py())


def _may_identify(cell: object) -> bool:
    if isinstance(cell, str):
        return len(cell) >= _LEAST_DIGITS and sum(map(str.isdigit, cell)) >= 4
    return isinstance(cell, int | float) and 10 ** (_LEAST_DIGITS - 1) <= cell < 1e20 and cell == int(cell)


def _of_one_length(texts: Collection[str]) -> bool:
    """Give or take a prefix. Plain amounts, such as the bytes that a mobile phone used, come in all lengths."""
    lengths = Counter(map(len, texts))
    return not all(map(str.isdigit, texts)) or sum(count for _, count in lengths.most_common(2)) > 0.9 * len(texts)


def _luhn(number: str) -> bool:
    digits = [int(sign) for sign in reversed(number) if sign.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
