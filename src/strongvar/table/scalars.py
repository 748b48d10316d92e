"""The rules for one value: as a number, as a date and as a level. Whole columns are read by the same rules.

It imports the standard library only, so that an exported Python scorer can carry a copy.
"""

import calendar
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from uuid import UUID

# Trimmed from both ends of every text cell.
BLANKS = " \t\r\n\u00a0\u3000"
# A spreadsheet's errors are no values, even among words.
SHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!", "#REF!", "#NAME?", "#SPILL!", "#CALC!")
# These mean "missing", in any letter case, among numbers and dates. Among words they are words.
MISSING_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—", "0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.0000"}
    | {error.lower() for error in SHEET_ERRORS}
)
MAX_LEVEL_LENGTH = 100_000
# A year of two digits is one of the hundred from this one, unless its column has a first year of its own.
FIRST_YEAR = 1969

NO_NUMBER = "is no number"
DATE_FOR_NUMBER = f"{NO_NUMBER} but a date: if training's numbers there stood for dates, fit again on real ones"
NO_VALUE = "is no single value: an argument must be a string, a date or a number"
NO_DATE = "is no date"
NO_PERCENT_SIGN = "has no percent sign, unlike the training values: write 12% or 0.12, and not 12"
LOST_DIGITS = "is a float, which has lost the last digits of so long an id: give it as an integer or text"
AMBIGUOUS_DATE = "may have the day or the month first: pass `date_order` dmy or mdy, or give the column as dates"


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
_SIGN = "[$€£¥₹₽₩₺₦]"
# Brackets, a minus on either side, or CR make it negative. 万 and 亿 are powers of ten.
_NUMBER = re.compile(
    rf"(?:{_SIGN} *(?=\())?(\()?([-+−])?(?:{_SIGN}[ \u00a0\u202f]*([-−])?)?"
    rf"([\d.,][\d.,{_GAPS}]{{0,400}}?)([eE][-+]?\d{{1,4}})?"
    rf"(?:{_GAP}([%万亿]|{_SIGN}))?(-| +CR| +Cr)?(?: +DR| +Dr)?(?(1)\)(%)?)",
    re.ASCII,
)
_POWERS = {"%": -2, "万": 4, "亿": 8}
# The accountant's zero, and the special missing values of SAS and Stata.
_ZERO, _SPECIAL_MISSING = re.compile(rf"{_SIGN} *[-–] *|[-–] *{_SIGN}"), re.compile(r"\.[A-Za-z_]")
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
    text = text.strip(BLANKS) if text.isascii() else unicodedata.normalize("NFKC", text).strip(BLANKS)
    word = text.lower()
    if word in MISSING_WORDS or word in _NAMED or _SPECIAL_MISSING.fullmatch(text):
        return (_NAMED.get(word, math.nan),) * 2
    if not (dressed := _NUMBER.fullmatch(text)):
        return (0.0, 0.0) if _ZERO.fullmatch(text) else (None, None)
    bracket, sign, late_sign, digits, exponent, unit, trailing, late_unit = dressed.groups()
    minus = "-" if bracket or late_sign or trailing or sign in ("-", "−") else ""
    # Shifting the exponent rounds once, so 12.3% is exactly 0.123.
    power = int((exponent or "e0")[1:]) + _POWERS.get(unit or late_unit, 0)

    def read(mark: str) -> float | None:
        parts = _DIGITS[mark].fullmatch(digits)
        whole = "".join(filter(str.isdigit, parts[1])) if parts else ""
        if not parts or (exponent and whole != parts[1]):
            return None
        return float(f"{minus}0{whole}.{parts[2] or 0}e{power}")

    return read("."), read(",")


_YEAR_SECONDS = 31_557_600
DURATIONS = {"year": _YEAR_SECONDS, "month": _YEAR_SECONDS / 12, "week": 604_800, "day": 86_400}
DURATIONS |= {"hour": 3600, "minute": 60, "second": 1}
_SHORT = {"yr": "year", "y": "year", "mon": "month", "mo": "month", "mth": "month", "wk": "week", "d": "day"}
_SHORT |= {"hr": "hour", "h": "hour", "min": "minute", "sec": "second", "年": "year", "个月": "month", "天": "day"}
_QUANTITY = re.compile(r"([-+−(]?\d(?:[\d.,' ]{0,40}\d)?\)?) ?([^\d]{0,40})")
_BEFORE, _TIME_OF_DAY = re.compile(r"([-(]?)([^\d(+−-]{0,8})"), re.compile(r"(?<=[a-z]),? \+?(\d\d?):(\d\d):([\d.]+)$")


