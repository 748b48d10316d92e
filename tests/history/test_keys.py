"""Which keys match, and that a key is an id wherever it stands."""

import numpy as np
import pandas as pd
import pytest

from strongvar import History, StrongClassifier, StrongvarWarning
from strongvar.formula.aggregates import aggregate_named
from tests.event_logs import START, counting_model


def counts(model, rows, events):
    return model.aggregates(pd.DataFrame({"id": rows}), history={"e": {"id": events}})["count(e)"].tolist()


def test_zeros_count_only_where_both_tables_tell_keys_apart_by_them():
    both = [text for n in range(1, 100) for text in (f"{n}", f"0{n}")]
    assert counts(counting_model(both, both), ["07", "7"], ["7", "7", "07"]) == [1, 2]
    with pytest.warns(StrongvarWarning, match=r"count as one, as '0\d+' and '\d+' do"):
        model = counting_model(both[1::2], both, quiet=False)
    assert counts(model, ["07", "7"], ["7", "7", "07"]) == [3, 3]


def test_among_codes_of_two_letters_na_is_one():
    codes = [first + second for first in "ABEFGHN" for second in "ABCDEFGHIJ"]
    assert counts(counting_model(codes, codes), ["NA", ""], ["NA", ""]) == [1, 0]


def test_another_history_s_key_is_counted_and_never_averaged():
    rng = np.random.default_rng(0)
    device, bad = rng.integers(0, 500, 6000), np.arange(500) % 8 == 0
    card = 500_000 + np.where(bad[device], rng.integers(0, 1000, 6000), 2 * device + rng.integers(0, 2, 6000))
    X = pd.DataFrame({"at": START + pd.to_timedelta(np.arange(6000) * 7, "min"), "device": device, "card": card})
    history = {f"by_{key}": History(X, key, "at") for key in ("device", "card")}
    y = rng.random(6000) < np.where(bad[device], 0.6, 0.01)
    model = StrongClassifier(time_column="at", n_jobs=1).fit(X, y, history=history).model_
    aggregates = [aggregate for known in model.histories for aggregate in known.aggregates]
    assert {a.function for a in aggregates if a.column} == {"distinct"} and not any(a.where for a in aggregates)


def test_the_count_of_a_column_and_of_a_history_of_its_name_print_differently():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": [f"s{n}" for n in rng.integers(0, 60, 2000)]})
    history, formulas = {"shop": History(X[:500], "shop")}, ["count(shop)", "count(shop.*)"]
    estimator = StrongClassifier(categorical=["shop"], formulas=formulas, max_rounds=1)
    estimator.fit(X, rng.random(2000) < 0.3, history=history)
    reads = {variable.formula: variable.columns for variable in estimator.variables_}
    assert [reads[text] for text in formulas] == [("shop",), ("shop.shop",)]
    assert aggregate_named("count(shop.*)").starred
