"""From a raw loan book to a dataset of all applicants, on the page alone."""

import runpy
from pathlib import Path

import pandas as pd
import pytest

from tests.service.pages import choose_file, control, fetch, press, see, settled, shown_model
from tests.service.serving import as_csv, loans

pytestmark = pytest.mark.browser

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "loan_book.py"))


def shown_dataset(page, server, title):
    see(page, title, title.split()[2])
    return server.ok("GET", page.url.partition("#")[2])


def rule(page, number, kind, column):
    if number > 1:
        press(page, "Add a rule")
    control(page, f"Class of rule {number}").select_option(kind)
    control(page, f"Column of rule {number}").select_option(column)
    return control(page, f"Value of rule {number}")


def test_statements_a_screen_a_dictionary_and_the_declined(visit, server):
    tables = {name: pd.DataFrame(columns) for name, columns in EXAMPLE["generate"](1500).items()}
    few = ["loan", "opened", "income", "debt", "channel", "bureau_score", "recovered"]
    with visit(server, f"/datasets/{server.upload(tables['loans'][few])['id']}") as page:
        press(page, "Define the target", "link")
        choose_file(page, "statements.csv", as_csv(tables["statements"]), "Statements, as a file")
        rule(page, 1, "Bad", "days_late").fill("60")
        rule(page, 2, "Left out", "channel").select_option("staff")
        control(page, "Window").fill("1y")
        page.reload()
        see(page, "Time of the statement", "rules")
        settled(page)
        press(page, "Label the loans")
        book = shown_dataset(page, server, "How the target was made")
        definition = book["made"]["details"]["definition"]
        assert [definition[key] for key in ("bad", "window", "time_column")] == [["days_late >= 60"], "1y", "opened"]
        waterfall = page.get_by_role("row").filter(has_text='channel = "staff"').inner_text()
        assert str((tables["loans"].channel == "staff").sum()) in waterfall.split()
        rows, others = (pd.read_csv(fetch(page, f"Download {name}")) for name in ("the rows", "those left out"))
        assert (len(rows), len(others)) == (book["rows"], 1500 - book["rows"])

        page.get_by_text("Screen the columns").click()
        press(page, "Screen them")
        see(page, "may come from after the decision", "screen")
        see(page, f"of the {book['rows']:,} rows. Those that are out of time by 'opened'")
        assert control(page, "Leave out recovered").is_checked()
        control(page, "Leave out channel").check()
        page.reload()
        press(page, "Leave out 2 columns")
        assert control(page, "Correction for recovered").input_value() == "later"
        assert control(page, "Correction for channel").input_value() == "exclude"

        press(page, "Units and descriptions")
        assert "Guess: money" in control(page, "Unit of debt").inner_text()
        control(page, "Description of debt").fill("total debt")
        control(page, "Direction of debt").select_option("up")
        page.get_by_text("The dictionary as a file").click()
        choose_file(page, "words.csv", b"column,description,unit\nincome,yearly pay,money\n", "Dictionary file")
        settled(page)
        control(page, "Outcome known after").fill("30d")
        control(page, "Out of time from").fill("2023-07-01")
        page.locator(".choice").get_by_text("Scorecard").click()
        settled(page)
        page.reload()
        assert control(page, "Description of income").input_value() == "yearly pay"
        see(page, "Formulas add only like units", "dictionary")
        press(page, "Start")
        model = shown_model(page, server)
        assert [model["settings"][name] for name in ("label_delay", "out_of_time")] == ["30d", "2023-07-01"]
        assert model["settings"]["dictionary"] == {
            "recovered": {"use": "later"},
            "channel": {"use": "exclude"},
            "debt": {"description": "total debt", "direction": "up"},
            "income": {"description": "yearly pay", "unit": "money"},
        }

        assert model["metrics"]["out-of-time"]["rows"] == (rows.opened >= "2023-07-01").sum()

        page.goto(f"{server.url}/#/datasets/{book['id']}")
        page.get_by_text("Infer their outcomes").click()
        choose_file(page, "declined.csv", as_csv(tables["declined"]), "Declined applicants, as a file")
        settled(page)
        control(page, "Times worse").fill("3")
        see(page, "Model that scores them", "rejects")
        press(page, "Make a dataset of all applicants")
        everyone = shown_dataset(page, server, "How the declined got their outcomes")
        assert (everyone["made"]["model"], everyone["made"]["options"]) == (
            model["id"],
            {"method": "fuzzy", "worse": 3},
        )
        assert everyone["rows"] == book["rows"] + 2 * len(tables["declined"])


def test_a_target_from_statuses(visit, server):
    rows = loans(300).rename(columns={"region": 'the "status"'}).drop(columns="bad")
    with visit(server, f"/outcomes/{server.upload(rows)['id']}") as page:
        rule(page, 1, "Bad", 'the "status"').select_option("south")
        rule(page, 2, "Good", 'the "status"').select_option("south")
        press(page, "Label the loans")
        press(page, "Back to the rules", "link")
        control(page, "Value of rule 2").select_option("north")
        for _ in range(2):
            press(page, "Add a condition to rule 1")
        control(page, "Column of condition 3 of rule 1").select_option("debt")
        control(page, "Value of condition 3 of rule 1").fill("1,000")
        press(page, "Label the loans")
        see(page, "Finish condition 2 of rule 1")
        press(page, "Remove condition 2 of rule 1")
        page.reload()
        assert control(page, "Value of condition 2 of rule 1").input_value() == "1,000"
        see(page, "Bad comes before indeterminate", "statuses")
        press(page, "Label the loans")
        see(page, "How the target was made")
        definition = server.ok("GET", page.url.partition("#")[2])["made"]["details"]["definition"]
        status = rows['the "status"']
        bad, good = (status == "south") & (rows.debt >= 1000), status == "north"
        assert (definition["bads"], definition["goods"]) == (bad.sum(), good.sum())
