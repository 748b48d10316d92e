"""What a fit finds, on seeded tables and the example, is pinned in golden/. So no change of it passes unnoticed.

After a change that is meant, and that the benchmarks bear out, `python -m tests.test_golden_masters` renews the files.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import strongvar
from tests.applicants import applicants
from tests.click_logs import click_log, split
from tests.event_logs import borrowers, payments_history
from tests.planted import mixed, target
from tests.policies import policies, purposes

FOLDER = Path(__file__).parent / "golden"


def planted(task):
    X, margin = mixed()
    return X, target(task, margin)


def example():
    X = pd.read_parquet(Path(__file__).parent.parent / "examples" / "taiwan_credit.parquet").head(10_000)
    return X, X.pop("default.payment.next.month")


def clicks(rows):
    X, y = split(click_log(rows))
    return X.to_pandas(), y


CASES = {
    "binary": ("StrongClassifier", {}, lambda: planted("binary")),
    "classes": ("StrongClassifier", {}, lambda: planted("classes")),
    "regression": ("StrongRegressor", {}, lambda: planted("regression")),
    "example": ("StrongClassifier", {}, example),
    "controlled": ("StrongClassifier", {"monotone": {"LIMIT_BAL": -1}, "form": "cascade", "base_rate": 0.1}, example),
    "sampled": ("StrongClassifier", {"search_rows": 5000}, lambda: clicks(30_000)),
    "stepwise": ("StrongClassifier", {"stages": ["woe+log:stepwise"], "max_rounds": 2}, example),
    "lasso": ("StrongRegressor", {"stages": ["columns+arithmetic:lasso"]}, lambda: planted("regression")),
    "scorecard": ("Scorecard", {}, example),
    "strategy_encoder": ("StrategyEncoder", {}, example),
    "composite_encoder": ("CompositeTargetEncoder", {"max_groups": 1, "max_recipes": 8}, lambda: clicks(5000)),
    "blanket": ("MarkovBlanketSelector", {"form": "quick"}, example),
    "lofo": ("LofoSelector", {}, lambda: planted("binary")),
    "history": ("StrongClassifier", {"time_column": "applied_at"}, lambda: borrowers()[:2]),
    "text": ("StrongClassifier", {}, lambda: purposes()[:2]),
    "poisson": ("StrongRegressor", {"loss": "poisson", "exposure_column": "years"}, lambda: policies("poisson")[:2]),
    "edit": ("StrongClassifier", {"numeric": ["score"]}, applicants),
    "edited_card": ("Scorecard", {"numeric": ["score"]}, applicants),
    "refit": ("StrongClassifier", {"numeric": ["score"]}, applicants),
    "refitted_card": ("Scorecard", {"numeric": ["score"]}, applicants),
}


def found(case):
    """The formulas or the chosen columns, and the first rows' outputs or the columns' figures."""
    name, settings, table = CASES[case]
    X, y = table()
    history = payments_history(borrowers()[2]) if case == "history" else None
    fit = getattr(strongvar, name)(**settings).fit(X, y, history=history)
    if case.startswith("edit"):
        fit.edit(X, y, drop=["region"], bins={"age": [30, 65]}, points={"score": {"missing": 0}})
    if case.startswith("refit"):
        fit.refit(*applicants(4000, 1))
    if hasattr(fit, "selected_"):
        figures = getattr(fit, "importances_", None) or fit.associations_
        return {"names": fit.selected_, "values": [figures[column] for column in sorted(figures)]}
    if hasattr(fit, "variables_"):
        names, values = [variable.formula for variable in fit.variables_], fit.margin(X.head(20), history=history)
    else:
        names, values = fit.get_feature_names_out().tolist(), fit.transform(X.head(3))
    return {"names": names, "values": np.ravel(values).tolist()}


@pytest.mark.parametrize("case", CASES)
def test_a_fit_finds_what_it_found_before(case):
    before, now = json.loads((FOLDER / f"{case}.json").read_text(encoding="utf-8")), found(case)
    assert now["names"] == before["names"]
    np.testing.assert_allclose(now["values"], before["values"], rtol=1e-5, atol=1e-6)


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        result = found(case)
        result["values"] = [float(f"{value:.8g}") for value in result["values"]]
        (FOLDER / f"{case}.json").write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
