"""Reject inference: the rows that it gives, and what a fit and its later steps make of them."""

import json
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from strongvar import (
    History,
    InputError,
    Scorecard,
    StrongClassifier,
    StrongvarWarning,
    backtest,
    compare,
    cutoffs,
    fairness,
    fit_job,
    infer_rejects,
    load,
    make_report,
    monitor,
)
from strongvar.datasets.streaming import ParquetDataset
from strongvar.files import read_table
from strongvar.model.inference import INFERRED, MARKERS, METHODS, WEIGHT, Inference
from strongvar.model.record import HELD_OUT, NEW, OUT_OF_TIME, TRAINING
from strongvar.steps.reading import Reader
from strongvar.steps.rows import Labelled, read_rows
from tests.cli.running import refusal, run


def applicants(count=2400, seed=0):
    """The accepted, their outcomes, and the declined."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.normal(size=count).round(4) for name in ("risk", "burden", "noise")})
    X["home"] = rng.choice(["own", "rent", "other"], count)
    y = pd.Series(rng.random(count) < expit(X["risk"] + 0.7 * X["burden"] - 1.3), name="bad").astype(int)
    accepted = X["risk"] + rng.normal(0, 0.6, count) < 0.4
    return X[accepted], y[accepted], X[~accepted]


X, y, DECLINED = applicants()
EVERYONE = pd.concat([X, DECLINED])


def odds(p):
    return p / (1 - p)


def quick(**settings):
    return Scorecard(columns_only=True, n_jobs=1, **settings)


def read(X, y, **settings):
    return Reader(quick(**settings).options(), X, y).plain


@pytest.fixture(scope="module")
def card():
    return quick().fit(X, y)


@pytest.fixture(scope="module")
def fuzzy(card):
    return infer_rejects(card, X, y, DECLINED, worse=2)


@pytest.fixture(scope="module")
def job(fuzzy, tmp_path_factory):
    return fit_job(quick(protected=["home"]), *fuzzy[:2], tmp_path_factory.mktemp("job"))


def test_fuzzy_weights_are_the_cards_chances_at_worse_odds(card, fuzzy):
    X_all, y_all, weight = fuzzy
    pd.testing.assert_frame_equal(X_all[list(X)][: len(X)], X.reset_index(drop=True), check_dtype=False)
    assert y_all.name == "bad"
    assert y_all.tolist() == [*y, *[1, 0] * len(DECLINED)]
    bad, good = weight[len(X) :].reshape(-1, 2).T
    assert (weight[: len(X)] == 1).all()
    np.testing.assert_allclose(bad + good, 1)
    np.testing.assert_allclose(bad / good, 2 * odds(card.predict_proba(DECLINED)[:, 1]))


def test_a_long_run_rate_does_not_reach_the_inferred_outcomes(card, fuzzy):
    moved = quick().recalibrate(X, y, rate=0.02, model=card.model_)
    np.testing.assert_allclose(infer_rejects(moved, X, y, DECLINED)[2], fuzzy[2])


def test_parcelling_and_reweighting_follow_the_bands():
    """One column of three values gives three bands, whose rates need no model."""
    three, theirs = (part[["risk"]].clip(-1, 1).round() for part in (X, DECLINED))
    card = quick().fit(three, y)
    wanted = 3 * odds(y.groupby(three["risk"]).mean())
    wanted, counts = wanted / (1 + wanted), theirs["risk"].value_counts().sort_index()
    for method in ("parcelling", "reweighting"):
        X_all, y_all, weight = infer_rejects(card, three, y, theirs, method=method, worse=3)
        assert len(X_all) == len(X) + len(theirs) * (method == "parcelling")
        declined = weight * X_all[INFERRED]
        np.testing.assert_allclose((weight - declined)[: len(X)], 1)
        np.testing.assert_allclose(declined.groupby(X_all["risk"]).sum(), counts)
        bads = (declined * y_all).groupby(X_all["risk"]).sum()
        np.testing.assert_allclose(bads, wanted * counts, atol=0.5 if method == "parcelling" else 1e-9)


def test_parcelling_is_the_same_in_any_order(card):
    first, second = (infer_rejects(card, X, y, rows, method="parcelling") for rows in (DECLINED, DECLINED[::-1]))
    assert first[1][len(X) :].tolist() == second[1][len(X) :].tolist()[::-1]


@pytest.mark.parametrize("method", METHODS)
def test_a_fit_knows_the_inferred_rows_and_measures_the_others(card, method):
    X_all, y_all, weight = infer_rejects(card, X, y, DECLINED, method=method, worse=2)
    new = quick().fit(X_all, y_all, sample_weight=weight)
    assert new.model_.record.inference == Inference(method, 2)
    assert list(new.feature_names_in_) == list(X)
    assert not any("cop" in notice or "leak" in notice for notice in new.notices_)
    assert quick().fit(X_all, y_all).card().equals(new.card())
    assert new.predict_proba(DECLINED)[:, 1].mean() > 1.1 * card.predict_proba(DECLINED)[:, 1].mean()
    summary, p = make_report(new, X_all, y_all).summary, new.predict_proba(X)[:, 1]
    wanted = {"rows": len(X), "AUC": roc_auc_score(y, p.round(9)), "log loss": log_loss(y, p)}
    assert {name: summary["metrics"][TRAINING][name] for name in wanted} == pytest.approx(wanted)
    accepted, declined, everyone = summary["sections"]["rejects"]["grids"][0]["rows"]
    assert [row[2] for row in (accepted, declined, everyone)] == [len(X), len(DECLINED), len(EVERYONE)]
    assert [accepted[4], everyone[4]] == pytest.approx([y.mean(), np.average(y_all, weights=weight)])
    watched = monitor(new, X_all, y_all).summary
    assert watched["metrics"]["AUC"] == pytest.approx(wanted["AUC"])
    of_all, of_accepted = (monitor(new, rows).summary["scores"][0]["psi"] for rows in (EVERYONE, X))
    assert of_all < (of_accepted if method == "reweighting" else 0.05 * of_accepted)  # Reweighting has only stand-ins.


def test_an_applicants_rows_stay_together(fuzzy, job):
    given = read_rows(job.model, Labelled(*fuzzy))
    for values in (given.rows.fold, read(*fuzzy[:2]).rows.fold, *given.parts.values()):
        assert (values[len(X) :: 2] == values[len(X) + 1 :: 2]).all()
    assert given.parts[HELD_OUT][len(X) :].mean() == pytest.approx(0.2, abs=0.05)
    held = given.parts[HELD_OUT][: len(X)]
    margins = replace(job.model, head=job.model.record.split.head).margin(X[held])
    assert job.metrics[HELD_OUT]["rows"] == held.sum()
    assert job.metrics[HELD_OUT]["AUC"] == pytest.approx(roc_auc_score(y[held], np.round(margins, 9)))


@pytest.mark.filterwarnings("ignore:risk is on the card as you asked")
@pytest.mark.parametrize("method", ["fuzzy", "parcelling"])
def test_more_declined_are_no_more_evidence(card, method):
    many = applicants(20_000, seed=1)[2]
    bins = {"risk": [-1, 0], "burden": [-0.5, 0.5]}
    plain, inferred = (
        quick(bins=bins, max_variables=2).fit(*rows)
        for rows in ((X, y), infer_rejects(card, X, y, many, method=method))
    )
    assert inferred.model_.record.rows <= len(X)
    for name in bins:
        ours, theirs = (next(v for v in each.variables_ if v.name == name).errors[0, :3] for each in (inferred, plain))
        np.testing.assert_allclose(ours, theirs, rtol=0.15)


@pytest.mark.parametrize(("method", "streamed"), [("fuzzy", False), ("parcelling", False), ("fuzzy", True)])
def test_held_out_rows_do_not_teach_through_the_declined(method, streamed, tmp_path):
    """The target is noise, the first card has learned it by heart, and the declined are like the accepted."""
    rng = np.random.default_rng(0)
    ours, theirs = (pd.DataFrame(rng.integers(0, 8, (rows, 10)), columns=list("abcdefghij")) for rows in (500, 3000))
    bad, settings = rng.integers(0, 2, 500), {"categorical": list(ours), "force": list(ours), "min_bin_share": 0.01}
    bins = {name: [[str(level)] for level in range(8)] for name in ours}
    first = quick(**settings, bins=bins).fit(ours, bad)
    X_all, y_all, _ = infer_rejects(first, ours, bad, theirs, method=method)
    if streamed:
        X_all.assign(bad=y_all).to_parquet(tmp_path / "all.parquet")
        X_all, y_all, settings["search_rows"] = ParquetDataset(tmp_path / "all.parquet"), "bad", 6000
    with warnings.catch_warnings(action="ignore"):
        job = fit_job(quick(**settings), X_all, y_all, tmp_path)
        edited = quick().edit(X_all, y_all, drop=["a"], model=job.model).model_
    assert roc_auc_score(bad, first.margin(ours)) > 0.68
    assert job.metrics[HELD_OUT]["AUC"] < 0.58
    assert edited.record.figures[HELD_OUT]["AUC"] < 0.58


@pytest.mark.parametrize("method", METHODS)
def test_no_column_tells_who_was_declined(card, method):
    later = X.assign(
        rate=X["noise"] + X["risk"] ** 2, fee=X["burden"].abs(), decision=np.where(X["noise"] > 0, "a", "b")
    )
    X_all, y_all, _ = infer_rejects(card, later, y, DECLINED.assign(fee=None, decision="no"), method=method, worse=4)
    usable = {*read(X_all, y_all).rows.table.columns}
    assert usable == {*X, *["decision"] * (method == "reweighting")}
    assert X_all["rate"][: len(X)].tolist() == later["rate"].tolist()


def test_cut_offs_approve_a_share_of_all_applicants(fuzzy, job):
    new = quick().choose_cutoff(*fuzzy, approval_rate=0.6, model=job.model)
    assert (new.predict(EVERYONE) == 0).mean() == pytest.approx(0.6, abs=0.04)
    above = np.unique(new.points(EVERYONE), return_counts=True)[1].cumsum()
    assert quick().choose_cutoff(*fuzzy, queue=500, model=job.model).predict(EVERYONE).sum() == above[above <= 500][-1]
    fresh, bad, declined = applicants(seed=2)
    X_all, y_all, weight = infer_rejects(new, fresh, bad, declined)
    row, approved = cutoffs(new, X_all, y_all).summary["chosen"], new.predict(X_all) == 0
    assert row["approval_rate"] == pytest.approx(np.average(approved, weights=weight))
    assert row["bad_rate"] == pytest.approx(bad[approved[: len(fresh)]].mean())
    assert row["bad_rate_with_inferred"] == pytest.approx(np.average(y_all[approved], weights=weight[approved]))
    for group in fairness(new, X_all, y_all).summary["columns"][0]["groups"]:
        inside = (X_all["home"] == group["label"]).to_numpy()
        assert group["rows"] == (fresh["home"] == group["label"]).sum()
        assert group["approved"]["value"] == pytest.approx(np.average(approved[inside], weights=weight[inside]))
    assert compare(new, "risk", X_all, y_all).summary["champion"] == pytest.approx(roc_auc_score(bad, fresh["risk"]))


def test_later_steps_measure_known_outcomes(card, fuzzy, job, tmp_path):
    new = quick().edit(*fuzzy, drop=["burden"], model=job.model).choose_grades(*fuzzy, grades=4)
    assert new.model_.edits[0]["rows"] == new.model_.record.figures[HELD_OUT]["rows"] == job.metrics[HELD_OUT]["rows"]
    assert new.model_.edits[0]["before"] == pytest.approx(job.metrics[HELD_OUT]["AUC"], abs=1e-6)
    assert compare(new, card, *fuzzy).summary["rows"] == job.metrics[HELD_OUT]["rows"]
    fresh, bad, declined = applicants(seed=3)
    wanted = roc_auc_score(bad, new.margin(fresh).round(9))
    new.refit(*infer_rejects(new, fresh, bad, declined, worse=3)).save(tmp_path / "model.json")
    record = load(tmp_path / "model.json").record
    assert (record.figures[NEW]["rows"], record.figures[NEW]["AUC"]) == (len(fresh), pytest.approx(wanted))
    assert record.inference == Inference("fuzzy", 3)
    with pytest.raises(InputError, match="infer the outcomes of this period"):
        new.refit(*applicants(seed=4)[:2])


def test_the_latest_known_outcomes_are_out_of_time(tmp_path):
    ours, theirs = X.assign(day=np.arange(len(X)) % 80), DECLINED.assign(day=np.arange(len(DECLINED)) % 160)
    first = quick(time_column="day").fit(ours, y)
    with pytest.warns(StrongvarWarning, match="of the declined applied before or after all of the accepted"):
        X_all, y_all, _ = infer_rejects(first, ours, y, theirs)
    job = fit_job(quick(time_column="day"), X_all, y_all, tmp_path)
    assert job.metrics[OUT_OF_TIME]["rows"] == pytest.approx(len(X) / 8, rel=0.15)
    assert X_all["day"][read_rows(job.model, Labelled(X_all, y_all)).parts[OUT_OF_TIME]].max() == 79
    with pytest.raises(InputError, match="would flatter a backtest"):
        backtest(first, X_all, y_all)
    with pytest.raises(InputError, match="the declined have no 'day', which is their time"):
        read(*infer_rejects(first, ours, y, DECLINED)[:2], time_column="day")


def test_copies_and_groups_are_told_by_known_outcomes(card):
    twice = infer_rejects(card, pd.concat([X, X[:300]]), pd.concat([y, y[:300]]), DECLINED)
    assert len(read(*twice[:2]).rows) == len(X) + 2 * len(DECLINED)
    X_all, y_all, _ = infer_rejects(card, X.assign(family=np.arange(len(X)) // 3), y, DECLINED)
    draw = read(X_all, y_all, group_column="family").rows.draw
    assert len(np.unique(draw)) == -(-len(X) // 3) + len(DECLINED)


def test_weights_base_rates_and_class_weights_carry_over(fuzzy, tmp_path):
    ours = X.assign(w=np.where(y, 1, 3))
    weighed = quick(weight_column="w").fit(ours, y)
    X_all, y_all, weight = infer_rejects(weighed, ours, y, DECLINED.assign(w=2))
    assert "w" not in X_all
    assert weight.sum() == pytest.approx(ours["w"].sum() + 2 * len(DECLINED))
    summary = fit_job(quick(weight_column="w"), X_all, y_all, tmp_path).report.summary
    assert load(tmp_path / "model.json").record.spec.weight_column == "w"
    assert summary["mean"] == pytest.approx(np.average(y, weights=ours["w"]))
    assert summary["sections"]["rejects"]["grids"][0]["rows"][1][2] == 2 * len(DECLINED)
    weight = infer_rejects(quick(base_rate=0.05).fit(X, y), X, y, DECLINED)[2]
    assert (np.average(y, weights=weight[: len(X)]), weight[: len(X)].min()) == pytest.approx((0.05, 1))
    balanced = infer_rejects(quick(class_weight="balanced").fit(X, y), X, y, DECLINED, worse=2)[2]
    assert balanced[len(X) :: 2].mean() == pytest.approx(fuzzy[2][len(X) :: 2].mean(), abs=0.04)
    for settings in ({"class_weight": "balanced"}, {"weight_kind": "count"}):
        summary = fit_job(quick(**settings), *fuzzy[:2], tmp_path).report.summary
        assert (summary["mean"], summary["rows"]) == (pytest.approx(y.mean()), len(X))
        assert summary["sections"]["rejects"]["grids"][0]["rows"][1][2] == len(DECLINED)


def test_any_library_and_any_classifier(card, fuzzy, tmp_path):
    for ours, theirs in ((pl.from_pandas, pa.table), (lambda x: pa.table(x.to_dict("list")), pl.from_pandas)):
        X_all, y_all, weight = infer_rejects(card, ours(X), y.to_numpy(), theirs(DECLINED), worse=2)
        assert type(X_all) is type(ours(X))
        assert pa.table(X_all).to_pydict() == fuzzy[0].to_dict("list")
    pq.write_table(X_all.append_column("bad", pa.array(y_all)), tmp_path / "all.parquet")
    streamed = quick(search_rows=1000).fit(ParquetDataset(tmp_path / "all.parquet"), "bad")
    assert streamed.predict_proba(EVERYONE)[:, 1].mean() == pytest.approx(np.average(y_all, weights=weight), abs=0.01)
    assert streamed.model_.record.rows < len(X)
    matrix, theirs, words = X.to_numpy()[:, :3], DECLINED.to_numpy()[:, :3], np.where(y, "bad", "good")
    first = StrongClassifier(max_variables=2).fit(matrix, words)
    second = StrongClassifier(max_variables=2).fit(*infer_rejects(first, matrix, words, theirs, worse=3))
    assert second.predict_proba(theirs)[:, 0].mean() > first.predict_proba(theirs)[:, 0].mean()


def test_a_history_that_the_declined_lack_feeds_no_variable(card):
    ours, theirs = X.assign(client=np.arange(len(X))), DECLINED.assign(client=len(X) + np.arange(len(DECLINED)))
    events = pd.DataFrame({"client": np.arange(len(X)).repeat(2), "paid": np.random.default_rng(0).random(2 * len(X))})
    history = {"payments": History(events, key="client")}
    new = Scorecard(n_jobs=1).fit(*infer_rejects(card, ours, y, theirs, worse=10), history=history)
    assert not any("payments" in variable.formula for variable in new.variables_)
    with pytest.raises(InputError, match="the declined have no 'client', which is the key of a history"):
        Scorecard().fit(*infer_rejects(card, ours, y, DECLINED), history=history)


def test_the_command_writes_all_that_a_fit_needs(fuzzy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(bad=y).to_csv("book.csv", index=False)
    DECLINED.rename(columns=str.upper).to_csv("declined.csv", index=False, sep=";", decimal=",")
    run("fit", "book.csv", "--target", "bad", "--scorecard", "--columns-only", "--out", "first")
    printed = run("rejects", "first", "book.csv", "declined.csv", "--worse", 2, "--out", "all.csv").output
    assert "2 times the odds" in " ".join(printed.split())
    written = pd.read_csv("all.csv")
    assert list(written) == [*X, *MARKERS, "bad"]
    pd.testing.assert_frame_equal(written[list(X)], fuzzy[0][list(X)], check_dtype=False)
    assert written[WEIGHT].sum() == pytest.approx(len(EVERYONE))
    run("fit", "all.csv", "--target", "bad", "--scorecard", "--columns-only", "--out", "second")
    record = json.loads((tmp_path / "second" / "model.json").read_text())["record"]
    assert (record["inference"]["method"], record["inference"]["worse"]) == ("fuzzy", 2)
    assert sum(figures["rows"] for figures in record["figures"].values()) == len(X)
    assert "Accepted, declined and all applicants" in (tmp_path / "second" / "report.html").read_text()
    assert "declined.csv" in refusal("rejects", "first", "book.csv", "declined.csv", "--out", "declined.csv")


def test_columns_that_the_first_card_left_out_are_read_by_each_files_marks(tmp_path):
    def extended(rows):
        at = rows.index.to_numpy()
        since = pd.Timestamp("2015-01-01") + pd.to_timedelta(at, "D")
        return rows.assign(old=1 + at / 1000, since=since, client=[f"{i // 2:020d}" for i in at])

    extended(X).to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    extended(DECLINED).to_csv(tmp_path / "d.csv", index=False, date_format="%m/%d/%Y")
    accepted, declined = (read_table(tmp_path / name) for name in ("a.csv", "d.csv"))
    events = {"events": History(extended(EVERYONE)[["client"]].assign(amount=1.0), key="client")}
    first = quick(exclude=["old", "since"]).fit(accepted, y, history=events)
    found = infer_rejects(first, accepted, y, declined, method="parcelling", history=events)[0].to_pandas()
    assert found["old"].tolist() == pytest.approx(extended(EVERYONE)["old"].tolist())
    for name in ("since", "client"):
        assert found[name].tolist() == extended(EVERYONE)[name].tolist()


def test_applicants_who_are_alike_by_chance_may_be_on_both_sides():
    ours, theirs = X.round(0), DECLINED.round(0)
    assert infer_rejects(quick().fit(ours, y), ours, y, theirs)[2].sum() == pytest.approx(len(EVERYONE))


def test_the_first_cards_dictionary_suits_the_second_though_its_weights_are_gone():
    dictionary = {"w": {"description": "The sample's weights"}, "noise": {"use": "exclude"}}
    first = quick(weight_column="w", dictionary=dictionary).fit(X.assign(w=1 + X.index % 2), y)
    X_all, y_all, _ = infer_rejects(first, X.assign(w=1 + X.index % 2), y, DECLINED)
    assert "noise" in quick(dictionary=dictionary).fit(X_all, y_all).left_out_
    unnoted = X_all.to_dict("list")
    assert "noise" in quick(dictionary=dictionary, weight_column="w").fit(unnoted, y_all.to_numpy()).left_out_


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"method": "hard"}, "must be 'fuzzy', 'parcelling' or"),
        ({"worse": 0}, "must be a factor on the odds"),
        ({"worse": float("nan")}, "must be a factor on the odds"),
        ({"X_declined": DECLINED[:0]}, "in the declined rows, there is no applicant"),
        ({"X_declined": DECLINED.drop(columns="risk")}, "'risk' is missing, and the model reads it"),
        ({"X_declined": DECLINED.assign(risk=None)}, "'risk' is blank, and the model reads it"),
        ({"X_declined": DECLINED.assign(**{WEIGHT: 1})}, "inferred already"),
        ({"X_declined": EVERYONE}, f"{len(X):,} of the 2,400 declined rows are those of accepted applicants"),
        ({"y": 0 * y}, "the accepted applicants are all good"),
    ],
)
def test_bad_input_is_named(card, changes, words):
    with pytest.raises(InputError, match=words):
        infer_rejects(card, **{"X": X, "y": y, "X_declined": DECLINED} | changes)


def test_rows_that_lost_their_meaning_are_refused(card, fuzzy):
    X_all, y_all, _ = fuzzy
    with pytest.raises(InputError, match=f"lack the column '{WEIGHT}'"):
        read(X_all.drop(columns=WEIGHT), y_all)
    with pytest.raises(InputError, match="would overrule the inferred outcomes"):
        read(X_all, y_all, base_rate=0.1)
    with pytest.raises(InputError, match="a fit needs the accepted applicants too"):
        read(X_all[len(X) :], y_all[len(X) :])
    with pytest.raises(InputError, match="did not learn from these inferred outcomes"):
        quick().edit(X_all, y_all, drop=["burden"], model=card.model_)
    with pytest.raises(InputError, match="only known outcomes can measure a model"):
        make_report(card, X_all[len(X) :], y_all[len(X) :])
