from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from strongvar.service.products import task_of
from strongvar.service.records import Dataset, Job, ModelVersion
from strongvar.service.store import Store
from tests.service.serving import as_csv, loans, refusal
from tests.service.test_store import saved_store


def version(server, job):
    return server.ok("GET", f"/models/{server.result(job)['model']}")


def test_of_changes_to_the_latest_version_at_once_one_is_taken_and_the_others_are_refused(server, dataset):
    card = server.fit(dataset, "scorecard")
    requests = [(f"{card}/edit?version=latest", {"cutoff": {"score": 480 + n}}) for n in range(2)]
    requests += [(f"{card}/edit", {"changes": {"drop": ["region"]}}), (f"{card}/refit", {})]
    busy = server.start(dataset)  # So that no change is done before the last is posted.
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(lambda request: server.post(request[0], json=request[1]), requests)
    taken, *stale = sorted(answers, key=lambda answer: answer.status_code)
    assert all("is making a newer version than 1" in refusal(answer, 409) for answer in stale)
    server.result(busy)
    second = version(server, taken.json())
    third = version(server, server.ok("POST", f"{card}/edit?version=latest", json={"cutoff": {"score": 500}}))
    assert (f"/models/{second['parent']}", third["parent"]) == (card, second["id"])
    assert not any("lacks" in notice for notice in third["notices"])

    branch = version(server, server.ok("POST", f"{card}/edit", json={"cutoff": {"score": 510}}))
    assert (branch["version"], f"/models/{branch['parent']}") == (4, card)
    assert branch["notices"][0] == "this was made from version 1, so it lacks the changes of version 2, 3"


def test_validation_rows_measure_a_fit_and_stay_with_its_versions(server, dataset):
    other = server.upload(loans(300, 7))
    path, form = f"/datasets/{other['id']}", {"dataset": dataset["id"], "target": "bad", "validation": other["id"]}
    appended = server.ok("POST", f"{path}/rows", content=as_csv(loans(100, 8)))["parts"][1]["id"]
    job = server.ok("POST", "/jobs", json=form | {"kind": "scorecard"})
    assert "needs the dataset" in refusal(server.delete(path), 409)
    first = version(server, job)
    assert (job["validation"], first["validation"], first["validation_parts"]) == (other["id"], other["id"], 2)
    assert {name: figures["rows"] for name, figures in first["metrics"].items()} == {
        "training": 1200,
        "validation": 400,
    }
    assert "measured on this file" in refusal(server.patch(f"{path}/files/{appended}", json={"missing": ["?"]}), 409)
    server.ok("DELETE", f"{path}/files/{appended}")

    model = f"/models/{first['id']}"
    assert version(server, server.ok("POST", f"{model}/refit", json={"dataset": other["id"]}))["validation"] is None
    second = version(server, server.ok("POST", f"{model}/edit", json={"cutoff": {"score": 500}}))
    assert (second["validation"], second["validation_parts"]) == (other["id"], 1)
    server.ok("DELETE", path)
    assert version(server, server.ok("POST", f"{model}/refit?version=latest"))["validation"] == other["id"]
    assert server.ok("GET", f"{model}/monitoring")["labelled"] == 1200


def test_validation_rows_that_cannot_serve_are_refused(server, dataset):
    unlabelled = server.upload(loans(50).drop(columns="bad"))["id"]
    form = {"dataset": dataset["id"], "target": "bad"}
    assert "no dataset" in refusal(server.post("/jobs", json=form | {"validation": "none"}), 404)
    for wrong in ({"validation": dataset["id"]}, {"validation": unlabelled, "kind": "lofo"}):
        assert "validation is for" in refusal(server.post("/jobs", json=form | wrong), 422)
    job = server.ended(server.ok("POST", "/jobs", json=form | {"validation": unlabelled}))
    assert job["error"].startswith("in the validation rows, the target 'bad' is no column")


def test_a_task_gets_the_validation_files_of_the_fit_while_they_exist(tmp_path):
    saved_store(tmp_path, 2)
    with closing(Store(tmp_path)) as store:
        (own,), model = store.all(Dataset), store.all(ModelVersion)[0]
        store.put(other := own.model_copy(update={"id": "other"}))
        origin = {"name": "", "dataset": own.id, "parts": 1, "settings": {}, "source": model.id}
        job = Job(**origin, kind="edit", validation=other.id, validation_parts=1)
        arguments = task_of(job, store, tmp_path)[1]
        assert arguments["validation"] == arguments["files"]
        store.delete(other)
        assert task_of(job, store, tmp_path)[1]["validation"] is None
