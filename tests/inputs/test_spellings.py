"""Numbers, dates and levels as lenders' systems write them."""

import unicodedata
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, Scorecard, StrongClassifier, StrongvarWarning, fairness
from strongvar.files import FileOptions, read_table
from strongvar.files.target_column import without_labels
from strongvar.model import dumps, loads
from strongvar.table import Column, Frame, Hints, conform, infer_schema, read_target
from tests.table.cells import plain

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")
RANDOM = np.random.default_rng(0)
RISK = RANDOM.random(800)
Y = (RANDOM.random(800) < 1 / (1 + np.exp(-6 * (RISK - 0.6)))).astype(int)
AMOUNTS = (RISK * 400).astype(int)


def understood(cells, name="v"):
    table = infer_schema(pd.DataFrame({name: cells}), Hints(text=())).table
    return table.columns[name], plain(table.values[name])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (lambda n: f"$({n * 10:,}.00)", lambda n: -10 * n),
        (lambda n: f"{n * 10:,},50 EUR".replace(",", " ", n >= 100), lambda n: 10 * n + 0.5),
        (lambda n: f"USD {n}", lambda n: n),
        (lambda n: f"{n}.50 CR", lambda n: -n - 0.5),
        (lambda n: f"{n} days", lambda n: n),
        (lambda n: f"{n // 12} Years and {n % 12} Months", lambda n: n),
        (lambda n: f"{n // 12}yrs {n % 12}mon", lambda n: n),
        (lambda n: f"{n}万", lambda n: 10_000 * n),
    ],
)
def test_a_number_with_a_currency_or_a_unit(written, meant):
    column, found = understood([written(n) for n in AMOUNTS.tolist()])
    assert column.kind == "number"
    assert found == [meant(n) for n in AMOUNTS.tolist()]


def test_a_mix_of_currencies_is_never_a_category_silently():
    cells = [f"{n}.5 {('EUR', 'USD', 'GBP')[n % 3]}" for n in AMOUNTS.tolist()]
    assert "looks like numbers" in " ".join(StrongClassifier(max_rounds=1).fit(pd.DataFrame({"v": cells}), Y).notices_)


def test_ordinary_cells_of_ledgers_and_statistical_packages():
    frame = pd.DataFrame(
        {"x": ["$-", ".A", "#DIV/0!"], "d": ["0000-00-00", "20200325", "43915"], "c": ["#N/A", "NA", "a"]}
    )
    table = conform(frame, [Column("x", "number"), Column("d", "date"), Column("c", "category")])
    assert [*map(plain, table.values.values())] == [[0, None, None], [None, 1585094400, 1585094400], [None, "NA", "a"]]


@pytest.mark.parametrize("fitted_with_sign", [True, False])
def test_the_other_spelling_of_a_percentage_scores_alike(fitted_with_sign):
    bare = pd.DataFrame({"rate": (6 + 20 * RISK).round(2)})
    signed = bare.astype(str) + "%"
    training, other = (signed, bare) if fitted_with_sign else (bare, signed)
    model = loads(dumps(StrongClassifier(max_rounds=1).fit(training, Y).model_))
    np.testing.assert_allclose(model.margin(other), model.margin(training), atol=1e-9)


def test_a_bare_number_is_refused_where_the_range_of_percentages_cannot_settle_it():
    model = StrongClassifier(max_rounds=1).fit(pd.DataFrame({"used": [f"{100 * x:.1f}%" for x in RISK]}), Y).model_
    with pytest.raises(InputError, match="has no percent sign"):
        model.predict_record({"used": 40})


