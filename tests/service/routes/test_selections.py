import pytest

from strongvar import LofoSelector
from tests.service.serving import loans, refusal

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
