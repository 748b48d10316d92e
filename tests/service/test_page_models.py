"""The workbench of a fitted model."""

import hashlib
import runpy
import sqlite3
import zipfile
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from strongvar.model import loads
from tests.export.engines import C, Java, Pmml
from tests.payments import payments
from tests.service.pages import PHONE, choose_file, control, fetch, press, see, settled, shown_model
from tests.service.serving import as_csv, loans, records

pytestmark = pytest.mark.browser


def applicants(rows=3000, seed=0):
    frame, random = loans(rows, seed), np.random.default_rng(seed + 9)
    jobs = random.choice(["Mgr", "Office", "Other", "Prof", "Sales", "Self"], rows)
    frame["job"] = np.where((frame.bad == "yes") & (random.random(rows) < 0.2), "Mgr", jobs)
    return frame.assign(sex=random.choice(["f", "m"], rows), bureau=-frame.debt + random.normal(0, 500, rows))


@pytest.fixture(scope="module")
def data(server):
    return server.upload(applicants(), "applicants.csv")


@pytest.fixture(scope="module")
def card(server, data):
    return server.fit(data, "scorecard", protected=["sex"], champion="bureau", columns_only=True)


def test_the_form_says_how_it_read_each_value_and_scores_line_by_line(visit, server, card):
    with visit(server, f"{card}/record") as page:
        control(page, "job").fill("mgr")
        control(page, "debt").fill("900,000")
        offered = page.locator(f"#{control(page, 'job').get_attribute('list')} option")
        assert offered.count() == 6
        page.set_viewport_size(PHONE)
        press(page, "Score")
        page.get_by_text("Probability that bad = yes").wait_for()
        assert 0 <= page.get_by_text("Probability that bad = yes").bounding_box()["y"] < PHONE["height"]
        see(page, "Read as Mgr")
        see(page, "Read as 900,000: the training rows ran from", "form")
        record = {name: control(page, name).input_value() for name in ("income", "debt", "region", "job")}
        *lines, total = map(int, page.locator("td.number").all_text_contents())
        assert sum(lines) == total == server.ok("POST", f"{card}/predict?drift=false", json=record)["points"]

        control(page, "job").fill("Boss")
        assert not page.locator("td.number").count()
        press(page, "Overview", "link")
        press(page, "Try a record", "link")
        press(page, "Score")
        see(page, "job is Boss: it is no level that the model knows")


def test_downloads_keep_the_id_and_say_which_model_they_are_of(visit, server, card):
    def named(page, button):
        with page.expect_download() as started:
            press(page, button)
        return started.value.suggested_filename, started.value.path()

    with visit(server, f"{card}/downloads") as page:
        control(page, "Column to keep").select_option("loan_id")
        control(page, "Database").select_option("sqlite")
        name, path = named(page, "Download SQL")
        assert name == f"applicants_csv_v1_{card[8:14]}_sqlite.sql"
        assert f"version 1, id {card[8:]}, fitted on applicants.csv" in path.read_text().splitlines()[0]
        applicants(5).to_sql("applications", database := sqlite3.connect(":memory:"))
        assert pd.read_sql(path.read_text(), database).loan_id.tolist() == [0, 1, 2, 3, 4]
        assert named(page, "Download scores")[0].endswith("_scores_of_applicants.csv")
        assert "strongvar_score" in fetch(page, "C file").read_text()
        page.get_by_label("with test cases").check()
        files = zipfile.ZipFile(fetch(page, "Download SQL"))
        assert not database.execute(files.read("score.check.sql").decode()).fetchall()
        see(page, "Export", "exports")


