import io
import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.service.serving import as_csv, as_parquet, loans, records, refusal

ROWS = loans(60)


def columns(dataset):
    return {column["name"]: column for column in dataset["columns"]}


@pytest.mark.parametrize(
    "arguments",
    [
        {"content": as_csv(ROWS)},
        {"content": as_csv(ROWS, sep=";", decimal=",")},
        {"files": {"file": ("misnamed.csv", as_parquet(ROWS))}},
        {"files": {"file": ("rows.jsonl", "\n".join(map(json.dumps, records(ROWS))))}},
        {"json": records(ROWS)},
        {"files": {"file": as_csv(ROWS, header=False)}, "data": {"names": ",".join(ROWS.columns)}},
    ],
)
def test_an_upload_says_how_its_columns_were_understood(server, arguments):
    dataset = server.ok("POST", "/datasets", **arguments)
    found = columns(dataset)
    assert dataset["rows"] == 60 and list(found) == list(ROWS.columns)
    assert [found[name]["kind"] for name in ("income", "region")] == ["number", "category"]
    assert "row id" in found["loan_id"]["left_out"] and found["region"]["distinct"] == 3


def test_a_dataset_is_listed_until_it_is_deleted_with_its_files(server):
    dataset = server.upload(ROWS)
    path, folder = f"/datasets/{dataset['id']}", server.store / "files" / dataset["parts"][0]["id"]
    assert server.ok("GET", "/datasets")[-1]["id"] == dataset["id"] and (folder / "data").read_bytes() == as_csv(ROWS)
    server.ok("DELETE", path)
    assert dataset["id"] in refusal(server.get(path), 404) and not folder.exists()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ({"content": b""}, 422, "empty"),
        ({"content": b"a,b\n"}, 422, "at least 2 rows"),
        ({"files": {"file": ("r.csv", b"a,b\n1,2\n3,4,5\n6,7\n8,9\n")}}, 422, "r.csv: line 3"),
        ({"content": b"a,b\n1,2\n3,4,5\n6,7\n8,9\n"}, 422, "pass drop_bad_rows"),
        ({"content": b"PAR1\0\0 cut short"}, 422, "cannot read upload"),
        ({"content": b"a\n1\n2\n", "params": {"seperator": ";"}}, 422, "seperator"),
        ({"content": b"a\n1\n2\n", "params": {"skip_rows": "many"}}, 422, "skip_rows"),
        ({"content": b"a\n1\n2\n", "params": {"decimal": "!"}}, 422, "decimal must be"),
        ({"content": b"a\n1\n2\n", "params": {"encoding": "none"}}, 422, "encoding"),
        ({"json": {"a": 1}}, 422, "list of records"),
        ({"files": {"name": (None, "no file")}}, 422, "no file"),
        ({"content": b"a", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}, 400, "multipart"),
    ],
)
def test_a_bad_upload_names_its_cause_and_leaves_nothing(server, arguments, status, cause):
    before = set(server.store.glob("*/*"))
    message = refusal(server.post("/datasets", **arguments), status)
    assert cause in message and str(server.store) not in message
    assert set(server.store.glob("*/*")) <= before


def test_corrections_change_the_understanding_and_reach_the_model(server):
    rows = loans().astype({"noise": object})
    rows.loc[:99, "debt"], rows.loc[7, "noise"] = -999, "oops"
    dataset = server.upload(rows)
    path = f"/datasets/{dataset['id']}"
    assert "'oops'" in columns(dataset)["noise"]["problem"] and columns(dataset)["debt"]["kind"] == "number"
    corrections = {"target": "BAD", "pos_label": "no", "exclude": ["noise", "region"], "special": {"debt": [-999]}}
    dataset = server.ok("PATCH", path, json=corrections)
    assert dataset["outcome"] == {"task": "classification", "classes": ["no", "yes"], "event": "no"}
    assert columns(dataset)["noise"]["left_out"] == "excluded" and columns(dataset)["debt"]["special"] == [-999]
    model = server.ok("GET", server.fit(dataset, target=None))
    assert model["outcome"]["event"] == "no" and list(columns(model)) == ["income", "debt"]
    assert columns(model)["debt"]["special"] == [-999]
    assert "nearest name is 'region'" in refusal(server.patch(path, json={"exclude": ["regoin"]}), 422)
    changed = server.ok("PATCH", path, json={"target": "income", "special": None})
    assert changed["settings"] == {"target": "income", "exclude": ["noise", "region"]}
    assert changed["outcome"]["task"] == "regression"


