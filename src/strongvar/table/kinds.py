"""Deciding from its cells whether a column holds numbers, categories or dates."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from strongvar.table import dates, numbers
from strongvar.table.columns import Column, Kind
from strongvar.table.conforming import decimal_mark
from strongvar.table.frames import Cells
from strongvar.table.levels import Spelling
from strongvar.table.limits import LEAST_NAMED_ROWS
from strongvar.table.names import ends_in_code, names_code, names_date, names_ids, names_moment, names_quantity
from strongvar.table.origin import Origin
from strongvar.table.scalars import (
    SERIAL_DIGITS,
    SHORT_DATE,
    BadCell,
    date_readings,
    number_readings,
    spell,
    unit_readings,
    year_last,
)
from strongvar.table.text import brief, distinct, is_text, matches, trimmed
from strongvar.table.units import units_of

_PROBED = 16
# Up to this many whole numbers and a word, such as 0, 1, 2 and "3+", are an ordinary category.
_FEW_NUMBERS = 20
_STRAY_SHARE = 0.05
_STRAY_WORDS = 3
_MOST_ORDERED = 100
_UNITS_PROBED = 2000
# A decimal or a thousands separator amid a few signs, or what has the parts of a date.
_SHAPED = re.compile(
    r"[^\w]{0,3}\d{1,3}([ ,.']\d{3})*[.,]\d+\D{0,6}|.*\b(19|20)\d\d\b.*\d\d:\d\d.*|\d\d?([-/. ])\w{1,9}\.?\3(19|20)\d\d"
)
NEARLY = "looks like numbers or dates, but not all in one known spelling: write them alike, or declare it categorical"


class Strays(BadCell):
    """The `words` that stand among a column's numbers or dates. `at` is the first one's position."""

    def __init__(self, among: str, words: list[str], at: int) -> None:
        remedy = "correct it, blank it (for a file: `missing` COLUMN=WORD), or declare the column categorical"
        super().__init__(f"stands among {among} but is not one: {remedy}", at)
        self.words = words


@dataclass(frozen=True)
class Guess:
    """`cells` are the same cells, encoded once. `digits`: whole numbers that someone chose to store as text."""

    column: Column
    cells: Cells
    digits: bool = False
    notice: str = ""


def guess_kind(name: str, cells: Cells, origin: Origin, declared: Kind | None) -> Guess:
    """With "number" declared, dates stay dates. Whether whole numbers are codes is decided later."""
    if order := _order(cells):
        return replace(guess := as_category(name, cells), column=_ordered(guess.column, order))
    if declared == "category":
        return as_category(name, cells)
    guess = _guess(name, cells, origin, declared)
    if declared or guess.column.kind != "number" or guess.column.unit or names_code(name):
        return guess
    named = names_date(name) or names_moment(name)
    if not named and (names_quantity(name) or not _are_compact(_plain_numbers(guess.cells[:_PROBED]))):
        return guess
    digits = dates.date_digits(name, _plain_numbers(guess.cells))
    such = "a spreadsheet's 43915 for 25 March 2020" if digits == SERIAL_DIGITS else "20200325 or 202003"
    notice = f"is read as dates, such as {such}; declare it numeric if it is a quantity"
    return Guess(Column(name, "date", digits=digits), guess.cells, notice=notice) if digits else guess


def _plain_numbers(cells: Cells) -> np.ndarray:
    """Each at least once."""
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells.astype(np.float64, copy=False)
    values = distinct(_as_text(cells) if isinstance(cells, np.ndarray) else cells)[1]
    return numbers.Readings.of(trimmed(values.cast(pa.string()))).point


def _are_compact(x: np.ndarray) -> bool:
    return not ((x != 0) & ((x < 19_00_01) | (x > 9999_12_31) | (x > np.floor(x)))).any()


def _order(cells: Cells) -> list[Any]:
    """The levels of an ordered categorical of words, from the lowest."""
    ordered = isinstance(cells, pa.DictionaryArray) and cells.type.ordered and is_text(cells.type.value_type)
    return cells.dictionary.to_pylist() if ordered and 1 < len(cells.dictionary) <= _MOST_ORDERED else []  # type: ignore[union-attr]


def _ordered(column: Column, levels: list[Any]) -> Column:
    return replace(column, order=tuple(dict.fromkeys(filter(None, map(column.read_value, levels)))))


def _guess(name: str, cells: Cells, origin: Origin, declared: Kind | None) -> Guess:
    if isinstance(cells, np.ndarray):
        if cells.dtype != object or any(isinstance(cell, timedelta) for cell in cells[:100]):
            return Guess(Column(name, "number"), cells)
        written = _as_text(cells)
        guess = _guess_text(name, written.dictionary_encode(), Origin(untyped=True), declared)
        return Guess(guess.column, guess.cells if guess.column.kind == "category" else cells, notice=guess.notice)
    kind = cells.type
    if pa.types.is_dictionary(kind):
        # A categorical dtype is a declaration, but dates often get one along with all other text.
        if declared or _holds_dates(cells.dictionary):
            return guess_kind(name, cells.dictionary_decode(), origin, declared)
        return as_category(name, cells)
    if is_text(kind):
        return _guess_text(name, cells.dictionary_encode(), origin, declared)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Guess(Column(name, "date", local=not getattr(kind, "tz", None)), cells)
    numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    if declared or pa.types.is_duration(kind) or any(test(kind) for test in numeric):
        return Guess(Column(name, "number"), cells)
    return as_category(name, cells)


def _holds_dates(values: pa.Array) -> bool:
    if is_text(values.type):
        return len(values) > 0 and all(date_readings(text) != (None, None) for text in values.to_pylist())
    return bool(pa.types.is_timestamp(values.type) or pa.types.is_date(values.type))


def as_category(name: str, cells: Cells, notice: str = "") -> Guess:
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return Guess(Column(name, "category", spelling=Spelling(coded=True)), cells, notice=notice)
    if isinstance(cells, np.ndarray) or pa.types.is_nested(cells.type) or pa.types.is_decimal(cells.type):
        cells = _as_text(cells if isinstance(cells, np.ndarray) else cells.to_pylist())
    encoded = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
    spelling = Spelling.learn(encoded.dictionary)
    if not encoded.type.ordered:  # Those levels are a declaration, as of the ratings Aa and AA.
        spelling = spelling.with_alike(encoded, names_ids(name))
    if respelled := sum(len({normalize("NFC", text) for text in spellings}) > 1 for spellings in spelling.alike):
        notice = notice or f"has {respelled:,} level(s) in several spellings, as by letter case: each counts as one"
    return Guess(Column(name, "category", spelling=spelling), encoded, notice=notice)


def as_time(column: Column, x: Any) -> Column:
    """A column that is known to hold times: as dates, if its numbers are such."""
    digits = column.kind == "number" and dates.date_digits(column.name, np.asarray(x), timing=True)
    return Column(column.name, "date", digits=digits, missing=column.missing) if digits else column


def as_key(column: Column) -> Column:
    """A key matches as it is written, so its spellings stay apart."""
    return replace(column, spelling=replace(column.spelling, alike=()))


def _as_text(objects: np.ndarray | list[object]) -> pa.Array:
    written: list[str | None] = []
    try:
        for cell in objects:
            written.append(spell(cell))
    except BadCell as fault:
        raise BadCell(fault.problem, len(written)) from None
    return pa.array(written, pa.large_string())


def _guess_text(name: str, cells: pa.DictionaryArray, origin: Origin, declared: Kind | None) -> Guess:
    codes, values = distinct(cells)
    text = trimmed(values)
    probe = text.take(np.arange(0, len(text), len(text) // _PROBED + 1)).to_pylist()
    try:
        if _mostly([number_readings(cell) for cell in probe]):
            return _guess_numbers(name, cells, codes, text, origin, declared, _unit(text, probe))
        order = origin.date_order
        if order is None:
            dates.refuse_year_first(text)
        elif order == "ymd" and not any(map(SHORT_DATE.fullmatch, probe)):
            order = None  # It says nothing of 31/01/2024.
        if _mostly([date_readings(year_last(cell) if order == "ymd" else cell) for cell in probe]):
            found = dates.Readings.of(dates.years_last(text) if order == "ymd" else text)
            if declared or _are_strays(found.words, codes) or not found.words.any():
                _refuse_strays(text, found.words, "dates")
                return Guess(Column(name, "date", date_order=order or found.order), cells)
        elif (unit := _unit(text, probe)) and _mostly([unit_readings(cell, unit) for cell in probe]):
            return _guess_numbers(name, cells, codes, text, origin, declared, unit)
    except BadCell as fault:
        fault.at = int((codes == fault.at).argmax())
        raise
    return Guess(Column(name, "number"), cells) if declared else as_category(name, cells, _nearly(text, probe))


def _unit(text: pa.Array, probe: list[str]) -> str:
    """The commonest, if the probed texts have any. More texts then show the shortest unit of time."""
    if not any(units_of(probe)):
        return ""
    units = units_of(text.take(np.arange(0, len(text), len(text) // _UNITS_PROBED + 1)).to_pylist())
    return max(filter(None, units), key=units.__getitem__, default="")


def _nearly(text: pa.Array, probe: list[str]) -> str:
    """A notice for a category that is nearly a number or a date."""
    if len(text) <= _FEW_NUMBERS:
        return ""
    readable = [cell for cell in probe if "" not in units_of([cell]) or date_readings(cell) != (None, None)]
    shaped = [cell for cell in probe if _SHAPED.fullmatch(cell)]
    if 2 * len({*readable, *shaped}) < len(probe):
        return ""
    return NEARLY


def _mostly(readings: list[tuple[float | None, float | None]]) -> bool:
    """Whether at least half of the texts that are not missing could be read."""
    unread = readings.count((None, None))
    return unread <= sum(first == first for first, _ in readings) - unread


def _guess_numbers(
    name: str, cells: pa.Array, codes: np.ndarray, text: pa.Array, origin: Origin, declared: Kind | None, unit: str
) -> Guess:
    found = numbers.Readings.of(text, unit)
    values = found.values(origin.decimal)
    present = values[~np.isnan(values)]
    whole = bool((present == np.floor(present)).all())
    if not declared:
        if whole and matches(text, r"0\d+").any():
            return as_category(name, cells)
        if why := _why_spelled_codes(name, text, found.words, whole, origin):
            return as_category(name, cells, f"is read as codes, since {why}; declare it numeric if it is a quantity")
        if unit and len(text) <= _FEW_NUMBERS and (found.words.any() or len(text) < 3):
            return as_category(name, cells)
        if found.words.any():
            if _are_mostly_words(found.words, codes):
                stray = np.append(~np.isnan(values), False)[codes].sum()
                return as_category(name, cells, f"is read as a category, though {stray:,} of its rows hold numbers")
            if not _are_strays(found.words, codes) or names_code(name):
                many = len(present) > _FEW_NUMBERS and not names_code(name) and (unit or not whole)
                return as_category(name, cells, NEARLY * bool(many))
            if whole and (len(present) <= _FEW_NUMBERS or found.words.sum() > _FEW_NUMBERS):
                word = _commonest(text, found.words, codes)
                return as_category(name, cells, f"is read as a category, since it holds {word} among its numbers")
    _refuse_strays(text, found.words, "numbers")
    digits = whole and not origin.untyped and bool(matches(text, r"-?\d+(\.0)?|").all())
    signed = matches(text, "(?s).*[%％].*")
    bare = np.abs(values[~signed & ~np.isnan(values)]).max(initial=0)
    if (percent := bool(2 * signed.sum() > len(present))) and bare > 2 * max(np.abs(values[signed]).max(), 1):
        raise BadCell(
            "has a percent sign, which larger numbers in its column lack: write them alike", int(signed.argmax())
        )
    return Guess(Column(name, "number", decimal=decimal_mark(found, origin), unit=unit, percent=percent), cells, digits)


def _why_spelled_codes(name: str, text: pa.Array, words: np.ndarray, whole: bool, origin: Origin) -> str:
    """Why texts that are mostly numbers are codes all the same, as diagnoses are: 038.9, 250.1, 250.10, V57."""
    lettered = words & matches(text, r"[A-Za-z]{1,2}\d+(\.\d+)?")
    if lettered.sum() > max(_STRAY_WORDS, words.sum() / 2):
        return "many of them start with a letter"
    decimals = text.filter(matches(text, r"\d+\.\d+"))
    if whole or not len(decimals):
        return ""
    if ends_in_code(name):
        return "its name says so"
    # Amounts are padded to one width, and a writer spells each of them in one way.
    if matches(decimals, r"0\d+\.\d+").any() and len(pc.utf8_length(decimals).unique()) > 1:
        return "some of them start with a zero"
    if not origin.untyped and len(decimals.cast(pa.float64()).unique()) < len(decimals.unique()):
        return "it spells one number in two ways"
    return ""


def _commonest(text: pa.Array, words: np.ndarray, codes: np.ndarray) -> str:
    """For a notice, which the report repeats. A rare word may be a person's name, and is not shown."""
    counts = np.bincount(codes + 1, minlength=len(text) + 1)[1:] * words
    return brief(text[int(counts.argmax())].as_py()) if counts.max() >= LEAST_NAMED_ROWS else "a word"


def _are_strays(words: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the words are rare among the rows, or a few among many readable values."""
    rows = np.append(words, False)[codes].sum()
    few = words.sum() <= _STRAY_WORDS and len(words) > _FEW_NUMBERS + _STRAY_WORDS
    return bool((few and not _are_mostly_words(words, codes)) or rows <= max(1, _STRAY_SHARE * (codes >= 0).sum()))


def _are_mostly_words(words: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the readable values are the strays. A single word, such as "never", may well fill most of the rows."""
    share = np.append(words, False)[codes].sum() / max((codes >= 0).sum(), 1)
    return bool(1 - share <= (_STRAY_SHARE if words.sum() > 1 else _STRAY_SHARE / 5))


def _refuse_strays(text: pa.Array, words: np.ndarray, among: str) -> None:
    if words.any():
        raise Strays(among, text.filter(words).unique().to_pylist(), int(words.argmax()))
