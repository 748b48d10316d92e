import pytest

from strongvar.model import loads
from tests.payments import payments
from tests.service.serving import as_csv, loans, records, refusal


@pytest.fixture(scope="module")
def card(server, dataset):
    return server.fit(dataset, "scorecard")


@pytest.fixture(scope="module")
def later(server):
    return {"dataset": server.upload(loans(800, 1).assign(day=range(800)))["id"]}


def test_an_edit_makes_a_version_at_the_cost_that_its_preview_gave(server, card):
    wording = {"debt / income": {"reason": "High debt", "code": "D1"}}
    form = {
        "changes": {"drop": ["region"], "bins": {"debt / income": [0.3, 0.5]}, "wording": wording},
        "cutoff": {"approval_rate": 0.5},
    }
    preview = server.ok("POST", f"{card}/edit/preview", json=form)
    assert {variable["name"]: variable["cuts"] for variable in preview["variables"]}["debt / income"] == [0.3, 0.5]
    path = f"/models/{server.result(server.ok('POST', f'{card}/edit', json=form))['model']}"
    edited = server.ok("GET", path)
    assert (edited["version"], edited["edits"]) == (2, preview["edits"]) and server.ok("GET", card)["edits"] == []
    answers = server.ok("POST", f"{path}/predict", json=records(loans(50, 2)))
    assert all((answer["label"] == "no") == (answer["points"] >= edited["cutoff"]) for answer in answers)
    assert {answer[f"reason_code_{at}"] for answer in answers for at in (1, 2, 3)} >= {"D1"}
    assert '"debt / income","High debt","D1"' in server.get(f"{path}/export?format=reasons").text
    assert server.ok("GET", f"{path}/tables")["variables"] == preview["variables"]


def test_a_refused_edit_names_its_cause_and_no_request_names_a_file(server, card, dataset):
    assert "cannot drop 'wealth'" in refusal(
        server.post(f"{card}/edit/preview", json={"changes": {"drop": ["wealth"]}}), 422
    )
    assert (
        "cannot drop"
        in server.ended(server.ok("POST", f"{card}/edit", json={"changes": {"drop": ["wealth"]}}))["error"]
    )
    for changes in ({"wording": "reasons.csv"}, {"bins": "bins.toml"}):
        assert "cannot name a file" in refusal(server.post(f"{card}/edit", json={"changes": changes}), 422)
        form = {"dataset": dataset["id"], "target": "bad", "settings": changes}
        assert "cannot name a file" in refusal(server.post("/jobs", json=form), 422)


def test_the_questions_of_a_committee(server, card, model, later):
    assert server.ok("GET", f"{card}/cutoffs", params=later | {"gain": 100, "loss": "debt"})["table"][-1]["profit"] < 0
    assert server.ok("GET", f"{card}/comparison", params=later | {"champion": "noise"})["low"] > 0.1
    assert (
        abs(
            server.ok("GET", f"{card}/comparison", params=later | {"champion_model": model.split("/")[-1]})[
                "difference"
            ]
        )
        < 0.03
    )
    assert (
        server.ok("GET", f"{card}/fairness", params=later | {"protected": "region"})["columns"][0]["proxies"][0]["name"]
        == "region"
    )
    watched = server.ok("GET", f"{card}/monitoring", params=later | {"time_column": "day"})
    assert (watched["labelled"], len(watched["periods"]), watched["alarm"]) == (800, 10, False)
    assert "<h1>Cut-offs</h1>" in server.get(f"{card}/cutoffs?format=html").text


def test_a_refit_measures_the_old_version_on_the_appended_rows_alone(server):
    dataset, more = server.upload(loans()), loans(300, 3)
    path = server.fit(dataset)
    server.ok("POST", f"/datasets/{dataset['id']}/rows", content=as_csv(more))
    before = server.ok("GET", f"/models/{server.result(server.ok('POST', f'{path}/refit'))['model']}")["before_refit"]
    predicted = loads(server.get(f"{path}/download").text).predict_proba(more)[:, 1].mean()
    assert (before["rows"], before["predicted"]) == (300, pytest.approx(predicted, abs=1e-6))