@pytest.mark.parametrize(
    "body", ['{"pos_label": {"a": 1}}', '{"pos_label": "\\ud800"}', '{"special": ["nan"]}', '{"weight_kind": "heavy"}']
)
def test_a_correction_that_cannot_be_kept_is_refused(server, dataset, body):
    response = server.patch(f"/datasets/{dataset['id']}", content=body, headers={"Content-Type": "application/json"})
    assert refusal(response, 422).startswith(body.split('"')[1])


def test_columns_of_unusual_types_do_not_stop_an_upload(server):
    far = pa.array([10**18, 2 * 10**18, 10**18], pa.timestamp("ms"))
    pq.write_table(pa.table({"far": far, "lists": [[1], [2], []], "x": [1, 2, 3]}), file := io.BytesIO())
    found = columns(server.ok("POST", "/datasets", content=file.getvalue()))
    assert "no single value" in found["lists"]["problem"] and found["x"]["examples"] == ["1", "2", "3"]


def test_appended_rows_must_fit_and_are_refused_whole(server):
    path = f"/datasets/{server.upload(ROWS)['id']}"
    before = server.ok("PATCH", path, json={"target": "bad"})
    more = loans(30, seed=1)
    for faulty, cause in (
        (more.drop(columns="debt"), "'debt' is missing"),
        (more.drop(columns="bad"), "'bad' is no column"),
        (more.assign(bad=["yes", None] * 15), "target is missing"),
        (more.assign(bad="maybe"), "'maybe'"),
        (more.assign(income="high"), "'high'"),
        (more[:0], "no rows"),
    ):
        message = refusal(server.post(f"{path}/rows", files={"file": ("more.csv", as_csv(faulty))}), 422)
        assert message.startswith("more.csv: ") and cause in message
    assert server.ok("GET", path) == before


def test_no_append_is_lost_when_they_come_together(server):
    path = f"/datasets/{server.upload(ROWS)['id']}"
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda seed: server.ok("POST", f"{path}/rows", json=records(loans(1, seed))), range(1, 9)))
    assert [part["rows"] for part in server.ok("GET", path)["parts"]] == [60, *[1] * 8]


def test_an_appended_file_can_be_questioned_read_again_and_removed(server):
    path = f"/datasets/{server.upload(loans(300))['id']}"
    again = {"files": {"file": ("again.csv", as_csv(loans(300)))}}
    assert "300 of the 300 rows" in refusal(server.post(f"{path}/rows?repeats=false", **again), 409)
    first, second = server.ok("POST", f"{path}/rows", **again)["parts"]
    assert (first["repeated"], second["repeated"]) == (0, 300)
    region = server.ok("PATCH", f"{path}/files/{first['id']}", json={"missing": ["north"]})["columns"][3]
    assert region["missing"] >= (loans(300).region == "north").sum()
    assert "no option" in refusal(server.patch(f"{path}/files/{first['id']}", json={"path": "x"}), 422)
    model = server.fit({"id": path.rpartition("/")[2]})
    assert "a model was fitted" in refusal(server.patch(f"{path}/files/{first['id']}", json={"missing": None}), 409)
    assert "first file" in refusal(server.delete(f"{path}/files/{first['id']}"), 422)
    assert server.ok("DELETE", f"{path}/files/{second['id']}")["rows"] == 300
    assert server.ok("GET", model)["parts"] == 1 and not (server.store / "files" / second["id"]).exists()


def test_a_selector_leaves_out_what_the_dataset_protects(server):
    dataset = server.upload(loans())
    server.ok("PATCH", f"/datasets/{dataset['id']}", json={"protected": ["region"], "exclude": ["bad"]})
    selection = server.result(server.start(dataset, "blanket"))["selection"]
    assert set(server.ok("GET", f"/selections/{selection}")["selected"]) == {"debt", "income"}