def quantities(text: str) -> tuple[str, list[tuple[str, str]]]:
    """What stands before its first number, and each number with the unit after it: in small letters, and singular."""
    text = unicodedata.normalize("NFKC", text[:200]).strip(BLANKS).lower()
    text = _TIME_OF_DAY.sub(r" \1 hour \2 minute \3 second", re.sub(r"(?<=[a-z]),? \+?0?0:00:00$", "", text))
    start = None if _QUANTITY.match(text) else _BEFORE.match(text)
    sign, before = start.groups() if start else ("", "")
    rest = sign + text[len(sign + before) :]
    parts = _QUANTITY.findall(rest) if not _QUANTITY.sub("", rest) else []
    words = (
        re.sub(r"(?<=[a-z]{2})s$|(?<=[a-z])\(s\)$", "", re.sub(r"[.,]*( and)?$", "", unit.strip())) for _, unit in parts
    )
    return before.strip(" ."), [
        (number, _SHORT.get(unit, unit)) for (number, _), unit in zip(parts, words, strict=True)
    ]


def unit_readings(text: str, unit: str) -> tuple[float | None, float | None]:
    """As `number_readings`, where the number may have this currency or unit. Other units of time are converted."""
    if (plain := number_readings(text)) != (None, None) or not unit:
        return plain
    before, parts = quantities(text)
    if len(parts) == 1 and {before, parts[0][1]} == {unit, ""}:
        return number_readings(parts[0][0])
    if before or not parts or not all(own in DURATIONS for own in (unit, *(own for _, own in parts))):
        return None, None
    sides = zip(*(number_readings(number) for number, _ in parts), strict=True)
    sizes = [DURATIONS[own] for _, own in parts]
    point, comma = (
        None if None in side else sum(x * n for x, n in zip(side, sizes, strict=True)) / DURATIONS[unit]
        for side in sides
    )
    return point, comma


def _text_number(text: str, mark: str | None, unit: str) -> float:
    point, comma = unit_readings(text, unit)
    value = point if comma is None or (point is not None and mark != ",") else comma
    if value is None:
        raise BadCell(why_no_number(text))
    return value


def why_no_number(value: Any) -> str:
    dated = date_readings(value) != (None, None) if isinstance(value, str) else isinstance(value, date)
    return DATE_FOR_NUMBER if dated else NO_NUMBER


def percent_limits(span: Sequence[float]) -> tuple[float, bool]:
    """Of a column of percentages: above what size a bare number can only be one, and whether all such are above it."""
    return 2 * span[1], span[0] * 25 > 2 * span[1]


def on_scale(x: float, signed: bool, percent: bool, span: Sequence[float]) -> float:
    """A number that has a percent sign where training had none, or the reverse. `span` has the sizes in training."""
    if not span or signed == percent or x != x or not x:
        return x
    most, narrow = percent_limits(span)
    if percent and most < abs(x) <= 100 * most:
        if not narrow:
            raise BadCell(NO_PERCENT_SIGN)
        return x / 100
    if percent or span[1] <= 1.5 or abs(x) * 100 > most:
        return x
    if abs(x) >= span[0] / 2:
        raise BadCell("has a percent sign, unlike the training values, and its size does not tell how to read it")
    return float(f"{x * 100:.15g}")


def read_number(
    value: Any, mark: str | None = None, unit: str = "", percent: bool = False, span: Sequence[float] = ()
) -> float:
    """NaN for a missing one. `mark` is the decimal mark in a text that allows either. A duration counts days."""
    if isinstance(value, str):
        return on_scale(_text_number(value, mark, unit), "%" in value or "％" in value, percent, span)
    if percent:
        return on_scale(read_number(value), False, percent, span)
    if type(value) is float:
        return value
    if type(value) is not int:
        if is_missing(value):
            return math.nan
        value = _without_numpy(value)
        if isinstance(value, timedelta):
            return value / timedelta(seconds=DURATIONS.get(unit, 86_400))
        if not isinstance(value, Real | Decimal):
            raise BadCell(why_no_number(value))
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
        r"(?P<year>(?:19|20)\d\d)(?:[-/m]|年(?=.*月))(?P<month>\d\d|(?<=[m年])\d)月?",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
        r"(?P<year>(?:19|20)\d\d)[- ]?Q(?P<quarter>[1-4])",
        r"Q(?P<quarter>[1-4])[- /](?P<year>(?:19|20)\d\d)",
        # Excel's own way to show a month.
        r"(?P<name>[a-z]{3})-(?P<year>\d\d)",
    )
]
_COMPACT = re.compile(r"(\d{4})(\d\d)(?:(\d\d)(?:T?(\d\d)(\d\d)(\d\d))?)?", re.ASCII)
# Excel counts days from 1899-12-30. Other numbers than those of 1927 to 2118 are hardly its dates.
EXCEL_EPOCH, SERIALS = 25_569, (10_000, 80_000)
# The `digits` of a column of such day numbers.
SERIAL_DIGITS = 5


def numeral_date(text: str) -> float | None:
    """A number in a column of dates: 202003, 20200325, 20200325143000 or an Excel serial. 0 is missing."""
    if found := _COMPACT.fullmatch(whole_text(text)):
        parts = [int(part) for part in found.groups() if part]
        try:
            return float(calendar.timegm(datetime(*(*parts, 1)[: max(len(parts), 3)]).timetuple()))  # type: ignore[arg-type]
        except ValueError:
            return None if any(parts) else math.nan
    serial = float(text) if NUMERAL.fullmatch(text) else -1.0
    return (
        float(math.floor((serial - EXCEL_EPOCH) * 86_400.0 + 0.5))
        if SERIALS[0] <= serial < SERIALS[1]
        else None
        if serial
        else math.nan
    )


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
            month = int(parts.get("month") or 3 * int(parts.get("quarter", 0)) - 2)
            month = _MONTHS.get(parts["name"].lower(), 0) if "name" in parts else month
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


