"""The rules for one value: as a number, as a date and as a level. Whole columns are read by the same rules.

It imports the standard library only, so that an exported Python scorer can carry a copy.
"""

import calendar
import math
import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

# Trimmed from both ends of every text cell.
BLANKS = " \t\r\n\u00a0\u3000"
# These mean "missing", in any letter case, among numbers and dates. Among words they are words.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—", "#div/0!", "#value!", "#num!", "#null!", "#ref!", "#name?"}
)
MAX_LEVEL_LENGTH = 100_000
# A year of two digits is one of the hundred from this one, unless its column has a first year of its own.
FIRST_YEAR = 1969

NO_NUMBER = "is no number"
NO_VALUE = "is no single value: an argument must be a string, a date or a number"
NO_DATE = "is no date"
LOST_DIGITS = "is a float, which has lost the last digits of so long an id: give it as an integer or text"
AMBIGUOUS_DATE = "may have the day or the month first: pass --date-order dmy or mdy, or give the column as dates"


class BadCell(Exception):
    """A value that its column cannot take. `problem` completes "the value ..."; `at` is a position among many."""

    def __init__(self, problem: str, at: int = 0) -> None:
        self.problem, self.at = problem, at


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ == "NAType":
        return True
    return not hasattr(value, "__len__") and bool(value != value)


def _without_numpy(value: Any) -> Any:
    """NumPy's booleans and times as Python's. Its numbers already count as such."""
    kind = type(value).__name__
    if kind in ("datetime64", "timedelta64"):
        return value.astype(f"{kind}[us]").item()
    return bool(value) if kind in ("bool", "bool_") else value


