"""Cut-offs, comparisons, fairness, red flags and calibration, against independent references."""

import copy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score, roc_auc_score

from strongvar import (
    InputError,
    Scorecard,
    StrongClassifier,
    StrongRegressor,
    compare,
    cutoffs,
    fairness,
    fit_job,
    make_report,
    monitor,
)
from strongvar.report.groups import association
from tests.applicants import applicants, draw

X, y = applicants(4000)
NEW, TRUTH = applicants(3000, 1)
pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


@cache
def _fitted(kind, **settings):
    return kind(**settings).fit(X, y)


def fitted(kind=StrongClassifier, **settings):
    return copy.copy(_fitted(kind, **settings))


@pytest.mark.parametrize("kind", [Scorecard, StrongClassifier])
def test_each_row_of_the_table_is_what_that_cutoff_does(kind):
    model, rows, weight = fitted(kind), NEW.assign(amount=NEW.debt), 1.0 + NEW.visits
    for row in cutoffs(model, rows, TRUTH, weight, gain=500, loss="amount").summary["table"]:
        approved = model.model_.configure(cutoff=row["cutoff"]).predict(rows) == 0
        assert row["approval_rate"] == pytest.approx(np.average(approved, weights=weight))
        assert row["bad_rate"] == pytest.approx(np.average(TRUTH[approved], weights=weight[approved]))
        assert row["profit"] == pytest.approx(np.average(approved * np.where(TRUTH, -rows.amount, 500), weights=weight))


@pytest.mark.parametrize("kind", [Scorecard, StrongClassifier])
def test_each_way_to_choose(kind):
    margin = fitted(kind).margin(NEW).round(9)
    every = [margin <= bound for bound in np.unique(margin)]

    def approved(**choice):
        return fitted(kind).choose_cutoff(NEW, TRUTH, **choice).predict(NEW) == 0

    assert approved(approval_rate=0.7).mean() == min((some.mean() for some in every), key=lambda rate: abs(rate - 0.7))
    assert approved(bad_rate=0.1).sum() == max(some.sum() for some in every if TRUTH[some].mean() <= 0.1)
    profits = np.where(TRUTH, -4, 1)
    assert profits[approved(gain=1, loss=4)].sum() == max(profits[some].sum() for some in every)
    if kind is Scorecard:
        assert (approved(score=520) == (fitted(kind).points(NEW) >= 520)).all()
    else:
        assert (approved(score=0.2) == (fitted(kind).predict_proba(NEW)[:, 1] <= 0.2)).all()


def test_the_label_is_the_event_beyond_the_cutoff_whichever_label_that_is():
    card = Scorecard().fit(X, np.where(y, "bad", "good")).choose_cutoff(X, np.where(y, "bad", "good"), score=530)
    assert (card.predict(X) == np.where(card.points(X) >= 530, "good", "bad")).all() and card.model_.cutoff == 530


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({}, "choose a cut-off by one of"),
        ({"score": 500, "bad_rate": 0.1}, "choose a cut-off by one of"),
        ({"approval_rate": 80}, "such as 0.8"),
        ({"score": 0.3}, "fewest points"),
        ({"gain": 1}, "go together"),
        ({"gain": 1, "loss": -4}, "from 0"),
        ({"gain": 1, "loss": "region"}, "column of numbers"),
        ({"gain": 0, "loss": 1}, "no cut-off makes a profit"),
    ],
)
def test_a_choice_that_cannot_be_met_says_why(choice, message):
    with pytest.raises(InputError, match=message):
        fitted(Scorecard).choose_cutoff(NEW, TRUTH, **choice)


def delong(truth, first, second):
    """From the paper's matrices of pairs."""
    pairs = [np.sign(score[truth == 1, None] - score[truth == 0]) / 2 + 0.5 for score in (first, second)]
    gap = pairs[0] - pairs[1]
    return gap.mean(), sum(gap.mean(axis=side).var(ddof=1) / gap.shape[1 - side] for side in (0, 1)) ** 0.5


def test_the_paired_interval_is_delongs_with_ties_and_either_direction():
    card, old = fitted(Scorecard), (-NEW.debt / NEW.income).round(1)
    found = compare(card, "old", NEW.assign(old=old), TRUTH).summary
    difference, error = delong(TRUTH, -card.points(NEW), -old.to_numpy())
    assert found["difference"] == pytest.approx(difference) and "safer" in found["notes"][0]
    assert found["high"] - found["difference"] == pytest.approx(1.96 * error, rel=2e-3)


