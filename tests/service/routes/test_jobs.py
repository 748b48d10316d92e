import json

import pytest

from tests.service.serving import loans, records, refusal


def test_events_bring_progress_before_the_end(server):
    job = server.start(server.upload(loans(3000)))
    lines = server.get(f"/jobs/{job['id']}/events").text.split("\n\n")[:-1]
    events = [json.loads(line.removeprefix("data: ")) for line in lines]
    assert any(event["state"] == "running" and event["progress"] for event in events)
    assert events[-1]["state"] == "done" and any("round 1" in line for line in events[-1]["progress"])
    assert "already done" in refusal(server.post(f"/jobs/{job['id']}/cancel"), 409)
    server.ok("DELETE", f"/jobs/{job['id']}")
    assert server.get(f"/jobs/{job['id']}").status_code == 404
    assert server.ok("GET", f"/models/{events[-1]['result']['model']}")["rows"] == 3000


@pytest.mark.parametrize(
    ("form", "status", "cause"),
    [
        ({"dataset": "none"}, 404, "no dataset"),
        ({"target": None}, 422, "target is missing"),
        ({"target": "baad"}, 422, "nearest name is 'bad'"),
        ({"kind": "forest"}, 422, "kind: Input should be 'fit'"),
        ({"method": "fit"}, 422, "method: Extra inputs"),
        ({"settings": {"max_variable": 3}}, 422, "nearest name is 'max_variables'"),
        ({"settings": {"max_variables": "many"}}, 422, "type int"),
        ({"settings": {"max_variables": 0}}, 422, "max_variables must be"),
        ({"settings": {"task": "ranking"}}, 422, "task must be"),
        ({"settings": {"monotone": {"debt": "sideways"}}}, 422, "monotone takes"),
        ({"settings": {"bins": "bins.toml"}}, 422, "cannot name a file"),
        ({"settings": {"dictionary": "dictionary.csv"}}, 422, "cannot name a file"),
        ({"kind": "lofo", "settings": {"k": 0}}, 422, "k must be"),
        ({"kind": "blanket", "settings": {"max_variables": 3}}, 422, "no option"),
    ],
)
def test_a_bad_job_is_refused_at_once(server, dataset, form, status, cause):
    response = server.post("/jobs", json={"dataset": dataset["id"], "target": "bad"} | form)
    assert cause in refusal(response, status)


def test_a_job_takes_a_dictionary_and_a_rule(server, dataset):
    dictionary = {"debt": {"description": "total debt"}, "noise": {"use": "later"}, "bad": {"unit": "flag"}}
    rule = 'debt > 1000 and region = "south"'
    model = server.fit(dataset, "scorecard", dictionary=dictionary, formulas=[rule], max_variables=1)
    (table,) = server.ok("GET", f"{model}/tables")["variables"]
    assert "higher where total debt is above 1000" in table["sentence"] and "cuts" not in table
    assert [entry["label"] for entry in table["bins"] if entry["share"]] == ["no", "yes"]


def test_a_body_must_be_json(server):
    assert "Content-Type" in refusal(server.post("/jobs", data={"dataset": "a"}), 415)
    assert "not valid JSON" in refusal(
        server.post("/jobs", content="{", headers={"Content-Type": "application/json"}), 400
    )


def test_a_fault_in_the_data_fails_the_job_with_its_cause(server):
    job = server.ended(server.start(server.upload(loans(100).assign(bad="no"))))
    assert job["state"] == "failed" and "one class" in job["error"]


def test_the_target_settles_the_task(server, dataset):
    record = records(loans(1))[0]
    assert list(server.ok("POST", f"{server.fit(dataset, target='debt')}/predict", json=record)) == ["value"]
    outputs = server.ok("POST", f"{server.fit(dataset, target='region')}/predict", json=record)
    assert list(outputs) == ["probability_north", "probability_south", "probability_west", "label"]


def test_a_scorecard_gives_points_and_reasons(server, dataset):
    card = server.fit(dataset, "scorecard", max_variables=3)
    risky, safe = ({"income": 3000, "debt": debt, "region": "west", "noise": 0} for debt in (4000, 300))
    risky, safe = server.ok("POST", f"{card}/predict", json=[risky, safe])
    assert risky["points"] < safe["points"] and "debt" in risky["reason_1"]
    assert server.get(f"{card}/export?format=excel").content.startswith(b"PK")
    refitted = server.result(server.ok("POST", f"{card}/refit"))["model"]
    assert type(server.ok("POST", f"/models/{refitted}/predict", json=records(loans(1))[0])["points"]) is int