def test_the_figures_for_rare_events(server):
    X, y = payments(4000)
    model = server.fit(server.upload(X.assign(bad=y)))
    assert list(server.ok("GET", model)["metrics"]["held-out"])[:2] == ["rows", "average precision"]
    asked = {"queue": 20, "amount_column": "amount"}
    gains = server.ok("GET", f"{model}/comparison", params=asked | {"champion": "distance"})["alerts"]
    assert gains[0]["low"] < gains[0]["difference"] and gains[-1]["metric"] == "precision in top 20 by amount"
    assert "recall_by_amount" in server.ok("GET", f"{model}/cutoffs", params=asked)["table"][0]
    assert "queue" in refusal(server.get(f"{model}/cutoffs", params={"queue": 0}), 422)
    (edit,) = server.ok("POST", f"{model}/edit/preview", json={"cutoff": {"queue": 40}})["edits"]
    assert "chosen by queue" in edit["edit"]


def test_rows_without_an_outcome_are_left_out_of_a_review(server, card):
    rows = loans(800, 4)
    known = rows.index % 4 > 0
    mixed, labelled = (server.upload(part)["id"] for part in (rows.assign(bad=rows.bad.where(known)), rows[known]))
    for review, query in (
        ("cutoffs", {}),
        ("fairness", {"protected": "region"}),
        ("comparison", {"champion": "noise"}),
    ):
        found, right = (server.ok("GET", f"{card}/{review}", params=query | {"dataset": d}) for d in (mixed, labelled))
        assert found == right | {"notes": [*right["notes"], "Rows without an outcome are left out: 200."]}
        assert (
            "left out: 200." in server.get(f"{card}/{review}", params=query | {"dataset": mixed, "format": "html"}).text
        )
    forms = ({"dataset": dataset, "cutoff": {"approval_rate": 0.6}} for dataset in (mixed, labelled))
    assert len({server.ok("POST", f"{card}/edit/preview", json=form)["cutoff"] for form in forms}) == 1


@pytest.mark.parametrize("blank", [False, True])
def test_shares_approved_need_no_outcomes(server, card, blank):
    rows = loans(900, 5).assign(bad=None)
    given = {"dataset": server.upload(rows if blank else rows.drop(columns="bad"))["id"]}
    path = (
        f"/models/{server.result(server.ok('POST', f'{card}/edit', json={'cutoff': {'approval_rate': 0.6}}))['model']}"
    )
    approved = loads(server.get(f"{path}/download").text).predict(rows) == "no"
    found = server.ok("GET", f"{path}/cutoffs", params=given)
    assert not found["outcomes"] and {row["bad_rate"] for row in found["curve"]} == {None}
    assert found["chosen"]["approval_rate"] == pytest.approx(approved.mean())

    query = given | {"protected": "region"}
    (column,) = server.ok("GET", f"{path}/fairness", params=query)["columns"]
    rates = rows.assign(approved=approved).groupby("region").approved.mean()
    assert {group["label"]: group["approved"]["value"] for group in column["groups"]} == pytest.approx(dict(rates))
    (south,) = (group for group in column["groups"] if group["label"] == "south")
    assert south["ratio"]["value"] == pytest.approx(rates["south"] / rates.max())
    for model, how in ((path, "cut-off."), (card, "expects to be good")):
        page = server.get(f"{model}/fairness", params=query | {"format": "html"}).text
        assert "only the shares approved" in page and how in page

    assert "needs outcomes" in refusal(server.get(f"{path}/comparison", params=given | {"champion": "noise"}), 422)
    form = given | {"cutoff": {"approval_rate": 0.5}}
    assert "no row has an outcome" in refusal(server.post(f"{path}/edit/preview", json=form), 422)


def test_a_comparison_is_with_the_champion_of_the_fit_unless_another_is_named(server, dataset, card, later):
    path = f"{server.fit(dataset, champion='noise', columns_only=True)}/comparison"
    for rows in ({}, later):
        usual, named, other = (
            server.ok("GET", path, params=rows | c) for c in ({}, {"champion": "noise"}, {"champion": "debt"})
        )
        assert usual == named != other
    assert "the fit had no champion" in refusal(server.get(f"{card}/comparison"), 422)
