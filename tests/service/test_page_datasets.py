"""What the page shows of a dataset is what is fitted."""

import io

import pandas as pd
import pytest

from tests.event_logs import borrowers
from tests.policies import homes, policies, purposes
from tests.service.pages import DROP, choose_file, control, fetch, press, see, settled, shown_model
from tests.service.serving import as_csv, loans

pytestmark = pytest.mark.browser


def opened(visit, server, frame, **settings):
    dataset = server.upload(frame)
    path = f"/datasets/{dataset['id']}"
    server.ok("PATCH", path, json=settings)
    return visit(server, path), path


def test_codes_that_are_typed_in_a_hurry_are_kept(visit, server):
    visiting, path = opened(visit, server, loans())
    with visiting as page:
        held = []
        page.route("**/datasets/*", lambda route: held.append(route))
        control(page, "Special codes of income").fill("-999")
        control(page, "Special codes of debt").press_sequentially("-9")
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()
        page.unroute("**/datasets/*")
        settled(page)
        page.keyboard.type("99")
        control(page, "Special codes of noise").fill("9,999; -9,-8")
        page.keyboard.press("Tab")
        settled(page)
        special = server.ok("GET", path)["settings"]["special"]
        assert special == {"income": [-999], "debt": [-999], "noise": [9999, -9, -8]}


def test_a_refused_correction_stays_and_stops_the_job(visit, server):
    visiting, path = opened(visit, server, loans(), target="bad")
    with visiting as page:
        jobs = server.ok("GET", "/jobs")
        control(page, "Special codes of debt").fill("none")
        press(page, "Start")
        see(page, "none is no number. Correct or undo that first", "refused")
        assert control(page, "Special codes of debt").input_value() == "none"
        control(page, "Special codes of debt").fill("1,5")
        press(page, "Start")
        see(page, "write 1; 5 for two codes, or 1.5 for one")
        page.reload()
        assert control(page, "Special codes of debt").input_value() == "1,5"
        press(page, "Undo Special codes of debt")
        assert control(page, "Special codes of debt").input_value() == ""
        assert page.url.endswith(path) and server.ok("GET", "/jobs") == jobs


def test_corrections_outlast_the_arrow_keys_another_tab_and_new_names(visit, server):
    visiting, path = opened(visit, server, loans(), target="bad", group_column="loan_id")
    with visiting as page:
        control(page, "Correction for noise").focus()
        for _ in range(12):
            page.keyboard.press("ArrowDown")
        settled(page)
        server.ok("PATCH", path, json={"exclude": ["region"]})
        control(page, "Correction for debt").select_option("Leave out")
        settled(page)
        page.get_by_text("How it is read").click()
        control(page, "Column names").first.fill("id, wage, owed, area, chance, failed")
        page.keyboard.press("Tab")
        shown = [control(page, f"Correction for {name}").input_value() for name in ("id", "owed", "area", "chance")]
        assert shown == ["group_column", "exclude", "exclude", "champion"]
        assert control(page, "Target").input_value() == "failed"
        jobs = server.ok("GET", "/jobs")
        server.ok("PATCH", path, json={"exclude": None})
        press(page, "Start")
        see(page, "changed in another tab")
        assert control(page, "Correction for owed").input_value() == "" and server.ok("GET", "/jobs") == jobs
        page.evaluate(DROP, [["a.csv", "a\n1"], ["b.csv", "a\n2"]])
        see(page, "Drop one file at a time")


def test_further_files_are_questioned_checked_listed_and_removed(visit, server):
    visiting, path = opened(visit, server, loans())
    with visiting as page:
        page.get_by_text("Add labelled rows").click()
        page.answer = None
        with page.expect_event("dialog"):
            choose_file(page, "again.csv", as_csv(loans()))
        settled(page)
        assert "1,200 of the 1,200 rows in again.csv are in the dataset already" in page.asked[0]
        assert server.ok("GET", path)["rows"] == 1200
        choose_file(page, "coded.csv", as_csv(loans(100, 1).replace({"yes": "Y", "no": "N"})))
        see(page, "1,300 rows from 2 files")
        control(page, "Target").select_option("bad")
        press(page, "Start")
        see(page, "First correct bad: coded.csv", "files")
        see(page, "among the classes 'no', 'yes'")
        press(page, "Remove coded.csv")
        see(page, "1,200 rows, 6 columns")
        assert not any(column["problem"] for column in server.ok("GET", path)["columns"])


def test_choices_outlast_another_target_another_method_and_a_reload(visit, server):
    visiting, _ = opened(visit, server, loans(), exclude=["noise"])
    with visiting as page:
        for target in ("noise", "bad"):
            control(page, "Target").select_option(target)
            settled(page)
        page.get_by_text("More settings").click()
        assert control(page, "Most rounds").get_attribute("placeholder").startswith("Default: ")
        control(page, "Most variables").fill("2")
        page.locator(".choice").get_by_text("Scorecard").click()
        page.reload()
        assert control(page, "Correction for noise").input_value() == "exclude"
        assert control(page, "Most variables").input_value() == "2"
        assert "_" not in "".join(page.locator(".field > span").all_text_contents())
        press(page, "Start")
        model = shown_model(page, server)
        assert (model["kind"], model["settings"]["exclude"], model["settings"]["max_variables"]) == (
            "scorecard",
            ["noise"],
            2,
        )


