"""From a generated loan book to its document, beside the Python functions."""

import hashlib
import io
import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import docx
import pandas as pd
import pyarrow.parquet as pq
import pytest

from strongvar import History, make_report, monitor
from strongvar.errors import StrongvarWarning
from strongvar.files import read_table
from strongvar.lending.book import outcomes
from strongvar.lending.rejects import infer_rejects
from strongvar.lending.screening import screen
from strongvar.model import loads
from strongvar.model.inference import MARKERS
from strongvar.report.by_sample import bin_table
from strongvar.steps.changes import Edits
from strongvar.steps.editing import edit
from strongvar.steps.rows import Labelled
from tests.service.serving import loans, refusal

EXAMPLE = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "loan_book.py"))
TERMS = {"bad": "days_late >= 60", "window": "1y", "time_column": "opened", "leave_out": {"staff": 'channel = "staff"'}}
KEYS = {"key": "loan", "time": "month_end"}
ROLES = {"protected": ["sex"], "exclude": ["age"]}


def plain(value):
    return json.loads(json.dumps(value))


def parquet(server, path, **query):
    return pq.read_table(io.BytesIO(server.get(path, params=query | {"format": "parquet"}).content))


def made(server, path, noun="dataset", **form):
    return server.ok("GET", f"/{noun}s/{server.result(server.ok('POST', path, json=form))[noun]}")