def test_bins_are_dragged_merged_and_dropped_with_their_cost(visit, server, card):
    before = {table["name"]: table for table in server.ok("GET", f"{card}/tables")["variables"]}
    with visit(server, f"{card}/edit") as page:
        press(page, "Variable debt")
        control(page, "Cut 1").hover()
        page.mouse.down()
        box = control(page, "Cut 1").bounding_box()
        page.mouse.move(box["x"] + 40, box["y"] + 5)
        page.mouse.up()
        see(page, "AUC, held-out")
        moved = float(control(page, "Cuts").input_value().split(";")[0])
        assert moved > before["debt"]["cuts"][0]
        page.get_by_role("button", name="with the next bin").last.click()
        settled(page)
        see(page, "gave debt the bins", "edit")
        control(page, "Cuts").fill("5; 1")
        page.keyboard.press("Enter")
        see(page, "cuts must rise")

        press(page, "Variable job")
        control(page, "Move the level").select_option("Self")
        control(page, "To the bin").select_option("A bin of its own")
        press(page, "Move")
        settled(page)
        control(page, "Points of Self").fill("7")
        page.keyboard.press("Enter")
        see(page, "set by hand", "levels")
        press(page, "Variable region")
        press(page, "Drop this variable")
        see(page, "dropped region")
        page.reload()
        see(page, "dropped region")
        press(page, "Save as a new version")
        new = shown_model(page, server)
        see(page, "Changes since the fit", "edited")
    after = {table["name"]: table for table in server.ok("GET", f"/models/{new['id']}/tables")["variables"]}
    assert after.keys() == before.keys() - {"region"}
    assert after["debt"]["cuts"] == [moved, *before["debt"]["cuts"][1:-1]]
    assert [row["value"] for row in after["job"]["bins"] if row["label"] == "Self"] == [7]


def test_the_editor_gives_both_ends_of_a_curves_stretch(visit, server, data):
    model = server.fit(data, formulas=["debt / income"], max_variables=1)
    (table,) = server.ok("GET", f"{model}/tables")["variables"]
    first, second = table["bins"][:2]
    assert table["curve"] and first["value"] != first["end"] == second["value"]
    with visit(server, f"{model}/edit") as page:
        see(page, f"{first['value']:.3f} → {first['end']:.3f}")


def test_reasons_and_a_cut_off_by_keyboard_alone(visit, server, card):
    def reach(page, name):
        for _ in range(200):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent") == name:
                return
        pytest.fail(f"the keyboard does not reach {name}")

    def fill_in(page, *texts):
        for text in texts:
            page.keyboard.type(text)
            page.keyboard.press("Tab")

    def use(page, name):
        reach(page, name)
        page.keyboard.press("Enter")

    with visit(server, card) as page:
        see(page, "How well it predicts")
        use(page, "Skip to the content")
        use(page, "Reasons")
        see(page, "Reasons for a letter", "reasons")
        reach(page, "Words for debt")
        fill_in(page, "Debts are too high", "07")
        page.keyboard.press("Enter")
        see(page, "How well it predicts")
        use(page, "Cut-off")
        see(page, "Bad rate of the approved")
        reach(page, "A good loan earns")
        fill_in(page, "100", "400")
        see(page, "Go to the most profit")
        control(page, "Share to approve").focus()
        for _ in range(10):
            page.keyboard.press("ArrowLeft")
        points = int(page.locator(".tile output").first.inner_text())
        see(page, "Profit for each applicant", "cutoff")
        use(page, "Save as a new version")
        new = shown_model(page, server)
    model = loads(server.get(f"/models/{new['id']}/download").text)
    assert (model.cutoff, model.wording, model.codes) == (points, {"debt": "Debts are too high"}, {"debt": "07"})


def test_a_cut_moves_by_the_arrow_keys_and_a_cut_off_by_a_click(visit, server, card):
    with visit(server, f"{card}/edit") as page:
        press(page, "Variable income")
        first = control(page, "Cuts").input_value()
        control(page, "Cut 1").press("ArrowLeft")
        see(page, "gave income the bins")
        assert page.evaluate("document.activeElement.ariaLabel") == "Cut 1"
        press(page, "Undo")
        see(page, "Nothing is changed yet")
        assert control(page, "Cuts").input_value() == first
        press(page, "Cut-off", "link")
        plot = page.get_by_role("img").first
        plot.click(position={"x": plot.bounding_box()["width"] * 228 / 420, "y": 50})
        assert float(page.locator(".tile output").nth(1).inner_text()[:-1]) == pytest.approx(50, abs=3)


