"""What kind of quantity a column is, as its name and its values tell: money, a count, a duration and so on."""

import re
from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np

from strongvar.table.columns import Categories, Column, Table, Values
from strongvar.table.names import coordinate, names_birth, names_nothing, names_protected, words_of
from strongvar.table.scalars import DURATIONS, number_readings
from strongvar.table.schema import ROW_ID
from strongvar.table.units import is_currency

# An age is a person's. A measure is any other physical amount, such as a distance or an area.
Unit: TypeAlias = Literal[
    "money", "count", "duration", "age", "share", "score", "measure", "flag", "date", "code", "unknown"
]

_QUANTITIES = ("money", "count", "duration", "age", "share", "score", "measure")
_ROWS = 2000
# The first unit with a word in a name is the column's: `num_days_late` counts, and `loan_rate` is a share.
_WORDS: dict[Unit, str] = {
    "share": "pct percent percentage perc share ratio rate rates fraction frac proportion prop freq probability prob "
    "utilisation utilization util ltv dti apr relative",
    "count": "num nb nbr cnt count counts n number qty quantity times",
    "score": "score scores rating grade rank index estimate fico level status tier stars",
    "money": "amt amount balance bal price cost costs salary wage wages revenue debt limit premium fee fees annuity "
    "income inc rent fare profit usd eur gbp",
    "duration": "duration tenure age term days months weeks years hours minutes seconds secs mins nights since "
    "mths yrs dpd",
    "measure": "odo odometer mileage miles km distance dist area sqft sqm weight kg height length width volume size "
    "temp temperature speed kwh bytes",
}
_LISTS = {unit: frozenset(words.split()) for unit, words in _WORDS.items()}
# These say less, and mean money only where the values are large.
_LARGE_AMOUNT = re.compile(
    r"loan|value|pay|paid|credit|bill|charge|sales|spen[dt]|gain|loss|due$|mortgage|asset|liabilit|equity|deposit|"
    r"saving|cash|expense|tax|principal|install?ment|claim"
)
_CALENDAR = re.compile(r"\b(year|yr|month|mnth|week|weekday|day|hour|hr|quarter|season|period|timestamp|date)\b")
# The period over which something was counted is not its unit.
_WINDOW = re.compile(r"(?:(?<![a-z])(?:last|past|per)[\W_]*\d*|\d)[\W_]*(?:hour|day|week|month|mth|year|yr)s?", re.I)


def unit_of(column: Column, values: Values) -> Unit:
    """A guess, which the user's dictionary overrules."""
    if column.kind != "number" or coordinate(column.name):
        return "date" if column.kind == "date" else "code"
    assert isinstance(values, np.ndarray)
    x = values[:: len(values) // _ROWS + 1]
    x = x[np.isfinite(x) & ~np.isin(x, column.special)]
    if not len(x):
        return "unknown"
    whole, low, high = bool((x == np.round(x)).all()), x.min(), x.max()
    if low == 0 and high == 1 and whole:
        return "flag"
    if column.percent or column.unit:
        return _written(column)
    if names_nothing(column.name):
        return "unknown"
    words = words_of(_WINDOW.sub(" ", column.name))
    if names_birth(column.name) or ("age" in words and (names_protected(column.name) or words[0] == "age")):
        return "date" if "year" in words else "age"
    named, few = next((u for u in _LISTS if _LISTS[u] & {*words}), None), whole and low >= 0 and np.median(x) < 100
    if whole and words and words[0] in _LISTS["count"]:  # As in num_cards_at_high_utilisation.
        return "count"
    # As in week_number, but not num_logins_a_month.
    if whole and _CALENDAR.search(" ".join(words)) and (not named or words[-1] == "number"):
        return "date"
    if named and not (named == "money" and few and np.median(x) < 3 and high < 100):
        return named
    if any(word.endswith(("time", "days", "months", "years")) for word in words):
        return "duration"
    if high > 100 and any(map(_LARGE_AMOUNT.search, words)):
        return "money"
    if whole and -5 <= low < 0 and high <= 20:  # A status, with a few codes below zero.
        return "score"
    return "count" if few else "share" if low >= 0 and high <= 1 else "unknown"


def names_count(name: str) -> bool:
    return not _LISTS["count"].isdisjoint(words_of(name))


def misread_quantities(units: Mapping[str, Unit], table: Table, left_out: Mapping[str, str]) -> list[str]:
    """The columns that their units call quantities, and whose numbers were taken for codes or ids."""

    def holds_numbers(name: str) -> bool:
        if name in table.columns and isinstance(values := table.values[name], Categories):
            return all(number_readings(level) != (None, None) for level in values.levels)
        return left_out.get(name) == ROW_ID

    return [name for name, unit in units.items() if unit in _QUANTITIES and holds_numbers(name)]


def _written(column: Column) -> Unit:
    """By the sign or the word that its numbers were written with."""
    if column.percent:
        return "share"
    if column.unit in DURATIONS:
        return "duration"
    return "measure" if column.unit in _LISTS["measure"] else "money" if is_currency(column.unit) else "unknown"
