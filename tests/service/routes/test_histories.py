import io
import json

import numpy as np
import pandas as pd
import pytest

from strongvar.model import loads
from tests.event_logs import LATE, borrowers
from tests.service.serving import refusal

X, y, PAYMENTS = borrowers(rows=1500)


@pytest.fixture(scope="module")
def form(server):
    rows, events = server.upload(X.assign(bad=y)), server.upload(PAYMENTS, "payments.csv")
    history = {"payments": {"dataset": events["id"], "key": "customer_id", "time": "paid_at"}}
    return {"dataset": rows["id"], "target": "bad", "settings": {"time_column": "applied_at"}, "history": history}


@pytest.fixture(scope="module")
def path(server, form):
    return f"/models/{server.result(server.ok('POST', '/jobs', json=form))['model']}"


@pytest.fixture(scope="module")
def expected(server, path):
    return loads(server.get(f"{path}/download").text).predict_proba(X, history={"payments": PAYMENTS})[:, 1]


def records(count):
    events = PAYMENTS.astype({"paid_at": str}).set_index("customer_id")
    rows = X[:count].astype({"applied_at": str}).to_dict("records")
    return [row | {"payments": events[events.index == row["customer_id"]].to_dict("records")} for row in rows]


def test_records_come_with_their_events_or_their_aggregates(server, path, expected):
    model = server.ok("GET", path)
    assert LATE in model["events"]["payments"]["aggregates"] and LATE in [column["name"] for column in model["columns"]]
    assert server.ok("POST", f"{path}/predict", json=records(1)[0])["probability"] == pytest.approx(expected[0])
    found = server.ok("POST", f"{path}/predict", json=records(70))
    np.testing.assert_allclose([row["probability"] for row in found], expected[:70])
    streamed = server.post(f"{path}/predict/stream", content="\n".join(map(json.dumps, records(70)))).text
    np.testing.assert_allclose([json.loads(line)["probability"] for line in streamed.splitlines()], expected[:70])
    assert server.ok("GET", f"{path}/drift")["rows"] == 141
    made = {column["name"]: 1 for column in model["columns"]}
    assert server.ok("POST", f"{path}/predict", json=made | {LATE: 4})["probability"] > 0.5
    wrong = [*records(1), {"income": 30}]
    assert "record 2: the history 'payments' is missing" in refusal(server.post(f"{path}/predict", json=wrong), 422)


def test_a_record_s_faulty_events_are_pointed_out(server, path):
    (record,) = records(1)
    blank = record | {"payments": [event | {"status": None} for event in record["payments"]]}
    assert "Strongvar-Warning" not in server.post(f"{path}/predict?drift=false", json=record).headers
    for body in (blank, [record, blank]):
        assert "'status' is blank" in server.post(f"{path}/predict?drift=false", json=body).headers["Strongvar-Warning"]


def test_a_dataset_is_scored_and_refitted_with_the_histories_of_the_fit_or_others(server, form, path, expected):
    def scores(**query):
        return pd.read_csv(io.StringIO(server.get(f"{path}/scores", params={"dataset": form["dataset"], **query}).text))

    np.testing.assert_allclose(scores().probability, expected)
    worse = server.upload(PAYMENTS.assign(status="late"))["id"]
    assert scores(history=f"payments={worse}").probability.mean() > expected.mean() + 0.2
    assert server.ok("GET", f"/models/{server.result(server.ok('POST', f'{path}/refit'))['model']}")["version"] == 2
    assert (
        '"bank"."paid"' in server.get(f"{path}/export", params={"format": "sql", "history": "payments=bank.paid"}).text
    )


def test_a_selection_takes_histories(server, form):
    made = server.result(server.ok("POST", "/jobs", json=form | {"kind": "lofo"}))
    assert LATE in server.ok("GET", f"/selections/{made['selection']}")["selected"]


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"key": "customer"}, 422, "its key names 'customer'"),
        ({"delay": "soon"}, 422, "no length of time"),
        ({"dataset": "x"}, 404, "no dataset"),
    ],
)
def test_wrong_terms_are_refused_at_once(server, form, change, status, message):
    history = {"payments": form["history"]["payments"] | change}
    assert message in refusal(server.post("/jobs", json=form | {"history": history}), status)
