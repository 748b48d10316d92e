"""A scorecard whose variables come from a sample, and whose bins and points come from all rows."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import Scorecard, StrongvarWarning
from strongvar.model import dumps, loads
from tests.click_logs import split

pytestmark = pytest.mark.filterwarnings("ignore:a card's variables are picked on")

EFFECTS = {
    "category": (lambda c: c["site"] % 3 - 1.0, {"site"}),
    "ordered levels": (lambda c: c["band"] - 1.0, {"band"}),
    "special code": (lambda c: np.where(c["months"] == -9, 1.5, -c["months"] / 30), {"months"}),
    "ratio": (lambda c: np.log(c["debt"] / c["income"]), {"debt", "income"}),
    "two categories": (lambda c: 2.0 * ((c["site"] + c["device"]) % 2), {"site", "device"}),
    "category and number": (lambda c: 2.0 * ((c["device"] % 2 == 1) ^ (c["debt"] > 3000)), {"device", "debt"}),
}


def loans(rows, effect, seed):
    rng = np.random.default_rng(seed)
    c = {name: rng.integers(levels, size=rows) for name, levels in (("site", 6), ("device", 4), ("band", 3))}
    c |= {name: rng.lognormal(8, 0.8, rows).round() for name in ("debt", "income")}
    c["months"] = np.where(rng.random(rows) < 0.15, -9, rng.integers(60, size=rows))
    bad = (effect(c) - 1 + rng.logistic(size=rows) > 0).astype(np.int64)
    words = {name: np.char.add(name[0], c[name].astype(str)) for name in ("site", "device")}
    return pa.table(c | words | {"band": np.array(["low", "medium", "high"])[c["band"]], "bad": bad})


@pytest.mark.parametrize("kind", EFFECTS)
def test_each_kind_of_variable_does_as_well_as_in_memory_and_can_be_saved(streamed, kind):
    effect, columns = EFFECTS[kind]
    table, fresh = loans(12_000, effect, 0), loans(10_000, effect, 1)
    card = Scorecard(search_rows=2000, special={"months": [-9]}).fit(streamed(table), "bad")
    in_memory = Scorecard(special={"months": [-9]}).fit(*split(table, "bad"))
    assert set(card.variables_[0].columns) == columns
    scores = [model.predict_proba(fresh)[:, 1] for model in (card, loads(dumps(card.model_)), in_memory)]
    np.testing.assert_array_equal(scores[0], scores[1])
    assert roc_auc_score(fresh["bad"], scores[0]) > roc_auc_score(fresh["bad"], scores[2]) - 0.005


def test_an_ordered_categorical_keeps_its_order(streamed):
    rng = np.random.default_rng(0)
    place = rng.integers(4, size=9000)
    rating = pa.DictionaryArray.from_arrays(place, ["top", "fair", "weak", "poor"], ordered=True)
    table = pa.table({"rating": rating, "bad": (rng.random(9000) < np.array([0.05, 0.3, 0.2, 0.5])[place]) * 1})
    card = Scorecard(search_rows=1000, monotone={"rating": 1}).fit(streamed(table), "bad")
    top, fair, weak, poor = card.points({"rating": ["top", "fair", "weak", "poor"]})
    assert top > fair == weak > poor


@pytest.fixture(scope="module")
def with_rare_values():
    """The rate rises by a little with each `step`. Three rows have the region zz, and three others an age of 105."""
    rng, rows = np.random.default_rng(0), 30_000
    age, region, step = rng.integers(18, 80, rows), rng.choice(["n", "s", "e", "ww"], rows), rng.integers(6, size=rows)
    bad = rng.random(rows) < 0.1 + 0.1 * (region == "n") + 0.002 * (80 - age) + 0.02 * step
    region[[14, 10_014, 20_014]], age[[16, 10_016, 20_016]], bad[[14, 10_014]] = "zz", 105, True
    return pa.table({"age": age, "region": region, "step": step, "bad": bad * 1})


@pytest.mark.filterwarnings("ignore:.* is on the card as you asked")
@pytest.mark.parametrize(
    "settings",
    [
        {"bins": {"age": [40, 100]}},
        {"bins": {"region": [["n", "zz"], ["s", "e", "ww"]]}},
        {"bins": {"region": [["n"], ["s", "e"]]}},
        {"formulas": ['region in ("n", "zz")']},
        {"bins": {"step": [1, 2, 3, 4, 5]}, "monotone": {"step": 1}},
    ],
    ids=str,
)
def test_a_modellers_bins_are_held_against_all_rows(streamed, with_rare_values, settings):
    card = Scorecard(search_rows=500, max_variables=1, **settings).fit(streamed(with_rare_values), "bad")
    in_memory = Scorecard(max_variables=1, **settings).fit(*split(with_rare_values, "bad"))
    np.testing.assert_array_equal(card.points(with_rare_values), in_memory.points(with_rare_values))


def test_a_forced_rule_that_is_too_rare_for_a_bin_says_so(streamed, with_rare_values):
    with pytest.warns(StrongvarWarning, match="has one bin, as no cut meets min_bin_share"):
        Scorecard(search_rows=500, formulas=["age < 20 and step = 0"]).fit(streamed(with_rare_values), "bad")
