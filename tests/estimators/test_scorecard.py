import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from strongvar import InputError, Scorecard, StrongClassifier, StrongvarWarning, fit_job, load
from strongvar.formula.groups import ordinary_cells
from strongvar.model import dumps
from tests.applicants import applicants, draw, named

X, y = applicants()
NEW_X, NEW_Y = applicants(seed=1)
SPECIAL = {"score": [-9]}


@pytest.fixture(scope="module")
def card():
    return Scorecard(special=SPECIAL).fit(X, y)


def bins_of(card, variable, X, y, weight=None):
    """Each ordinary bin's share, number of events and event rate, counted here from the rows."""
    weight = np.ones(len(y)) if weight is None else weight
    cells = card.spec_.rows(X, y).evaluator()(variable.cells)
    mass, events, count = (np.bincount(cells, w)[: ordinary_cells(variable.cells)] for w in (weight, weight * y, y))
    return mass / weight.sum(), count, events / mass


def test_it_finds_the_ratio_and_the_rule(card):
    formulas = {variable.formula for variable in card.variables_}
    assert formulas & {"debt / income", "income / debt"}
    assert formulas & {f"calls >= {cut} and visits >= 6" for cut in (590, 600)}
    assert all(len(variable.columns) <= 2 for variable in card.variables_)
    assert roc_auc_score(NEW_Y, -card.points(NEW_X)) > 0.8


@pytest.mark.parametrize("most", [3, None])
def test_the_variable_budget(most):
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(4000, 20))
    card = (Scorecard(most) if most else Scorecard()).fit(wide, draw(wide.sum(axis=1) / 2, rng))
    assert len(card.variables_) == (most or 15)


@pytest.mark.parametrize("limits", [{}, {"max_bins": 3, "min_bin_share": 0.12}, {"min_bin_events": 150}])
def test_bins_keep_the_limits(limits):
    card = Scorecard(special=SPECIAL, **limits).fit(X, y)
    assert len(card.variables_) >= 4
    for variable in card.variables_:
        shares, events, _ = bins_of(card, variable, X, y)
        assert len(shares) <= limits.get("max_bins", 8)
        assert shares.min() >= limits.get("min_bin_share", 0.05)
        assert events.min() >= limits.get("min_bin_events", 5)


def test_missing_and_special_values_have_their_own_bins(card):
    rows = {row["bin"]: row for row in card.card().to_pylist() if row["variable"] == "score"}
    assert rows["= -9"]["share"] == pytest.approx((X.score == -9).mean())
    assert rows["missing"]["share"] == pytest.approx(X.score.isna().mean())
    assert rows["= -9"]["points"] < rows["missing"]["points"] < 0


@pytest.fixture(scope="module")
def crossed():
    return Scorecard(special=SPECIAL, formulas=["cross(visits, calls)"]).fit(X, y)


def test_bins_are_in_words(crossed):
    card = crossed
    words = card.card().to_pandas().groupby("variable")["bin"].apply(list)
    assert sorted(", ".join(words["region"][:-2]).split(", ")) == sorted(X.region.unique())
    cross = next(variable for variable in card.variables_ if variable.formula.startswith("cross"))
    points = card.contributions(X)[cross.name] * -20 / np.log(2)
    listed = [row for row in card.card().to_pylist() if row["variable"] == cross.name and row["share"]]
    assert sum(len(X.query(row["bin"])) for row in listed) == len(X)
    for row in listed:
        assert np.allclose(points[X.query(row["bin"]).index], row["points"])


def test_only_the_true_turn_is_made_and_flagged(card):
    summary = card.summary().to_pandas().set_index("variable")
    assert summary.flag[summary.flag != ""].to_dict() == {"age": "not monotone: valley"}
    assert summary.trend["score"] == "falling"
    for name, turns in (("score", 0), ("age", 1)):
        steps = np.sign(np.diff(bins_of(card, named(card, name), X, y)[2]))
        assert np.count_nonzero(np.diff(steps)) == turns


