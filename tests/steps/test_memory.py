"""A model means the same by every route, and keeps its settings and warnings through every step."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import (
    History,
    InputError,
    Scorecard,
    StrongClassifier,
    StrongRegressor,
    StrongvarWarning,
    fit_job,
    load,
    make_report,
    monitor,
)
from strongvar.model import dumps, loads
from strongvar.steps import editing
from tests.applicants import applicants, draw
from tests.cli.running import run
from tests.event_logs import LATE, borrowers, payments_history
from tests.policies import policies

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")

KINDS = [Scorecard, StrongClassifier]
SAVED = Path(__file__).parent.parent / "model" / "saved"


def plain(seed, shift=0.0, slope=1.0, rows=4000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    return X, draw(slope * X.a + X.b + shift - 2, rng)


def reloaded(estimator):
    return loads(dumps(estimator.model_))


@pytest.mark.parametrize("settings", [{"base_rate": 0.02}, {"weight_column": "w"}, {"class_weight": "balanced"}])
def test_a_refit_of_a_saved_card_keeps_its_base_rate_and_weights(settings):
    (X, y), (later, truth) = ((X.assign(w=np.where(y, 1.0, 10.0)), y) for X, y in (plain(0), plain(1)))
    card = Scorecard(columns_only=True, exclude=["w"], **settings).fit(X, y).choose_cutoff(X, y, approval_rate=0.8)
    before = card.predict(later).mean()
    assert Scorecard().refit(later, truth, model=reloaded(card)).predict(later).mean() == pytest.approx(
        before, abs=0.04
    )


def test_a_refit_without_the_weights_says_so():
    X, y = plain(0)
    with pytest.warns(StrongvarWarning, match="fitted with weights"):
        Scorecard().fit(X, y, 1 + 9 * (y == 0)).refit(*plain(1))


def test_a_cutoff_counts_applicants_under_class_weights():
    X, y = plain(0)
    card = Scorecard(class_weight="balanced").fit(X, y).choose_cutoff(X, y, approval_rate=0.8)
    approved = card.predict(X) == 0
    assert approved.mean() == pytest.approx(0.8, abs=0.03)
    assert (
        f"{approved.mean():.1%} of the training rows, with a bad rate of {y[approved].mean():.1%}"
        in card.model_.edits[0]["edit"]
    )
    assert not monitor(card, plain(1)[0]).summary["alarm"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("edit", [{"drop": ["b"]}, {"bins": {"a": [0]}}, {"add": ["a * c"]}])
def test_a_model_with_a_base_rate_is_edited_and_keeps_it(kind, edit):
    X, y = plain(0)
    model = kind(base_rate=0.05, columns_only=True, ban=["a * b"]).fit(X, y).edit(X, y, **edit)
    assert np.average(
        model.predict_proba(X)[:, 1], weights=np.where(y, 0.05 / y.mean(), 0.95 / (1 - y.mean()))
    ) == pytest.approx(0.05, abs=0.004)
    with pytest.raises(InputError, match="the fit banned it"):
        kind().edit(X, y, add=["b * a"], model=reloaded(model))


def test_an_encoding_and_a_map_can_be_dropped():
    rng = np.random.default_rng(0)
    X, shop = pd.DataFrame({"a": rng.normal(size=4000)}), rng.integers(0, 300, 4000)
    X = X.assign(shop=[f"s{k}x" for k in shop], lat=rng.uniform(51, 52, 4000), lon=rng.uniform(-1, 1, 4000))
    y = draw(X.a + rng.normal(size=300)[shop] + 2 * np.sin(9 * X.lat) * np.cos(4 * X.lon) - 1, rng)
    model = StrongClassifier().fit(X, y).edit(X, y, drop=["shop"]).edit(X, y, drop=["lat"])
    assert [column.name for column in reloaded(model).needed] == ["a"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("edit", [{"drop": ["c"]}, {"bins": {"a": [-1, -0.4, 0, 0.4, 1]}}, {"add": ["a * b"]}])
@pytest.mark.parametrize("table", ["old", "new"])
def test_an_edit_keeps_what_a_refit_learned(kind, edit, table):
    old, new, X = plain(0), plain(1, 1.0, 2.0, 8000), plain(2, 1.0, 2.0, 8000)[0]
    model = kind(columns_only=True, force=["c"]).fit(*old).refit(*new)
    rate, strength = model.predict_proba(X)[:, 1].mean(), model.contributions(X).a.std()
    model.edit(*{"old": old, "new": new}[table], **edit)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(rate, abs=0.015)
    assert model.contributions(X).a.std() == pytest.approx(strength, rel=0.12)
    assert not monitor(model, X).summary["alarm"]


def test_the_rule_for_blanks_reaches_a_variable_that_is_added_later():
    X, y = applicants(4000)
    X["income"] = X.income.mask((y == 0) & (np.arange(4000) % 5 == 0))
    card = Scorecard(columns_only=True).fit(X, y).edit(X, y, blanks="capped").edit(X, y, add=["debt / income"])
    assert card.contributions(X.assign(income=np.nan))["debt / income"].min() >= 0


def test_points_by_hand_outlast_other_bins_and_can_be_loosened(monkeypatch):
    X, y = plain(0)
    card = Scorecard(bins={"a": [-1, 0, 1], "b": [-1, 0, 1]}).fit(X, y).edit(X, y, points={"a": {-5: 7}})
    free = card.edit(X, y, bins={"a": [-1, 1]}).points(X)
    assert {row["bin"]: row["points"] for row in card.card().to_pylist() if row["variable"] == "a"}["[-inf, -1)"] == 7
    monkeypatch.setattr(editing, "fit_tables", lambda *given: pytest.fail("points by hand refit nothing"))
    assert (card.edit(X, y, points={"b": {"at most": 1}}).points(X) != free).any()
    assert (card.edit(X, y, points={"b": {"at most": 999}}).points(X) == free).all()


def test_a_model_demands_only_the_histories_that_it_still_reads():
    X, y, payments = borrowers()
    history = payments_history(payments)
    model = (
        StrongClassifier(time_column="applied_at").fit(X, y, history=history).edit(X, y, drop=[LATE], history=history)
    )
    assert not model.model_.histories and list(make_report(model, X[["income"]], y).summary["metrics"]) == ["training"]


def test_a_banned_aggregate_leaves_its_place_to_another():
    (X, y, payments), (later, truth, further) = borrowers(), borrowers(1)
    model = StrongClassifier(time_column="applied_at", ban=[LATE]).fit(X, y, history=payments_history(payments))
    assert LATE not in " ".join(variable.formula for variable in model.variables_)
    assert roc_auc_score(truth, model.margin(later, history={"payments": further})) > 0.75


@pytest.mark.parametrize("text", ["mean(payments.amont, 90d)", "income / max(payments.amont)", "payments.amont"])
def test_a_ban_of_a_misspelt_column_of_events_is_an_error(text):
    X, y, payments = borrowers()
    with pytest.raises(InputError, match=r"amont'.* is no column; the nearest"):
        StrongClassifier(time_column="applied_at", ban=[text]).fit(X, y, history=payments_history(payments))


def test_a_warning_heads_every_later_report_while_it_applies(tmp_path):
    X, y, payments = borrowers()
    X["recovered"] = np.where(y & (np.arange(len(y)) % 5 > 0), X.income + 1, 0)
    history = {"payments": History(payments, key="customer_id")}
    model = fit_job(
        StrongClassifier(numeric=["applied_at"], formulas=["count(payments)"]), X, y, tmp_path, history=history
    ).model
    edited = StrongClassifier().choose_cutoff(X, y, approval_rate=0.5, model=model, history=history)
    report = make_report(reloaded(edited), X, y, history=history)
    assert report.summary["leaks"] == ["recovered"] and report.html.index("later events") < report.html.index(
        'class="lead"'
    )
    readers = [variable.name for variable in edited.variables_ if "recovered" in variable.columns]
    summary = make_report(edited.edit(X, y, drop=readers, history=history), X, y, history=history).summary
    assert not summary["leaks"] and len(summary["warnings"]) == 1


def test_a_card_asks_which_class_is_bad():
    X, bad = plain(0, -1.5)
    with pytest.warns(StrongvarWarning, match="which class is bad.*pos_label"):
        card = Scorecard().fit(X, 1 - bad)
    assert (card.points(X) == Scorecard().fit(X, bad).points(X)).all()
    assert "which class is bad" in make_report(reloaded(card), X, 1 - bad).summary["warnings"][0]
    for step in (
        lambda: Scorecard(monotone={"a": -1}).fit(X, 1 - bad),
        lambda: StrongClassifier().fit(X, 1 - bad).choose_cutoff(X, 1 - bad, score=0.5),
    ):
        with pytest.raises(InputError, match="which class is bad"):
            step()
    assert StrongClassifier(pos_label=1).fit(X, 1 - bad).choose_cutoff(X, 1 - bad, score=0.5).model_.cutoff == 0.5
    assert Scorecard().fit(X, np.where(bad, "good", "bad")).model_.head.event == 0


def test_the_saved_model_reads_each_column_as_the_command_printed(tmp_path):
    rng, rows = np.random.default_rng(0), 3000
    X, y = plain(0, rows=rows)
    for name in (names := [f"income{k}" for k in range(12)]):
        X[name] = np.where(
            rng.random(rows) < 0.15, rng.choice([908526, 916148], rows), rng.lognormal(14, 0.8, rows).astype(int)
        )
        X.loc[rng.choice(rows, 4, replace=False), name] = -np.arange(1, 5) * 90_001
    X.assign(bad=y).to_csv(tmp_path / "loans.csv", index=False)
    printed = run(
        "fit", tmp_path / "loans.csv", "--target", "bad", "--max-rounds", "1", "--out", tmp_path / "out"
    ).output
    numbers = " ".join(re.findall(r"\n  number[^:]*:([^:]*)(?=\n)", printed)).replace(",", " ").split()
    assert {c.name for c in load(tmp_path / "out/model.json").columns if c.kind == "number"} & {*names} == {
        *numbers
    } & {*names}


def test_a_loading_restores_the_total_of_large_claims_through_every_step(tmp_path):
    X, y, _ = policies("gamma")
    y[:3] = y.sum() / 6
    outcome = fit_job(StrongRegressor(loss="gamma", exposure_column="years"), X, y, tmp_path)
    edited = StrongRegressor().edit(X, y, bins={"age": [35, 50]}, model=outcome.model).model_
    for model in (outcome.model, edited):
        assert model.predict(X).sum() == pytest.approx(y.sum(), rel=1e-3)
        assert sum("a loading of" in notice.text for notice in model.notices) == 1


@pytest.mark.parametrize("name", ["drafted", "approved", "refitted", "counts", "history"])
def test_a_file_of_format_2_keeps_its_scores_and_its_reasons(name):
    stored, model = (
        json.loads((SAVED / "version_2_scores.json").read_text("utf-8"))[name],
        load(SAVED / f"version_2_{name}.json"),
    )
    for opened in (model, loads(dumps(model))):
        for record, outputs in zip(stored["records"], stored["outputs"], strict=True):
            assert opened.predict_record(record, opened.includes) == {
                key: pytest.approx(x, rel=1e-12) if isinstance(x, float) else x for key, x in outputs.items()
            }


def test_a_card_of_format_2_is_edited_with_all_that_it_had():
    X, y = applicants(2000)
    X["w"] = 1 + (X.visits > 5)
    drafted, approved = (load(SAVED / f"version_2_{name}.json") for name in ("drafted", "approved"))
    summary = make_report(drafted, X, y).summary
    assert (summary["judged"], summary["unseen"], summary["fairness"][0]["column"]) == ("training", "held-out", "calls")
    assert not approved.record.unseen  # Its later steps measured it on rows that chose it.
    card = (
        Scorecard()
        .edit(X, y, drop=["noise"], model=approved)
        .refit(*(lambda X, y: (X.assign(w=1), y))(*applicants(500, 1)))
    )
    model = reloaded(card)
    assert (model.cutoff, model.wording, model.edits[:3]) == (550, approved.wording, approved.edits)
    assert max(row["points"] for row in card.card().to_pylist() if row["variable"] == "score") <= 20
    assert card.predict_proba(X)[:, 1].mean() == pytest.approx(approved.predict_proba(X)[:, 1].mean(), abs=0.01)


def test_monitoring_takes_the_fits_target_weights_and_skipped_labels(tmp_path):
    for name, seed in (("old", 0), ("new", 1)):
        rng = np.random.default_rng(seed)
        rows = pd.DataFrame({"x": rng.normal(size=6000)})
        bad = draw(rows.x - 1, rng)
        rows = rows.assign(w=np.where(bad, 1, 5), bad=np.where(rng.random(6000) < 0.05, "indet", bad.astype(str)))
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    flags = "--target", "bad", "--skip-label", "indet", "--weight-column", "w"
    run("fit", tmp_path / "old.csv", *flags, "--out", tmp_path / "out")
    printed = run("monitor", tmp_path / "out", tmp_path / "new.csv").output
    assert "labelled rows" in printed and printed.endswith("no alarm\n")
    rows = rows[rows.bad != "indet"]
    assert not monitor(load(tmp_path / "out/model.json"), rows, rows.bad.astype(int)).summary["alarm"]


def test_words_are_learned_again_where_the_search_tried_more_than_it_kept(tmp_path):
    rng = np.random.default_rng(0)
    words, effects = np.array(["".join(w) for w in rng.choice([*"abcdefghiklmnop"], (900, 6))]), rng.normal(0, 0.6, 900)
    said = rng.integers(0, 900, (6000, 12))
    rows, bad = pd.DataFrame({"note": [" ".join(row) for row in words[said]]}), draw(effects[said].sum(axis=1), rng)
    model = fit_job(StrongClassifier(), rows[:5000], bad[:5000], tmp_path).model
    assert roc_auc_score(bad[5000:], model.margin(rows[5000:])) > 0.72
