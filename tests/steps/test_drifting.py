"""A book whose latest loans are worse: no setting or spelling of its dates may hide that."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from strongvar import Scorecard, StrongClassifier, backtest, fit_job, make_report, monitor

pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def book(rows=12_000, days=720, bad_days=90, seed=0):
    rng = np.random.default_rng(seed)
    day, risk = np.sort(rng.integers(days, size=rows)), rng.normal(size=rows)
    X = pd.DataFrame({"applied": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"), "risk": risk})
    return X, (rng.random(rows) < expit(risk - 2.5 + (day >= days - bad_days))).astype(int)


def test_a_base_rate_is_of_the_whole_table_so_a_bad_quarter_shows(tmp_path):
    X, y = book()
    kept = (y == 1) | (np.arange(len(y)) % 4 == 0)
    found = fit_job(Scorecard(base_rate=y.mean()), X[kept], y[kept], tmp_path, out_of_time="2025-09-22")
    late = (X.applied >= "2025-09-22").to_numpy()
    performance = {
        name: pd.DataFrame(sample["deciles"])[["observed", "expected"]].mean()
        for name, sample in found.report.summary["performance"].items()
    }
    assert performance["out-of-time"]["observed"] == pytest.approx(y[late].mean(), rel=0.05)
    assert performance["out-of-time"]["expected"] == pytest.approx(y[~late].mean(), rel=0.1)
    assert performance["training"]["observed"] == pytest.approx(performance["training"]["expected"], rel=0.03)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d"])
def test_a_bad_month_does_not_hide_in_its_quarter(form):
    X, y = book(20_000, 731, 31, seed=1)
    model = Scorecard().fit(*book(bad_days=0)).model_
    written = X.applied.dt.strftime(form)
    summary = monitor(model, X.assign(applied=written if "-" in form else written.astype(int)), y).summary
    assert [period["label"] for period in summary["periods"][-4:]] == ["2025-Q3", "2025-10", "2025-11", "2025-12"]
    assert any(alarm.startswith("in 2025-12, the actual rate") for alarm in summary["alarms"])


def test_new_rows_without_the_fits_weights_are_still_the_refits_sample():
    (X, y), new = book(4000, bad_days=0), book(3000, 90, seed=1)
    card = Scorecard().fit(X, y, sample_weight=1 + (y == 0)).refit(*new)
    assert list(make_report(card, *new).summary["metrics"]) == ["new"]


@pytest.mark.parametrize(("delay", "months"), [("30d", 17), ("31d", 16), ("90d", 15)])
def test_outcomes_of_a_month_are_late_from_its_end(delay, months, tmp_path):
    X, y = book(3000)
    X["applied"] = X.applied.dt.strftime("%Y%m").astype(int)
    known, estimator = X.applied.isin(X.applied.unique()[:months]).sum(), StrongClassifier(label_delay=delay)
    metrics = fit_job(estimator, X, y, tmp_path, out_of_time="2025-07-01").metrics
    assert metrics["training"]["rows"] + metrics["held-out"]["rows"] == known
    assert backtest(estimator, X, y, periods=["2025-07-01"]).to_pandas()["training rows"].tolist() == [known]