def test_an_unflagged_variable_is_monotone_in_each_number(crossed):
    card = crossed
    cross = next(variable for variable in card.variables_ if variable.formula.startswith("cross"))
    visits, calls = np.meshgrid(np.linspace(-5, 15, 41), np.linspace(-100, 1200, 41))
    grid = X.iloc[np.zeros(41 * 41, int)].assign(visits=visits.ravel(), calls=calls.ravel())
    risk = card.contributions(grid)[cross.name].to_numpy().reshape(41, 41)
    assert (np.diff(risk, axis=0) >= 0).all() and (np.diff(risk, axis=1) >= 0).all()


@pytest.mark.parametrize("seed", range(3))
def test_noise_in_a_trend_makes_no_turn(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1500, 4))
    card = Scorecard().fit(x, draw(0.5 * x.sum(axis=1) - 1, rng))
    assert len(card.variables_) >= 2 and not any(card.summary()["flag"].to_pylist())


def test_turns_can_be_forbidden():
    assert not any(Scorecard(special=SPECIAL, turns=False).fit(X, y).summary()["flag"].to_pylist())


def test_no_coefficient_is_against_its_woe():
    """Given `cause`, `echo` lowers the risk, though on its own it raises it."""
    rng = np.random.default_rng(0)
    cause = rng.normal(size=5000)
    echo = 100 * (cause + 0.5 * rng.normal(size=5000))
    table, target = pd.DataFrame({"cause": cause, "echo": echo}), draw(2.5 * cause - echo / 100, rng)
    with pytest.warns(StrongvarWarning, match="echo is on the card as you asked, but earns no points"):
        card = Scorecard(force=["echo"]).fit(table, target)
    assert min(card.summary()["coefficient"].to_pylist()) == 0
    for _, bins in card.card().to_pandas().dropna().groupby("variable"):
        assert bins.sort_values("event_rate").points.is_monotonic_decreasing


def test_woe_is_the_log_ratio_of_shares(card):
    bins = card.card().to_pandas().query("variable == 'region'").dropna()
    events, others = bins.share * bins.event_rate, bins.share * (1 - bins.event_rate)
    assert np.allclose(bins.woe, np.log(events / events.sum() / (others / others.sum())), atol=0.02)


@pytest.mark.parametrize("scale", [{}, {"scale_points": 100, "scale_odds": 4, "points_to_double": 15}])
def test_whole_points_decide_the_probability(scale):
    card = Scorecard(**scale).fit(X, y)
    points, (at, odds, double) = card.points(NEW_X), scale.values() or (600, 50, 20)
    assert points.dtype.kind == "i"
    expected = 1 / (1 + odds * 2 ** ((points - at) / double))
    assert np.allclose(card.predict_proba(NEW_X)[:, 1], expected, rtol=1e-12)
    assert card.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)


def test_the_card_adds_up_to_the_total(card):
    base, *bins = card.card().to_pylist()
    evaluate, total = card.spec_.rows(NEW_X, NEW_Y).evaluator(), base["points"]
    for variable in card.variables_:
        total += np.array([row["points"] for row in bins if row["variable"] == variable.name])[evaluate(variable.cells)]
    assert (total == card.points(NEW_X)).all()


def test_the_event_can_be_the_first_class():
    card = Scorecard(pos_label="bad").fit(X, np.where(y, "bad", "good"))
    assert roc_auc_score(y, -card.points(X)) > 0.8
    assert roc_auc_score(y, card.predict_proba(X)[:, 0]) > 0.8


def test_a_saved_card_scores_alike(card, tmp_path):
    card.save(tmp_path / "card.json")
    for copy in (load(tmp_path / "card.json"), pickle.loads(pickle.dumps(card)).model_):
        assert (copy.points(NEW_X) == card.points(NEW_X)).all()
        pd.testing.assert_frame_equal(copy.reasons(NEW_X), card.reasons(NEW_X))
        assert copy.predict_record(NEW_X.iloc[0].to_dict())["points"] == card.points(NEW_X)[0]


def test_the_same_card_on_any_number_of_threads(card):
    assert dumps(Scorecard(special=SPECIAL, n_jobs=1).fit(X, y).model_) == dumps(card.model_)


