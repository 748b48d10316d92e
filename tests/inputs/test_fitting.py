"""Awkward frames at fit, for every estimator and selector."""

import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from strongvar import InputError, StrongvarWarning, load
from tests.inputs.loans import ADDITIVE, ESTIMATORS, MODELS, events, fitted, learned, loans, make, scores, used

X, y = loans()
SPECIAL = {"special": {"bureau": [-9]}}
every_estimator = pytest.mark.parametrize("name", ESTIMATORS)
every_model = pytest.mark.parametrize("name", MODELS)
with_classes = pytest.mark.parametrize("name", [name for name in ESTIMATORS if name != "StrongRegressor"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def best_auc(fit, X, y):
    return max(abs(roc_auc_score(y, column) - 0.5) for column in scores(fit, X).T) + 0.5


@every_estimator
def test_no_library_or_index_changes_the_fit(name):
    index = np.arange(len(X))[::-1] // 2
    for frame, target in (
        (pl.from_pandas(X.astype({"grade": str})), pl.Series(y)),
        (pa.table(X), list(y)),
        (X.set_axis(index), y.set_axis(index)),
    ):
        assert learned(make(name, **SPECIAL).fit(frame, target)) == learned(fitted(name))


@every_estimator
def test_labels_in_another_order_are_an_error(name):
    with pytest.raises(InputError, match="index labels in another order"):
        make(name).fit(X, y.sample(frac=1, random_state=0))
    with pytest.raises(InputError, match="sample_weight has X's index labels in another order"):
        make(name).fit(X, y, sample_weight=y[::-1] + 1)


@with_classes
def test_a_target_with_blanks_or_one_class_is_an_error(name):
    with pytest.raises(InputError, match="first in row 3"):
        make(name).fit(X, y.where(y.index != 3))
    with pytest.raises(InputError, match="only one class"):
        make(name).fit(X, y * 0)


@pytest.mark.parametrize("classes", [("no", "yes"), (1, 2), (False, True), (0.0, 1.0)])
def test_labels_keep_their_type_through_json_and_the_event_can_be_chosen(tmp_path, classes):
    labels = np.array(classes)[y]
    for event in (None, classes[0]):
        make("StrongClassifier", pos_label=event, max_rounds=1).fit(X, labels).save(tmp_path / "model.json")
        model = load(tmp_path / "model.json")
        assert model.predict(X).dtype.kind == labels.dtype.kind
        assert (model.predict(X) == labels).mean() > 0.7
        assert type(model.predict_record(X.iloc[0].to_dict())["label"]) is type(classes[0])
        assert roc_auc_score(labels == classes[event is None], model.predict_columns(X)["probability"]) > 0.8


@every_estimator
@pytest.mark.parametrize("leak", [y, y + np.linspace(0, 0.5, len(y))], ids=["copy", "separation"])
def test_a_leak_is_named_and_the_fit_stays_finite(name, leak):
    leaky = X.assign(paid=leak)
    with pytest.warns(StrongvarWarning, match="'paid' alone gives the target away"):
        fit = make(name).fit(leaky, y)
    assert name not in MODELS or np.isfinite(scores(fit, leaky)).all()


@every_estimator
def test_useless_columns_are_left_out(name):
    extra = {"row_id": np.arange(len(X)), "constant": 1, "empty": None, "twin": X["income"]}
    fit = make(name).fit(X.assign(**extra), y)
    assert list(fit.left_out_) == list(extra)
    assert used(fit).isdisjoint(extra)
    assert name not in ADDITIVE or fit.left_out_.items() <= fit.trace_.unused.items()


@every_model
def test_a_level_without_events_gets_a_finite_effect(name):
    safe = X.assign(region=X["region"].where((y == 1) | (X.index % 10 > 0), "safe"))
    found = scores(make(name).fit(safe, y), safe)
    assert np.abs(found).max() < 1e4
    assert name != "StrongClassifier" or found[:, 0].min() > 1e-5


@pytest.mark.parametrize("name", ADDITIVE)
@pytest.mark.parametrize("weight", [None, 1e6])
def test_noise_gives_next_to_no_variables(name, rng, weight):
    noise = X.assign(user=rng.integers(0, 1000, len(X)).astype(str))
    weights = weight and weight * rng.lognormal(size=len(X))
    assert len(make(name).fit(noise, rng.permutation(y), sample_weight=weights).variables_) <= 1


@pytest.mark.parametrize("name", [name for name in MODELS if hasattr(make(name), "fit_transform")])
def test_trees_learn_nothing_from_a_noise_column_of_many_levels(name, rng):
    rows = 4000
    noise = pd.DataFrame({"user": rng.integers(0, 2000, rows), "site": rng.integers(0, 1500, rows)}).astype(str)
    target = rng.integers(0, 2, rows)
    features = np.column_stack([make(name).fit_transform(noise, target), rng.random(rows)])
    trees = ExtraTreesClassifier(10, max_depth=8, random_state=0)
    assert cross_val_score(trees, features, target, cv=2, scoring="roc_auc").mean() < 0.54


@every_estimator
def test_with_a_group_column_a_customers_rows_do_not_vouch_for_each_other(name, rng):
    customer = np.repeat(np.arange(200), 8)
    target, signal = rng.integers(0, 2, 200)[customer], rng.normal(size=len(customer))
    frame = pd.DataFrame({"customer": customer, "phone": [f"p{c}" for c in customer], "x": signal + target})
    fit = make(name, group_column="customer")
    if name.endswith("Encoder"):
        assert max(roc_auc_score(target, column) for column in fit.fit_transform(frame, target).to_numpy().T) < 0.85
    else:
        assert used(fit.fit(frame, target)) == {"x"}
    assert "customer" not in used(fit)


@pytest.mark.parametrize("name", ["StrategyEncoder", "CompositeTargetEncoder"])
def test_with_a_time_column_early_rows_learn_nothing_from_late_ones(name, rng):
    shop, time = rng.integers(0, 20, 2000), np.arange(2000)
    target = np.where(time > 1000, shop % 2, rng.integers(0, 2, 2000))
    frame = pd.DataFrame({"shop": shop.astype(str), "time": time})
    told = make(name, time_column="time").fit_transform(frame, target).to_numpy()[:, 0]
    assert roc_auc_score(shop[:900] % 2, told[:900]) < 0.75 < roc_auc_score(shop[1500:] % 2, told[1500:])


@every_estimator
def test_sampling_weights_of_any_scale_give_the_same_fit(name, rng):
    weights = rng.lognormal(size=len(X))
    fits = [learned(make(name, **SPECIAL).fit(X, y, sample_weight=weights * scale)) for scale in (1, 1e-7, 12345.678)]
    assert fits[0] == fits[1] == fits[2]
    assert learned(make(name, **SPECIAL).fit(X, y, sample_weight=np.full(len(X), 0.3))) == learned(fitted(name))


@every_estimator
def test_rows_of_weight_zero_change_nothing(name):
    junk, labels = loans(300, seed=2)
    both = pd.concat([X, junk.assign(income=junk["income"] * 100, region="moon")], ignore_index=True)
    fit = make(name, **SPECIAL).fit(both, [*y, *(1 - labels)], sample_weight=np.arange(len(both)) < len(X))
    assert learned(fit) == learned(fitted(name))


@pytest.mark.parametrize("kind", ["sampling", "count"])
def test_weights_move_the_fit(kind):
    weighted = X.assign(w=np.where(y, 3, 1))
    fit = make("StrongClassifier", weight_column="w", weight_kind=kind).fit(weighted, y)
    mean = np.average(fit.predict_proba(X)[:, 1], weights=weighted["w"])
    assert mean == pytest.approx(np.average(y, weights=weighted["w"]), abs=0.01)


@every_estimator
@pytest.mark.parametrize(("start", "step"), [(1_700_000_000, 1), (1_700_000_000 * 10**9, 10**6)])
def test_splits_are_found_among_large_timestamps(name, rng, start, step):
    ticks = rng.integers(0, 1000, 1000)
    frame, target = pd.DataFrame({"t": start + step * ticks, "z": rng.random(1000)}), events(4 * (ticks > 600) - 2, rng)
    fit = make(name).fit(frame, target)
    assert "t" in used(fit)
    assert name not in MODELS or best_auc(fit, frame, target) > 0.8


@every_estimator
def test_ids_above_two_to_the_53_stay_distinct(name, rng):
    frame = pd.DataFrame({"k": 2**60 + rng.integers(0, 20, 1000), "z": rng.random(1000)})
    target = events(frame["k"] % 2 * 4 - 2, rng)
    fit = make(name).fit(frame, target)
    assert "k" in used(fit)
    assert name not in MODELS or best_auc(fit, frame, target) > 0.8


@pytest.mark.parametrize("name", ADDITIVE)
def test_dates_give_parts_and_differences_that_hold_for_later_dates(name, rng):
    def rows(start):
        opened = pd.Series(pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, 1000, 3000), "D"))
        wait = rng.integers(0, 60, 3000)
        frame = pd.DataFrame({"opened": opened, "closed": opened + pd.to_timedelta(wait, "D")}).astype(str)
        return frame, events((wait - 30) / 12 + 2.5 * (opened.dt.day_of_week > 4) - 0.7, rng)

    fit = make(name).fit(*rows("2020-01-01"))
    formulas = " ".join(variable.formula for variable in fit.variables_)
    assert "weekday(opened)" in formulas
    assert "days(" in formulas
    later, target = rows("2030-01-01")
    assert roc_auc_score(target, fit.model_.margin(later)) > 0.8


