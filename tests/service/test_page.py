import json

import pandas as pd
import pytest

from tests.service.pages import DROP, choose_file, fetch, press, see
from tests.service.serving import Server, as_csv, loans, records
from tests.service.test_store import saved_store

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=\"document.title='run'\">"


def test_from_a_dropped_file_to_scores_and_a_new_version(visit, server):
    from playwright.sync_api import expect

    def disguised(rows):
        return rows.replace({"south": MARKUP}).rename(columns={"region": MARKUP, "income": "__proto__"})

    rows = disguised(loans(3000)).astype({"noise": object})
    rows.loc[:99, "debt"], rows.loc[5, "noise"] = -1, "oops"
    with visit(server) as page:
        see(page, "Drop a file here", "start")
        page.evaluate(DROP, [[f"{MARKUP}{'long' * 20}.csv", as_csv(rows).decode()]])
        see(page, "3,000 rows, 6 columns")
        page.get_by_label("Target", exact=True).select_option("bad")
        press(page, "Start")
        see(page, "First correct noise", "unclear")
        page.get_by_label("Correction for noise").select_option("Leave out")
        see(page, "excluded")
        page.get_by_label("Special codes of debt").fill("-1")
        page.get_by_text("More settings").click()
        page.get_by_label("Most variables").fill("4")
        see(page, "The most variables", "corrected")
        press(page, "Start")
        see(page, "Progress", "progress")
        see(page, "How well it predicts", "overview")
        path = page.url.partition("#")[2]
        model = server.ok("GET", path)
        chosen = {name: value for name, value in model["settings"].items() if value}
        assert chosen == {"target": "bad", "exclude": ["noise"], "special": {"debt": [-1]}, "max_variables": 4}

        press(page, "Report", "link")
        report = page.frame_locator("iframe")
        report.get_by_text(MARKUP).locator("visible=true").first.wait_for()
        see(page, "Download the report", "report")
        page.set_viewport_size({"width": 1280, "height": 800})
        assert report.locator("nav").evaluate("menu => menu.scrollWidth <= menu.clientWidth")
        report.get_by_role("link", name="Provenance").click()
        expect(report.get_by_role("heading", name="Provenance")).to_be_in_viewport(timeout=20_000)
        assert fetch(page, "Download the report").read_bytes() == server.get(f"{path}/report?titled=true").content

        press(page, "Try a record", "link")
        record = {"__proto__": "2000", "debt": "2500", MARKUP: MARKUP}
        for name, value in record.items():
            page.get_by_label(name, exact=True).fill(value)
        press(page, "Score")
        expected = server.ok("POST", f"{path}/predict?drift=false", json=record)
        see(page, f"{expected['probability']:.1%}", "record")

        press(page, "Scores and exports", "link")
        page.get_by_label("Column to keep").select_option("loan_id")
        scores = pd.read_csv(fetch(page, "Download scores"))
        assert list(scores) == ["loan_id", "probability", "label"] and len(scores) == 3000
        assert "applications" in fetch(page, "Download SQL").read_text()
        assert "def predict_record" in fetch(page, "Python module").read_text()
        assert fetch(page, "Model file").read_bytes() == server.get(f"{path}/download").content
        see(page, "From another program", "downloads")

        server.ok("POST", f"{path}/predict", json=records(disguised(loans(900, 1).assign(region="west"))))
        press(page, "Drift and refit", "link")
        see(page, "900 records scored")
        choose_file(page, "more.csv", as_csv(disguised(loans(500, 2))))
        see(page, "has 3,500 rows")
        see(page, "shifted", "drift")
        press(page, "Refit")
        see(page, "version 2, from 3,500 rows", "refitted")
        press(page, "Delete")
        see(page, "Start with a table")
        assert server.get(f"{path}?version=2").status_code == 404


