"""A scorecard whose variables come from a sample, and whose bins and points come from all rows."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import Scorecard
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