def test_refit_keeps_bins_shapes_and_scale(card):
    again = Scorecard(scale_points=1).refit(X, y, model=card.model_)
    assert again.card()["points"] == card.card()["points"]
    assert again.card().to_pandas().woe.tolist() == pytest.approx(card.card().to_pandas().woe.tolist(), nan_ok=True)
    # Now the best scores are risky too, which the card's falling trend may not follow.
    again.refit(NEW_X, np.where(NEW_X.score > 660, 1, NEW_Y))
    assert again.card()["bin"] == card.card()["bin"]
    assert again.card()["points"] != card.card()["points"]
    score = named(again, "score")
    assert (np.diff(score.values[0, : score.cells.intervals]) <= 0).all()


def test_a_card_and_a_classifier_do_not_refit_each_other(card):
    with pytest.raises(InputError, match="refit it with Scorecard"):
        StrongClassifier().refit(X, y, model=card.model_)
    with pytest.raises(InputError, match="no scorecard"):
        Scorecard().refit(X, y, model=StrongClassifier(max_rounds=1).fit(X, y).model_)


def test_weights_count_in_shares_but_their_scale_does_not():
    weight = np.where(X.score > 600, 6.0, 1.0)
    card = Scorecard().fit(X, y, weight)
    assert all(bins_of(card, variable, X, y, weight)[0].min() >= 0.05 - 1e-9 for variable in card.variables_)
    assert np.average(card.predict_proba(X)[:, 1], weights=weight) == pytest.approx(
        np.average(y, weights=weight), abs=0.005
    )
    assert dumps(Scorecard().fit(X, y, weight * 1e6).model_) == dumps(card.model_)


def test_rows_that_stand_for_many_give_the_card_of_those_many():
    counted = X[["region"]].assign(y=y).value_counts().reset_index()
    card = Scorecard(weight_kind="count").fit(counted[["region"]], counted.y, counted["count"])
    assert card.variables_ and card.card() == Scorecard().fit(X[["region"]], y).card()


def test_bins_suit_the_rows_that_are_set_aside_too(tmp_path):
    rows = X.assign(t=np.arange(len(X)) % 10 + 10 * (X.score.fillna(0) >= 650))
    card = fit_job(Scorecard(time_column="t", bins={"age": [40]}), rows, y, tmp_path, out_of_time=10)
    assert card.metrics["out-of-time"]["rows"] == (X.score >= 650).sum()
    assert all(v.shares[: ordinary_cells(v.cells)].min() >= 0.05 for v in card.model.variables)


@pytest.mark.parametrize("kind", ["plain", "weighted", "grouped", "timed"])
def test_noise_makes_an_empty_card(kind):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(3000, 8)), columns=list("abcdefgh"))
    table["shop"] = rng.integers(0, 400, 3000).astype(str)
    target, weight, settings = rng.integers(0, 2, 3000), None, {}
    if kind == "weighted":
        weight = np.exp(rng.normal(0, 2, 3000))
    if kind == "grouped":
        customer = np.repeat(np.arange(150), 20)
        table, target = table.iloc[customer].assign(customer=customer), target[customer]
        settings = {"group_column": "customer"}
    if kind == "timed":
        table, settings = table.assign(day=np.arange(3000)), {"time_column": "day"}
    card = Scorecard(**settings).fit(table, target, weight)
    assert not card.variables_
    assert len(set(card.points(table))) == 1 == len(card.card())


