"""The figures for rare events, against scikit-learn and naive references."""

import copy
import json
from functools import cache

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, precision_score, recall_score, roc_auc_score, roc_curve

from strongvar import (
    InputError,
    Scorecard,
    StrongClassifier,
    StrongRegressor,
    compare,
    cutoffs,
    fit_job,
    load,
    make_report,
    monitor,
)
from strongvar.datasets.streaming import ParquetDataset
from tests.applicants import applicants
from tests.cli.running import refusal, run
from tests.payments import payments

X, y = payments()
NEW, TRUTH = payments(6000, 1)
USUAL = ["average precision", "recall at 1% FPR", "precision in top 0.5%"]
pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


@cache
def _fitted(kind, **settings):
    return kind(**settings).fit(X, y)


def fitted(kind=StrongClassifier, **settings):
    return copy.copy(_fitted(kind, **settings))


def flagged(score, mass, limit):
    """Each row's share of an alert, from the highest score down until the mass is used up."""
    share = np.zeros(len(score))
    for value in np.unique(score)[::-1]:
        tied = score == value
        if mass[tied].sum() > limit:
            share[tied] = limit / mass[tied].sum()
            break
        share[tied], limit = 1, limit - mass[tied].sum()
    return share


def naive(score, truth, weight, rate, queue, amount=1.0):
    truth, weight, stake = np.asarray(truth), np.asarray(weight), np.asarray(weight * amount)
    at_rate = flagged(score, weight * (1 - truth), rate * weight @ (1 - truth))
    queued = flagged(score, weight, queue * weight.sum())
    return [
        average_precision_score(truth, score, sample_weight=stake),
        np.average(at_rate, weights=stake * truth),
        np.average(truth, weights=stake * queued),
    ]


@pytest.mark.parametrize("kind", [StrongClassifier, Scorecard])
@pytest.mark.parametrize("base_rate", [None, 0.004])
def test_the_figures_honour_weights_base_rates_ties_and_amounts(kind, base_rate):
    model, weight = fitted(kind, base_rate=base_rate), np.random.default_rng(0).integers(1, 5, len(NEW)) * 1.0
    stake = NEW.amount.where(NEW.index % 7 > 0) * np.where(NEW.index % 11, 1, -1)
    asked = {"queue": 90, "false_positive_rate": 0.02, "amount_column": "stake"}
    report = make_report(model, X, y, NEW.assign(stake=stake), TRUTH, sample_weight_test=weight, **asked)
    if base_rate:
        weight = weight * np.where(TRUTH, base_rate / (weight @ TRUTH), (1 - base_rate) / (weight @ (1 - TRUTH)))
    score, found = model.margin(NEW).round(10), report.summary["metrics"]["held-out"]
    names = ["average precision", "recall at 2% FPR", "precision in top 90"]
    names += [f"{name} by amount" for name in names]
    expected = [x for by in (1.0, stake.fillna(0).clip(0)) for x in naive(score, TRUTH, weight, 0.02, 90 / 6000, by)]
    assert list(found)[:8] == ["rows", *names, "AUC"]
    assert [found[name] for name in names] == pytest.approx(expected, rel=1e-7)
    assert expected[1] == pytest.approx(np.interp(0.02, *roc_curve(TRUTH, score, sample_weight=weight)[:2]))
    assert report.html.index("average precision is") < report.html.index("AUC is")
    assert "Precision and recall by amount" in report.html


def test_the_training_rate_decides_for_every_sample_and_step(tmp_path):
    outcome = fit_job(StrongClassifier(), X, y, tmp_path)
    model = load(tmp_path / "model.json")
    assert all(list(found)[:5] == ["rows", *USUAL, "AUC"] for found in model.record.figures.values())
    assert outcome.metrics == model.record.figures and outcome.report.summary["headline"] == "AUC"
    enriched = (TRUTH == 1) | (NEW.index % 20 == 0)
    later = make_report(model, NEW[enriched], TRUTH[enriched], queue=7).summary
    assert later["metrics"]["held-out"] == outcome.metrics["held-out"] and later["alerts"]["leading"] == USUAL
    assert compare(model, "amount", NEW[enriched], TRUTH[enriched]).summary["alerts"]
    watcher = monitor(model, NEW, TRUTH)
    assert watcher.summary["metrics"][USUAL[0]] == pytest.approx(average_precision_score(TRUTH, model.margin(NEW)))
    assert USUAL[0] in StrongClassifier().refit(NEW, TRUTH, model=model).model_.record.figures["new"]
    assert fitted(class_weight="balanced").model_.record.rare and not fitted(base_rate=0.3).model_.record.rare


