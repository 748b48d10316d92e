import gzip
import json

import httpx
import pytest

from strongvar.errors import InputError
from strongvar.service.config import Config
from strongvar.service.guards import MAX_JSON
from tests.service.serving import Server, as_csv, loans, refusal, refused_start

TOKEN = "a-token-for-tests"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    flags = ["--max-upload", "0.02", "--allow-host", "scores.example"]
    with Server(tmp_path_factory.mktemp("guarded"), *flags, token=TOKEN) as running:
        yield running


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_any_address_but_loopback_needs_a_token(host, tmp_path):
    with pytest.raises(InputError, match="needs a token"):
        Config(tmp_path, host)
    with pytest.raises(InputError, match="needs a token"):
        Config(tmp_path, names=(host,))
    assert Config(tmp_path, host, token=TOKEN).host == host


@pytest.mark.parametrize("token", ["", "two words", "clé"])
def test_a_token_must_fit_in_a_header(token, tmp_path):
    with pytest.raises(InputError, match="printable ASCII"):
        Config(tmp_path, token=token)


def test_the_command_refuses_to_start_exposed(tmp_path):
    assert "needs a token" in refused_start("--host", "0.0.0.0", "--store", str(tmp_path / "store"))
    assert not (tmp_path / "store").exists()


def test_a_port_in_use_is_one_line(server, tmp_path):
    assert "cannot listen" in refused_start("--port", str(server.base_url.port), "--store", str(tmp_path))


def test_every_route_but_health_needs_the_token(guarded):
    schema = guarded.ok("GET", "/openapi.json")
    assert schema["security"] == [{"token": []}]
    routes = [(method, path) for path, methods in schema["paths"].items() for method in methods if path != "/health"]
    assert len(routes) > 25
    with httpx.Client(base_url=guarded.url, trust_env=False) as stranger:
        for method, path in [*routes, ("GET", "/openapi.json")]:
            assert "token is missing" in refusal(stranger.request(method, path.replace("{id}", "1")), 401)
        assert {stranger.get(path).status_code for path in ("/", "/page/app.js", "/health")} == {200}


@pytest.mark.parametrize("header", [f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", b"Bearer \xe9"])
def test_a_wrong_token_is_refused(guarded, header):
    assert "token is wrong" in refusal(guarded.get("/datasets", headers={"Authorization": header}), 401)


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "other.example@localhost", "192.0.2.1", ""]
)
def test_a_foreign_host_header_is_refused(server, host):
    for path in ("/", "/datasets"):
        assert "Host" in refusal(server.get(path, headers={"Host": host}), 400)


def test_known_host_headers_pass(server, guarded):
    for host in ("localhost", "LOCALHOST:9000", "[::1]:80"):
        server.ok("GET", "/datasets", headers={"Host": host})
    for host in ("scores.example", "192.0.2.1:8000"):
        guarded.ok("GET", "/datasets", headers={"Host": host})
    assert "Host" in refusal(guarded.get("/datasets", headers={"Host": "other.example"}), 400)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_sites_page_can_neither_read_nor_write(server, headers):
    before = server.ok("GET", "/datasets")
    for method in ("GET", "POST", "OPTIONS"):
        response = server.request(method, "/datasets", headers=headers, content=as_csv(loans(50)))
        assert "Origin" in refusal(response, 403)
        assert "access-control-allow-origin" not in response.headers
    assert server.ok("GET", "/datasets", headers={"Origin": server.url}) == before


def test_the_page_may_load_nothing_from_elsewhere(server):
    policy = server.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "http" not in policy
    assert {server.get(path).status_code for path in ("/docs", "/redoc", "/page/%2e%2e/app.py")} == {404}


def test_a_large_upload_is_refused_however_it_comes(guarded):
    large = as_csv(loans(2000))
    form = guarded.build_request("POST", "/datasets", files={"file": ("a.csv", large)})
    for arguments in (
        {"content": large},
        {"files": {"file": ("a.csv", large)}},
        {"content": iter([large])},
        {"content": iter([form.read()]), "headers": {"Content-Type": form.headers["Content-Type"]}},
    ):
        assert "20,000 bytes" in refusal(guarded.post("/datasets", **arguments), 413)
    packed = gzip.compress(b"a,b\n" + b"1,2\n" * 100_000)
    assert "160,000 bytes" in refusal(guarded.post("/datasets", content=packed), 422)
    assert guarded.ok("GET", "/datasets") == []
    assert not list(guarded.store.glob("*/*"))


def test_json_has_a_smaller_limit(server, model):
    body = json.dumps({"dataset": "x" * MAX_JSON}).encode()
    for path in (f"{model}/predict", "/jobs"):
        response = server.post(path, content=iter([body]), headers={"Content-Type": "application/json"})
        assert "limit" in refusal(response, 413)


@pytest.mark.parametrize("name", ["../../outside.csv", "..\\outside.csv", "a/b\0\n.csv", "é" * 400])
def test_a_files_name_never_becomes_a_path(server, name):
    for arguments in (
        {"files": {"file": (name, b"a,b\n1,2\n3,4\n")}},
        {"params": {"name": name}, "content": b"a\n1\n2\n"},
    ):
        dataset = server.ok("POST", "/datasets", **arguments)
        assert dataset["name"].isprintable() and len(dataset["name"]) <= 200
        assert [path.name for path in (server.store / "files" / dataset["parts"][0]["id"]).iterdir()] == ["data"]
    assert [path.name for path in server.store.parent.iterdir()] == ["store"]


def test_only_its_owner_can_read_the_store(server):
    assert not any(path.stat().st_mode & 0o077 for path in (server.store, *server.store.iterdir()))
