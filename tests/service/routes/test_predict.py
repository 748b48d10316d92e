import json
import socket

import numpy as np
import pytest

from tests.service.serving import loans, records, refusal

ROWS = records(loans(300, seed=1))
ALL = {"include": "margin,contributions,reasons"}


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def test_a_record_a_batch_and_a_stream_give_the_librarys_outputs(server, model, downloaded):
    rows = [ROWS[0] | {"income": None}, ROWS[1] | {"debt": "812.5", "region": "mars"}, *ROWS]
    expected = [pytest.approx(downloaded.predict_record(row, ["margin", "variables", "reasons"])) for row in rows]
    assert [server.ok("POST", f"{model}/predict", json=row, params=ALL) for row in rows[:5]] == expected[:5]
    assert server.ok("POST", f"{model}/predict", json=rows, params=ALL) == expected
    stream = server.post(f"{model}/predict/stream", content=as_lines(rows), params=ALL)
    assert [json.loads(line) for line in stream.text.splitlines()] == expected
    assert list(server.ok("POST", f"{model}/predict", json=rows[0])) == ["probability", "label"]
    assert server.ok("POST", f"{model}/predict", json=[]) == []


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ({"content": b'{"income": '}, 400, "not valid JSON"),
        ({"content": b""}, 400, "not valid JSON"),
        ({"content": b"[" * 10_000}, 400, "not valid JSON"),
        ({"content": b'{"region": "\\ud800"}'}, 400, "not valid JSON"),
        ({"json": 7}, 422, "a record or a list"),
        ({"json": {"incme": 1, "debt": 2, "region": "west"}}, 422, "nearest name is 'incme'"),
        ({"json": ROWS[0] | {"debt": "much"}}, 422, "'debt': 'much'"),
        ({"json": ROWS[0] | {"region": ["west"]}}, 422, "'region'"),
        ({"json": [*ROWS, {"income": 1, "region": "west"}]}, 422, "record 301: column 'debt' is missing"),
        ({"json": [ROWS[0], ROWS[1] | {"debt": {}}]}, 422, "record 2: column 'debt'"),
        ({"json": [ROWS[0], None]}, 422, "record 2"),
        ({"json": ROWS[0], "params": {"include": "points"}}, 422, "no 'points'"),
        ({"json": ROWS[0], "params": {"reasons": "true"}}, 422, "takes include"),
        ({"json": ROWS[0], "params": {"version": "99"}}, 404, "no version '99'"),
    ],
)
def test_a_bad_request_names_its_cause_and_counts_as_no_traffic(server, model, arguments, status, cause):
    before = server.ok("GET", f"{model}/drift")["rows"]
    assert cause in refusal(server.post(f"{model}/predict", **arguments), status)
    assert server.ok("GET", f"{model}/drift")["rows"] == before


@pytest.mark.parametrize("value", ["NaN", "Infinity", "1e999", "9" * 400, "0", "true", '""'])
def test_extreme_numbers_get_one_defined_score(server, model, value):
    record = f'{{"income": {value}, "debt": {value}, "region": {value}, "noise": 0}}'
    single = server.ok("POST", f"{model}/predict", content=record)
    assert 0 < single["probability"] < 1
    assert server.ok("POST", f"{model}/predict", content=f"[{record}]") == [pytest.approx(single)]
    server.ok("GET", f"{model}/drift")


def test_a_batch_of_unseen_levels_carries_a_warning(server, model):
    response = server.post(f"{model}/predict", json=[row | {"region": "北"} for row in ROWS])
    assert "region (300 of 300 rows)" in json.loads(response.headers["Strongvar-Warning"])


def test_a_bad_line_spoils_only_its_own_answer(server, model):
    body = as_lines(ROWS[:1]) + b"{oops\r\n\n" + as_lines([{"income": 1}, *ROWS]).rstrip()
    answers = [json.loads(line) for line in server.post(f"{model}/predict/stream", content=body).text.splitlines()]
    assert [answer.get("line") for answer in answers] == [None, 2, 4, *[None] * 300]
    assert "not valid JSON" in answers[1]["error"] and "is missing" in answers[2]["error"]


def test_a_client_may_send_a_long_stream_before_it_reads(server, model):
    lines = as_lines(ROWS)
    pieces = (lines[at : at + 9999] for _ in range(250) for at in range(0, len(lines), 9999))
    answers = server.post(f"{model}/predict/stream", content=pieces, params=ALL).text.splitlines()
    assert len(answers) == 75_000 and json.loads(answers[-1]) == pytest.approx(json.loads(answers[299]))


def test_a_stream_answers_before_it_ends(server, model):
    line, heard = as_lines(ROWS[:1]), b""
    with socket.create_connection(("127.0.0.1", server.base_url.port), timeout=60) as connection:
        head = f"POST {model}/predict/stream HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n"
        connection.sendall(head.encode() + b"%x\r\n%s\r\n" % (len(line), line))
        while b"probability" not in heard:
            heard += (piece := connection.recv(4096))
            assert piece
    assert heard.startswith(b"HTTP/1.1 200")


def test_drift_counts_all_traffic_and_sees_a_shift(server, model):
    server.ok("DELETE", f"{model}/drift")
    server.ok("POST", f"{model}/predict", json=ROWS[0])
    server.ok("POST", f"{model}/predict", json=ROWS)
    server.post(f"{model}/predict/stream", content=as_lines(ROWS[:7]))
    server.ok("POST", f"{model}/predict", json=ROWS, params={"drift": False})
    drift = server.ok("GET", f"{model}/drift")
    assert (drift["rows"], drift["alarm"]) == (308, False)
    server.ok("POST", f"{model}/predict", json=[row | {"region": "south"} for row in ROWS * 4])
    drift = server.ok("GET", f"{model}/drift")
    worst = drift["variables"][np.argmax([variable["psi"] for variable in drift["variables"]])]
    assert drift["alarm"] and "region" in worst["name"]