def test_common_events_get_the_figures_only_if_asked():
    rows, bad = applicants(1500)
    model = StrongClassifier().fit(rows, bad)
    plain = make_report(model, rows, bad)
    assert plain.summary["alerts"] is None and "average precision" not in plain.html
    assert "precision in top 10%" in make_report(model, rows, bad, queue=0.1).summary["metrics"]["training"]


def test_a_model_that_recorded_no_rate_goes_by_the_rows():
    older = fitted().model_.recording(event_rate=None)
    assert make_report(older, NEW, TRUTH).summary["alerts"]["leading"] == USUAL


def test_rows_without_an_event_or_an_amount_have_blanks():
    found = make_report(fitted(), NEW[TRUTH == 0], TRUTH[TRUTH == 0]).summary["metrics"]["given"]
    assert [found[name] for name in USUAL] == [None] * 3
    found = make_report(fitted(), NEW.assign(**{"<b>": 1.5 * (1 - TRUTH)}), TRUTH, amount_column="<b>")
    assert found.summary["metrics"]["given"]["average precision by amount"] is None
    assert "<code>&lt;b&gt;</code>" in found.html


@pytest.mark.parametrize("by", ["", " by amount"])
def test_the_interval_of_a_gain_is_that_of_a_bootstrap(by):
    rows, truth = payments(20_000, 2)
    rows["stake"], rng = np.sqrt(rows.amount), np.random.default_rng(0)
    weight, champion = rng.integers(1, 4, len(rows)) * 1.0, fitted(max_variables=1, columns_only=True)
    found = compare(fitted(), champion, rows, truth, weight, amount_column="stake")
    row = next(row for row in found.summary["alerts"] if row["metric"] == f"average precision{by}")
    ours, theirs = (model.margin(rows).round(10) for model in (fitted(), champion))
    weight = weight * (rows.stake if by else 1)

    def gain(times):
        a, b = (average_precision_score(truth, score, sample_weight=weight * times) for score in (ours, theirs))
        return a - b

    assert row["difference"] == pytest.approx(gain(1)) and row["low"] > 0
    error = np.std([gain(rng.poisson(size=len(rows))) for _ in range(200)])
    assert (row["high"] - row["low"]) / 3.92 == pytest.approx(error, rel=0.15)
    assert found.summary["challenger"] == pytest.approx(roc_auc_score(truth, ours), abs=0.02)
    assert found.html.index("average precision") < found.html.index("AUC")


def test_each_cutoff_down_to_the_top_thousandth_is_what_it_says():
    model, weight = fitted(), 1.0 + NEW.index % 3
    table = cutoffs(model, NEW, TRUTH, weight, amount_column="amount").summary["table"]
    assert table[-2]["declined_rate"] == pytest.approx(0.001, abs=0.0005) and table[-1]["precision"] is None
    for row in table[:-1]:
        declined = model.model_.configure(cutoff=row["cutoff"]).predict(NEW)
        assert row["declined_rate"] == pytest.approx(np.average(declined, weights=weight))
        assert row["false_positive_rate"] == pytest.approx(np.average(declined, weights=weight * (1 - TRUTH)))
        for by, stake in (("", weight), ("_by_amount", weight * NEW.amount)):
            assert row[f"precision{by}"] == pytest.approx(precision_score(TRUTH, declined, sample_weight=stake))
            assert row[f"recall{by}"] == pytest.approx(recall_score(TRUTH, declined, sample_weight=stake))


