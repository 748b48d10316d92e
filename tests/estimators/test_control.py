import numpy as np
import pandas as pd
import pytest

from strongvar import InputError, Scorecard, StrongClassifier, StrongFeatures, StrongRegressor, load
from tests.applicants import applicants, draw

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")

X, y = applicants(3000)
EVERY = [Scorecard, StrongClassifier, StrongRegressor, StrongFeatures]
RECIPES = [
    (Scorecard, {}),
    (StrongClassifier, {}),
    (StrongRegressor, {}),
    (StrongFeatures, {"search_rows": 600}),
    (StrongRegressor, {"form": "cascade"}),
    (
        StrongClassifier,
        {"stages": ["woe + log : lasso", "pca + strategy + arithmetic : stepwise"], "retire": "formula"},
    ),
]


def tempting(seed, rows=1500):
    """The truth breaks both constraints, in the columns themselves, in a ratio, a cross, a difference and a group."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["up", "down", "a", "b"])
    table["shop"] = rng.choice([f"s{number}" for number in range(12)], rows)
    up, down, a, b = (table[name] for name in table.columns[:4])
    parts = [np.sin(3 * up), down**2, (up / (np.abs(a) + 0.3)).clip(-2, 2), np.sign(down * b), np.abs(up - b)]
    parts += [np.tanh(3 * (up + a)), -np.tanh(3 * (down - up)), up * (table.shop < "s4")]
    margin = 0.6 * (up - down) + rng.normal(size=len(parts)) @ np.array(parts)
    table.loc[rng.random(rows) < 0.05, "a"] = np.nan
    return table, margin + rng.normal(size=rows), draw(margin, rng)


def assert_monotone(model, table, monotone):
    far = np.array([5, 50, 1e6, 1e30])
    for name, sign in monotone.items():
        values = np.concatenate([-far[::-1], np.linspace(-4, 4, 161), far])
        grid = table.iloc[np.repeat(np.arange(25), len(values))].assign(**{name: np.tile(values, 25)})
        assert (sign * np.diff(model.margin(grid).reshape(25, -1)) >= -1e-12).all()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("make", "settings"), RECIPES)
def test_constraints_hold_for_the_whole_score(make, settings, seed):
    monotone, (table, value, label) = {"up": 1, "down": -1}, tempting(seed)
    forced = {"formulas": ["2 * down - signed_log(a)", "up - down"], "force": ["up"]} if seed % 2 else {}
    target = value if make is StrongRegressor else label
    estimator = make(monotone=monotone, **forced, **settings).fit(table, target)
    assert any(set(variable.columns) & set(monotone) for variable in estimator.variables_)
    assert_monotone(estimator, table, monotone)
    assert_monotone(estimator.refit(table.assign(up=-table.up, down=table.down**2), target), table, monotone)


def test_the_constraints_are_what_keeps_that_score_monotone():
    table, _, label = tempting(0)
    with pytest.raises(AssertionError):
        assert_monotone(StrongClassifier().fit(table, label), table, {"up": 1, "down": -1})


@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
def test_a_ratio_of_constrained_amounts_is_still_found(make):
    formulas = {variable.formula for variable in make(monotone={"debt": 1, "income": -1}).fit(X, y).variables_}
    assert formulas & {"signed_log(debt) - signed_log(income)", "signed_log(income) - signed_log(debt)"}


def test_a_constraint_on_manual_bins_keeps_their_cuts():
    table, _, label = tempting(0)
    model = StrongClassifier(monotone={"up": -1}, bins={"up": [-1, 0, 1]}, max_variables=1).fit(table, label)
    assert model.variables_[0].cells.cuts.tolist() == [-1, 0, 1]
    assert_monotone(model, table, {"up": -1})


@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
@pytest.mark.parametrize("formula", ["debt / income", "cross(debt, age)", "debt - signed_log(debt)"])
def test_a_formula_that_could_break_a_constraint_is_refused(make, formula):
    with pytest.raises(InputError, match="no table over it is sure to be monotone in 'debt'"):
        make(monotone={"debt": 1}, formulas=[formula]).fit(X, y)


@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
def test_a_refit_refuses_constraints_that_the_model_lacks(make):
    fitted = make(force=["age"], max_variables=1).fit(X, y)
    with pytest.raises(InputError, match=r"not monotone in 'age'.*fit"):
        make(monotone={"age": 1}).refit(X, y, model=fitted.model_)
    with pytest.raises(InputError, match=r"reads the excluded 'age'.*fit"):
        fitted.set_params(exclude=["age"]).refit(X, y)


@pytest.mark.parametrize("make", EVERY)
def test_an_excluded_column_has_no_effect(make):
    estimator = make(exclude=["debt", "visits"]).fit(X, y)
    assert np.array_equal(estimator.margin(X), estimator.margin(X.drop(columns=["debt", "visits"])))
    assert estimator.trace_.unused["debt"] == "excluded"
    for setting in ({"force": ["debt"]}, {"formulas": ["mean(debt by region)"]}, {"bins": {"debt / income": [0.3]}}):
        with pytest.raises(InputError, match=r"'debt' is left out \(excluded\)"):
            make(exclude=["debt"], **setting).fit(X, y)


@pytest.mark.parametrize("make", EVERY)
def test_forced_variables_stay_whatever_their_evidence(make):
    formulas = ["calls / (age + 1)", "cross(noise, region)"]
    estimator = make(4, force=["noise"], formulas=formulas).fit(X, y)
    assert len(estimator.variables_) == 4
    assert {variable.formula for variable in estimator.variables_} > {"noise", *formulas}
    with pytest.raises(InputError, match="3 variables are forced in, but max_variables is 2"):
        make(2, force=["noise"], formulas=formulas).fit(X, y)
    with pytest.raises(InputError, match="force names 'nois', which is no column; the nearest name is 'noise'"):
        make(force="nois").fit(X, y)


def test_settings_name_integer_labels_as_pandas_does():
    table = X[["age", "noise"]].set_axis([7, 0], axis=1)
    assert {v.name for v in Scorecard(1, force=[0], monotone={7: 1}).fit(table, y).variables_} == {"x0"}


def test_learned_formulas_are_out_of_fold_and_are_saved(tmp_path):
    rng = np.random.default_rng(0)
    table = X.assign(shop=rng.integers(0, 900, len(X)).astype(str))
    formulas = ["woe(shop, region)", "count(shop)", "income / mean(income by shop)", "cross(age, visits, region)"]
    model = StrongClassifier(4, formulas=formulas, categorical=["shop"]).fit(table, y)
    assert {variable.formula for variable in model.variables_} == set(formulas)
    assert model.contributions(table)["woe(shop, region)"].std() < 0.1
    model.save(tmp_path / "model.json")
    assert np.array_equal(load(tmp_path / "model.json").margin(table), model.margin(table))


def test_what_a_model_prints_can_be_forced():
    printed = [variable.formula for variable in StrongClassifier().fit(X, y).variables_]
    assert len(StrongClassifier(formulas=printed, max_rounds=1).fit(X, y).variables_) >= len(set(printed)) > 4


@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
@pytest.mark.parametrize("event", [0, 1])
def test_a_base_rate_undoes_downsampling(make, event):
    table, target = applicants(8000)
    kept = (target == 1) | (np.arange(8000) % 4 == 0)
    model = make(base_rate=(target == event).mean(), pos_label=event, max_variables=5).fit(table[kept], target[kept])
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(target.mean(), abs=0.02)
    model.refit(table, target)
    assert model.predict_proba(table)[:, 1].mean() == pytest.approx(target.mean(), abs=0.005)


def test_base_rates_of_several_classes():
    shares = {"a": 0.7, "b": 0.2, "c": 0.1}
    model = StrongClassifier(base_rate=shares).fit(X[["noise"]], np.resize(["c", "b", "a"], len(X)))
    assert model.predict_proba(X).mean(axis=0) == pytest.approx([0.7, 0.2, 0.1], abs=0.005)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"base_rate": rate}, "base_rate must be") for rate in (0, 1, 2, "0.1", np.nan, {0: 0.5, 2: 0.5})),
        ({"unseen": "best"}, "unseen must be one of"),
        ({"reference": None}, "reference must be one of"),
        ({"wording": {"agee": "Age"}}, "wording names 'agee'"),
        ({"wording": ["Age"]}, "wording must map"),
        ({"wording": {"age": 3}}, "must be text"),
    ],
)
def test_bad_settings_are_refused_before_the_search(settings, message):
    with pytest.raises(InputError, match=message):
        StrongClassifier(**settings).fit(X, y, progress=pytest.fail)


@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
def test_the_unseen_policy(make):
    def region(unseen):
        model = make(unseen=unseen, force=["region"], max_variables=1).fit(X, y)
        return model.contributions(X[:1].assign(region="moon")).region[0], model.contributions(X).region.max()

    assert region("neutral")[0] == 0
    new, worst = region("worst")
    assert new == worst > 0
    with pytest.raises(InputError, match=r"region has .* that training never saw"):
        region("error")


@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
@pytest.mark.parametrize("reference", ["average", "best"])
def test_reasons_name_source_columns_in_the_users_words(make, reference):
    wording = {"debt": "Debt is high for the income", "income": "Debt is high for the income", "score": "Low score"}
    model = make(3, force=["score", "region"], formulas=["debt / income"], wording=wording, reference=reference)
    model.fit(X, y).refit(X, y)
    parts = model.contributions(X).rename(columns={"debt / income": wording["debt"], "score": "Low score"})
    ordinary = parts[X.score >= 0]
    shortfalls = parts - (ordinary.min() if reference == "best" else 0)
    reasons = model.reasons(X)
    assert list(reasons) == ["reason_1", "reason_2", "reason_3", "reason_4"]
    for at in range(200):
        blank = "score is missing" if np.isnan(X.score[at]) else "score has the special code -9"
        own = shortfalls.iloc[at].rename({} if X.score[at] >= 0 else {"Low score": blank})
        given = own[reasons.iloc[at].dropna()]
        # A curve's mean and its lowest point are taken between its knots.
        assert given.index.is_unique and (given.diff().dropna() < 0.3).all() and (given > 0).all()
        assert set(own.index[own > 0.3]) <= set(given.index)


@pytest.mark.parametrize("make", EVERY)
def test_a_saved_model_is_refitted_like_a_fitted_one(make, tmp_path):
    table = X.assign(customer=np.arange(len(X)) // 2, weight=X.visits)
    roles = {"group_column": "customer", "weight_column": "weight"}
    fitted = make(5, **roles).fit(table[:1500], y[:1500])
    fitted.save(tmp_path / "model.json")
    later = table[table.columns[::-1]][1500:], y[1500:]
    loaded = make(**roles).refit(*later, model=load(tmp_path / "model.json"))
    assert np.allclose(loaded.margin(table), fitted.refit(*later).margin(table))