def test_with_a_time_column_only_the_past_teaches():
    """Each batch has a rate of its own, but no batch returns, so knowing it is of no use later."""
    rng = np.random.default_rng(0)
    day = np.arange(4000)
    table = pd.DataFrame({"batch": (day // 100).astype(str), "day": day, "x": rng.normal(size=4000)})
    target = draw(table.x + rng.normal(size=40)[day // 100], rng)
    assert "batch" in {v.name for v in Scorecard(categorical=["batch"], exclude=["day"]).fit(table, target).variables_}
    timed = Scorecard(categorical=["batch"], time_column="day").fit(table, target)
    assert [variable.name for variable in timed.variables_] == ["x"]


def test_the_trace_ends_with_the_card(card):
    last = card.trace_.rounds[-1]
    assert card.trace_.chosen == last.number
    assert [pick.formula for pick in last.variables] == [variable.formula for variable in card.variables_]
    assert sum(trial.kept for trial in last.trials) == len(card.variables_)
    assert card.trace_.unused["noise"] in ("adds too little", "no bins within the limits tell its rows apart")
    validated = Scorecard(special=SPECIAL).fit(X, y, X_val=NEW_X, y_val=NEW_Y).trace_
    assert validated.rounds[-1].held_out_loss < validated.start.held_out_loss


@pytest.mark.parametrize(("rows", "levels", "seed"), [(300, 20, 0), (300, 20, 1), (400, 40, 3), (400, 40, 4)])
def test_a_code_of_noise_gains_nothing_from_the_prior_that_weak_columns_share(rows, levels, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 8))).add_prefix("x")
    target = draw(table.x0 + 0.25 * table.sum(axis=1) - 0.5, rng)
    code = rng.integers(0, levels, rows)
    names = {v.name for v in Scorecard().fit(table.assign(code=[f"c{at}" for at in code]), target).variables_}
    assert "code" not in names and len(names) >= 4
    target = draw(table.x0 + 4 * (code % 2) - 2, rng)
    assert named(Scorecard().fit(table.assign(code=[f"c{at}" for at in code]), target), "code")


def test_dates_are_shown_as_dates(tmp_path):
    table = pd.DataFrame({"born": pd.Timestamp("2020-01-01") - pd.to_timedelta((X.age * 365).round(), "D")})
    card = Scorecard(bins={"born": ["1960-01-01", pd.Timestamp("1985-06-01")]}, max_variables=1).fit(table, y)
    assert card.card()["bin"].to_pylist()[1:3] == ["[-inf, 1960-01-01)", "[1960-01-01, 1985-06-01)"]
    card.write_bins(tmp_path / "bins.toml")
    assert all("T" not in words for words in Scorecard(force=["born"]).fit(table, y).card()["bin"].to_pylist())
    assert '"born" = ["1960-01-01", "1985-06-01"]' in (tmp_path / "bins.toml").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_bins": 1}, "max_bins must be"),
        ({"min_bin_share": 5}, "min_bin_share must be"),
        ({"min_bin_events": -1}, "min_bin_events must be"),
        ({"scale_odds": 0}, "scale needs"),
        ({"points_to_double": "20"}, "points_to_double must be"),
        ({"formulas": ["count(region)"]}, "cannot be on a scorecard"),
        ({"formulas": ["cross(age, visits, calls)"]}, "cannot be on a scorecard"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        Scorecard(**settings).fit(X, y)


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks():
    results = check_estimator(Scorecard(n_jobs=1), on_fail=None)
    assert not [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"]


def test_bad_customers_get_the_fewest_points_and_the_reasons():
    labels = np.where(y, "bad", "good")
    card = Scorecard().fit(X, labels)
    assert card.points(X).tolist() == Scorecard().fit(X, y).points(X).tolist()
    assert card.predict_proba(X)[labels == "bad", 0].mean() > 0.4
    assert card.reasons(X).equals(Scorecard().fit(X, y).reasons(X))


@pytest.mark.parametrize(
    ("rows", "labels", "weights", "why"),
    [
        (
            {"x": [1, 2, 3, 4, 5] * 2},
            [1] * 5 + [0] * 5,
            [50, 100, 200, 300, 500, 950, 900, 800, 700, 500],
            "weight_kind",
        ),
        ({"x": [1] * 10}, [0, 1] * 5, None, "every column is left out .'x': constant"),
        ({"x": [1, 1, 2, 2] * 3}, [0, 1] * 6, None, "12 rows, 6 of them in the rarest class, are too few"),
        ({"x": [1, 1, 2, 2] * 100}, [0, 1] * 200, None, "better than chance"),
    ],
)
@pytest.mark.parametrize("make", [Scorecard, StrongClassifier])
def test_an_empty_model_says_why(make, rows, labels, weights, why):
    with pytest.warns(StrongvarWarning, match=f"the model is empty.*{why}"):
        fit = make().fit(rows, labels, weights)
    assert not fit.variables_ and fit.notices_[-1] == fit.trace_.notices[-1]


def test_cuts_are_round_numbers_and_a_common_value_keeps_its_bin():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"burden": rng.beta(2, 5, 8000), "owed": rng.lognormal(8, 1, 8000) * (rng.random(8000) < 0.6)})
    y = 4 * X.burden + (X.owed > 0) + rng.logistic(size=8000) > 3
    cuts = {variable.name: variable.cells.cuts for variable in Scorecard(columns_only=True).fit(X, y).variables_}
    assert len(cuts["burden"]) > 3 and (cuts["burden"] == cuts["burden"].round(3)).all()
    assert np.mean(cuts["burden"] == cuts["burden"].round(2)) > 0.5
    assert 0 < cuts["owed"][0] <= X.owed[X.owed > 0].min()


def test_a_direction_leaves_special_codes_their_bins():
    rng = np.random.default_rng(0)
    bureau = np.where(rng.random(4000) < 0.1, -9, rng.normal(680, 50, 4000).round())
    y = np.where(bureau < 0, -1, (680 - bureau) / 50) + rng.logistic(size=4000) > 1
    X = pd.DataFrame({"bureau": bureau})
    assert Scorecard(monotone={"bureau": -1}).fit(X, y).variables_[0].cells.special == (-9,)
    assert Scorecard(monotone={"bureau": -1}, numeric=["bureau"]).fit(X, y).variables_[0].cells.special == ()


def test_a_small_sample_is_warned_of():
    with pytest.warns(StrongvarWarning, match="picked on the 1,500 rows of `search_rows` alone"):
        Scorecard(search_rows=1500, columns_only=True).fit(*applicants(3000))


def test_a_card_of_columns_alone_goes_on_to_those_that_its_first_round_missed():
    X = pd.read_parquet(Path(__file__).parents[2] / "examples" / "taiwan_credit.parquet")
    y = X.pop("default.payment.next.month")
    card = Scorecard(columns_only=True).fit(X, y)
    assert all(variable.formula in X for variable in card.variables_)
    assert len(card.variables_) > len(card.trace_.rounds[0].variables)


def test_a_base_rate_leaves_the_held_out_loss_of_the_last_round_alone():
    X_val, y_val = applicants(2000, 1)
    cards = [Scorecard(base_rate=rate).fit(*applicants(3000), X_val=X_val, y_val=y_val) for rate in (None, 0.01)]
    plain, shifted = (card.trace_.rounds[-1].held_out_loss for card in cards)
    assert shifted == pytest.approx(plain, rel=0.01)


def test_one_total_has_one_probability(card):
    probabilities = pd.Series(card.predict_proba(NEW_X)[:, 1])
    assert probabilities.groupby(np.asarray(card.points(NEW_X))).nunique().max() == 1


def test_an_id_whose_levels_no_card_can_list_does_not_displace_what_describes_them():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 1000, 30_000)
    online = rng.random(1000) < 0.5
    effect = 1.2 * online + rng.normal(0, 1, 1000)
    rows = pd.DataFrame({"shop": [f"s{n}" for n in shop], "online": online[shop], "size": rng.normal(size=1000)[shop]})
    card = Scorecard().fit(rows, rng.logistic(size=30_000) < effect[shop] - 1.5)
    assert "online" in [variable.formula for variable in card.variables_]


def test_a_floor_moves_the_average_that_reasons_are_measured_from():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(6000, 2)), columns=["bureau", "age"])
    bad = rng.logistic(size=6000) < -1.2 * rows.bureau - 0.4 * rows.age - 1
    floored = Scorecard(columns_only=True).fit(rows, bad)
    floored.edit(rows, bad, points={"bureau": {"at least": -10}})
    found = floored.model_.predict_frame(rows, include=["card", "reasons"]).dropna(subset="reason_1")
    points = floored.model_.predict_frame(rows, include="card")[["points_bureau", "points_age"]]
    shortfalls = (points.mean() - points).loc[found.index]
    assert ("points_" + found.reason_1 == shortfalls.idxmax(axis=1))[
        shortfalls.diff(axis=1).abs().max(axis=1) > 1
    ].all()
