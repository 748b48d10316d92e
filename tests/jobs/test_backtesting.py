"""Each period's model knows only what was known as the period began."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from strongvar import History, InputError, LofoSelector, Scorecard, StrongClassifier, StrongRegressor, backtest
from strongvar.model import dumps
from tests.cli.running import refusal, run
from tests.event_logs import START, card_log

LOG = card_log(cards=200, each=30)
X, y = LOG.drop(columns="fraud"), LOG.fraud
STARTS = [START + pd.Timedelta(days=days) for days in (40, 50)]
DELAY = pd.Timedelta(days=7)
pytestmark = pytest.mark.filterwarnings("ignore::strongvar.StrongvarWarning")


def late(kind=StrongClassifier, **settings):
    return kind(**{"time_column": "at", "label_delay": "7d", "n_jobs": 1} | settings)


def disputes(seed):
    rng = np.random.default_rng(seed)
    events = LOG[["card", "at", "amount"]].sample(1500, random_state=seed)
    waits = pd.to_timedelta(rng.integers(1, 20 * 86_400, len(events)), "s")
    return events.assign(told=(events["at"] + waits).where(rng.random(len(events)) < 0.8))


def histories(log, events):
    return {"own": History(log, "card", "at"), "disputes": History(events, "card", "at", known_at="told")}


def of_log(log, events, starts):
    estimator = late(formulas=["mean(own.fraud, 10d)", "count(disputes, 20d)"])
    return backtest(estimator, log.drop(columns="fraud"), log.fraud, history=histories(log, events), periods=starts)


@pytest.fixture(scope="module")
def found():
    return of_log(LOG, disputes(0), STARTS)


def test_nothing_unknown_at_a_start_changes_that_model(found):
    start, rng = STARTS[0], np.random.default_rng(0)
    log = LOG.assign(fraud=y.where(LOG["at"] + DELAY < start, rng.integers(0, 2, len(y))))
    later = log[log["at"] >= start].sample(frac=0.7, random_state=0)
    later = later.assign(amount=later.amount * 50, channel="kiosk", card=rng.integers(0, 400, len(later)))
    log = pd.concat([log[log["at"] < start], later], ignore_index=True)
    events, others = disputes(0), disputes(1)
    events = pd.concat([events[events.told < start], others[~(others.told < start)]])
    changed = of_log(log, events, STARTS)
    assert dumps(changed.models[0]) == dumps(found.models[0])
    assert dumps(changed.models[1]) != dumps(found.models[1])


def test_each_period_is_scored_by_its_model_with_the_events_known_by_each_row(found):
    table, ends = found.to_pandas(), [*STARTS[1:], pd.Timestamp.max]
    assert list(table.start) == ["2024-02-10", "2024-02-20"] and np.isnan(found.margins[X["at"] < STARTS[0]]).all()
    for start, end, model, row in zip(STARTS, ends, found.models, found.periods, strict=True):
        inside = X["at"].between(start, end, inclusive="left")
        margin = model.margin(X[inside], history=histories(LOG, disputes(0)))
        np.testing.assert_allclose(found.margins[inside], margin, atol=1e-9)
        assert (row["training rows"], row["rows"]) == ((X["at"] + DELAY < start).sum(), inside.sum())
        assert row["AUC"] > 0.8 and row["observed"] == pytest.approx(y[inside].mean())


@pytest.mark.parametrize("kind", [StrongClassifier, Scorecard])
def test_a_period_has_the_model_and_the_figures_of_a_plain_fit(kind):
    rows, weight, estimator = X.drop(columns="card"), X.index % 3 * 1.0, late(kind, base_rate=0.01)
    found = backtest(estimator, rows, y, weight, periods=STARTS[1:], amount_column="amount")
    known, inside = rows["at"] + DELAY < STARTS[1], (rows["at"] >= STARTS[1]) & (weight > 0)
    assert not hasattr(estimator, "model_")
    margin = estimator.fit(rows[known], y[known], weight[known]).margin(rows[inside]).round(10)
    np.testing.assert_allclose(found.margins[inside], margin, atol=1e-9)
    truth, weight = y[inside], weight[inside]
    weight = weight * np.where(truth, 0.01 / (weight @ truth), 0.99 / (weight @ (1 - truth)))
    for name, stake in (("average precision", weight), ("average precision by amount", weight * rows.amount[inside])):
        assert found.periods[0][name] == pytest.approx(average_precision_score(truth, margin, sample_weight=stake))


def test_a_delay_on_the_target_in_a_history_is_the_label_delay():
    history = {"own": History(LOG, "card", "at", delay="7d")}
    found = backtest(late(label_delay=None, max_variables=2), X, y, history=history, periods=STARTS[1:])
    assert found.periods[0]["training rows"] == (X["at"] + DELAY < STARTS[1]).sum()


def test_periods_by_number_or_length_cover_the_later_half():
    rows = pd.DataFrame({"day": np.arange(400), "x": np.arange(400) * 7 % 31})
    found = backtest(StrongRegressor(time_column="day"), rows, rows.x * 1.5, periods=2).to_pandas()
    assert list(found.start) == ["200", "299.5"] and list(found.rows) == [100, 100] and (found["R²"] > 0.9).all()
    rows["day"] = START + pd.to_timedelta(rows.day, "D")
    found = backtest(StrongRegressor(time_column="day"), rows, rows.x * 1.5, periods="90d").to_pandas()
    assert list(found["training rows"]) == [200, 290, 380] and list(found.rows) == [90, 90, 20]


@pytest.mark.parametrize(
    ("estimator", "periods", "words"),
    [
        (late(), 0, "from 1 to 200 periods"),
        (late(), "1s", "from 1 to 200 periods"),
        (late(), "0d", "longer than 0"),
        (late(), "soon", "no length of time"),
        (late(), 2.5, "give a number"),
        (late(), ["whenever"], "whenever"),
        (late(), ["2030-01-01"], "after the last row"),
        (late(), ["2024-01-03"], "no outcome is known yet"),
        (LofoSelector(), 2, "needs a classifier"),
    ],
)
def test_refusals(estimator, periods, words):
    with pytest.raises(InputError, match=words):
        backtest(estimator, X, y, periods=periods)


def test_rows_need_a_time():
    with pytest.raises(InputError, match="time_column"):
        backtest(StrongClassifier(), X[["amount"]], y)


def test_the_command(tmp_path):
    LOG.to_csv(data := tmp_path / "log.csv", index=False)
    (dictionary := tmp_path / "columns.csv").write_text("column,description,use\nfraud,Disputed,\nchannel,,exclude\n")
    flags = ["--target", "fraud", "--time-column", "at", "--label-delay", "7d", "--dictionary", dictionary]
    flags += ["--history", f"own={data}", "--history-key", "card", "--history-time", "at", "--queue", 10]
    printed = run("backtest", data, *flags, "--periods", "2024-02-10,2024-02-20", "--out", tmp_path / "out.csv").stdout
    assert printed.index("precision in top 10") < printed.index("AUC")
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table["training rows"]) == [(X["at"] + DELAY < start).sum() for start in STARTS]
    assert "--periods" in refusal("backtest", data, *flags, "--periods", "0")
