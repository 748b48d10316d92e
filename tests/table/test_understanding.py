from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from strongvar import InputError
from strongvar.table import Column, Hints, conform, infer_schema, read_target

ROWS = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def understood(columns, y=None, task="auto", **hints):
    return infer_schema(columns, Hints(**hints), None if y is None else read_target(y, columns, task))


def kind(cells, y=None, name="a", **hints):
    return understood({name: cells}, y, **hints).table.columns[name].kind


def events(rng, margin):
    return (rng.random(len(margin)) < 1 / (1 + np.exp(-margin))).astype(int)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12.5", "3", "NA"], "number"),
        (["1,234.50", "12%"], "number"),
        ([True, False], "number"),
        ([Decimal("1.5"), None, 2], "number"),
        (pd.to_timedelta(["1D", "2D"]).to_series(), "number"),
        (["1", "2", "3"], "category"),
        (["01234", "99501"], "category"),
        (["NA", "ZA"], "category"),
        (["0", "1", "2", "3+"], "category"),
        (["1.2.10", "1.3.11"], "category"),
        (pd.Series([1.5, 2.5], dtype="category"), "category"),
        (pd.cut(pd.Series([1, 5, 9]), 3), "category"),
        (["2024-01-31", None, "2024-02-01"], "date"),
        (["20-Jun-1997", "4-Feb-1971"], "date"),
        (pd.Series(pd.period_range("2024-01", periods=3, freq="M")), "date"),
        (pd.Series(["2024-01-31", "2024-02-01"], dtype="category"), "date"),
    ],
)
def test_kinds(cells, expected):
    assert kind(cells) == expected


def test_declarations_override_guesses():
    assert kind(["1", "2", "3"], numeric=["a"]) == "number"
    assert kind([1.5, 2.5], categorical="a") == "category"
    assert kind(["2024-01-31", "2024-02-01"], categorical=[0]) == "category"
    assert kind(np.arange(50), name="id", numeric=[True]) == "number"


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({"exclude": ["incme"]}, "exclude names 'incme', which is no column; the nearest name is 'income'"),
        ({"categorical": [3]}, "categorical names 3"),
        ({"categorical": ["income"], "numeric": ["income"]}, "declared categorical"),
        ({"special": [np.nan]}, "finite numbers"),
        ({"special": {"income": "-9"}}, "finite numbers"),
    ],
)
def test_bad_hints(hints, message):
    with pytest.raises(InputError, match=message):
        understood({"income": [1.5, 2.5]}, **hints)


def test_one_stray_word_is_never_silent(rng):
    with pytest.raises(InputError, match="column 'a', row 100: 'oops' stands among numbers"):
        kind([*rng.random(100).astype(str), "oops"])
    with pytest.raises(InputError, match="'soon' stands among dates"):
        kind([*["2024-01-31", "2024-02-01"] * 20, "soon"])
    assert "holds a word among its numbers" in understood({"a": [*"123" * 30, "oops"]}).notices[0]


def test_the_whole_column_settles_the_order_of_dates():
    assert understood({"a": ["01/02/2024", "31/01/2024"]}).table.columns["a"].date_order == "dmy"
    assert understood({"a": ["01/02/2024", "01/31/2024"]}).table.columns["a"].date_order == "mdy"
    with pytest.raises(InputError, match="day or the month first"):
        kind(["01/02/2024", "03/04/2024"])
    with pytest.raises(InputError, match="'01/31/2024' does not have the day first"):
        kind(["31/01/2024", "30/01/2024", "01/31/2024"])


def test_useless_columns_are_left_out_with_a_reason(rng):
    x, levels = rng.random(600), rng.choice(list("abc"), 600)
    rare = [np.isin(np.arange(600), [at]) for at in (1, 2, 2)]
    columns = {
        "x": x,
        "copy": x.copy(),
        "level": levels,
        "upper": np.char.upper(levels),
        "half": np.where(x < 0.5, 1, None),
    }
    columns |= dict(zip(["rare_1", "rare_2", "rare_3"], rare, strict=True))
    columns |= {
        "same": ["a", "a "] * 300,
        "blank": [" ", None] * 300,
        "nan": np.full(600, np.nan),
        "zero": np.zeros(600),
    }
    ids = {"k": rng.permutation(700)[:600], "customer_no": rng.choice(10**9, 600), "tag": [f"c{i}" for i in range(600)]}
    found = understood(columns | ids, events(rng, x))
    assert list(found.table.columns) == ["x", "level", "half", "rare_1", "rare_2"]
    assert found.duplicates == {"copy": "x", "upper": "level", "rare_3": "rare_2"}
    reasons = [found.left_out[name].split(":")[0] for name in ("same", "blank", "nan", "zero", *ids)]
    assert reasons == ["constant", "empty", "empty", "constant", "row id", "row id", "row id"]


