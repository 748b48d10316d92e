import numpy as np
import pandas as pd
import pytest

from strongvar import LofoSelector
from tests.service.serving import as_parquet, loans, refusal

SIGNAL = {"debt", "income", "region"}


def test_the_blanket_sorts_the_columns(server, dataset):
    made = server.result(server.start(dataset, "blanket", form="quick"))
    selection = server.ok("GET", f"/selections/{made['selection']}")
    assert set(selection["selected"]) == SIGNAL
    assert {row["column"]: row["class"] for row in selection["details"]["columns"]}["noise"] == "irrelevant"


def test_the_three_parts_give_what_one_job_and_the_library_give(server):
    rows = loans().assign(cents=lambda frame: frame["debt"] * 100 + 1)
    dataset = server.upload(rows)
    groups = server.ok("POST", "/groups", json={"dataset": dataset["id"], "target": "bad"})
    assert ["debt", "cents"] in [group["columns"] for group in groups["groups"]]
    metrics = server.result(server.ok("POST", "/metrics", json={"groups": groups["id"], "settings": {"cv": 3}}))[
        "metrics"
    ]
    jobs = server.ok("GET", "/jobs")
    one, three = (server.ok("POST", "/selections", json={"metrics": metrics, "k": k}) for k in (1, 3))
    assert one["selected"] == ["debt", "cents"] and set(three["selected"]) == SIGNAL | {"cents"}
    assert server.ok("GET", "/jobs") == jobs

    made = server.result(server.start(dataset, "lofo", cv=3, k=3))
    assert server.ok("GET", f"/groups/{made['groups']}")["groups"] == groups["groups"]
    assert server.ok("GET", f"/selections/{made['selection']}")["details"] == three["details"]
    library = LofoSelector(cv=3).fit(rows.drop(columns="bad"), rows["bad"])
    assert one["details"]["ranking"][0]["importance"] == pytest.approx(library.importances_["debt"])

    assert "k must be" in refusal(server.post("/selections", json={"metrics": metrics, "k": 0}), 422)
    assert "'auc'" in refusal(server.post("/selections", json={"metrics": metrics, "metric": "r2"}), 422)
    server.ok("DELETE", f"/metrics/{metrics}")
    assert "no metrics" in refusal(server.post("/selections", json={"metrics": metrics}), 404)
    assert metrics not in [listed["id"] for listed in server.ok("GET", "/metrics")]


@pytest.mark.parametrize(
    ("said", "seen", "late"),
    [
        ({"time_column": "opened", "out_of_time": "2022-01-01", "label_delay": "30d"}, 702, 469),
        ({}, 1050, 150),  # The fit finds the date, and takes the latest eighth.
    ],
)
def test_the_out_of_time_rows_choose_no_column(server, said, seen, late):
    rows = loans().assign(opened=pd.date_range("2020-01-01", periods=1200))
    rows["late_hint"] = np.where(rows.index < seen, rows.noise.to_numpy()[::-1], 9.0 * (rows.bad == "yes") - 4)
    # A CSV file's target is text, and a Parquet file's may be numbers.
    rows = rows.sample(frac=1, random_state=0)
    typed = as_parquet(rows.assign(bad=(rows.bad == "yes").astype(int)))
    dataset = server.upload(rows) if said else server.ok("POST", "/datasets", content=typed)
    server.ok("PATCH", f"/datasets/{dataset['id']}", json={"target": "bad", **said})
    made = server.result(server.ok("POST", "/screens", json={"dataset": dataset["id"]}))
    screen = server.ok("GET", f"/screens/{made['screen']}")
    assert screen["about"]["rows"] == seen
    assert {row["column"]: row["iv"] for row in screen["columns"]}["late_hint"] < 0.1
    for kind, settings in (("blanket", {"form": "crude"}), ("lofo", {"estimator": "linear", "k": 3})):
        made = server.result(server.start(dataset, kind, **settings))
        selection = server.ok("GET", f"/selections/{made['selection']}")
        assert "debt" in selection["selected"] and "late_hint" not in selection["selected"]
        for record in (selection, screen):
            assert any(f"reads {seen:,} of the 1,200 rows" in notice for notice in record["notices"])
    made = server.result(server.ok("POST", f"/selections/{selection['id']}/model", json={}))
    assert server.ok("GET", f"/models/{made['model']}")["metrics"]["out-of-time"]["rows"] == late


def test_of_groups_over_time_a_screen_lacks_only_those_that_begin_last(server):
    rows = loans().assign(opened=pd.date_range("2020-01-01", periods=1200), customer=np.arange(1200) % 240)
    settings = {"target": "bad", "time_column": "opened", "group_column": "customer"}
    form = {"dataset": server.upload(rows)["id"], "settings": settings}
    made = server.result(server.ok("POST", "/screens", json=form))
    assert server.ok("GET", f"/screens/{made['screen']}")["about"]["rows"] == 5 * 210