def test_swap_sets_and_another_model():
    new, old = fitted(), fitted(columns_only=True)
    found = compare(new, old.model_, NEW, TRUTH, approval_rate=0.7).summary
    assert found["champion"] == pytest.approx(roc_auc_score(TRUTH, old.margin(NEW)))
    a, b = (stats.rankdata(model.margin(NEW)) <= 2100 for model in (new, old))
    for swap, rows in zip(found["swaps"], (a & b, a & ~b, ~a & b, ~a & ~b), strict=True):
        assert (swap["share"], swap["bad_rate"]) == pytest.approx((rows.mean(), TRUTH[rows].mean()), abs=0.004)
    same = compare(fitted(Scorecard), fitted(Scorecard), NEW, TRUTH, approval_rate=0.5).summary
    assert same["high"] == 0 == same["swaps"][1]["share"]


def test_rows_without_the_champions_score_are_left_out_of_both():
    found, known = compare(fitted(), "score", NEW, TRUTH).summary, NEW.score.notna()
    assert found["challenger"] == pytest.approx(roc_auc_score(TRUTH[known], fitted().margin(NEW[known])))
    assert "are left out" in found["notes"][1]


def test_regressions_are_compared_as_a_bootstrap_would():
    target, later = (rows.debt / rows.income + rows.noise / 4 + bad / 4 for rows, bad in ((X, y), (NEW, TRUTH)))
    models = [StrongRegressor(columns_only=plain).fit(X.drop(columns="noise"), target) for plain in (False, True)]
    found, (a, b) = compare(*models, NEW, later).summary, (model.predict(NEW) for model in models)
    draws = np.random.default_rng(0).integers(len(NEW), size=(600, len(NEW)))
    gaps = [r2_score(later[rows], a[rows]) - r2_score(later[rows], b[rows]) for rows in draws]
    assert found["high"] - found["difference"] == pytest.approx(1.96 * np.std(gaps), rel=0.1)


def with_sex(rows):
    shy = np.random.default_rng(0).random(len(rows)) < 0.05
    return rows.assign(sex=np.where(rows.region.isin(["coast", "hills"]) ^ shy, "f", "m"))


def test_a_protected_column_feeds_nothing_and_its_groups_are_compared():
    assert "'age', 'sex' may be protected" in " ".join(Scorecard().fit(with_sex(X), y).notices_)
    card = Scorecard(protected=["sex"]).fit(with_sex(X), y).choose_cutoff(with_sex(X), y, approval_rate=0.6)
    assert card.left_out_["sex"] == "protected"
    with pytest.raises(InputError, match="the fit left it out"):
        card.edit(with_sex(X), y, add=["sex"])
    rows = with_sex(NEW)
    report = make_report(card, with_sex(X), y, rows, TRUTH)
    (found,), approved, women = report.summary["fairness"], card.predict(rows) == 0, rows.sex == "f"
    group = next(group for group in found["groups"] if group["label"] == "f")
    for name, hits in (("approved", approved[women]), ("good_declined", ~approved[women & (TRUTH == 0)])):
        wilson = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
        assert list(group[name].values()) == pytest.approx([hits.mean(), *wilson], abs=1e-4)
    risk = stats.contingency.relative_risk(approved[women].sum(), women.sum(), approved[~women].sum(), (~women).sum())
    assert list(group["ratio"].values()) == pytest.approx([risk.relative_risk, *risk.confidence_interval()], abs=0.003)
    errors = (TRUTH - card.predict_proba(rows)[:, 1])[women]
    assert [group["gap"]["low"], group["gap"]["high"]] == pytest.approx(
        stats.ttest_1samp(errors, 0).confidence_interval(), abs=1e-4
    )

    proxy, dropped = found["proxies"][0], copy.copy(card).edit(with_sex(X), y, drop=["region"], X_val=rows, y_val=TRUTH)
    cost = dropped.model_.edits[-1]["before"] - dropped.model_.edits[-1]["after"]
    assert (
        proxy["name"] == "region" and proxy["cost"]["value"] == pytest.approx(cost, abs=0.002) and proxy["ratio"] > 0.9
    )
    assert {"fairness", "proxy"} <= {flag["kind"] for flag in report.summary["flags"]}
    assert report.html.index("Red flags") < report.html.index('class="lead"')
    assert fairness(card.model_, rows, TRUTH).summary["columns"][0]["groups"] == found["groups"]