def test_months_as_numbers_and_placeholder_dates():
    column, found = understood(201801 + AMOUNTS % 12 + AMOUNTS // 100 * 100, "issued")
    assert (column.kind, column.digits, min(found)) == ("date", 6, 1514764800)
    days = (pd.Timestamp("2020-01-01") + pd.to_timedelta(AMOUNTS, "D")).strftime("%Y-%m-%d")
    assert understood(np.where(AMOUNTS % 7, days, "9999-12-31"), "closed")[0].special == (253402214400.0,)


def test_headers_and_levels_in_another_case():
    X = pd.DataFrame({"home": np.where(RISK > 0.5, "Rents flat", "Owns"), "n": AMOUNTS % 7})
    model = StrongClassifier(max_rounds=1).fit(X, Y).model_
    shouted = X.assign(home=X.home.str.upper().str.replace(" ", "\u00a0")).rename(columns=str.upper)
    assert model.margin(shouted).tolist() == model.margin(X).tolist()


@pytest.mark.parametrize("kind", [Scorecard, StrongClassifier])
def test_an_ordered_category_keeps_its_order_through_a_refit_and_a_file(kind):
    grades = ["prime", "good", "fair", "weak", "poor", "bad"]
    X = pd.DataFrame({"grade": pd.Categorical.from_codes((RISK * 6).astype(int), grades, ordered=True)})
    fitted = kind(monotone={"grade": 1}).fit(X, Y)
    for model in (fitted.model_, loads(dumps(fitted.refit(X, Y).model_))):
        margins = model.margin(pd.DataFrame({"grade": grades}))
        assert (np.diff(margins) >= 0).all() and margins[-1] > margins[0] + 2


def test_rows_of_one_label_can_be_left_out(tmp_path):
    (tmp_path / "a.csv").write_text("x,status\n1,good\n2,Indeterminate\n3,\n4,bad\n")
    kept = without_labels(read_table(tmp_path / "a.csv"), "status", ["indeterminate", "blank"])
    assert kept["x"].to_pylist() == ["1", "4"]
    assert Frame(kept).row(1) == "data row 4 (line 5)"


def test_scikit_learns_conventions():
    X = pd.DataFrame({"risk": RISK, "n": AMOUNTS % 7})
    fitted = StrongClassifier(max_rounds=1, class_weight={0: 1, 1: 3}).fit(X, Y)
    weighted = StrongClassifier(max_rounds=1).fit(X, Y, sample_weight=1 + 2 * Y)
    np.testing.assert_allclose(fitted.predict_log_proba(X), np.log(weighted.predict_proba(X)))
    assert fitted.feature_importances_.tolist() == [1, 0]
    with pytest.warns(UserWarning, match="names"):
        fitted.predict(X.to_numpy())


def respelled(levels):
    """A tenth in capitals, and a tenth with their accents apart."""
    forms = [str.upper, lambda text: unicodedata.normalize("NFD", text), *[str] * 8]
    return [forms[at % 10](level) for at, level in enumerate(levels)]


def test_the_spellings_of_a_level_are_one_at_the_fit():
    X = pd.DataFrame({"school": respelled(np.where(RISK > 0.5, "école", "Straße")), "sex": list("FFMMf") * 160})
    card = Scorecard(protected=["sex"]).fit(X, Y)
    assert "'school' has 2 level(s) in several spellings" in " ".join(card.notices_)
    assert sorted(card.model_.read(X).values["school"].levels) == ["Straße", "école"]
    new = pd.DataFrame({"school": ["école", "ÉCOLE", "e\u0301cole", "École", "Straße", "strasse"]})
    margins = loads(dumps(card.model_)).margin(new).ravel()
    assert len({*margins[:4]}) == len({*margins[4:]}) == 1 and margins[0] > margins[4]
    assert [group["label"] for group in fairness(card, X, Y).summary["columns"][0]["groups"]] == ["F", "M"]


def test_many_words_are_folded_and_many_ids_are_not():
    towns = [f"Town {a}{b}" for a in ascii_lowercase for b in ascii_lowercase[:11]]
    column, found = understood(towns * 12 + [town.upper() for town in towns[:9]], "town")
    assert {*found} == {*towns} and column.read_value(towns[-1].lower()) == towns[-1]
    ids = [f"{letter}{n}" for letter in "aA" for n in range(300)]
    assert {*understood(ids * 12)[1]} == {*ids}


@pytest.mark.parametrize("other", ["Bad ", "bad", "ＢＡＤ"])
def test_the_spellings_of_a_class_are_one(other):
    with pytest.warns(StrongvarWarning, match="counts as 'Bad'"):
        target = read_target(["Good", other, "Bad", "Bad", "Good"], {"x": range(5)}, "auto")
    assert target.classes == ("Bad", "Good") and target.values.tolist() == [0, 1, 1, 1, 0]


def test_one_error_names_every_stray_word():
    def mixed(*words):
        return [*words * 10, *map(str, AMOUNTS[10 * len(words) :])]

    X = pd.DataFrame({"years": mixed("New"), "ratio": mixed("No turnover", "Closed")})
    with pytest.raises(InputError, match="'years' has 'New'; 'ratio' has 'No turnover', 'Closed'"):
        infer_schema(X, Hints())
    assert understood([*["rising", "falling", "stable"] * 1000, *map(str, range(1000, 1030))])[0].kind == "category"


def test_a_word_can_be_missing_in_one_column(tmp_path):
    X = pd.DataFrame({"job": list("FSPS") * 200, "age": np.where(RISK < 0.5, "S", AMOUNTS.astype(str))})
    X.to_csv(path := tmp_path / "a.csv", index=False)
    table = infer_schema(read_table(path, FileOptions(missing=["Age=S"])), Hints()).table
    assert [column.read_value("S") for column in table.columns.values()] == ["S", pytest.approx(np.nan, nan_ok=True)]
    assert plain(table.values["job"]) == X.job.tolist()
    with pytest.warns(StrongvarWarning, match="'S' is missing among the words of 'job' too"):
        read_table(path, FileOptions(missing=["S"]))


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%y/%m/%d 00:00", "%y.%m.%d"])
@pytest.mark.parametrize(("start", "step"), [("2013", "11D"), ("1970", "11D"), ("2005", "MS")])
def test_a_year_that_comes_first_is_asked_for_and_kept(tmp_path, spelling, start, step):
    days = pd.date_range(start, periods=150, freq=step)
    X = pd.DataFrame({"opened": days.strftime(spelling), "due": (days + pd.Timedelta(days=14)).strftime("%m/%d/%Y")})
    X.to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match="may have the year first"):
        infer_schema(read_table(path), Hints())
    table = infer_schema(read_table(path, FileOptions(date_order="ymd")), Hints()).table
    column, seconds = Column.from_json(table.columns["opened"].to_json()), [day.timestamp() for day in days]
    assert plain(conform(X, [column]).values["opened"]) == [*map(column.read_value, X.opened)] == seconds
    assert table.columns["due"].date_order == "mdy"