def test_fairness_a_champion_and_a_bad_year(visit, server, card):
    with visit(server, f"{card}/fairness") as page:
        press(page, "Check the groups")
        page.frame_locator("iframe").get_by_text("The ratio is to the approval rate of the group").wait_for()
        see(page, "Download this page", "fairness")
        press(page, "Compare", "link")
        press(page, "Compare")
        page.frame_locator("iframe").get_by_text("for the champion, bureau").wait_for()
        see(page, "Download this page", "champion")
        press(page, "Drift and refit", "link")
        page.get_by_text("Check another file").click()
        year = applicants(2000, 3)
        choose_file(page, "next.csv", as_csv(year.assign(bad=year.bad.where(year.noise < 0.5, "yes"))), "Another file")
        page.get_by_role("option", name="next.csv").wait_for(state="attached")
        settled(page)
        press(page, "Check")
        page.frame_locator("iframe").get_by_text("predicted").first.wait_for()
        see(page, "Download this page", "monitoring")
        checked = server.ok("GET", "/datasets")[-1]["id"]
        (alarm,) = server.ok("GET", f"{card}/monitoring", params={"dataset": checked})["alarms"]
        assert alarm in fetch(page, "Download this page").read_text()


def test_models_have_names_and_two_stand_side_by_side(visit, server, data, card):
    other = server.fit(data, exclude=["sex", "bureau", "job"])
    for _ in range(12):
        server.upload(loans(20))
    with visit(server, other) as page:
        page.answer = "The challenger"
        press(page, "Rename")
        entry = page.locator("#shelf").get_by_role("link", name="The challenger")
        assert "Version 1, AUC 0." in entry.inner_text() and entry.bounding_box()["y"] < 400
        page.get_by_role("link", name="All models").click()
        control(page, "Compare The challenger, version 1").check()
        page.get_by_role("row").filter(has=page.locator(f"[href='#{card}']")).get_by_role("checkbox").check()
        see(page, "Tick two", "models")
        press(page, "Compare")
        press(page, "Compare on these rows")
        page.frame_locator("iframe").get_by_text("Swap set").wait_for()
        see(page, "not used", "sides")
        page.get_by_role("main").get_by_role("link", name="applicants.csv").first.click()
        see(page, "What to predict")


def reloaded(page, text):
    page.reload()
    see(page, text)
    settled(page)


def shown(page, *names):
    return [control(page, name).input_value() for name in names]


def tiles(page):
    settled(page)
    return dict(tile.split("\n") for tile in page.locator(".tile").all_inner_texts())


def saved(page, server):
    """The new version, and its model."""
    press(page, "Save as a new version")
    new = shown_model(page, server)
    return new, loads(server.get(f"/models/{new['id']}/download").text)


def test_the_downloads_lists_outlast_another_file_and_a_reload(visit, server, card):
    model, rows = loads(server.get(f"{card}/download").text), applicants(100, 5)
    rows.loc[:49, "job"] = "Pilot"
    chosen = {"Column to keep": "loan_id", "Format": "parquet", "Database": "sqlite"}
    with visit(server, f"{card}/downloads") as page:
        see(page, "From another program")
        settled(page)
        assert shown(page, *chosen) == ["", "csv", "duckdb"]
        for name, value in chosen.items():
            control(page, name).select_option(value)
        control(page, "Table to score").fill("today")
        control(page, "reasons").uncheck()
        page.get_by_text("Score another file").click()
        choose_file(page, "today.csv", as_csv(rows), "Another file")
        page.get_by_role("option", name="today.csv").wait_for(state="attached")
        settled(page)
        assert shown(page, *chosen) == [*chosen.values()]
        reloaded(page, "From another program")
        assert shown(page, *chosen, "Table to score") == [*chosen.values(), "today"]
        scores = pd.read_parquet(fetch(page, "Download scores"))
        see(page, "job (50 of 100 rows)", "unseen")
        rows.to_sql("today", database := sqlite3.connect(":memory:"))
        queried = pd.read_sql(fetch(page, "Download SQL").read_text(), database)
    assert list(scores) == ["loan_id", "probability", "label", "points"] and "bad" not in queried
    with pytest.warns(UserWarning, match="unseen"):
        points = model.predict_columns(rows, ["points"])["points"].tolist()
    # A kept column of a CSV file stays text, so that an id keeps any leading zeros.
    for found, ids in ((scores, rows.loan_id.astype(str)), (queried, rows.loan_id)):
        assert (found.loan_id.tolist(), found.points.tolist()) == (ids.tolist(), points)


