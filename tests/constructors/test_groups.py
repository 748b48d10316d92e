import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from strongvar import InputError, StrongClassifier, load
from strongvar.constructors import GroupStatistics
from strongvar.formula import Lookup, walk
from strongvar.report.drift import Drift


def payments(rows, seed):
    """Fraud is an amount that is large for its user. Most users occur once, but most rows are of the others."""
    rng = np.random.default_rng(seed)
    user = np.where(rng.random(rows) < 0.6, rng.integers(0, 250, rows), rng.integers(250, 100_000, rows))
    usual, excess = np.random.default_rng(0).lognormal(0, 1.5, 100_000), rng.normal(0, 0.4, rows)
    X = pd.DataFrame({"user": [f"u{number}" for number in user], "amount": usual[user] * np.exp(excess)})
    return X, 5 * excess + rng.logistic(size=rows) > 1


(X, Y), (X_NEW, Y_NEW) = payments(5000, 1), payments(4000, 2)


def means(model):
    (lookup,) = {n.values.tobytes(): n for n in walk(model.formulas) if isinstance(n, Lookup) and n.of}.values()
    return pd.Series(lookup.values[:-2], lookup.args[0].levels).sort_index()


def test_an_amount_against_its_users_mean_is_found_among_many_rare_users():
    fitted = StrongClassifier().fit(X, Y)
    assert any("mean(amount by user)" in variable.formula for variable in fitted.variables_)
    assert roc_auc_score(Y_NEW, fitted.margin(X_NEW)) > 0.72


@pytest.mark.parametrize("loaded", [False, True])
def test_means_come_from_all_rows_of_a_fit_and_of_a_refit_that_holds_them(loaded, tmp_path):
    fitted = StrongClassifier(1, formulas=["mean(amount by user)"]).fit(X[:4000], Y[:4000])
    assert [column.name for column in fitted.model_.needed] == ["user"]
    assert means(fitted.model_).to_dict() == pytest.approx(X[:4000].groupby("user").amount.mean().to_dict())
    fitted.save(tmp_path / "model.json")
    refitted = StrongClassifier().refit(X, Y, model=load(tmp_path / "model.json")) if loaded else fitted.refit(X, Y)
    old, new = (rows.groupby("user").amount.mean() for rows in (X[:4000], X))
    ends, found = pd.concat([old.reindex(new.index).fillna(new), new], axis=1), means(refitted.model_)
    assert found.between(ends.min(axis=1) - 1e-9, ends.max(axis=1) + 1e-9).all()
    assert (found - new).abs().sum() < (found - old).abs().sum()

    drift = Drift(refitted.model_)
    drift.add(X_NEW)
    assert drift.result()["variables"][0]["psi"] < 0.02
    assert refitted.variables_[0].shares[-1] == pytest.approx(1 - X_NEW.user.isin(X.user).mean(), abs=0.03)


def test_means_stay_in_a_refit_without_their_column():
    fitted = StrongClassifier(1, formulas=["mean(amount by user)"]).fit(X, Y)
    assert means(fitted.model_).equals(means(fitted.refit(X[["user"]], Y).model_))


def test_settings_are_checked():
    with pytest.raises(InputError, match="GroupStatistics's width must be a whole number of at least 1"):
        GroupStatistics(width=0)
