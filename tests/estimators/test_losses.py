"""Counts, amounts and fractions, with and without an exposure."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, TweedieRegressor
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

from strongvar import InputError, ModelFileError, StrongRegressor, fit_job, load, make_report, monitor
from strongvar.datasets.streaming import ParquetDataset
from strongvar.formula import Levels, Source
from strongvar.gam import additive
from strongvar.gam.families import family_for
from strongvar.gam.objective import Objective
from strongvar.gam.terms import Term
from strongvar.model import dumps, loads
from strongvar.table.losses import Loss
from strongvar.training.passes import MemorySource
from strongvar.training.threads import Threads
from tests.cli.running import run
from tests.policies import LOSSES, POWERS, policies
from tests.states import training_of


def fitted(loss, rows=6000, **settings):
    X, y, _ = policies(loss, rows)
    return StrongRegressor(loss=loss, exposure_column="years", **settings).fit(X, y)


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_finds_the_true_mean_and_keeps_to_its_range(loss, tmp_path):
    fitted(loss).save(tmp_path / "model.json")
    model, (X, _, truth) = load(tmp_path / "model.json"), policies(loss, seed=1)
    assert {name for variable in model.variables for name in variable.columns} >= {"age", "region"}
    assert np.mean(np.abs(model.predict(X) / truth - 1)) < 0.12
    extreme = model.predict(X.assign(age=X.age * 1e9 - 4e10)) / X.years
    assert extreme.min() > 0 and (loss != "fraction" or extreme.max() < 1)
    np.testing.assert_allclose(model.predict(X.assign(years=2 * X.years)), 2 * model.predict(X))


@pytest.mark.parametrize("loss", LOSSES)
def test_given_bins_without_a_penalty_it_is_scikit_learns_glm(loss, monkeypatch):
    monkeypatch.setattr(additive, "_TOLERANCE", 0)
    X, y, _ = policies(loss, 2000)
    X = X[["region", "years"]].assign(band=pd.cut(X.age, 4).cat.codes.map("b{}".format))
    rows = training_of(StrongRegressor(loss=loss, exposure_column="years"), X, y).rows
    objective = Objective.on(rows, family_for(0, rows_loss := Loss(loss)))
    cells = [Levels((Source((), name),), tuple(sorted(set(X[name])))) for name in ("region", "band")]
    terms = [Term(c, np.zeros((1, c.size)), lambda_=1e-9, trend_variances=np.zeros(1)) for c in cells]
    model = additive.Additive(MemorySource(rows, Threads(1)), objective, terms, np.zeros(1))
    model.converge(100)
    margins = model.request().margins(rows)[0] + objective.centre
    design, rate = pd.get_dummies(X[["region", "band"]], drop_first=True).to_numpy(float), y / X.years
    if rows_loss.name == "fraction":
        both = np.vstack([design, design]), np.repeat([1, 0], len(X)), np.concatenate([y, X.years - y])
        expected = (
            LogisticRegression(C=np.inf, tol=1e-12, solver="newton-cholesky").fit(*both).decision_function(design)
        )
    else:
        glm = TweedieRegressor(power=POWERS[loss], link="log", alpha=0, tol=1e-12, solver="newton-cholesky")
        expected = np.log(glm.fit(design, rate, X.years).predict(design))
    np.testing.assert_allclose(margins, expected, atol=2e-4)


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_the_units_of_target_and_exposure_change_only_the_base_rate(loss):
    X, y, _ = policies(loss)
    other = StrongRegressor(loss=loss, exposure_column="years").fit(X.assign(years=X.years * 512), y * 1024)
    ratio = other.predict(X.assign(years=X.years * 512)) / fitted(loss).predict(X)
    np.testing.assert_allclose(ratio, 1024, rtol=0.08)


@pytest.mark.parametrize("loss", ["poisson", "tweedie", "gamma"])
def test_the_report_and_the_monitor_give_scikit_learns_deviance(loss):
    model, (X, y, _), (X_new, y_new, _) = fitted(loss), policies(loss), policies(loss, seed=1)
    report, rates = make_report(model, X, y, X_new, y_new), (y_new / X_new.years, model.predict(X_new) / X_new.years)
    how = {"sample_weight": X_new.years, "power": POWERS[loss]}
    for figures in (report.summary["metrics"]["held-out"], monitor(model, X_new, y_new).summary["metrics"]):
        assert figures["deviance explained"] == pytest.approx(d2_tweedie_score(*rates, **how))
        assert figures["deviance"] == pytest.approx(mean_tweedie_deviance(*rates, **how))
        assert figures["observed / predicted"] == pytest.approx(y_new.sum() / model.predict(X_new).sum())
        assert figures["rows"] == len(X_new) and 0.15 < figures["Gini"] < 0.5
    assert "Lorenz curve" in report.html and "Multiplier" in report.html and "training" in report.summary["metrics"]


def test_intervals_of_multipliers_cover_the_truth_about_as_often_as_they_say():
    misses = []
    for seed in range(8):
        X, y, _ = policies("tweedie", 3000, seed)
        model = StrongRegressor(
            loss="tweedie", exposure_column="years", bins={"region": [["a"], ["b"], ["c"]]}, max_rounds=1
        )
        region = next(v for v in model.fit(X, y).variables_ if v.name == "region")
        truth = np.array([0, 0.5, -0.4]) - region.shares[:3] @ [0, 0.5, -0.4]
        misses += [not line.low <= true <= line.high for line, true in zip(region.lines(), truth, strict=True)]
    assert np.mean(misses) < 0.2


def test_constraints_stages_refits_and_streams_take_the_loss(tmp_path):
    (X, y, truth), (X_new, y_new, _) = policies("poisson"), policies("poisson", seed=1)
    held = fitted("poisson", monotone={"age": 1}, force=["age"])
    assert (held.predict(X.assign(age=X.age + 5)) >= held.predict(X) * (1 - 1e-12)).all()
    X.assign(claims=y).to_parquet(tmp_path / "policies.parquet")
    settings = {"loss": "poisson", "exposure_column": "years"}
    streamed = StrongRegressor(search_rows=1500, **settings).fit(
        ParquetDataset(tmp_path / "policies.parquet"), "claims"
    )
    refitted = StrongRegressor().refit(X_new, y_new, model=loads(dumps(streamed.model_)))
    job = fit_job(StrongRegressor(**settings), X, y, tmp_path).model
    for model in (
        streamed,
        refitted,
        job,
        *(fitted("poisson", stages=[f"columns:{s}"]) for s in ("lasso", "stepwise")),
    ):
        assert np.mean(np.abs(model.predict(X) / truth - 1)) < 0.12


def test_the_command_takes_a_loss_for_a_target_that_would_pass_for_classes(tmp_path):
    X, y, _ = policies("poisson")
    X.assign(claims=y.clip(0, 4)).to_csv(tmp_path / "policies.csv", index=False)
    fit = ["fit", tmp_path / "policies.csv", "--target", "claims", "--out", tmp_path]
    assert "loss='poisson'" in run(*fit, "--max-rounds", "1").output
    assert "deviance explained" in run(*fit, "--loss", "poisson", "--exposure-column", "years").output


@pytest.mark.parametrize(
    ("loss", "value", "message"),
    [
        ("poisson", -1, "the target is -1 over an exposure of 1 in row 7, but loss='poisson' needs it to be 0 or more"),
        ("gamma", 0, "in row 7, but loss='gamma' needs it to be above 0; with zeros, use 'tweedie'"),
        ("fraction", 1.2, "in row 7, but loss='fraction' needs it to be from 0 to 1"),
    ],
)
def test_a_target_outside_the_range_names_its_row(loss, value, message):
    X, y, _ = policies(loss, 1000)
    model, X.loc[7, "years"], y[7] = fitted(loss, 1000), 1.0, value
    for act in (
        lambda: StrongRegressor(**model.get_params()).fit(X, y),
        lambda: model.refit(X, y),
        lambda: monitor(model, X, y),
    ):
        with pytest.raises(InputError, match=re.escape(message)):
            act()


@pytest.mark.parametrize("value", [np.nan, -1.0])
def test_a_bad_exposure_names_its_row(value):
    X, y, _ = policies("poisson", 1000)
    model, X.loc[7, "years"] = fitted("poisson", 1000), value
    for act in (lambda: StrongRegressor(**model.get_params()).fit(X, y), lambda: model.predict(X)):
        with pytest.raises(InputError, match=r"the exposure 'years' is .* in row 7"):
            act()
    with pytest.raises(InputError, match="the exposure years must be a number from 0"):
        model.model_.predict_record(X.iloc[7].to_dict())
    assert model.predict(X[:1].assign(years=0)) == 0


@pytest.mark.parametrize("loss", LOSSES)
def test_a_fit_says_which_loss_would_suit(loss):
    X, y, _ = policies(loss, 1000)
    assert f"loss={loss!r}" in " ".join(
        StrongRegressor(max_rounds=1).fit(X, y / X.years if loss == "fraction" else y).notices_
    )
    assert not StrongRegressor(max_rounds=1).fit(X, X.age + 10 * X.noise + 50).notices_


def test_a_file_whose_link_is_not_its_loss_s_is_refused():
    document = json.loads(dumps(fitted("gamma", 1000).model_))
    document["head"]["loss"]["name"] = "fraction"
    with pytest.raises(ModelFileError, match="its link must be that of its loss"):
        loads(json.dumps(document))