def test_cramers_v():
    a, b = np.random.default_rng(0).integers(4, size=(2, 20_000))
    b = np.where(np.arange(len(a)) % 2, a % 3, b % 3)
    assert association(a, b, np.ones(len(a)), len(a)) == pytest.approx(
        stats.contingency.association(pd.crosstab(a, b)), abs=0.001
    )


def test_red_flags_name_a_shift_a_fall_a_repeat_and_a_variable_without_support(tmp_path):
    assert not make_report(fitted(Scorecard), X, y, NEW, TRUTH).summary["flags"]
    rows, random = applicants(12_000)[0].assign(day=np.arange(12_000)), np.random.default_rng(0)
    late = rows.day > 10_400
    rows.loc[late, "age"] += 40
    bad = draw(
        (600 - rows.score.fillna(600).clip(400)) / 60 + rows.noise * np.where(late, -1, 1.5) + rows.age / 50 - 2, random
    )
    model = StrongClassifier(time_column="day", force=["noise", "age"])
    assert {"fall", "shift"} <= {flag["kind"] for flag in fit_job(model, rows, bad, tmp_path).report.summary["flags"]}
    twins = Scorecard(bins={"visits": [6], "visits + 0": [6.05], "debt / income": [0.4]}, max_variables=3).fit(X, y)
    flags = make_report(twins, X, y, NEW.assign(debt=NEW.income**2 / NEW.debt / 7), TRUTH).summary["flags"]
    found = {(flag["kind"], flag["text"].split()[0]) for flag in flags}
    assert found == {("vif", "visits"), ("support", "debt"), ("calibration", "On")}


def test_monitoring_sees_a_bad_year_and_no_other():
    model = fitted()
    calm = monitor(model, NEW, TRUTH).summary
    assert not calm["alarm"] and calm["calibration"]["overall"]["predicted"] == pytest.approx(
        model.predict_proba(NEW)[:, 1].mean()
    )
    worse = draw(model.margin(NEW) + 1, np.random.default_rng(0))
    assert monitor(model, NEW, worse).summary["alarms"][0].startswith(f"the actual rate is {worse.mean():.1%}, against")
    safest = model.margin(NEW) < np.quantile(model.margin(NEW), 0.1)
    assert "in band 10" in monitor(model, NEW, TRUTH | (safest & (NEW.noise > 0.8))).summary["alarms"][0]


def test_the_calibration_test_is_a_g_test():
    found = monitor(fitted(), NEW[:400], TRUTH[:400]).summary["calibration"]["overall"]
    rows = 1 / (1 / 400 + 1 / 4000)
    counts = [rows * np.array([found[side], 1 - found[side]]) for side in ("observed", "predicted")]
    assert found["p_value"] == pytest.approx(stats.power_divergence(*counts, lambda_="log-likelihood").pvalue)


def test_a_bad_last_month_raises_the_alarm_and_the_moves_add_up():
    card, (rows, truth) = fitted(Scorecard), applicants(12_000, 2)
    rows["day"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(len(rows)) % 365, "D")
    truth = np.where(rows.day.dt.month == 12, draw(card.margin(rows) + 1, np.random.default_rng(0)), truth)
    found = monitor(card, rows, truth, time_column="day").summary
    assert [period["label"] for period in found["periods"]] == [f"2025-{month:02}" for month in range(1, 13)]
    assert len(found["alarms"]) == 1 and found["alarms"][0].startswith("in 2025-12, the actual rate")
    moved = {m["name"]: m["moved"] for m in monitor(card, rows.assign(debt=rows.debt * 1.5)).summary["variables"]}
    assert min(moved, key=moved.get) == "debt / income"
    assert sum(moved.values()) == pytest.approx(
        card.points(rows.assign(debt=rows.debt * 1.5)).mean() - card.points(X).mean()
    )


def ratios(rows, name):
    (found,) = fairness(fitted(Scorecard), rows, TRUTH, protected=[name]).summary["columns"]
    return {group["label"]: (group["rows"], group["approved"]["value"]) for group in found["groups"]}