_GAPS = " \u00a0\u202f'’"
_GAP = "[ \u00a0\u202f]?"
_NUMBER = re.compile(
    rf"(\()?([-+−])?(?:[$€£¥₹]{_GAP}([-−])?)?([\d.,][\d.,{_GAPS}]{{0,400}}?)([eE][-+]?\d{{1,4}})?"
    rf"(?:{_GAP}([%$€£¥₹]))?(-)?(?(1)\))",
    re.ASCII,
)
_DIGITS = {
    mark: re.compile(
        rf"(?=.*\d)(\d*|[1-9]\d{{0,2}}(?:[{group}{_GAPS}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{mark}](\d*))?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}
_NAMED = {"true": 1.0, "false": 0.0} | {
    sign + name: float(sign + name) for sign in ("", "+", "-") for name in ("inf", "infinity")
}


def number_readings(text: str) -> tuple[float | None, float | None]:
    """The number with a decimal point, and with a decimal comma. None is no number, and NaN a missing one."""
    text = text.strip(BLANKS)
    word = text.lower()
    if word in MISSING_WORDS or word in _NAMED:
        return (_NAMED.get(word, math.nan),) * 2
    if not (dressed := _NUMBER.fullmatch(text)):
        return None, None
    bracket, sign, late_sign, digits, exponent, unit, trailing = dressed.groups()
    minus = "-" if bracket or late_sign or trailing or sign in ("-", "−") else ""
    # Shifting the exponent rounds once, so 12.3% is exactly 0.123.
    power = int((exponent or "e0")[1:]) - 2 * (unit == "%")

    def read(mark: str) -> float | None:
        parts = _DIGITS[mark].fullmatch(digits)
        whole = "".join(filter(str.isdigit, parts[1])) if parts else ""
        if not parts or (exponent and whole != parts[1]):
            return None
        return float(f"{minus}0{whole}.{parts[2] or 0}e{power}")

    return read("."), read(",")


def _text_number(text: str, mark: str | None) -> float:
    point, comma = number_readings(text)
    value = point if comma is None or (point is not None and mark != ",") else comma
    if value is None:
        raise BadCell(NO_NUMBER)
    return value


def read_number(value: Any, mark: str | None = None) -> float:
    """NaN for a missing one. `mark` is the decimal mark in a text that allows either. A duration counts days."""
    if type(value) is float:
        return value
    if isinstance(value, str):
        return _text_number(value, mark)
    if type(value) is not int:
        if is_missing(value):
            return math.nan
        value = _without_numpy(value)
        if isinstance(value, timedelta):
            return value / timedelta(days=1)
        if not isinstance(value, Real | Decimal):
            raise BadCell(NO_NUMBER)
    try:
        return float(value)
    except OverflowError:
        return math.inf if math.floor(value) > 0 else -math.inf


_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: month for month, name in enumerate(_NAMES.split(), 1) for length in (3, 4, 9)}
_CLOCK = (
    r"(?:(?:T|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"\s?(?P<half>[ap]m)? ?(?:Z|UTC|GMT|(?P<east>[-+])(?P<zone>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR, _NAME, _DAY = r"(?P<year>\d{4}|\d\d)", r"(?P<name>[a-z]{3,9})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_FORMS = [
    re.compile(form + _CLOCK, re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
        rf"(?P<first>\d\d?)(?P<bar>[-/])(?P<next>\d\d?)(?P=bar){_YEAR}",
        # Dots put the day first wherever they are used. 1.2.10 is rather a version.
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}\.?[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_WEEKDAY}{_NAME}[- ]{_DAY},?[- ]{_YEAR}",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
        r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)",
    )
]


def date_readings(text: str, first_year: int = FIRST_YEAR) -> tuple[float | None, float | None]:
    """The date with the day first, and with the month first. None is no date, and NaN a missing one."""
    text = text.strip(BLANKS)
    if text.lower() in MISSING_WORDS:
        return math.nan, math.nan
    for form in _FORMS:
        if found := form.fullmatch(text):
            parts = found.groupdict()
            if "first" in parts:
                first, second = int(parts["first"]), int(parts["next"])
                return _seconds(parts, second, first, first_year), _seconds(parts, first, second, first_year)
            month = _MONTHS.get(parts["name"].lower(), 0) if "name" in parts else int(parts["month"])
            return (_seconds(parts, month, int(parts.get("day", 1)), first_year),) * 2
    return None, None


def _seconds(parts: dict[str, str], month: int, day: int, first_year: int) -> float | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year = first_year + (year - first_year) % 100
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    try:
        moment = datetime(year, month, day, hour, int(parts["minute"] or 0), int(parts["second"] or 0))
    except ValueError:
        return None
    zone = 3600 * int(parts["zone"] or 0) + 60 * int(parts["zone_minute"] or 0)
    whole = calendar.timegm(moment.timetuple()) - (-zone if parts["east"] == "-" else zone)
    return whole + int((parts["fraction"] or "").ljust(6, "0")[:6]) / 1e6


def _text_date(text: str, order: str | None, first_year: int) -> float:
    day_first, month_first = date_readings(text, first_year)
    if day_first is None and month_first is None:
        raise BadCell(NO_DATE)
    if order is None and day_first is not None and month_first is not None and abs(day_first - month_first) > 0:
        raise BadCell(AMBIGUOUS_DATE)
    value = month_first if order == "mdy" or (order is None and day_first is None) else day_first
    if value is None:
        raise BadCell(against(order))
    return value


def against(order: str | None) -> str:
    first = "month" if order == "mdy" else "day"
    return f"does not have the {first} first, as this column's dates do: if the whole file differs, pass --date-order"


def read_date(value: Any, order: str | None = None, first_year: int = FIRST_YEAR) -> float:
    """Seconds since 1970-01-01 00:00, in UTC if the value has a zone; NaN for a missing one."""
    if isinstance(value, str):
        return _text_date(value, order, first_year)
    if is_missing(value):
        return math.nan
    moment = _without_numpy(value)
    if not isinstance(moment, date):
        raise BadCell(NO_DATE)
    if not isinstance(moment, datetime):
        return float(calendar.timegm(moment.timetuple()))
    if moment.tzinfo:
        moment = moment.astimezone(UTC)
    return calendar.timegm(moment.timetuple()) + moment.microsecond / 1e6


NUMERAL = re.compile(r"(-?)(\d+)(?:\.(\d*))?", re.ASCII)
_TRUTHS = {"true": "1", "false": "0"}


def bare(text: str) -> str:
    """A numeral without needless zeros, true as 1 and false as 0. Any other text as it is."""
    if not (numeral := NUMERAL.fullmatch(text)):
        return _TRUTHS.get(text.lower(), text)
    sign, whole, fraction = numeral.groups("")
    digits = f"{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip(".")
    return digits if digits == "0" else sign + digits


def spell(value: Any) -> str | None:
    """Any single value as text, with numbers in their bare form. None for a missing one."""
    if isinstance(value, str):
        return str(value)
    if is_missing(value):
        return None
    value = _without_numpy(value)
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real | Decimal):
        if not math.isfinite(value):
            return str(float(value))
        whole = math.floor(value)
        return str(whole) if value == whole else bare(format(Decimal(str(value)), "f"))
    if isinstance(value, datetime):
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, date | time | timedelta | UUID):
        return str(value)
    raise BadCell(NO_VALUE)