def test_a_cutoff_by_a_queue_or_a_false_positive_rate_is_the_strictest_within_it():
    margin = fitted().margin(NEW).round(10)
    every = [margin > bound for bound in np.unique(margin)]

    def declined(**choice):
        return fitted().choose_cutoff(NEW, TRUTH, **choice).predict(NEW).sum()

    assert declined(queue=40) == max(some.sum() for some in every if some.sum() <= 40) > 30
    assert declined(queue=0.001) == max(some.sum() for some in every if some.sum() <= 6) > 0
    assert declined(false_positive_rate=0.01) == max(s.sum() for s in every if s[TRUTH == 0].mean() <= 0.01)
    with pytest.raises(InputError, match="of the rows have the highest score"):
        fitted(Scorecard, max_variables=1).choose_cutoff(NEW, TRUTH, queue=0.001)
    with pytest.raises(InputError, match="choose a cut-off by one of"):
        declined(queue=40, approval_rate=0.9)


def test_a_streamed_table_is_measured_as_a_whole(tmp_path):
    rows, truth = payments(60_000, 3)
    rows.assign(fraud=truth).to_parquet(tmp_path / "log.parquet")
    model, asked = fitted(search_rows=20_000), {"queue": 900, "amount_column": "amount"}
    streamed = make_report(model, ParquetDataset(tmp_path / "log.parquet"), "fraud", **asked).summary
    found, exact = streamed["metrics"]["given"], make_report(model, rows, truth, **asked).summary["metrics"]["given"]
    assert found["rows"] < exact["rows"] / 2
    for name in streamed["alerts"]["names"]:
        assert found[name] == pytest.approx(exact[name], abs=0.04), name


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"queue": 0}, "`queue` must be"),
        ({"queue": 2.5}, "`queue` must be"),
        ({"queue": float("inf")}, "`queue` must be"),
        ({"queue": "many"}, "`queue` must be"),
        ({"false_positive_rate": 1}, "`false_positive_rate` must be"),
        ({"amount_column": "amuont"}, "amuont"),
        ({"amount_column": "channel"}, "must be a column of numbers"),
    ],
)
def test_bad_settings_are_refused_before_any_fit(asked, words, tmp_path):
    with pytest.raises(InputError, match=words):
        cutoffs(fitted(), NEW, TRUTH, **asked)
    with pytest.raises(InputError, match=words):
        fit_job(StrongClassifier(), X, y, tmp_path, progress=pytest.fail, **asked)


def test_other_targets_have_no_queue(tmp_path):
    with pytest.raises(InputError, match="two classes"):
        fit_job(StrongRegressor(), X[["distance"]], X.amount, tmp_path, queue=10)


def test_the_commands(tmp_path):
    X.assign(fraud=y).to_csv(data := tmp_path / "payments.csv", index=False)
    model, asked = tmp_path / "model", ["--queue", 20, "--amount-column", "amount"]
    printed = run("fit", data, "--target", "fraud", "--out", model, *asked).stdout
    assert printed.index("average precision") < printed.index("precision in top 20 by amount") < printed.index("AUC")
    assert (
        "recall at 5% FPR" in run("report", model, data, "--out", tmp_path / "r", "--false-positive-rate", 0.05).stdout
    )
    printed = run("compare", model, data, "--champion", "amount", "--out", tmp_path / "c.json", *asked).stdout
    assert printed.startswith("average precision") and "95% interval" in printed.splitlines()[0]
    assert len(json.loads((tmp_path / "c.json").read_text())["alerts"]) == 6
    assert "within top 20" in run("cutoff", model, data, *asked).stdout
    run("cutoff", model, data, "--queue", 0.001, "--out", tmp_path / "cut")
    assert 0 < load(tmp_path / "cut" / "model.json").predict(X).sum() <= 8
    assert "--queue must be" in refusal("cutoff", model, data, "--queue", 1.5)


def test_a_cards_workbook_keeps_the_comparison_and_the_cutoffs(tmp_path):
    outcome = fit_job(Scorecard(), X.assign(old=X.amount * X.distance), y, tmp_path, champion="old")
    review = load(tmp_path / "model.json").record.review
    assert [row["metric"] for row in review["Comparison"]] == [*USUAL, "AUC"]
    assert "recall" in review["Cut-offs"][0] and tmp_path / "scorecard.xlsx" in outcome.files