def test_a_placeholder_that_training_lacked_is_no_ordinary_date():
    column, _ = understood((pd.Timestamp("2020-01-01") + pd.to_timedelta(AMOUNTS, "D")).strftime("%Y-%m-%d"))
    column, cells = (
        Column.from_json(column.to_json()),
        ["9999-12-31 23:59:59", "1900-01-01", "1970-01-01", "1970-01-02"],
    )
    assert plain(conform({"v": cells}, [column]).values["v"]) == [None, None, None, 86_400]
    assert plain(np.array([*map(column.read_value, cells)])) == [None, None, None, 86_400]
    assert understood(["1969-05-01", "1985-05-01"])[0].read_value("1970-01-01") == 0


def test_a_class_with_a_full_stop_is_no_third_one():
    with pytest.raises(InputError, match=r"both 'good' and 'good\.'"):
        read_target(["good", "bad", "good."], {"x": range(3)}, "auto")


def test_levels_do_not_depend_on_how_accents_were_saved():
    assert understood(["Ko\u0308ln", "Bonn"] * 10)[1] == ["Köln", "Bonn"] * 10


def test_a_stop_typed_after_a_level_changes_no_score():
    X = pd.DataFrame({"town": np.where(RISK > 0.6, "Lyon", "Nice")})
    typed = X.assign(town=X.town.mask(X.index == 3, X.town + "."))
    fitted = StrongClassifier().fit(typed, Y)
    assert fitted.predict_proba(typed).tolist() == StrongClassifier().fit(X, Y).predict_proba(X).tolist()
    assert "several spellings" in fitted.notices_[0]


@pytest.mark.parametrize("written", [int, float, str])
def test_dates_saved_as_a_spreadsheets_day_numbers_are_those_dates(written):
    days = 44_000 + np.arange(800)
    X = pd.DataFrame({"risk": RISK, "issue_d": pd.to_datetime(days, unit="D", origin="1899-12-30")})
    saved = X.assign(issue_d=days.astype(written))
    fitted = StrongClassifier().fit(saved, Y)
    assert fitted.predict_proba(X).tolist() == StrongClassifier().fit(X, Y).predict_proba(X).tolist()
    assert loads(dumps(fitted.model_)).columns == fitted.model_.columns
    assert any("43915" in notice for notice in fitted.notices_)


@pytest.mark.parametrize(
    ("name", "start"), [("paid_to_date", 40_000), ("balance_at_date", 40_000), ("income", 40_000), ("sas_date", 22_000)]
)
def test_other_numbers_of_five_digits_stay_numbers(name, start):
    assert infer_schema(pd.DataFrame({name: start + RISK * 900}), Hints()).table.columns[name].kind == "number"


@pytest.mark.parametrize("day", ["2023-11-11", pd.Timestamp("2023-11-11")])
def test_a_date_for_a_column_that_held_numbers_names_the_likely_cause(day):
    fitted = StrongClassifier().fit(pd.DataFrame({"start": 44_000 + RISK * 900}), Y)
    with pytest.raises(InputError, match="stood for dates"):
        fitted.predict_proba(pd.DataFrame({"start": [day]}))
    with pytest.raises(InputError, match="stood for dates"):
        fitted.model_.predict_record({"start": day})


@pytest.mark.parametrize("declared", [None, "issue_date"])
def test_a_date_of_eight_digits_is_the_rows_time_like_any_date(declared):
    X = pd.DataFrame({"risk": RISK, "issue_date": pd.date_range("2021-01-01", periods=800)})
    saved = X.assign(issue_date=X.issue_date.dt.strftime("%Y%m%d").astype(int))
    fits = (StrongClassifier(time_column=declared, label_delay="30d").fit(rows, Y) for rows in (X, saved))
    np.testing.assert_array_equal(*(fitted.predict_proba(X) for fitted in fits))


@pytest.mark.parametrize(
    ("name", "kind"), [("applied", "date"), ("account_opened", "date"), ("amount_issued", "number")]
)
def test_day_numbers_are_dates_under_the_name_of_what_happened(name, kind):
    rng = np.random.default_rng(0)
    rows = {name: rng.integers(44_000, 45_000, 300), "x": rng.normal(size=300)}
    fitted = StrongClassifier(max_rounds=1).fit(rows, rows["x"] + rng.normal(size=300) > 0)
    assert fitted.columns_[name].kind == kind
