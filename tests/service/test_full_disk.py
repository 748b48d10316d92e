"""A limit on the size of files stands in for a full disk."""

import json
import resource

import pytest

from tests.service.serving import Server, as_csv, loans, records, refusal
from tests.service.test_store import saved_store

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")


def limit(server, size):
    for pid in (server.process.pid, *server.workers()):
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_whatever_writes_says_so_in_one_line_and_works_again_with_room(tmp_path):
    saved_store(tmp_path, 2)
    with Server(tmp_path) as server:
        before = {kind: server.ok("GET", f"/{kind}") for kind in ("datasets", "jobs", "models")}
        dataset, job, model = (f"/{kind}/{found[-1]['id']}" for kind, found in before.items())
        id, files = dataset.split("/")[-1], sorted(tmp_path.glob("*/*"))
        assert server.get(f"{model}/export?format=sql").is_success  # A worker starts, while it can.
        limit(server, 1000)
        for method, path, arguments in [
            ("POST", "/datasets", {"content": as_csv(loans(10))}),
            ("POST", "/datasets", {"files": {"file": as_csv(loans(500))}}),
            ("POST", f"{dataset}/rows", {"json": records(loans(3, 5))}),
            ("PATCH", dataset, {"json": {"target": "bad"}}),
            ("PUT", f"{dataset}/history", {"json": {"own": {"dataset": id, "key": "loan_id"}}}),
            ("POST", "/jobs", {"json": {"dataset": id, "target": "bad"}}),
            ("POST", f"{model}/refit", {}),
            ("POST", f"{model}/edit", {"json": {"changes": {"drop": ["region"]}}}),
            ("PATCH", model, {"json": {"name": "another"}}),
            ("GET", f"{model}/export?format=sql", {}),
            ("GET", f"{model}/export?format=excel", {}),
            *(("GET", f"{model}/scores?dataset={id}&format={f}", {}) for f in ("csv", "xlsx", "parquet", "jsonl")),
            *(("DELETE", path, {}) for path in (job, model, dataset)),
        ]:
            line = refusal(server.request(method, path, **arguments), 507)
            assert "disk is full" in line and "\n" not in line
        stream = "".join(json.dumps(record) + "\n" for record in records(loans(50)))
        answers = [json.loads(line) for line in server.post(f"{model}/predict/stream", content=stream).iter_lines()]
        assert "disk is full" in answers[-1]["error"] and answers[-1]["line"] == len(answers)
        assert {kind: server.ok("GET", f"/{kind}") for kind in before} == before
        assert sorted(tmp_path.glob("*/*")) == files
        limit(server, resource.RLIM_INFINITY)
        assert server.ok("PATCH", model, json={"name": "another"})["name"] == "another"