def test_a_count_that_the_target_follows_stays_unless_it_is_named_an_id(rng):
    day = np.arange(500)
    found = understood({"day": day, "row_id": day + 7}, events(rng, (day - 250) / 100))
    assert list(found.table.columns) == ["day"]


def test_counted_rows_and_roles_are_no_ids():
    names = [f"c{i}" for i in range(50)]
    assert kind(names, counted=True) == kind(names, roles=["a"]) == "category"


def test_integer_codes_become_categories(rng):
    ids, popularity = rng.choice(10**6, 300, replace=False), 1 / np.arange(1, 301)
    uneven = rng.choice(ids, ROWS, p=popularity / popularity.sum())
    even = rng.integers(0, 80, ROWS)
    found = understood(
        {"uneven": uneven, "even": even, "shop_id": rng.integers(0, 9, ROWS)}, events(rng, rng.normal(size=80)[even])
    )
    assert {column.kind for column in found.table.columns.values()} == {"category"}
    assert all("is read as codes" in notice for notice in found.notices)


def test_quantities_stay_numbers(rng):
    age = rng.integers(18, 80, ROWS)
    gain = np.where(rng.random(ROWS) < 0.8, 0, rng.choice(rng.integers(100, 30000, 60), ROWS))
    limit = rng.lognormal(3, 1, ROWS).astype(int) * 1000
    spike, hour, counts = rng.integers(0, 200, ROWS), rng.integers(0, 48, ROWS), rng.poisson(30, ROWS)
    moments = 1_700_000_000 + rng.integers(0, 10**7, ROWS)
    margin = (age - 45) / 20 + (gain % 7 - 3) / 2 + 4 * (spike == 100) + np.sin(hour / 2)
    found = understood(dict(enumerate([age, gain, limit, spike, hour, counts, moments])), events(rng, margin))
    assert [column.kind for column in found.table.columns.values()] == ["number"] * 7


def test_digits_stored_as_text_are_codes_unless_plainly_a_quantity(rng):
    x = rng.integers(18, 80, ROWS)
    y = events(rng, (x - 45) / 10)
    assert kind(x.astype(str), y) == kind(rng.lognormal(9, 1, ROWS).astype(int).astype(str), y) == "number"
    assert kind(rng.permutation(x).astype(str), y) == "category"


@pytest.mark.parametrize(
    "form",
    [np.array, lambda ids: [*ids[1:], None], lambda ids: list(map(str, ids)), lambda ids: [i + 10**30 for i in ids]],
)
def test_long_ids_stay_distinct(form):
    assert len(understood({"a": form([2**60 + i % 4 for i in range(40)])}).table.values["a"].levels) == 4


def test_plain_special_codes_apply_and_doubtful_ones_are_reported(rng):
    x, odd = rng.integers(0, 100, ROWS), rng.random(ROWS)
    columns = {"a": np.select([odd < 0.05, odd < 0.1], [-9, -7], x), "b": np.where(odd > 0.9, 9999, x + 0.5)}
    others = {"late": np.where(odd < 0.2, -1, x), "bell": rng.normal(0, 3, ROWS).round(), "capped": x.clip(0, 90)}
    found = understood(columns | others)
    told = ["'a' is taken to use -9, -7", "'b' is taken to use 9999", "'late' may use -1"]
    assert [notice.split(" as special")[0] for notice in found.notices] == told
    assert [column.special for column in found.table.columns.values()] == [(-9, -7), (9999,), (), (), ()]
    assert not understood(columns, numeric=["a"]).table.columns["a"].special
    declared = understood(columns, special={"a": [-7, -9, -7], 1: 9999})
    assert [column.special for column in declared.table.columns.values()] == [(-9, -7), (9999,)]
    assert not declared.notices


@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_leaks_are_named(rng, order):
    y, noise = order((rng.random(ROWS) < 0.03).astype(int)), rng.random(ROWS)
    leaks = {"copy": y, "cut": y + noise / 2, "word": np.where(y, "b", np.where(noise < 0.5, "a", "c"))}
    leaks |= {"gap": np.where(y, np.nan, noise)}
    honest = {
        "strong": y + rng.normal(0, 0.4, ROWS),
        "many": rng.integers(0, 3000, ROWS).astype(str),
        "flag": noise < 0.5,
    }
    found = understood(leaks | honest, y, categorical=["many"])
    assert found.leaks == tuple(leaks)
    assert found.notices[0].startswith("'copy' alone gives the target away")


