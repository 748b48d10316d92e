import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from strongvar import InputError, StrategyEncoder
from strongvar.model import dumps, loads
from tests.encoders.test_shapes import WORKED


def with_rates(percents):
    """A column whose equal-frequency bins, of 100 rows each, have exactly these event rates."""
    y = np.concatenate([np.arange(100) < percent for percent in percents]).astype(int)
    return pd.DataFrame({"x": np.arange(len(y)) + 1000.5}), y


def per_bin(encoded):
    return encoded.to_numpy()[::100].T.tolist()


@pytest.mark.parametrize(("percents", "bins_left", "cuts", "strategy"), WORKED)
def test_worked_values(percents, bins_left, cuts, strategy):
    encoder = StrategyEncoder(min_evidence_kept=0).fit(*with_rates(percents))
    choice = encoder.choices_["x"]
    assert encoder.strategies_ == {"x": strategy}
    assert (choice["bins_left"], tuple(choice["cuts"])) == (bins_left, cuts)
    assert choice["rates"] == pytest.approx(np.array(percents) / 100)
    assert all(f"{percent}.0%" in encoder.reasons_["x"] for percent in percents)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (2, [[0, 0, 0, 0, 0, 1, 1, 1, 1, 1]]),
        (3, [[0, 0, 0, 1, 1, 1, 1, 0, 0, 0]]),
        (6, [[0, 0, 0, 0, 0, 1, 1, 1, 1, 1]]),
        (4, np.repeat(np.eye(4), [2, 3, 2, 3], axis=1).tolist()),
    ],
)
def test_indicator_and_onehot_values(row, expected):
    assert per_bin(StrategyEncoder(min_evidence_kept=0).fit_transform(*with_rates(WORKED[row][0]))) == expected


@pytest.mark.parametrize(
    ("percents", "strategy", "why"),
    [
        *((percents, strategy, None) for percents, _, _, strategy in WORKED[:6]),
        (WORKED[6][0], "woe", "propose indicator, but that keeps only 3"),
        ([0, 3, 12, 19, 27, 32, 38, 39, 38, 24], "woe", "propose indicator, but that keeps only 0%"),
        ([5, 6, 7, 8, 9, 10, 11, 12, 40, 80], "woe", "propose minmax, but that keeps only"),
        ([20, 20, 20, 20, 20, 23, 23, 23, 23, 23], "woe", "propose indicator, but the rates differ too little"),
        ([10, 20, 16, 30, 26, 40, 36, 32, 50, 46], "rank", "the rules propose"),
    ],
)
def test_a_proposal_stands_only_if_it_keeps_the_evidence(percents, strategy, why):
    X, y = with_rates(percents)
    encoder = StrategyEncoder().fit(X, y.reshape(10, 100)[:, np.arange(100) * 37 % 100].ravel())
    assert encoder.strategies_ == {"x": strategy}
    assert why in encoder.reasons_["x"] if why else "the rules propose" not in encoder.reasons_["x"]


def test_rates_that_rise_evenly_from_a_large_low_bin_are_no_line_in_the_log_odds():
    X, y = with_rates([4] * 30 + [32, 37, 44, 51, 54, 59, 71, 79, 80])
    X["x"] = (X.x - 4000).clip(lower=0)
    assert StrategyEncoder(min_evidence_kept=0).fit(X, y).strategies_ == {"x": "rank"}
    encoder = StrategyEncoder().fit(X, y)
    assert encoder.strategies_ == {"x": "woe"}
    assert "propose rank, but that clearly misses the bins' log-odds" in encoder.reasons_["x"]


def test_the_thin_tail_of_a_count_shares_a_bin():
    x = np.repeat([0, 1, 2, 3, 4, 6, 9], [400, 60, 28, 6, 3, 2, 1])[:, None]
    shares = StrategyEncoder().fit(x, np.arange(500) % 2).choices_["x0"]["shares"]
    assert shares == pytest.approx([0.8, 0.12, 0.056, 0.024])


@pytest.mark.parametrize("dirty", [99_999, -99_999])
def test_one_far_value_gets_rank_though_the_variation_is_low(dirty):
    X, y = with_rates(WORKED[1][0] * 10)
    X["x"] = X.x % 1000 + 2000
    assert StrategyEncoder().fit(X, y).strategies_ == {"x": "minmax"}
    X.loc[500, "x"] = dirty
    encoder = StrategyEncoder().fit(X, y)
    assert encoder.choices_["x"]["cv"] < 1
    assert encoder.strategies_ == {"x": "rank"}


def test_an_indicator_of_one_class_does_not_stand_for_the_others():
    x = np.linspace(0, 1, 900)
    y = np.where(x > 0.7, "high", np.where((x < 0.3) & (np.arange(900) % 3 > 0), "low", "mid"))
    assert StrategyEncoder().fit(x[:, None], y).strategies_ == {"x0": "woe"}