def failure(server, path, **form):
    job = server.ended(server.ok("POST", path, json=form))
    assert job["state"] == "failed" and "\n" not in job["error"] and str(server.store) not in job["error"], job
    return job["error"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    for name, columns in EXAMPLE["generate"](2500).items():
        EXAMPLE["write"](folder / f"{name}.csv", columns)
    return {path.stem: path for path in folder.iterdir()}


@pytest.fixture(scope="module")
def raw(server, files):
    ids = {
        name: server.ok("POST", "/datasets", files={"file": (p.name, p.read_bytes())})["id"]
        for name, p in files.items()
    }
    server.ok("PATCH", f"/datasets/{ids['loans']}", json=ROLES)
    history = {"statements": {"dataset": ids["statements"], **KEYS}}
    return SimpleNamespace(**ids, form={"dataset": ids["loans"], "history": history, "settings": TERMS})


def test_from_raw_loans_to_the_document(server, files, raw):
    book = outcomes(files["loans"], history=History(files["statements"], **KEYS), **TERMS)
    labelled = made(server, "/outcomes", **raw.form)
    path, details = f"/datasets/{labelled['id']}", labelled["made"]["details"]
    assert labelled["settings"] == ROLES | {"target": "bad", "time_column": "opened"} and labelled["rows"] == len(
        book.y
    )
    assert parquet(server, f"{path}/download").equals(book.table)
    assert parquet(server, f"{path}/excluded").equals(book.excluded)
    assert [row["cause"] for row in server.ok("GET", f"{path}/excluded")] == book.excluded["cause"].to_pylist()
    for name in ("waterfall", "vintages", "roll_rates"):
        assert details[name] and details[name] == getattr(book, name).to_pylist()

    declined = read_table(files["declined"])
    opened = pd.to_datetime(book.X["opened"].to_pandas())
    early = (opened < opened.quantile(7 / 8, interpolation="higher")).to_numpy()
    found = screen(book.X.filter(early), book.y[early], target="bad", min_iv=0.01, X_test=declined, **ROLES)
    screened = made(
        server, "/screens", "screen", dataset=labelled["id"], sample=raw.declined, settings={"min_iv": 0.01}
    )
    at = f"/screens/{screened['id']}"
    assert screened["columns"] == server.ok("GET", f"{at}/columns") == found.columns
    assert screened["dictionary"] == plain(found.dictionary) and {"status", "recovered"} <= {*screened["suspects"]}
    assert server.ok("GET", f"{at}/bins?column=income") == found.bin_table("income").to_pylist()
    assert parquet(server, f"{at}/periods").to_pylist() == found.period_table().to_pylist()
    assert server.get(f"{at}/dictionary").content == found.dictionary_bytes()
    assert "collection_calls" in server.get(f"{at}/page").text
    assert "'incom'" in refusal(server.get(f"{at}/bins?column=incom"), 422)

    corrected = server.ok("PATCH", path, json={"dictionary": screened["dictionary"], "champion": "grade"})
    assert {*found.suspects} <= {column["name"] for column in corrected["columns"] if column["left_out"]}
    groups = server.ok("POST", "/groups", json={"dataset": labelled["id"]})["groups"]
    assert not {*found.suspects} & {column for group in groups for column in group["columns"]}
    first = made(server, "/jobs", "model", dataset=labelled["id"], kind="scorecard")
    assert first["definition"]["bad"] == [TERMS["bad"]] and first["definition"]["bads"] == book.y.sum()
    assert not {*found.suspects} & {column["name"] for column in first["columns"]}
    old = f"/models/{first['id']}"
    assert server.ok("GET", f"{old}/comparison?champion=grade")["champion"]

    card = loads(server.get(f"{old}/download").text)
    with pytest.warns(StrongvarWarning, match="same period"):  # The young loans are left out.
        X, y, _ = infer_rejects(card, book.X, book.y, declined, worse=2)
    everyone = made(server, f"{old}/rejects", declined=raw.declined, settings={"worse": 2})
    assert "same period" in everyone["notices"][-1] and "rejects_" not in str(everyone["notices"])
    assert {*MARKERS, "loan"} <= {column["name"] for column in everyone["columns"] if column["left_out"]}
    stored = parquet(server, f"/datasets/{everyone['id']}/download")
    assert stored.drop_columns("bad").to_pydict() == X.to_pydict() and stored["bad"].to_pylist() == list(y)
    assert everyone["made"]["details"]["comparison"]["grids"] and everyone["settings"] == corrected["settings"]
    second = made(server, "/jobs", "model", dataset=everyone["id"], kind="scorecard")
    assert second["inference"] == {"method": "fuzzy", "worse": 2} and second["definition"]["window"]

    signed = {"author": "Model risk", "reason": "The <b>policy</b> asks for it"}
    fitted = loads(server.get(f"/models/{second['id']}/download").text)
    graded = made(server, f"/models/{second['id']}/edit", "model", changes={"grades": 5}, **signed)
    last = made(server, f"/models/{graded['id']}/edit", "model", changes={"rate": 0.05}, **signed)
    new = f"/models/{last['id']}"
    expected = edit(edit(fitted, Edits(grades=5), Labelled(X, y)), Edits(long_run_rate=0.05), Labelled(X, y))
    assert last["grades"] == plain(expected.master_scale) != graded["grades"]
    assert (last["version"], last["long_run_rate"]) == (3, 0.05)
    assert [{name: entry[name] for name in signed} for entry in last["edits"]] == [signed] * 2
    answers = server.ok("POST", f"{new}/predict", json=declined.slice(0, 50).to_pylist())
    assert [answer["grade"] for answer in answers] == expected.predict_frame(declined.slice(0, 50))["grade"].to_pylist()
    assert server.ok("GET", f"{new}/grades")["grids"][0]["rows"][0][0] == "A"

    watched = server.ok(
        "GET", f"{new}/monitoring", params={"dataset": labelled["id"], "earlier": raw.loans, "id_column": "loan"}
    )
    wanted = monitor(expected, book.X, book.y, id_column="loan", earlier=read_table(files["loans"])).summary
    assert watched["grades"]["migration"] and watched["grades"] == plain(wanted["grades"])

    bins = server.ok("GET", f"{new}/bins", params={"sample": labelled["id"]})
    report = make_report(expected, X, y, samples={labelled["name"]: (book.X, book.y)})
    assert bins == bin_table(report.summary).to_pylist() and labelled["name"] in {row["sample"] for row in bins}

    notes = server.get(f"{new}/document/notes").text.replace("# Purpose\n", "# Purpose\nTo decide on <new> loans.\n")
    response = server.post(f"{new}/document", json={"notes": notes})
    document = docx.Document(io.BytesIO(response.content))
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    text = "\n".join(part.text for part in (*document.paragraphs, *cells))
    digest = hashlib.sha256(server.get(f"{new}/download").content).hexdigest()
    for words in ("To decide on <new> loans.", TERMS["bad"], "fuzzy", digest, *signed.values()):
        assert words.lower() in text.lower()
    assert "Owner" in (unwritten := response.headers["Strongvar-Warning"]) and "Purpose" not in unwritten


def test_outcomes_from_a_status_forget_the_settings_of_the_columns_that_go(server):
    rows = loans().rename(columns={"bad": "status"})
    first = server.upload(rows)["id"]
    said = {"target": "status", "pos_label": "yes", "categorical": ["status", "region"]}
    server.ok("PATCH", f"/datasets/{first}", json=said | {"dictionary": {"Status": {"use": "later"}}})
    labelled = made(server, "/outcomes", dataset=first, settings={"bad": 'status = "yes"', "target": "default"})
    assert labelled["settings"] == {"target": "default", "categorical": ["region"], "dictionary": {}}
    server.ok("DELETE", f"/datasets/{first}")
    path = f"/datasets/{labelled['id']}"
    assert parquet(server, f"{path}/download")["default"].to_pylist() == list(rows["status"] == "yes")
    assert server.ok("GET", f"{path}/excluded") == []
    screened = made(server, "/screens", "screen", dataset=labelled["id"])
    assert server.ok("GET", f"/screens/{screened['id']}/periods?column=debt") == []
    for format in ("csv", "xlsx", "jsonl", "parquet"):
        for table in (f"{path}/excluded", f"/screens/{screened['id']}/periods", f"/screens/{screened['id']}/bins"):
            assert server.get(table, params={"format": format}).is_success, (table, format)
    server.ok("DELETE", f"/screens/{screened['id']}")
    assert not (server.store / "files" / screened["id"]).exists()


def test_a_scale_is_previewed_and_makes_a_version(server, model):
    form = {"changes": {"scale": {"low": "5%", "high": 0.5}}, "author": "Model risk"}
    (entry,) = server.ok("POST", f"{model}/edit/preview", json=form)["edits"]
    assert entry["author"] == "Model risk" and "from low at 5% to high at 50%" in str(entry)


@pytest.mark.parametrize(
    ("path", "form", "cause"),
    [
        ("/outcomes", {"settings": {}}, "settings.bad is missing"),
        ("/outcomes", {"settings": {"bad": "debt > 1", "windw": "1y"}}, "'window'"),
        ("/outcomes", {"settings": {"bad": "debt > 1", "vintage": "week"}}, "vintage must be"),
        ("/screens", {}, "target is missing"),
        ("/screens", {"target": "bad", "settings": {"max_missing": 2}}, "max_missing must be"),
        ("/screens", {"target": "bad", "settings": {"dictionary": "columns.csv"}}, "cannot name a file"),
        ("MODEL/rejects", {}, "declined: Field required"),
        ("MODEL/edit", {"author": "Model risk", "changes": {"pos_label": "yes"}}, "say what to change"),
        ("MODEL/edit", {"changes": {"grades": 4, "scale": {"A": 0.1}}}, "either grades"),
        ("MODEL/edit", {"changes": {"rate": 4}}, "rate must be"),
        ("MODEL/edit/preview", {"changes": {"grades": 1}}, "grades must be"),
        ("MODEL/edit/preview", {"changes": {"grades": 3, "pos_label": "no"}}, "only confirm the event"),
        ("MODEL/document", {"notes": "notes.md"}, "notes has text above its first heading"),
        ("MODEL/document", {"notes": {"Purpse": "None."}}, "'Purpose'"),
        ("MODEL/document", {"settings": {"protected": ["sex"]}}, "'sex'"),
    ],
)
def test_bad_requests_name_their_cause(server, dataset, model, path, form, cause):
    response = server.post(path.replace("MODEL", model), json={"dataset": dataset["id"]} | form)
    assert cause in refusal(response, 422)


def test_faults_in_the_rows_name_their_cause(server, dataset, model, raw):
    assert "'days_lat'" in failure(server, "/outcomes", **raw.form | {"settings": TERMS | {"bad": "days_lat > 1"}})
    assert "window" in failure(server, "/outcomes", **raw.form | {"settings": TERMS | {"window": "9y"}})
    assert "days_late > 999" in failure(
        server, "/outcomes", **raw.form | {"settings": TERMS | {"bad": "days_late > 999"}}
    )
    assert failure(server, f"{model}/rejects", declined=raw.statements).startswith("in the declined rows,")
    assert "screened columns" in failure(server, "/screens", dataset=dataset["id"], target="bad", sample=raw.statements)
    path = f"/datasets/{dataset['id']}"
    assert "another dataset" in refusal(server.post(f"{model}/rejects", json={"declined": dataset["id"]}), 422)
    assert "no dataset" in refusal(server.post(f"{model}/rejects", json={"declined": "none"}), 404)
    assert "no excluded rows" in refusal(server.get(f"{path}/excluded"), 404)
    assert "'dept'" in refusal(server.patch(path, json={"dictionary": {"dept": {"use": "later"}}}), 422)
    assert "is no use" in refusal(server.patch(path, json={"dictionary": {"debt": {"use": "soon"}}}), 422)
    assert "an object for each column" in refusal(server.patch(path, json={"dictionary": {"debt": "later"}}), 422)
    assert "no grades" in refusal(server.get(f"{model}/grades"), 422)
    assert "id_column" in refusal(server.get(f"{model}/monitoring?id_column=loan_id"), 422)
    assert "id_column" in refusal(server.get(f"{model}/monitoring?earlier={dataset['id']}"), 422)
    assert refusal(server.get(f"{model}/bins?sample={raw.declined}"), 422).startswith("in the sample 'declined.csv',")