SHORT_DATE = re.compile(r"(\d\d)[-/.](\d\d?)[-/.](\d\d?)((?:[T ,:].*)?)", re.ASCII)


def year_last(text: str) -> str:
    """24-01-31 as 31.01.24, which has one reading. Any other text as it is."""
    found = SHORT_DATE.fullmatch(text.strip(BLANKS))
    return f"{found[3]:0>2}.{found[2]:0>2}.{found[1]}{found[4]}" if found else text


def _text_date(text: str, order: str | None, first_year: int) -> float:
    if order == "ymd":
        text, order = year_last(text), None
    day_first, month_first = date_readings(text, first_year)
    if day_first is None and month_first is None:
        if (seconds := numeral_date(text.strip(BLANKS))) is None:
            raise BadCell(NO_DATE)
        return seconds
    if order is None and day_first is not None and month_first is not None and abs(day_first - month_first) > 0:
        raise BadCell(AMBIGUOUS_DATE)
    value = month_first if order == "mdy" or (order is None and day_first is None) else day_first
    if value is None:
        raise BadCell(against(order))
    return value


def against(order: str | None) -> str:
    first = "month" if order == "mdy" else "day"
    return f"does not have the {first} first, as this column's dates do: if the whole file differs, pass `date_order`"


def read_date(value: Any, order: str | None = None, first_year: int = FIRST_YEAR) -> float:
    """Seconds since 1970-01-01 00:00, in UTC if the value has a zone; NaN for a missing one."""
    if isinstance(value, str):
        return _text_date(value, order, first_year)
    if is_missing(value):
        return math.nan
    moment = value.to_timestamp() if hasattr(value, "to_timestamp") else _without_numpy(value)  # A period of pandas.
    if isinstance(moment, Real | Decimal) and not isinstance(moment, bool):
        return _text_date(spell(moment) or "", order, first_year)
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


def folded(level: str | None) -> str:
    """The same for levels that differ only in letter case, in the kind of space, or in the width of their letters."""
    return unicodedata.normalize("NFKC", level or "").casefold()


def level_reader(
    width: int = 0,
    kept: Sequence[str] = (),
    coded: bool = False,
    errors: bool = False,
    alike: Sequence[Sequence[str]] = (),
) -> Callable[[Any], str | None]:
    """A function from a value to its level, or None for a missing one. By default that is its trimmed, `bare` text.

    `width`: whole numbers are padded with zeros to this many digits.
    `kept`: levels that stay as they were written at fit ("007", "1.10", "True"), and any that share their bare form.
    `coded`: every level was a number, so words such as NA mean "missing".
    `errors`: a spreadsheet's errors are levels, as they are in a model file of format 1.
    `alike`: each level's spellings, the usual one first. Whatever has the `folded` form of one of them is that level.
    """
    usual = {folded(written): spellings[0] for spellings in alike for written in spellings}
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
        if (coded and text.lower() in MISSING_WORDS) or (text in SHEET_ERRORS and not errors):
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

    def usual_level(value: Any) -> str | None:
        found = level(value)
        return found and usual.get(folded(found), found)

    return usual_level if usual else level


# Groups 1 to 3, joined, are the bare form. It is written in what the engines' regular expressions have in common.
BARE = re.compile("^(-?)0*([1-9][0-9]*|0)(?:([.][0-9]*[1-9])0*|[.]0*)?$")
WHOLE = re.compile(r"^(-?[0-9]+)[.]0*$")
ZONE = re.compile(r"(?i):\d\d(?:[.,]\d+)?\s?(?:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)\s*$")


def key_text(value: Any, zeros: bool = True, words: bool = True) -> str | None:
    """A key as rows and events are matched by it: trimmed, and without ".0".

    With `zeros` a numeral's other needless zeros count, and with `words` a word for a missing value is a key.
    """
    if isinstance(value, float) and 2**53 <= abs(value) < math.inf:
        raise BadCell(LOST_DIGITS)
    text = (spell(value) or "").strip(BLANKS)
    if not text or (not words and text.lower() in MISSING_WORDS):
        return None
    return WHOLE.sub(r"\1", text) if zeros else BARE.sub(r"\1\2\3", text)


def loosely(text: str | None, respelled: Mapping[str, str] | None) -> str | None:
    """What a level is compared by: its small letters, unless it is `respelled`. An id has no such table, and stays."""
    return text if text is None or respelled is None else respelled.get(small := text.lower(), small)


def has_zone(value: Any) -> bool:
    return bool(ZONE.search(value) if isinstance(value, str) else getattr(value, "tzinfo", None))