@pytest.mark.parametrize(("strategy", "as_text"), [("woe", False), (None, False), (None, True)])
def test_many_weak_columns_score_as_well_as_textbook_woe(strategy, as_text):
    rng = np.random.default_rng(1)
    deciles = rng.integers(0, 10, (8000, 60))
    y = (deciles - 4.5) @ rng.choice([-0.07, 0.07], 60) + rng.logistic(size=8000) > 0
    woe = np.column_stack(
        [np.log(np.bincount(k[:4000], y[:4000]) / np.bincount(k[:4000], ~y[:4000]))[k] for k in deciles.T]
    )
    X = pd.DataFrame(deciles).map("v{}".format) if as_text else deciles + 0.5

    def auc(model, X):
        return roc_auc_score(y[4000:], model.fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1])

    encoded = make_pipeline(StrategyEncoder(strategy=strategy, n_jobs=1), LogisticRegression())
    assert auc(encoded, X) > auc(LogisticRegression(), woe) - 0.005


def test_noise_among_many_columns_is_smoothed_away():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 100))
    spread = StrategyEncoder().fit(X, X[:, 0] ** 2 + rng.logistic(size=2000) > 1).transform(X).std(axis=0)
    assert spread[0] > 0.5
    assert spread[1:].max() < 0.03


def test_minmax_spans_the_training_range_and_is_flat_beyond():
    X, y = with_rates(WORKED[1][0])
    encoder = StrategyEncoder().fit(X, y)
    assert encoder.transform(X)["x_minmax"].to_numpy() == pytest.approx(np.linspace(0, 1, 1000))
    odd = pd.DataFrame({"x": [-1e308, 0, 1e9, 1e308, np.nan, np.inf]})
    assert encoder.transform(odd)["x_minmax"].tolist() == pytest.approx([0, 0, 1, 1, 0.5, 0.5])


@pytest.mark.parametrize("sign", [1, -1])
def test_outliers_get_rank_whatever_the_sign_of_the_mean(sign):
    X, y = with_rates(WORKED[1][0])
    X = sign * np.exp(X / 50)
    encoder = StrategyEncoder().fit(X, y)
    assert encoder.strategies_ == {"x": "rank"}
    assert per_bin(encoder.transform(X)) == [pytest.approx((np.arange(1, 11) / 10)[::sign])]


def test_woe_without_smoothing_is_the_textbook_one():
    percents = np.array(WORKED[5][0])
    X, y = with_rates(percents)
    expected = np.log((percents / percents.sum()) / ((100 - percents) / (100 - percents).sum()))
    assert per_bin(StrategyEncoder(smoothing=0).fit(X, y).transform(X)) == [pytest.approx(expected)]
    assert per_bin(StrategyEncoder(smoothing=0, pos_label=0).fit(X, y).transform(X)) == [pytest.approx(-expected)]


def test_the_largest_floats_leave_a_model_that_loads():
    X, y = with_rates(WORKED[1][0])
    X.loc[0, "x"], X.loc[999, "x"] = np.finfo(float).min, np.finfo(float).max
    encoded = loads(dumps(StrategyEncoder(strategy="minmax").fit(X, y).model_)).transform(X)["x_minmax"]
    assert (encoded[0], encoded[999]) == (0, 1)


@pytest.mark.parametrize("rows", [25, 104, 1004])
def test_bins_are_equal_to_within_a_row(rows):
    shares = StrategyEncoder().fit(np.arange(rows)[:, None] + 0.5, np.arange(rows) % 2).choices_["x0"]["shares"]
    assert (len(shares), round(np.ptp(shares) * rows)) == (10, 1)


def test_equal_values_share_a_bin():
    X, y = with_rates(WORKED[1][0])
    X.loc[:449, "x"] = 0
    assert StrategyEncoder().fit(X, y).choices_["x"]["shares"][0] == 0.45


@pytest.mark.parametrize("strategy", ["minmax", "rank", "indicator", "onehot", "woe"])
def test_missing_and_special_values_keep_their_own_effect(strategy):
    X, y = with_rates([*WORKED[1][0], 90, 2])
    X.loc[1000:1099, "x"], X.loc[1100:, "x"] = np.nan, -999
    encoder = StrategyEncoder(strategy=strategy, special=[-999, -7]).fit(X, y)
    encoded = encoder.transform(X).to_numpy()
    missing, special = encoded[1000], encoded[1100]
    assert not any((encoded[:1000] == row).all(axis=1).any() for row in (missing, special))
    assert (missing != special).any()
    assert encoder.choices_["x"]["rates"] == pytest.approx(np.array([*WORKED[1][0], 2, 90]) / 100)
    assert np.isfinite(encoder.transform(pd.DataFrame({"x": [-7, np.inf]})).to_numpy()).all()


