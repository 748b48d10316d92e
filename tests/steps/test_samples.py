"""A figure is called held-out only if its rows chose nothing in the model, and the samples stay with the model."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_tweedie_score, roc_auc_score

from strongvar import (
    InputError,
    Scorecard,
    StrongClassifier,
    StrongRegressor,
    StrongvarWarning,
    compare,
    cutoffs,
    fit_job,
    load,
    make_report,
)
from strongvar.datasets.streaming import ParquetDataset
from strongvar.model import dumps
from strongvar.steps.rows import Labelled, read_rows
from strongvar.training.fingerprints import overlap
from tests.applicants import applicants, draw
from tests.cli.running import refusal, run

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def weak(rows, seed):
    """Many weak columns and a category, which a card of few rows overfits."""
    rng, dealers = np.random.default_rng(seed), np.random.default_rng(99).normal(0, 0.4, 80)
    X, dealer = pd.DataFrame(rng.normal(size=(rows, 40)).round(2)).add_prefix("b"), rng.integers(0, 80, rows)
    y = draw(-1.6 + 0.15 * X.iloc[:, :20].sum(axis=1) + dealers[dealer], rng)
    return X.assign(dealer=[f"D{k}" for k in dealer], idle=[f"I{k}" for k in rng.integers(0, 120, rows)]), y


(X, y), (LATER, later_y) = weak(2000, 0), weak(6000, 1)


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    return fit_job(Scorecard(), X, y, tmp_path_factory.mktemp("draft")).model


def line(sample, printed):
    return re.search(rf"^{sample} +([\d,]+) +([\d.]+)", printed, re.MULTILINE).groups()


def test_a_validation_file_is_given_once_and_measures_every_later_step(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    X.assign(bad=y).to_csv("data/develop.csv", index=False)
    LATER.assign(bad=later_y).to_csv("data/later.csv", index=False)
    first = run(
        "fit", "data/develop.csv", "--target", "bad", "--scorecard", "--validation", "data/later.csv", "--out", "a"
    ).output
    (tmp_path / "data").rename(tmp_path / "moved")
    cut = run("cutoff", "a", "moved/develop.csv", "--approval-rate", "0.7", "--out", "b").output
    assert line("validation", cut) == line("validation", first) and "held-out" not in cut
    assert "of the validation rows" in load("b/model.json").edits[-1]["edit"]
    run("edit", "b", "moved/develop.csv", "--drop", load("b/model.json").variables[0].name, "--out", "c")
    old, new = load("b/model.json"), load("c/model.json")
    truths = [roc_auc_score(later_y, -model.points(LATER)) for model in (old, new)]
    cost = new.edits[-1]
    assert (cost["sample"], [cost["before"], cost["after"]]) == ("validation", pytest.approx(truths, abs=1e-5))
    assert new.record.figures["validation"]["AUC"] == pytest.approx(truths[1])
    approved = [(model.predict(LATER) == 0) for model in (old, new)]
    assert [cost["approval_rate_before"], cost["approval_rate_after"]] == pytest.approx(
        [a.mean() for a in approved], abs=1e-5
    )
    assert cost["bad_rate_after"] == pytest.approx(later_y[approved[1]].mean(), abs=1e-5)

    X.assign(bad=y)[:500].to_csv("moved/later.csv", index=False)
    printed = run("edit", "b", "moved/develop.csv", "--blanks", "worst", "--out", "d").output
    assert "no longer those that measured" in printed and "validation, before edit 2" in printed
    assert not load("d/model.json").record.unseen


@pytest.mark.parametrize("streamed", [False, True])
def test_the_out_of_time_period_is_chosen_once(streamed, tmp_path):
    rows, truth = applicants(6000)
    rows["day"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 365, 6000), "D")
    rows.assign(y=truth).to_parquet(tmp_path / "rows.parquet")
    table = (ParquetDataset(tmp_path / "rows.parquet"), "y") if streamed else (rows, truth)
    model = fit_job(Scorecard(time_column="day", search_rows=2500), *table, tmp_path, out_of_time="2023-10-01").model
    shuffled = rows.sample(frac=1, random_state=0)
    card = Scorecard().edit(shuffled, truth[shuffled.index], drop=["region"], model=model)
    late = rows.day >= "2023-10-01"
    assert (card.model_.edits[0]["sample"], card.model_.edits[0]["rows"]) == ("out-of-time", late.sum())
    assert card.model_.record.figures["out-of-time"]["AUC"] == pytest.approx(card.model_.edits[0]["after"], abs=1e-5)
    card.choose_cutoff(rows, truth, bad_rate=0.15)
    chosen = cutoffs(card, rows, truth).summary["chosen"]
    assert chosen["approval_rate"] == pytest.approx((card.predict(rows[late]) == 0).mean())


@pytest.mark.parametrize(
    ("settings", "start", "message"),
    [
        ({}, "2023-10-01", "needs a `time_column`"),
        ({"time_column": "t"}, 5000, "leaves 0 rows"),
        ({"time_column": "t"}, 3, "too few"),
    ],
)
def test_a_period_that_cannot_be_names_its_cause(settings, start, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fit_job(Scorecard(**settings), X.assign(t=range(2000)), y, tmp_path, out_of_time=start)


def test_a_model_that_has_seen_all_rows_gives_no_held_out_figure(tmp_path):
    Scorecard().fit(X, y).save(tmp_path / "card.json")
    X.assign(bad=y).to_csv(tmp_path / "loans.csv", index=False)
    printed = run(
        "report", tmp_path / "card.json", tmp_path / "loans.csv", "--target", "bad", "--out", tmp_path / "o"
    ).output
    assert (
        line("training", printed)[0] == "2,000"
        and "held-out" not in printed
        and "has seen all" in " ".join(printed.split())
    )
    assert "--target" in refusal("report", tmp_path / "card.json", tmp_path / "loans.csv", "--out", tmp_path / "o")


@pytest.mark.parametrize("saved", ["shuffled", "single precision", "only what it reads", "with more rows"])
def test_its_table_is_known_however_it_was_saved(draft, saved):
    rows = X.assign(y=y)
    rows = {
        "shuffled": rows.sample(frac=1, random_state=1),
        "single precision": rows.astype(dict.fromkeys(X.columns[:40], "float32")),
        "only what it reads": rows[["y", *(column.name for column in draft.needed)]],
        "with more rows": pd.concat([rows, LATER.assign(y=later_y)[:300]], ignore_index=True),
    }[saved]
    summary = make_report(draft, rows.drop(columns="y"), rows.y).summary
    assert summary["judged"] == "held-out" and summary["metrics"].items() >= draft.record.figures.items()
    assert summary["cutoffs"]["table"][-1]["bad_rate"] == pytest.approx(y.mean(), abs=0.002)


@pytest.mark.parametrize(
    ("seen", "words"), [(0, "has not seen"), (800, "About [34]\\d% of"), (2000, "All of the given")]
)
def test_other_rows_are_told_by_their_share_of_training_rows(draft, seen, words):
    rows = pd.concat([X.assign(y=y)[: min(seen, 1500)], LATER.assign(y=later_y)[: 2000 - seen]]).sample(
        frac=1, random_state=0
    )
    summary = make_report(draft, rows.drop(columns="y"), rows.y).summary
    assert summary["unseen"] == "held-out" and summary["metrics"]["held-out"] == draft.record.figures["held-out"]
    assert summary["judged"] == "given" and re.search(words, summary["note"])


def test_training_rows_are_never_called_held_out(tmp_path):
    card = Scorecard().fit(X, y)
    assert list(make_report(card, X, y, X[:800], y[:800]).summary["metrics"]) == ["training", "given"]
    mixed = pd.concat([X[:1500], LATER[:1500]]), np.append(y[:1500], later_y[:1500])
    truth = roc_auc_score(later_y, card.margin(LATER))
    assert make_report(card, X, y, *mixed).summary["metrics"]["held-out"]["AUC"] == pytest.approx(truth, abs=0.05)
    with pytest.warns(StrongvarWarning, match="among the training rows"):
        assert not fit_job(Scorecard(), X, y, tmp_path, validation=(X[:800], y[:800])).model.record.unseen


def test_the_record_of_the_rows_is_small_and_names_nobody():
    rows, truth = applicants(40_000)
    record = json.loads(dumps(Scorecard(columns_only=True).fit(rows, truth).model_))["record"]
    assert len(json.dumps(record["seen"])) < 10_000
    model = Scorecard(columns_only=True).fit(X, y).model_

    _, lacked = overlap(model.record.seen[0], read_rows(model, Labelled(LATER, later_y)).rows)
    assert 0.25 < 1 - lacked.mean() < 0.32


@pytest.mark.parametrize("kind", ["measured", "fitted on all"])
def test_noise_shows_no_gain(draft, kind):
    model = draft if kind == "measured" else Scorecard().fit(X, y).model_
    chosen = next(v for v in Scorecard(force=["idle"]).fit(X, y).variables_ if v.name == "idle").cells
    groups = [chosen.levels_in(group) for group in range(chosen.count)]
    for edit in ({"add": ["idle"]}, {"bins": {"idle": groups}}):
        new = Scorecard().edit(X, y, model=model, **edit)
        (cost,), truth = new.model_.edits, np.subtract(*(roc_auc_score(later_y, m.margin(LATER)) for m in (new, model)))
        assert truth < 0 and cost["after"] - cost["before"] < truth + cost["reach"]


def test_new_rows_of_the_same_number_are_scored_by_the_given_model():
    def month(seed):
        rng = np.random.default_rng(seed)
        shop = rng.integers(0, 300, 5000)
        return pd.DataFrame({"shop": [f"s{k}x" for k in shop], "old": rng.random(5000)}), draw(
            rng.normal(size=300)[shop] - 1, rng
        )

    model, (rows, truth) = StrongClassifier(exclude=["old"], columns_only=True).fit(*month(0)), month(1)
    assert compare(model, "old", rows, truth).summary["challenger"] == pytest.approx(
        roc_auc_score(truth, model.margin(rows))
    )
    assert compare(model, "old", *month(0)).summary["sample"] == "training"


def test_two_versions_are_compared_on_the_rows_that_both_set_aside(draft):
    new = Scorecard().edit(X, y, drop=[draft.variables[0].name], model=draft).model_
    found = compare(new, draft, X, y).summary
    assert [found["champion"], found["challenger"]] == pytest.approx(
        [new.edits[0]["before"], new.edits[0]["after"]], abs=1e-5
    )
    assert "champion has seen" in " ".join(compare(new, Scorecard().fit(X, y), X, y).summary["notes"])


def test_after_a_refit_the_headline_is_of_the_new_rows_before_it(draft):
    card = Scorecard().refit(LATER, later_y, model=draft)
    record = card.model_.record
    assert list(record.figures) == ["new"] and list(record.earlier) == ["held-out, before refit 1"]
    assert record.figures["new"]["AUC"] == pytest.approx(roc_auc_score(later_y, -draft.points(LATER)))
    summary = make_report(card.choose_cutoff(LATER, later_y, approval_rate=0.5), LATER, later_y).summary
    assert summary["metrics"] == record.figures and "before it learned" in summary["note"]


def test_an_exposure_on_one_side_decides_no_comparison():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(18, 80, 8000), "years": rng.uniform(0.05, 3, 8000)})
    claims = rng.poisson(rows.years * np.where(rows.age < 30, 0.9, 0.3))
    pair = [StrongRegressor(loss="poisson", exposure_column=c).fit(rows[:4000], claims[:4000]) for c in ("years", None)]
    truths = [d2_tweedie_score(claims[4000:], model.predict(rows[4000:]), power=1) for model in pair]
    for way in (1, -1):
        found = compare(*pair[::way], rows[4000:], claims[4000:]).summary
        assert [found["challenger"], found["champion"]] == pytest.approx(truths[::way])


@pytest.mark.parametrize("other", ["labels", "rows", "weights"])
def test_a_refit_on_seen_rows_keeps_the_figures_only_if_it_learns_nothing(draft, other):
    assert Scorecard().refit(X, y, model=draft).model_.record.figures == draft.record.figures
    rows = {
        "labels": (X, np.where(X.b0 < -1, 1, y)),
        "rows": (X[:1200], y[:1200]),
        "weights": (X, y, np.where(X.b0 > 0, 9, 1)),
    }
    with pytest.warns(StrongvarWarning, match="held-out figures are now those of an earlier version"):
        record = Scorecard().refit(*rows[other], model=draft).model_.record
    assert not record.unseen and [*record.earlier] == ["held-out, before refit 1"]


def test_an_edit_leaves_appended_rows_to_the_next_refit(draft):
    both, drop = (pd.concat([X, LATER]), np.append(y, later_y)), [draft.variables[0].name]
    card, alone = (Scorecard().edit(*rows, drop=drop, model=draft) for rows in (both, (X, y)))
    assert card.model_.record.figures["held-out"] == pytest.approx(alone.model_.record.figures["held-out"], rel=1e-3)
    assert card.refit(*both).model_.record.figures["new"]["rows"] == len(LATER)


def test_an_edit_renews_the_figure_of_a_refit_on_the_new_rows_alone(draft):
    both, drop = (pd.concat([X, LATER]), np.append(y, later_y)), [draft.variables[0].name]
    found = [
        Scorecard().refit(*rows, model=draft).edit(*both, drop=drop).model_.record.figures["new"]
        for rows in (both, (LATER, later_y))
    ]
    assert found[1] == pytest.approx(found[0], rel=1e-3) and found[1]["rows"] == len(LATER)
    with pytest.warns(StrongvarWarning, match="on the earlier rows followed by those of the refit"):
        Scorecard().refit(LATER, later_y, model=draft).edit(X, y, drop=drop)


def test_the_validation_file_is_found_from_a_later_months_folder(tmp_path):
    (tmp_path / "may").mkdir()
    for name, rows in (
        ("a", X.assign(bad=y)),
        ("v", LATER.assign(bad=later_y)[:3000]),
        ("may/b", LATER.assign(bad=later_y)[3000:]),
    ):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    run("fit", tmp_path / "a.csv", "--target", "bad", "--validation", tmp_path / "v.csv", "--out", tmp_path / "1")
    assert (
        line("validation", run("refit", tmp_path / "1", tmp_path / "may/b.csv", "--out", tmp_path / "2").output)[0]
        == "3,000"
    )


@pytest.mark.parametrize("force", [[], ["fad"]])
def test_a_variable_that_all_rows_leave_without_points_goes_unless_it_was_forced(force, tmp_path):
    rng, day = np.random.default_rng(0), np.arange(4000) // 10
    X = pd.DataFrame({"day": day, "risk": rng.normal(size=4000).round(2), "fad": rng.integers(0, 2, 4000)})
    y = (X.risk + np.where(day < 350, 0.5, -5) * (X.fad - 0.5) + rng.logistic(size=4000) > 1).astype(int)
    card = Scorecard(time_column="day", columns_only=True, force=force)
    job = fit_job(card, X, y, tmp_path)
    assert [variable.name for variable in job.model.variables] == ["risk", *force]
    # The rows set aside told that it fails, so their figures still pay for it.
    assert "fad" in [variable.name for variable in job.model.record.split.head.variables]
    assert ("earns no points" in job.model.record.note) != bool(force)
    edited = card.edit(X, y, bins={"risk": [-1, 0, 1]}, model=load(tmp_path / "model.json")).model_
    assert edited.record.edits[-1].cost.sample == "out-of-time"