def test_every_export_is_of_the_version_on_the_screen(visit, server, card, tmp_path):
    new = server.result(server.ok("POST", f"{card}/edit", json={"changes": {"drop": ["region"]}}))["model"]
    path, rows = f"/models/{new}", records(applicants(20, 6))
    title = f"version {server.ok('GET', path)['version']}, id {new}"
    points = [answer["points"] for answer in server.ok("POST", f"{path}/predict?drift=false", json=rows)]
    with visit(server, f"{path}/downloads") as page:
        code = {name: fetch(page, name).read_text() for name in ("Python module", "Java class", "C file", "PMML")}
        books = [openpyxl.load_workbook(fetch(page, name).open("rb")) for name in ("Excel workbook", "Bins by sample")]
        reasons = pd.read_csv(fetch(page, "Table of reasons"))
        assert fetch(page, "Model file").read_bytes() == server.get(f"{path}/download").content
    assert all(title in text for text in code.values())
    workbook, bins = (" ".join(str(row) for sheet in book for row in sheet.values) for book in books)
    assert title in workbook
    for text in (workbook, bins, " ".join(reasons.input), *code.values()):
        assert "debt" in text and "south" not in text

    (module := tmp_path / "score.py").write_text(code["Python module"])
    predict = runpy.run_path(str(module))["predict_record"]
    assert [predict(row)["points"] for row in rows] == points
    with Java() as java:
        assert java.run(code["Java class"], rows)["points"] == points
    # These engines ask a model for its code, so this one answers with the downloads.
    model = loads(server.get(f"{path}/download").text)
    exported = SimpleNamespace(needed=model.needed, named_outputs=model.named_outputs, includes=model.includes)
    exported.to_c, exported.to_pmml = lambda: code["C file"], lambda: code["PMML"]
    for engine in (C(), Pmml()):
        assert engine.score(exported, pa.Table.from_pylist(rows))["points"] == points


def test_a_champion_outlasts_another_file_and_fairness_needs_no_outcomes(visit, server, card):
    other = server.upload(applicants(600, 7), "other.csv")["id"]
    open_cases = server.upload(applicants(600, 8).drop(columns="bad"), "open.csv")["id"]
    with visit(server, f"{card}/compare") as page:
        assert shown(page, "Column of scores") == ["bureau"]
        control(page, "Column of scores").select_option("noise")
        control(page, "Dataset").select_option(other)
        reloaded(page, "With a score")
        assert shown(page, "Dataset", "Column of scores") == [other, "noise"]
        press(page, "Compare")
        text = fetch(page, "Download this page").read_text()
        assert "for the champion, noise" in text and f"id {card[8:]}, on other.csv" in text
        control(page, "Column of scores").select_option("bureau")
        assert not page.locator("iframe").count()

        press(page, "Fairness", "link")
        see(page, "Fair lending")
        control(page, "Dataset").select_option(open_cases)
        press(page, "Check the groups")
        page.frame_locator("iframe").get_by_text("only the shares approved").wait_for()
        see(page, "Download this page", "ratios")
        press(page, "Cut-off", "link")
        see(page, "Share to approve")
        control(page, "Dataset").select_option(open_cases)
        see(page, "only the shares approved", "shares")
        figures = tiles(page)
        _, model = saved(page, server)
    approved = model.predict(applicants(600, 8)) == "no"
    assert figures == {"Cut-off": str(model.cutoff), "Approved": f"{approved.mean():.1%}"}