@pytest.mark.parametrize("strategy", ["minmax", "rank", "indicator", "onehot"])
def test_a_blank_that_training_never_saw_gets_the_mean(strategy):
    X, y = with_rates(WORKED[4][0])
    encoder = StrategyEncoder(strategy=strategy).fit(X, y)
    blank = encoder.transform(pd.DataFrame({"x": [np.nan]})).to_numpy()[0]
    assert blank == pytest.approx(encoder.transform(X).mean().to_numpy())


@pytest.mark.parametrize("strategy", [None, "minmax", "rank", "indicator", "onehot"])
@pytest.mark.parametrize("value", [3.5, -999])
def test_a_column_that_is_one_value_or_missing(strategy, value):
    X, y = with_rates([10, 60])
    X["x"] = np.repeat([value, np.nan], 100)
    encoded = StrategyEncoder(strategy=strategy, special=[-999]).fit(X, y).transform(X).to_numpy()
    assert np.isfinite(encoded).all()
    assert (encoded[0] != encoded[-1]).any()


def test_categories_get_smoothed_woe():
    X, y = with_rates([0, 30, 60])
    X["x"] = np.repeat(["never", "some", None], 100)
    encoder = StrategyEncoder(strategy="rank").fit(X, y)
    never, missing, unseen = encoder.transform(pd.DataFrame({"x": ["never", None, "new"]}))["x_woe"]
    assert encoder.strategies_ == {"x": "woe"}
    assert -10 < never < unseen == 0 < missing
    assert StrategyEncoder(strategy={"x": "onehot"}).fit_transform(X, y).sum().tolist() == [100, 100, 100]


def test_a_column_can_be_overridden_or_given_several_strategies():
    X, y = with_rates(WORKED[2][0])
    X = X.assign(second=X.x * 5, third=X.x * 3)
    encoder = StrategyEncoder(strategy={"x": "rank", 1: ["auto", "minmax"]}).fit(X, y)
    assert encoder.strategies_ == {"x": "rank", "second": ["indicator", "minmax"], "third": "indicator"}
    names = ["x_rank", "second_indicator", "second_minmax", "third_indicator"]
    assert encoder.get_feature_names_out().tolist() == names


def test_weights_move_the_cuts_and_the_rates():
    X, y = with_rates(WORKED[5][0])
    counts = np.random.default_rng(0).integers(1, 5, len(y))
    counted = StrategyEncoder(weight_kind="count").fit(X, y, counts)
    repeated = StrategyEncoder().fit(X.loc[X.index.repeat(counts)], y.repeat(counts))
    assert counted.choices_["x"]["bins"] == repeated.choices_["x"]["bins"]
    assert counted.transform(X).to_numpy() == pytest.approx(repeated.transform(X).to_numpy())


def test_the_number_of_bins_can_follow_the_rows():
    X, y = with_rates(WORKED[1][0])
    assert len(StrategyEncoder("auto").fit(X, y).choices_["x"]["bins"]) == 6


def test_a_number_or_several_classes_can_be_the_target():
    x = np.linspace(1, 2, 900)
    X = pd.DataFrame({"x": x, "kind": np.tile(list("abc"), 300)})
    assert StrategyEncoder().fit(X, x**2 + np.sin(x * 1e4) / 5).strategies_["x"] == "minmax"
    encoder = StrategyEncoder().fit(X, np.where(x > 1.7, "high", np.tile(["low", "mid"], 450)))
    assert encoder.get_feature_names_out().tolist() == ["x_indicator", "kind_woe_high", "kind_woe_low", "kind_woe_mid"]


def test_trees_find_nothing_in_the_training_values_of_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 10))).add_prefix("n").assign(user=rng.integers(0, 3000, 8000).astype(str))
    y = rng.integers(0, 2, 8000)
    encoded = StrategyEncoder().fit_transform(X, y)
    trees = LGBMClassifier(n_estimators=30, n_jobs=1, verbosity=-1).fit(encoded[:4000], y[:4000])
    assert roc_auc_score(y[4000:], trees.predict_proba(encoded[4000:])[:, 1]) < 0.53


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"strategy": "log"}, "cannot take strategy 'log'"),
        ({"strategy": {"kind": "rank"}}, "'kind' cannot take strategy 'rank'"),
        ({"strategy": {"kinds": "woe"}}, "'kinds', which is no column"),
        ({"n_bins": 1}, "n_bins"),
        ({"merge_from": "top"}, "merge_from"),
        ({"smoothing": -1}, "smoothing"),
        ({"exclude": ["x", "kind"]}, "column"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X, y = with_rates([10, 20])
    with pytest.raises(InputError, match=message):
        StrategyEncoder(**settings).fit(X.assign(kind=list("ab") * 100), y)