def test_a_sheet_words_for_missing_and_blank_targets_each_have_a_control(visit, server):
    rows = loans().astype({"debt": object, "income": object})
    rows.loc[:119, "debt"], rows.loc[:29, "income"], rows.loc[30:59, "income"] = "N/A", "unknown", "refused"
    rows.loc[:9, "bad"] = None
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        loans(400).drop(columns="bad").to_excel(book, sheet_name="Open", index=False)
        rows.to_excel(book, sheet_name="Closed", index=False)
    with visit(server) as page:
        choose_file(page, "book.xlsx", file.getvalue())
        see(page, "choose another with “Sheet”", "sheets")
        control(page, "Sheet").first.select_option("Closed")
        control(page, "Words for missing").first.fill("unknown\nrefused")
        page.keyboard.press("Tab")
        see(page, "1,200 rows, 6 columns")
        settled(page)
        for name, share in (("debt", "10.0%"), ("income", "5.0%")):
            assert share in page.get_by_role("row").filter(has=control(page, f"Correction for {name}")).inner_text()
        control(page, "Target").select_option("bad")
        see(page, "leave those rows out with the box")
        control(page, "Leave out rows whose target is blank").check()
        press(page, "Start")
        assert shown_model(page, server)["rows"] == 1190


def test_a_column_that_was_left_out_since_is_not_fitted(visit, server):
    visiting, path = opened(visit, server, loans(), target="bad")
    dataset = server.ok("GET", path)
    model, selection = server.fit(dataset), server.result(server.start(dataset, "lofo"))["selection"]
    server.ok("PATCH", path, json={"exclude": ["debt"]})
    with visiting as page:
        page.goto(f"{server.url}/#{model}/monitor")
        see(page, "The dataset now leaves out debt, which this model reads")
        assert not page.get_by_role("button", name="Refit").count()
        page.goto(f"{server.url}/#/selections/{selection}")
        control(page, "Groups to keep").fill("2")
        press(page, "Fit a model on these")
        see(page, "press “Choose again”")
        press(page, "Choose again")
        see(page, "2 columns selected")
        press(page, "Fit a model on these")
        assert [column["name"] for column in shown_model(page, server)["columns"]] == ["income"]


def test_a_table_of_events(visit, server):
    X, y, payments = borrowers()
    events = server.upload(payments, "Payments.csv")["id"]
    server.ok("PATCH", f"/datasets/{events}", json={"time_column": "paid_at", "protected": ["amount"]})
    visiting, path = opened(visit, server, X.assign(bad=y), target="bad")
    with visiting as page:
        page.get_by_text("Add a table of events").click()
        control(page, "Table of events").select_option(events)
        control(page, "Delay").fill("1d")
        page.reload()
        see(page, "Key in the events", "events")
        press(page, "Start")
        see(page, "chosen, but not added")
        press(page, "Add these events")
        see(page, "without amount")
        choose_file(page, "payments.txt", as_csv(payments.head(50)), "Table of events, as a file")
        assert control(page, "Name in formulas").input_value() == "payments_2"
        control(page, "Name in formulas").fill("payments")
        press(page, "Add these events")
        see(page, "There are events called payments already", "events-added")
        control(page, "Table of events").select_option("")
        page.goto(f"{server.url}/#/datasets/{events}")
        see(page, "35,000 rows, 4 columns")
        page.answer = None
        with page.expect_event("dialog"):
            press(page, "Delete")
        page.goto(f"{server.url}/#{path}")
        press(page, "Start")
        model = shown_model(page, server)
        assert "It is the table of events of loans.csv" in page.asked[0]
        assert model["settings"]["time_column"] == "applied_at" and "payments" in model["variables"][0]["formula"]
        assert [model["history"]["payments"][term] for term in ("dataset", "time", "delay")] == [
            events,
            "paid_at",
            "1d",
        ]
        assert "amount" not in model["events"]["payments"]["event"]
        press(page, "Scores and exports", "link")
        control(page, "Table of payments").fill("ledger")
        assert '"ledger"' in fetch(page, "Download SQL").read_text()
        assert len(pd.read_csv(fetch(page, "Download scores"))) == len(X)


def test_text_a_place_and_a_loss(visit, server):
    X, y = policies("poisson", 1500)[:2]
    where = homes(1500)[0].rename(columns={"lat": "a", "lon": "b"})[["a", "b"]]
    visiting, _ = opened(visit, server, pd.concat([X, where, purposes(1500)[0][["purpose"]]], axis=1).assign(claims=y))
    with visiting as page:
        control(page, "Target").select_option("claims")
        control(page, "It is").select_option("regression")
        control(page, "Kind of number").select_option("poisson")
        control(page, "Correction for years").select_option("Exposure of the row")
        control(page, "Correction for purpose").select_option("Free text")
        settled(page)
        page.get_by_text("Places on a map").click()
        control(page, "Latitude").select_option("a")
        control(page, "Longitude").select_option("a")
        see(page, "A place needs two columns")
        control(page, "Latitude").select_option("a")
        control(page, "Longitude").select_option("b")
        see(page, "a, b", "loss")
        assert not page.get_by_text("A place needs two columns").count()
        press(page, "Start")
        settings = shown_model(page, server)["settings"]
        chosen = [settings[name] for name in ("loss", "exposure_column", "text", "places")]
        assert chosen == ["poisson", "years", ["purpose"], [["a", "b"]]]