def test_grades_a_typed_cut_off_and_the_history_of_versions(visit, server, dataset):
    first = server.fit(dataset, "scorecard", columns_only=True)
    with visit(server, f"{first}/grades") as page:
        control(page, "Long-run rate").fill("20%")
        control(page, "Grades").select_option("grades")
        control(page, "Number or names").fill("A, B, C")
        control(page, "Author").fill("Ann <b>Lee</b>")
        control(page, "Reason for the change").fill("Policy 7")
        reloaded(page, "Long-run rate and grades")
        press(page, "Try it")
        see(page, "Measured by", "grading")
        graded, model = saved(page, server)
        assert graded["long_run_rate"] == 0.2
        assert set(model.predict_columns(loans(), ["grade"])["grade"]) == {"A", "B", "C"}
        assert {(edit["author"], edit["reason"]) for edit in graded["edits"]} == {("Ann <b>Lee</b>", "Policy 7")}
        press(page, "Grades", "link")
        page.get_by_role("cell", name="C", exact=True).first.wait_for()
        see(page, "In this version", "grades")
        scale = server.ok("GET", f"/models/{graded['id']}/grades")["grids"][0]
        assert page.get_by_role("cell", name=scale["rows"][0][-2], exact=True).count() == 3
        assert shown(page, "Long-run rate", "Reason for the change") == ["", ""]

        page.goto(f"{server.url}/#{first}/cutoff")
        see(page, "What you save here starts from version 1")
        points = int(tiles(page)["Cut-off"]) + 3
        typed = {"A good loan earns": "1,000", "A bad loan costs": "4,000", "Approve from points": str(points)}
        for name, text in (typed | {"Reason for the change": "Appetite"}).items():
            control(page, name).fill(text)
            page.keyboard.press("Tab")
        reloaded(page, "Profit for each applicant")
        assert shown(page, *typed) == [*typed.values()]
        figures = tiles(page)
        cut, model = saved(page, server)
        assert model.cutoff == points == int(figures["Cut-off"]) and not cut["grades"]
        assert f"{figures['Approved']} of the held-out rows" in cut["edits"][-1]["edit"]

        reloaded(page, "Versions")
        see(page, "Made from", "versions")
        history = page.locator(".card", has=page.get_by_role("heading", name="Versions")).locator("tbody tr")
        third, second, fit = history.all_inner_texts()
    for text, version, why in ((third, cut, "Appetite"), (second, graded, "Policy 7")):
        said = [f"Version {version['version']}", "version 1", f"Ann <b>Lee</b>: {why}", version["edits"][-1]["edit"]]
        assert all(words in text for words in said), text
    assert "fitted on 1,200 rows" in fit


def test_a_fraud_queue_is_saved_as_it_was_shown(visit, server):
    X, y = payments(4000)
    path = server.fit(server.upload(X.assign(bad=y), "payments.csv"), columns_only=True)
    X, y = payments(3000, 1)
    later = server.upload(X.assign(bad=y), "june.csv")["id"]
    with visit(server, f"{path}/cutoff") as page:
        control(page, "Dataset").select_option(later)
        control(page, "Fraud queue").fill("1%")
        page.keyboard.press("Tab")
        reloaded(page, "Of the bad, caught")
        see(page, "Flagged", "queue")
        assert shown(page, "Dataset", "Fraud queue") == [later, "1%"]
        figures = tiles(page)
        new, model = saved(page, server)
    flagged = model.predict(X) == 1
    assert model.cutoff == float(figures["Cut-off"]) and "chosen by queue" in new["edits"][-1]["edit"]
    assert 0 < flagged.sum() <= 30
    assert (figures["Flagged"], figures["Of the bad, caught"]) == (
        f"{flagged.mean():.2%}",
        f"{flagged[y == 1].mean():.1%}",
    )


def test_the_document_has_the_notes_on_the_screen(visit, server, card):
    notes = "# Purpose\n\nTo decide on loans to pilots.\n"
    with visit(server, f"{card}/report") as page:
        press(page, "Write the Word document")
        settled(page)
        assert shown(page, "Notes") == [server.get(f"{card}/document/notes").text]
        control(page, "Notes").fill(notes)
        reloaded(page, "The Word document")
        assert fetch(page, "Download the notes").read_text() == notes
        text = zipfile.ZipFile(fetch(page, "Download the Word document")).read("word/document.xml").decode()
        page.locator(".notices").wait_for()
        see(page, "Download the notes", "document")
    digest = hashlib.sha256(server.get(f"{card}/download").content).hexdigest()
    assert all(words in text for words in ("To decide on loans to pilots.", "applicants.csv, version 1", digest))


def test_points_by_hand_outlast_a_merge_and_undo_takes_one_step_after_a_reload(visit, server, card):
    with visit(server, f"{card}/edit") as page:
        press(page, "Variable debt")
        lowest = page.get_by_label("Points of").first.get_attribute("aria-label")
        control(page, lowest).fill("77")
        page.keyboard.press("Enter")
        see(page, "set by hand")
        for _ in range(2):
            cuts = shown(page, "Cuts")
            page.get_by_role("button", name="with the next bin").last.click()
            settled(page)
        reloaded(page, "set by hand")
        press(page, "Undo")
        settled(page)
        assert shown(page, "Cuts", lowest) == [*cuts, "77"]
        new, _ = saved(page, server)
    (debt,) = (one for one in server.ok("GET", f"/models/{new['id']}/tables")["variables"] if one["name"] == "debt")
    assert (debt["bins"][0]["value"], debt["cuts"]) == (77, [float(cut) for cut in cuts[0].split(";")])