def test_leaks_of_a_quantity_and_of_many_classes(rng):
    y = rng.lognormal(size=ROWS)
    assert understood({"log": np.log(y), "noisy": y + rng.normal(0, 0.2, ROWS)}, y).leaks == ("log",)
    classes = rng.integers(0, 4, ROWS)
    assert understood({"name": np.array(list("abcd"))[classes], "odd": classes % 2}, classes).leaks == ("name",)


def test_too_many_columns_are_refused():
    with pytest.raises(InputError, match="100,001 columns; the limit is 100,000"):
        understood(np.zeros((2, 100_001)))


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("diagnosis", [f"{k}.{k % 7 + 1}" for k in range(100, 400)] * 3 + ["V57", "V58.1", "E888", "V45", "E849"]),
        ("diagnosis", ["038.9", "250.10", "401.9", "008.45"] * 20),
        ("diagnosis", ["250.1", "250.10", "401.9"] * 20),
        ("icd_code", ["250.1", "401.9"] * 20),
    ],
)
def test_decimal_codes_stay_apart(name, codes):
    table = infer_schema(pa.table({name: codes}), Hints()).table
    assert table.columns[name].kind == "category" and set(table.values[name].levels) == set(codes)


def test_padded_amounts_are_numbers():
    table = infer_schema(pa.table({"a": [f"{k * 1.25:07.2f}" for k in range(100)]}), Hints()).table
    assert table.values["a"][3] == 3.75


@pytest.mark.parametrize(
    ("name", "first", "last"), [("born", 1938, 2004), ("dob", 1940, 1965), ("opened", 1995, 2024), ("due", 2025, 2060)]
)
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%y"])
def test_two_digit_years_are_those_around_the_columns_own(name, first, last, spelling):
    days = pd.Series(pd.date_range(f"{first}", f"{last}", 300).normalize())
    column = infer_schema(pd.DataFrame({name: days.dt.strftime(spelling)}), Hints()).table.columns[name]
    column = Column.from_json(column.to_json())
    short = days.dt.strftime("%d %b %y")
    assert conform({name: short}, [column]).values[name].tolist() == [day.timestamp() for day in days]
    assert column.read_value(short[0]) == days[0].timestamp()


@pytest.mark.parametrize("heaped", [0.15, 0.6])
def test_an_income_with_heaps_is_a_number(rng, heaped):
    wages = rng.choice([908526, 916148, 939017, 923771, 931394], ROWS, p=[0.4, 0.3, 0.1, 0.1, 0.1])
    assert kind(np.where(rng.random(ROWS) < heaped, wages, rng.lognormal(14, 0.8, ROWS).astype(int))) == "number"


def test_a_serial_number_is_no_feature_though_the_target_follows_it(rng):
    serial, y = np.sort(rng.choice(3 * ROWS, ROWS, replace=False)), events(rng, np.linspace(-3, 3, ROWS))
    stacked = np.append(np.arange(ROWS - 500), np.arange(500))
    for name, x in {"column_1": serial, "folio": -serial, "lfd": stacked, "loanid": rng.permutation(serial)}.items():
        assert understood({name: x}, y).left_out[name].startswith("row id")
    assert not understood({"ingresos": np.sort(rng.choice(10**9, ROWS, replace=False)), "day": serial}, y).left_out
    assert "serial number" in understood({"x1": np.arange(ROWS)}, y).notices[0]


def test_uneven_values_with_a_slight_trend_are_a_quantity_only_if_they_taper(rng):
    own, uneven = rng.normal(0, 0.7, 100), rng.lognormal(0, 1.3, 100)
    for share, expected in ((uneven * np.exp(-np.arange(100) / 15), "number"), (uneven, "category")):
        at = rng.choice(100, 50_000, p=share / share.sum())
        margin = np.convolve(own, np.ones(3) / 2, "same")[at] + 0.3 * (at - at.mean()) / at.std()
        assert kind(201 + at, events(rng, margin)) == expected


def test_a_heap_far_across_zero_from_all_other_values_is_a_special_code():
    rng = np.random.default_rng(0)
    days, coded = -rng.integers(1, 15_000, 2000), rng.random(2000) < 0.2
    X = pd.DataFrame({"employed": np.where(coded, 365_243, days), "amount": np.where(coded, 365_243, -days)})
    assert [column.special for column in understood(X).table.columns.values()] == [(365_243,), ()]