def test_a_scorecard_and_both_selections(visit, server, dataset):
    def run(page, method):
        page.goto(f"{server.url}/#/datasets/{dataset['id']}")
        page.get_by_label("Target", exact=True).select_option("bad")
        page.locator(".choice").get_by_text(method).click()
        press(page, "Start")

    with visit(server) as page:
        run(page, "Scorecard")
        press(page, "Try a record", "link")
        press(page, "Score")
        see(page, "Variable and bin", "points")
        press(page, "Scores and exports", "link")
        assert fetch(page, "Excel workbook").read_bytes().startswith(b"PK")
        run(page, "Markov blanket")
        see(page, "Link to the target", "blanket")
        run(page, "Leave one feature out")
        see(page, "With all columns, the AUC is")
        page.get_by_label("Groups to keep").fill("1")
        press(page, "Choose again")
        see(page, "1 column selected", "lofo")
        assert json.loads(fetch(page, "Download as JSON").read_text())["selected"] == ["debt"]
        press(page, "Fit a model on these")
        see(page, "How well it predicts")
        assert [column["name"] for column in server.ok("GET", page.url.partition("#")[2])["columns"]] == ["debt"]
    server.ok("PATCH", f"/datasets/{dataset['id']}", json={"target": None})


def test_a_token_an_unclear_file_and_a_cancelled_job(visit, tmp_path):
    with Server(tmp_path, "--max-upload", "2", token="a-token") as server, visit(server) as page:
        page.get_by_label("Token", exact=True).fill("another")
        press(page, "Continue")
        see(page, "That token is wrong", "token")
        page.get_by_label("Token", exact=True).fill("a-token")
        press(page, "Continue")
        choose_file(page, "large.csv", b"1," * 1_500_000)
        see(page, "limit of 2 MB")
        choose_file(page, "footed.csv", as_csv(loans(20_000)) + b"printed on Monday\n")
        see(page, "set “Rows that do not fit” to “Drop and list them”", "options")
        see(page, "has 1 cell where")
        page.get_by_label("Rows that do not fit").select_option("true")
        press(page, "Read footed.csv again")
        page.get_by_label("Target", exact=True).select_option("bad")
        press(page, "Start")
        press(page, "Cancel")
        see(page, "Nothing was kept", "cancelled")
        assert [job["state"] for job in server.ok("GET", "/jobs")] == ["cancelled"]
        press(page, "HTTP API", "link")
        see(page, "POST /models/{id}/predict", "api")


def test_a_page_of_another_origin_cannot_drive_the_service(browser, server):
    before = server.ok("GET", "/datasets")
    page = browser.new_page()
    page.route(f"http://localhost:{server.base_url.port}/other", lambda route: route.fulfill(body="another site"))
    page.goto(f"http://localhost:{server.base_url.port}/other")
    with page.expect_request(f"{server.url}/datasets"):
        send = "url => fetch(url, { method: 'POST', mode: 'no-cors', body: 'a\\n1\\n2' }).catch(() => null)"
        page.evaluate(send, f"{server.url}/datasets")
    assert server.ok("GET", "/datasets") == before


def test_every_view_of_a_store_of_version_1(visit, tmp_path):
    saved_store(tmp_path, 1)
    with Server(tmp_path) as server, visit(server, "/models") as page:
        page.get_by_role("main").get_by_role("link").first.click()
        views = {"Edit": "Drop this variable", "Reasons": "for a letter", "Cut-off": "Share to approve"}
        views |= {
            "Scores and exports": "C file",
            "Drift and refit": "40 records scored",
            "Try a record": "Leave a field",
        }
        for tab, text in views.items():
            press(page, tab, "link")
            see(page, text)
        press(page, "Score")
        see(page, "Variable and bin")
        for kind, text in (("datasets", "205 rows from 2 files"), ("selections", "selected")):
            page.goto(f"{server.url}/#/{kind}/{server.ok('GET', f'/{kind}')[0]['id']}")
            see(page, text)
