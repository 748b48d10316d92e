"""What was said of a dataset holds for every job that reads it."""

import io

import numpy as np
import pandas as pd

from tests.event_logs import borrowers
from tests.policies import homes
from tests.service.serving import as_csv, loans, refusal


def corrected(server, frame, **settings):
    path = f"/datasets/{server.upload(frame)['id']}"
    return server.ok("PATCH", path, json=settings), path


def workbook(**sheets):
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            rows.to_excel(book, sheet_name=name, index=False)
    return {"files": {"file": ("book.xlsx", file.getvalue())}}


def selection_of(server, dataset, kind, **settings):
    made = server.result(server.start(dataset, kind, dataset["settings"]["target"], **settings))
    return server.ok("GET", f"/selections/{made['selection']}")


def model_from(server, selection):
    job = server.ok("POST", f"/selections/{selection['id']}/model", json={})
    return server.ok("GET", f"/models/{server.result(job)['model']}")


def test_the_other_class_may_come_in_a_later_file(server):
    rows = loans(300)
    dataset, path = corrected(server, rows[rows.bad == "no"], target="bad")
    assert "only one class" in dataset["columns"][-1]["problem"]
    dataset = server.ok("POST", f"{path}/rows", content=as_csv(rows[rows.bad == "yes"]))
    assert dataset["outcome"]["classes"] == ["no", "yes"] and not any(c["problem"] for c in dataset["columns"])


def test_a_further_workbook_is_read_on_the_chosen_sheet(server):
    first = server.ok("POST", "/datasets?sheet=Closed", **workbook(Open=loans(40), Closed=loans(50, 1)))
    path = f"/datasets/{first['id']}/rows"
    server.ok("POST", path, **workbook(Open=loans(60, 2), Closed=loans(70, 3)))
    server.ok("POST", path, **workbook(March=loans(80, 4)))
    parts = server.ok("POST", path, content=as_csv(loans(90, 5)))["parts"]
    assert [part["rows"] for part in parts] == [50, 70, 80, 90]


def test_another_sheet_keeps_the_corrections_of_the_columns_that_it_has(server):
    first = server.ok("POST", "/datasets", **workbook(A=loans(50), B=loans(50).rename(columns={"noise": "other"})))
    path = f"/datasets/{first['id']}"
    server.ok("PATCH", path, json={"target": "bad", "exclude": ["noise", "debt"]})
    dataset = server.ok("PATCH", f"{path}/files/{first['parts'][0]['id']}", json={"sheet": "B"})
    assert dataset["settings"] == {"target": "bad", "exclude": ["debt"]}
    assert dataset["notices"][0].endswith("so are their corrections: noise")


def test_units_are_guessed_and_the_dictionary_retypes_as_a_fit_does(server):
    rows = loans(300).assign(branch=np.arange(300) * 7 % 40 * 3)
    dataset, path = corrected(server, rows, target="bad")
    facts = {column["name"]: column for column in dataset["columns"]}
    assert (facts["debt"]["unit"], facts["branch"]["kind"]) == ("money", "number") and facts["loan_id"]["left_out"]
    dataset = server.ok("POST", f"{path}/dictionary", content=b"column,unit\nbranch,code\nloan_id,count\n")
    facts = {column["name"]: column for column in dataset["columns"]}
    assert [facts[name]["kind"] for name in ("branch", "loan_id")] == ["category", "number"]
    written = server.get(f"{path}/dictionary").content
    assert list(pd.read_csv(io.BytesIO(written))["column"]) == list(rows)
    again = server.ok("POST", f"{path}/dictionary", content=written)["settings"]["dictionary"]
    assert {name: row for name, row in again.items() if row} == dataset["settings"]["dictionary"]
    assert "wage" in refusal(server.post(f"{path}/dictionary", content=b"column,unit\nwage,money\n"), 422)


def test_a_model_from_a_selection_reads_only_its_aggregates_and_no_barred_event_column(server):
    X, y, payments = borrowers(rows=1200)
    events = corrected(server, payments, dictionary={"amount": {"use": "later"}})[0]
    dataset, path = corrected(server, X.assign(bad=y), target="bad", time_column="applied_at")
    terms = {"dataset": events["id"], "key": "customer_id", "time": "paid_at"}
    server.ok("PUT", f"{path}/history", json={"payments": terms})
    selection = selection_of(server, dataset, "blanket", form="quick")
    assert selection["settings"]["exclude"] == ["payments.amount"]
    assert not any("amount" in row["column"] for row in selection["details"]["columns"])
    model = model_from(server, selection)
    own = 'count(payments where status = "early", 30d)'
    alone = server.ok("GET", server.fit(dataset, exclude=["payments.*"], formulas=[own]))
    assert alone["events"]["payments"]["aggregates"] == [own]
    assert model["events"] and {column["name"] for column in model["columns"]} <= {*selection["selected"]}

    server.ok("PATCH", path, json={"exclude": ["income", "payments.status"]})
    assert server.ok("PUT", f"{path}/history", json={})["settings"]["exclude"] == ["income"]


def test_a_selection_is_of_the_rate_and_its_model_keeps_the_loss_and_drops_an_idle_place(server):
    random = np.random.default_rng(0)
    X = homes(1500)[0][["lat", "lon"]].set_axis(["a", "b"], axis=1)
    X = X.assign(age=random.uniform(20, 70, 1500), years=random.uniform(0.2, 4, 1500))
    X["premium_paid"] = X.years * random.lognormal(0, 0.4, 1500)  # It tells the total, and nothing of the rate.
    X["claims"] = random.poisson(X.years * np.exp((X.age - 45) / 40))
    said = {"target": "claims", "loss": "poisson", "exposure_column": "years", "places": [["a", "b"]]}
    dataset = corrected(server, X, **said)[0]
    selection = selection_of(server, dataset, "lofo", k=1)
    assert selection["selected"] == ["age"] and selection["details"]["metric"] == "deviance_explained"
    assert selection_of(server, dataset, "blanket", form="crude")["details"]["columns"][0]["column"] == "age"
    model = model_from(server, selection)
    assert (model["settings"]["loss"], model["settings"]["exposure_column"]) == ("poisson", "years")
    assert [variable["formula"] for variable in model["variables"]] == ["age"]