ODD_NAMES = ['a "b" c', "it's [x]", "=1+1", "${x}", "收入", "<b>&amp;\n"]


@every_estimator
def test_any_name_works(name, tmp_path):
    odd = X.set_axis(ODD_NAMES, axis=1)
    fit = make(name, special={"收入": [-9]}).fit(odd, y)
    assert len(used(fit)) >= 4
    assert used(fit) <= set(ODD_NAMES)
    if name in MODELS:
        fit.save(tmp_path / "model.json")
        np.testing.assert_array_equal(scores(load(tmp_path / "model.json"), odd), scores(fit, odd))


def test_any_name_stays_text_in_sql():
    odd = X.drop(columns="opened").set_axis(ODD_NAMES[:5], axis=1)
    model = make("StrongClassifier").fit(odd, y).model_
    with closing(sqlite3.connect(":memory:")) as connection:
        odd.to_sql("loans", connection, index=False)
        found = pd.read_sql(model.to_sql("loans", dialect="sqlite"), connection)
    np.testing.assert_allclose(found["probability"], model.predict_proba(odd)[:, 1], rtol=1e-9)


@every_estimator
def test_memory_follows_the_combinations_that_occur(name, rng):
    codes = rng.integers(0, 20, (1500, 5))
    frame, target = pd.DataFrame(codes, columns=list("abcde")).astype(str), events((codes % 2 - 0.5).sum(axis=1), rng)
    make(name).fit(frame[:300], target[:300])  # Compiling takes memory too.
    tracemalloc.start()
    make(name).fit(frame, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 20**5
