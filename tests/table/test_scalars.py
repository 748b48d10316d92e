import math
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from strongvar.table.scalars import BadCell, level_reader, read_date, read_number


@pytest.mark.parametrize(
    ("value", "number"),
    [
        (" 12.5 ", 12.5),
        ("12,5", 12.5),
        ("1,234.50", 1234.5),
        ("1.234,50", 1234.5),
        ("1 234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("12,34,567", 1234567),
        ("12.3%", 0.123),
        ("-$1,200.00", -1200),
        ("(5.5)", -5.5),
        ("5-", -5),
        ("−3", -3),
        ("12,50 €", 12.5),
        (".5", 0.5),
        ("1,5E-3", 0.0015),
        ("TRUE", 1),
        ("-Infinity", -math.inf),
        (np.float32(0.1), float(np.float32(0.1))),
        (Decimal("0.1"), 0.1),
        (np.True_, 1),
        (timedelta(hours=36), 1.5),
        (10**400, math.inf),
    ],
)
def test_numbers(value, number):
    assert read_number(value) == number


def test_the_mark_settles_only_ambiguous_numbers():
    assert [read_number(text, ",") for text in ("1.001", "1,001", "1.5")] == [1001, 1.001, 1.5]
    assert [read_number(text, ".") for text in ("1.001", "1,001", "1,5")] == [1.001, 1001, 1.5]


@pytest.mark.parametrize("value", ["abc", "1,2,3", "1.2.3", "1_000", "0x10", "12 5", "(5", "$", date(2024, 1, 1), [1]])
def test_what_is_no_number(value):
    with pytest.raises(BadCell):
        read_number(value)


@pytest.mark.parametrize(
    "value", [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), "", " "]
)
def test_one_missing_value_for_all_kinds(value):
    assert math.isnan(read_number(value))
    assert math.isnan(read_date(value))
    assert level_reader()(value) is None


@pytest.mark.parametrize("word", ["NA", "NULL", "?"])
def test_missing_words_are_levels_only_among_words(word):
    assert math.isnan(read_number(word))
    assert level_reader()(word) == word
    assert level_reader(coded=True)(word) is None


@pytest.mark.parametrize(
    "value",
    [
        *["2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-Jan-2024", "31JAN2024"],
        *["January 31st, 2024", "Wed, 31 Jan 2024", "2024年1月31日", "2024-01-31T02:00:00+02:00", "1/31/2024 12:00 AM"],
        date(2024, 1, 31),
        datetime(2024, 1, 30, 19, tzinfo=timezone(timedelta(hours=-5))),
        np.datetime64("2024-01-31", "ns"),
        pd.Timestamp("2024-01-31"),
    ],
)
def test_dates(value):
    assert read_date(value) == datetime(2024, 1, 31, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("value", "order", "problem"),
    [("01/02/2024", None, "day or the month"), ("01/31/2024", "dmy", "day first"), ("2024-02-30", None, "no date")],
)
def test_bad_dates(value, order, problem):
    with pytest.raises(BadCell) as fault:
        read_date(value, order)
    assert problem in fault.value.problem


def test_levels_have_one_spelling():
    level = level_reader()
    ones = [1, 1.0, "1", "1.0", " 1", "01", True, "TRUE", np.int8(1), np.float32(1), Decimal("1.00")]
    assert {level(value) for value in ones} == {"1"}
    assert [level(value) for value in (np.float32(0.1), "1e5", 2**63 + 1, -0.0)] == ["0.1", "1e5", str(2**63 + 1), "0"]