def whole_text(text: str) -> str:
    """Without the ".0" that a code gets when it passes through floats."""
    numeral = NUMERAL.fullmatch(text)
    return numeral[1] + numeral[2] if numeral and not (numeral[3] or "").strip("0") else text


def level_reader(width: int = 0, kept: Sequence[str] = (), coded: bool = False) -> Callable[[Any], str | None]:
    """A function from a value to its level, or None for a missing one. By default that is its trimmed, `bare` text.

    `width`: whole numbers are padded with zeros to this many digits.
    `kept`: levels that stay as they were written at fit ("007", "1.10", "True"), and any that share their bare form.
    `coded`: every level was a number, so words such as NA mean "missing".
    """
    by_form: dict[str, list[str]] = {}
    for written in kept:
        by_form.setdefault(bare(written), []).append(written)

    def level(value: Any) -> str | None:
        text = value if type(value) is str else spell(value) if type(value) is not int else str(value)
        if not text or not (text := text.strip(BLANKS)):
            return None
        if len(text) > MAX_LEVEL_LENGTH:
            raise BadCell(f"is longer than the limit of {MAX_LEVEL_LENGTH:,} characters for a level")
        if len(text) > 15 and isinstance(value, float) and abs(value) >= 2**53:
            raise BadCell(LOST_DIGITS)
        if coded and text.lower() in MISSING_WORDS:
            return None
        plain = text[0] not in "-0123456789tTfF" or (text[0] != "0" and text.isdigit())
        form = text if plain else bare(text)
        if known := by_form.get(form):
            if isinstance(value, str) and whole_text(text) in known:
                return whole_text(text)
            if len(known) > 1 and whole_text(text) == form:
                raise BadCell(f"may be the level {known[0]!r} or {known[1]!r}: give this column as text, as at fit")
            return known[0] if len(known) == 1 else text
        return form.zfill(width) if width and form.isascii() and form.isdigit() else form

    return level


WHOLE = re.compile(r"^(-?[0-9]+)[.]0*$")
ZONE = re.compile(r"(?i):\d\d(?:[.,]\d+)?\s?(?:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)\s*$")


def key_text(value: Any) -> str | None:
    """A key as rows and events are matched by it: trimmed, and without ".0". Leading zeros count."""
    if isinstance(value, float) and 2**53 <= abs(value) < math.inf:
        raise BadCell(LOST_DIGITS)
    return WHOLE.sub(r"\1", (spell(value) or "").strip(BLANKS)) or None


def has_zone(value: Any) -> bool:
    return bool(ZONE.search(value) if isinstance(value, str) else getattr(value, "tzinfo", None))