@pytest.mark.parametrize("count", [14, 60])
def test_each_code_and_each_level_is_a_group(count):
    codes = np.arange(len(NEW)) % count
    found = ratios(NEW.assign(origin=codes), "origin")
    assert len(found) == count and found == ratios(NEW.assign(origin=pd.Categorical(codes.astype(str))), "origin")


def test_an_age_has_a_band_from_62_however_it_is_written():
    years = np.arange(len(NEW)) % 60 + 18
    born = pd.Timestamp.now() - pd.to_timedelta(years * 365.25 + 100, "D")
    for name, values in (("ApplicantAge", years), ("dob", born), ("DAYS_BIRTH", -(years * 365.25 + 100).round())):
        assert ratios(NEW.assign(**{name: values}), name)["age [62, inf)"][0] == (years >= 62).sum()
    assert ratios(NEW.assign(leeftijd=years), "leeftijd") == ratios(NEW.assign(my_age=years), "my_age")
    assert len(ratios(NEW.assign(ethnicity=years), "ethnicity")) == 60
    assert len(ratios(NEW.assign(birth_country=np.arange(len(NEW)) % 60), "birth_country")) == 60
    assert len(ratios(NEW.assign(age_band=years // 10), "age_band")) == 7


def test_many_small_groups_raise_no_flag_and_no_gap_by_chance():
    card, flags, gaps = fitted(Scorecard), [], []
    for seed in range(4):
        rows = NEW[:900].assign(origin=np.random.default_rng(seed).integers(0, 50, 900))
        summary = make_report(card, X.assign(origin=0), y, rows, TRUTH[:900], protected=["origin"]).summary
        flags += [flag for flag in summary["flags"] if flag["kind"] == "fairness"]
        gaps += [group["gap"]["low"] < 0 < group["gap"]["high"] for group in summary["fairness"][0]["groups"]]
    assert not flags
    assert np.mean(gaps) >= 0.95


def test_every_group_with_a_low_ratio_is_flagged():
    card, random = fitted(Scorecard), np.random.default_rng(0)
    risky = card.margin(NEW) > np.median(card.margin(NEW))
    race = np.where(risky, random.choice(list("abc"), len(NEW), p=[0.3, 0.6, 0.1]), "a")
    flags = make_report(card, X.assign(race="a"), y, NEW.assign(race=race), TRUTH, protected=["race"]).summary["flags"]
    assert [flag["text"].split()[4] for flag in flags if flag["kind"] == "fairness"] == ["b", "c"]


@pytest.mark.parametrize("begun", [0, 3])
def test_a_shift_in_the_latest_month_raises_the_alarm_even_if_the_next_has_begun(begun):
    card, rows = fitted(Scorecard), applicants(12_000, 2)[0]
    rows["day"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(len(rows)) % 365, "D")
    rows.loc[rows.index < begun, "day"] = pd.Timestamp("2026-01-01")

    def alarms(month):
        cents = rows.income * np.where(rows.day.dt.month == month, 100, 1)
        return monitor(card, rows.assign(income=cents), time_column="day").summary["alarms"]

    assert not alarms(6) and any(alarm.startswith("in 2025-12, debt / income has shifted") for alarm in alarms(12))


def test_a_variable_of_the_time_itself_raises_no_alarm_in_the_latest_month():
    rows = X.assign(day=pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(len(X)) % 365, "D"))
    card = Scorecard(formulas=["month(day)"]).fit(rows, y | (rows.day.dt.month == 12) & (X.noise > 0))
    found = monitor(card, rows, time_column="day").summary
    assert found["periods"][-1]["variable"]["status"] == "shifted" and not found["alarm"]


def test_the_cut_off_and_the_comparison_give_one_bad_rate(tmp_path):
    rows = X.assign(at=pd.date_range("2022-01-01", periods=len(X), freq="4h"), old=X.debt)
    draft = fit_job(card := Scorecard(max_variables=2), rows, y, tmp_path, champion="old").model
    summary = make_report(card.choose_cutoff(rows, y, model=draft, approval_rate=0.8), rows, y).summary
    assert summary["comparison"]["bad_rates"]["challenger"] == pytest.approx(summary["cutoffs"]["chosen"]["bad_rate"])
